"""Bags: which rows each member is trained on, and which it may judge."""
