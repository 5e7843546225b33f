"""The Numba extensions that kernels are written with."""
