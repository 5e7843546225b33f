"""Fitting and predicting with Dask, which is imported only when it is used."""
