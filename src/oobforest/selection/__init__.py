"""Tuning and feature selection."""
