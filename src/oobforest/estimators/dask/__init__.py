"""Forests on a Dask DataFrame. Nothing here is imported unless one is given."""
