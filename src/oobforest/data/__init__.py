"""From frames and arrays to the ranks that kernels read, and the schema that types their columns."""
