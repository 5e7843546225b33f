"""Memory that another library owns, and that a kernel is told of by its address."""

from typing import Any

from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from oobforest.compiled.buffers import BufferType, make_buffer


@intrinsic
def bytes_at(typing: Any, address: Any, size: Any) -> Any:
    """A buffer over that memory. The caller must keep its owner alive."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return make_buffer(builder, builder.inttoptr(args[0], cgutils.voidptr_t), args[1])

    return BufferType(types.uint8)(types.int64, types.int64), emit
