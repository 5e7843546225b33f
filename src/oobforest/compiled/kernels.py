"""Decorators that compile functions, with a cache on disk that never serves stale machine code."""

import contextlib
import functools
import inspect
import sys
import threading
import time
from collections.abc import Callable, Iterator
from typing import Any, TypeVar, cast, get_type_hints

import numba

from oobforest.compiled.digests import digest
from oobforest.compiled.pipelines import KernelCompiler, declare_step, load_cached
from oobforest.compiled.structs import passing

Function = TypeVar("Function", bound=Callable[..., Any])

# Kernels allocate nothing, so they do without Numba's reference counts.
_OPTIONS = {
    "nogil": True,
    "error_model": "numpy",
    "_nrt": False,
    "no_cfunc_wrapper": True,
    "no_rewrites": True,
    "pipeline_class": KernelCompiler,
}
_NOTICE = "oobforest: compiling for this machine. This can take half a minute, on first use only."
_PATIENCE = 3.0  # seconds of compiling, in all, that need no explanation

_waits: list[float] = []
_lock = threading.Lock()


def inline(function: Function) -> Function:
    """A step of a kernel, merged into its callers."""
    declare_step(function, merged=True)
    return function


def step(function: Function) -> Function:
    """A step of a kernel that is large, or rarely taken."""
    declare_step(function, merged=False)
    return function


def kernel(function: Function) -> Function:
    """A compiled function that Python calls. Its annotations are its only signature."""
    return cast(Function, Kernel(function))


@functools.cache
def _announce() -> None:
    print(_NOTICE, file=sys.stderr, flush=True)


@contextlib.contextmanager
def _notice_if_slow() -> Iterator[None]:
    start, timer = time.monotonic(), threading.Timer(_PATIENCE - sum(_waits), _announce)
    timer.start()
    try:
        yield
    finally:
        timer.cancel()
        _waits.append(time.monotonic() - start)


class Kernel:
    """A function that is compiled, or read from the cache, when first used."""

    def __init__(self, function: Callable[..., Any]) -> None:
        hints = get_type_hints(function, include_extras=True)
        self.function = function
        self.arguments = [passing(hints[name]) for name in inspect.signature(function).parameters]
        self.signature = tuple(way.kind for way in self.arguments)
        self._compiled: Any = None

    def __call__(self, *values: Any) -> Any:
        converted = [way.convert(value) for way, value in zip(self.arguments, values, strict=True)]
        return self.compiled().entry_point(*converted)

    def compiled(self) -> Any:
        if self._compiled is None:
            with _lock:
                self._compiled = self._compiled or self._load_or_compile()
        return self._compiled

    def _load_or_compile(self) -> Any:
        # Numba names cache files after the function, and watches only that function's own file.
        self.function.__qualname__ = f"{self.function.__name__}_{digest(self.function)}"
        if cached := load_cached(self.function, self.signature):
            return cached
        try:
            dispatcher = numba.njit(cache=True, **_OPTIONS)(self.function)
        except RuntimeError:  # no folder can be written to
            dispatcher = numba.njit(**_OPTIONS)(self.function)
        with _notice_if_slow():
            dispatcher.compile(self.signature)
        return dispatcher.overloads[self.signature]
