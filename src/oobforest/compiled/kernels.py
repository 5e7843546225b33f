"""The decorators that kernels are written with. Each kernel is compiled when first used, and then cached."""

import contextlib
import ctypes
import functools
import gc
import inspect
import struct
import sys
import threading
import time
from collections.abc import Callable, Iterator
from typing import Any, TypeVar, cast, get_type_hints

from numba import types

from oobforest.compiled import cache, machine, steps
from oobforest.compiled.digests import digest
from oobforest.compiled.structs import passing

Function = TypeVar("Function", bound=Callable[..., Any])

_ENTRY = ctypes.CFUNCTYPE(ctypes.c_int32, ctypes.c_char_p, ctypes.c_void_p)  # a call releases the GIL
_RESULTS: dict[Any, Any] = {
    type(None): (types.none, ctypes.c_void_p),
    bool: (types.boolean, ctypes.c_bool),
    int: (types.int64, ctypes.c_int64),
    float: (types.float64, ctypes.c_double),
}

_COMPILING = "compiling for this machine. This can take half a minute, on first use only."
_NOT_KEPT = "the compiled code could not be saved. Set NUMBA_CACHE_DIR to a writable folder with free space."
_PATIENCE = 3.0  # seconds of compiling, in all, that need no explanation

_waits: list[float] = []
_lock = threading.Lock()


def inline(function: Function) -> Function:
    """A function that kernels call. Its body is copied into each caller."""
    steps.declare_step(function, merged=True)
    return function


def step(function: Function) -> Function:
    """A function that kernels call, and that is too large or too rarely run to copy into each caller."""
    steps.declare_step(function, merged=False)
    return function


def kernel(function: Function) -> Function:
    """A compiled function that Python calls. Its annotations are its only signature."""
    return cast(Function, Kernel(function))


class Kernel:
    def __init__(self, function: Callable[..., Any]) -> None:
        hints = get_type_hints(function, include_extras=True)
        if hints.get("return") not in _RESULTS:
            raise TypeError(f"Annotate {function.__name__} as returning None, bool, int or float.")
        self.function, self._annotations = function, list(hints.values())
        self._returns, self._result = _RESULTS[hints["return"]]
        self._arguments = [passing(hints[name]) for name in inspect.signature(function).parameters]
        self._layout = struct.Struct("".join(way.layout for way in self._arguments))
        self._entry: Any = None

    def __call__(self, *values: Any) -> Any:
        fields: list[Any] = []
        for way, value in zip(self._arguments, values, strict=True):
            fields += way.convert(value)
        entry, result = self._entry or self._load(), self._result()
        if entry(self._layout.pack(*fields), ctypes.byref(result)):
            raise IndexError(
                f"An index was out of bounds, or a range had step 0, in {self.function.__name__}."
            )
        return result.value

    @property
    def address(self) -> int:
        """Where the machine code is, in this process only: an address must never be saved or pickled."""
        return ctypes.cast(self._entry or self._load(), ctypes.c_void_p).value or 0

    def key(self) -> str:
        return digest(self.function, *self._annotations)

    def _load(self) -> Any:
        with _lock:
            self._entry = self._entry or _ENTRY(machine.load(self._machine_code()))
        return self._entry

    def _machine_code(self) -> bytes:
        key = self.key()
        code = cache.read(key)
        if code is None:
            with _compiling():
                kinds = tuple(way.kind for way in self._arguments)
                code = machine.assemble(
                    steps.translate_kernel(self.function, kinds, self._returns), steps.modules
                )
            if not cache.write(key, code) and sum(_waits) > _PATIENCE:
                _say_once(_NOT_KEPT)
        return code


@contextlib.contextmanager
def _compiling() -> Iterator[None]:
    """Explain the wait if it gets long."""
    start, timer = time.monotonic(), threading.Timer(_PATIENCE - sum(_waits), _say_once, [_COMPILING])
    timer.start()
    collecting = gc.isenabled()
    gc.disable()  # the compiler makes many objects and keeps most, so collecting them is wasted time
    try:
        yield
    finally:
        timer.cancel()
        _waits.append(time.monotonic() - start)
        if collecting:
            gc.enable()


@functools.cache
def _say_once(message: str) -> None:
    print(f"oobforest: {message}", file=sys.stderr, flush=True)
