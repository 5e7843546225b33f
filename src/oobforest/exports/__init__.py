"""Forests in other libraries' formats."""
