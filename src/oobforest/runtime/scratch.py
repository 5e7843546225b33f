"""Working space that costs memory only where it is written, and only while it is held."""

import math
import mmap
from typing import Any

import numpy as np

from oobforest.compiled.buffers import Array

_LARGE = 2**19  # bytes


def scratch(*shape: int, dtype: Any = float) -> Array:
    """Not cleared. NumPy's allocator would keep a large one's pages after it is freed."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    if size < _LARGE:
        return np.empty(shape, dtype)
    return np.frombuffer(mmap.mmap(-1, size, access=mmap.ACCESS_COPY), dtype).reshape(shape)
