"""A table's memory, through the Arrow C stream interface, which polars and pyarrow both offer.

https://arrow.apache.org/docs/format/CStreamInterface.html
"""

import contextlib
import ctypes
from collections.abc import Iterator
from typing import Any

# The fields of the interface's structs, each of which is a row of 8-byte words.
FORMAT, FIELDS, _RELEASE_SCHEMA = 0, 5, 7  # ArrowSchema
LENGTH, OFFSET, BUFFERS, CHILDREN, _RELEASE_ARRAY = 0, 2, 5, 6, 8  # ArrowArray
_GET_SCHEMA, _GET_NEXT = 0, 1  # ArrowArrayStream
_Words = ctypes.c_int64 * 10

_Get = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p)
_Release = ctypes.CFUNCTYPE(None, ctypes.c_void_p)
_open_capsule = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


@contextlib.contextmanager
def exported(table: Any) -> Iterator[list[int]]:
    """The addresses of a table's ArrowSchema, and then of the ArrowArray of each batch of its rows."""
    capsule = table.__arrow_c_stream__()
    stream = _Words.from_address(_open_capsule(capsule, b"arrow_array_stream"))
    held: list[tuple[Any, int]] = []
    getter, release = _GET_SCHEMA, _RELEASE_SCHEMA
    try:
        while True:
            struct = _Words()
            if error := _Get(stream[getter])(stream, struct):
                raise OSError(error, "The table could not be exported as Arrow.")
            if not struct[release]:  # the end of the stream
                break
            held.append((struct, release))
            getter, release = _GET_NEXT, _RELEASE_ARRAY
        yield [ctypes.addressof(struct) for struct, _ in held]
    finally:
        for struct, release in held:
            _Release(struct[release])(struct)
