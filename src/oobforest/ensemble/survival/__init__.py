"""Whole survival curves, from the events in each leaf."""
