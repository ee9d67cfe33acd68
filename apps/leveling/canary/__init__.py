"""A check of the live system, end to end, that touches no customer and no real provider."""
