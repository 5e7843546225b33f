"""Working space that costs memory only where it is written, and only while it is held."""

import contextlib
import math
import mmap
from typing import Any

import numpy as np

from oobforest.compiled.buffers import Array

_LARGE, _HUGE = 2**19, 2**22  # bytes


def scratch(*shape: int, dtype: Any = float) -> Array:
    """Not cleared. NumPy's allocator would keep a large one's pages after it is freed."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    if size < _LARGE:
        return np.empty(shape, dtype)
    memory = mmap.mmap(-1, size, access=mmap.ACCESS_COPY)
    if size >= _HUGE:
        with contextlib.suppress(AttributeError, OSError):  # not every system has huge pages
            memory.madvise(mmap.MADV_HUGEPAGE)
    return np.frombuffer(memory, dtype).reshape(shape)
