from . import closing, grading, regrading, summary

__all__ = ["closing", "grading", "regrading", "summary"]
