"""Turning kernels and their steps into LLVM code, with Numba.

Left to itself, Numba optimises and assembles each function alone and then again inside every caller,
which nearly doubles the wait. Here it is asked to translate each function once, unoptimised and without the
steps that it calls. `machine.py` joins the pieces and optimises them together.
"""

import functools
import inspect
import re
from collections.abc import Callable
from types import FunctionType
from typing import Any, NamedTuple

import numba
from llvmlite import binding as llvm
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, type_callable

from oobforest.compiled.digests import digest
from oobforest.compiled.extremes import BUILTINS

# Kernels allocate nothing, so they do without Numba's reference counts (`_nrt`).
_OPTIONS = {"error_model": "numpy", "_nrt": False, "no_rewrites": True}
# `_dbg_optnone` has Numba mark a function as not to be optimised. The marks are taken off its code again.
_STEP_OPTIONS = _OPTIONS | {"_dbg_optnone": True, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
_UNOPTIMISED = re.compile(r"^(attributes .*)\bnoinline (.*)\boptnone\b", re.MULTILINE)

# The LLVM code of every function translated so far, by its symbol.
modules: dict[str, llvm.ModuleRef] = {}


class _Translation(NamedTuple):
    symbol: str
    signature: Any
    dispatcher: Any  # kept, because Numba must find the symbol when it assembles a caller


@functools.cache  # cleared for each kernel, since a constant or a step may have been redefined
def _translate(function: Any, kinds: tuple[Any, ...]) -> _Translation:
    return _translate_version(function, kinds, digest(function))


@functools.cache
def _translate_version(function: Any, kinds: tuple[Any, ...], version: str) -> _Translation:
    names = BUILTINS | function.__globals__
    copy = FunctionType(function.__code__, names, closure=function.__closure__)
    dispatcher = numba.njit([kinds], **_STEP_OPTIONS)(copy)
    code = dispatcher.inspect_llvm(kinds)
    if "numba.dynamic.globals" in code:
        raise TypeError(f"{function.__name__} uses a global by its address, which cannot be cached.")
    # `nounwind` (throws no C++ exception) is there because a list of attributes may not be empty.
    attribute = "alwaysinline" if vars(function).get("merged") else "nounwind"
    module = llvm.parse_assembly(_UNOPTIMISED.sub(rf"\1{attribute} \2", code))
    (defined,) = [f for f in module.functions if not f.is_declaration and f.linkage == llvm.Linkage.external]
    modules[defined.name] = module
    return _Translation(defined.name, dispatcher.nopython_signatures[0], dispatcher)


def _call(context: Any, builder: Any, callee: _Translation, values: Any) -> tuple[Any, Any]:
    """Call a function by its symbol. Gives Numba's status, which tells of an exception, and the result."""
    returns, kinds = callee.signature.return_type, callee.signature.args
    declaration = context.call_conv.get_function_type(returns, kinds)
    function = cgutils.get_or_insert_function(builder.module, declaration, callee.symbol)
    return context.call_conv.call_function(builder, function, returns, kinds, values)


def _general(kind: Any) -> Any:
    """A step is translated for each mix of argument types, so constants and int32 are passed as int64."""
    kind = types.unliteral(kind)
    return types.int64 if kind == types.int32 else kind


def declare_step(function: Callable[..., Any], merged: bool) -> None:
    """Let compiled code call a function. If `merged`, each caller gets a copy of its body."""
    vars(function)["merged"] = merged

    @type_callable(function)
    def _(context: Any) -> Any:
        def typer(*kinds: Any) -> Any:
            return _translate(function, tuple(map(_general, kinds))).signature

        vars(typer)["__signature__"] = inspect.signature(function)
        return typer

    @lower_builtin(function, types.VarArg(types.Any))
    def _(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        status, result = _call(context, builder, _translate(function, signature.args), values)
        with cgutils.if_unlikely(builder, status.is_error):
            context.call_conv.return_status_propagate(builder, status)
        return result


def translate_kernel(function: Callable[..., Any], kinds: tuple[Any, ...], returns: Any) -> str:
    """The symbol of a C function `failed = entry(&arguments, &result)`, whose arguments are a C struct."""
    _translate.cache_clear()
    body = _translate(function, kinds)

    @intrinsic
    def attempt(typing: Any, arguments: Any, result: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            values = cgutils.unpack_tuple(builder, args[0], len(kinds))
            status, value = _call(context, builder, body, values)
            if returns != types.none:
                value = context.cast(builder, value, body.signature.return_type, returns)
                context.pack_value(builder, returns, value, args[1])
            return status.is_error

        return types.boolean(arguments, result), emit

    signature = types.int32(types.CPointer(types.Tuple(kinds)), types.CPointer(returns))
    entry = numba.cfunc(signature, **_OPTIONS)(lambda arguments, result: attempt(arguments[0], result))
    modules[entry.native_name] = llvm.parse_assembly(entry.inspect_llvm())
    return entry.native_name
