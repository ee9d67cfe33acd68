"""The same site, built on other job queues. Only the peers' own processes import these."""
