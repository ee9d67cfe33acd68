"""A whole sitting over HTTP, then a teacher's heavy jobs."""
