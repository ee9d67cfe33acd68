"""The pupils' pages. They need no session, no account and no JavaScript."""
