"""The life of an attempt, one step a file: enter, start, save, hand in, mark."""
