"""The small dialect of Numba that the kernels are written in, and the threads that run them."""
