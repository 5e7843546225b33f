"""From frames and arrays to the ranks, keys and targets that kernels read."""
