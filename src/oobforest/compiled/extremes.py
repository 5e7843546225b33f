"""`min` and `max` of numbers in kernels. Numba's own compile a new function for each mix of types."""

import operator
from typing import Any

from numba import types
from numba.core import cgutils
from numba.extending import intrinsic


def _extreme(beats: Any) -> Any:
    @intrinsic
    def extreme(typing: Any, *numbers: Any) -> Any:
        kind = typing.unify_types(*numbers)

        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            compare = context.get_function(beats, types.boolean(kind, kind))
            given = zip(cgutils.unpack_tuple(builder, args[0]), numbers, strict=True)
            best, *others = (context.cast(builder, value, its_kind, kind) for value, its_kind in given)
            for other in others:  # as in Python, the earlier stays unless it is beaten, even by NaN
                best = builder.select(compare(builder, (other, best)), other, best)
            return best

        if len(numbers) < 2 or not isinstance(kind, types.Number | types.Boolean):
            return None
        return kind(types.StarArgTuple.from_types(numbers)), emit

    return extreme


BUILTINS = {"min": _extreme(operator.lt), "max": _extreme(operator.gt)}
