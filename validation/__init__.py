"""Simulations with a known truth, and comparisons on real tables."""
