"""Alerts. They need only PostgreSQL, so they get out when the broker, Redis or a worker is down."""
