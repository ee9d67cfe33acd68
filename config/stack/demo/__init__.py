"""The demo: a spike over HTTP, then a count of what came of it."""
