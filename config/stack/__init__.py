"""The local stack: real servers and the site's processes, run by supervisor on loopback."""
