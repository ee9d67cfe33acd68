"""Seeded faults, injected from outside into a stack under load. See docs/drills.md."""
