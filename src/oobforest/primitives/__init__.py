"""Random numbers and sorting for kernels."""
