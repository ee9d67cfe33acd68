"""A shop under load, as a local mail provider that records arrivals sees it."""
