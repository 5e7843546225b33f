"""Functions that a kernel calls by their address, so that it need not be compiled again for each of them."""

from collections.abc import Callable
from typing import Any, get_type_hints

from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from oobforest.compiled.kernels import Kernel


class Callback(Kernel):
    @property
    def address(self) -> int:
        """Where the machine code is, in this process only: an address must never be saved or pickled."""
        compiled = self.compiled()
        return compiled.library.get_pointer_to_function(compiled.fndesc.llvm_func_name)


def callback(function: Callable[..., None]) -> Callback:
    """A function for `invoke`. It is annotated like a kernel, and Python can call it like one."""
    if get_type_hints(function).get("return") is not type(None):
        raise TypeError(f"The callback {function.__name__} must be annotated as returning None.")
    return Callback(function)


def _widened(kind: Any) -> Any:
    if isinstance(kind, types.Integer):
        return types.int64
    return types.float64 if isinstance(kind, types.Float) else types.unliteral(kind)


@intrinsic
def invoke(typing: Any, address: Any, *arguments: Any) -> Any:
    """Call the callback at an address. Its exceptions reach whoever called the kernel.

    Nothing checks the arguments against the callback's annotations, so a float must be given as a float.
    A struct may be given as itself, or as the int that is its `address`.
    """

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        kinds = [_widened(kind) for kind in arguments]
        given = zip(cgutils.unpack_tuple(builder, args[1]), arguments, kinds, strict=True)
        values = [context.cast(builder, value, kind, wide) for value, kind, wide in given]
        convention = context.call_conv
        function = builder.inttoptr(args[0], convention.get_function_type(types.none, kinds).as_pointer())
        status, _ = convention.call_function(builder, function, types.none, kinds, values)
        with cgutils.if_unlikely(builder, status.is_error):
            convention.return_status_propagate(builder, status)
        return context.get_dummy_value()

    return types.none(types.int64, types.StarArgTuple.from_types(arguments)), emit
