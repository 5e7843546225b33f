"""Walking rows to their leaves."""
