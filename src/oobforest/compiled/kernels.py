"""Decorators that compile functions, with a cache on disk that never serves stale machine code."""

import functools
import hashlib
import inspect
import sys
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast, get_type_hints

import numba
from numba.core import event

from oobforest.compiled.pipelines import KernelCompiler, declare_step
from oobforest.compiled.structs import passing

Function = TypeVar("Function", bound=Callable[..., Any])

_PACKAGES_WITH_KERNELS = ("compiled", "data", "trees", "sampling")
# Kernels allocate nothing, so they do without Numba's reference counts.
_OPTIONS = {
    "nogil": True,
    "error_model": "numpy",
    "_nrt": False,
    "no_cfunc_wrapper": True,
    "no_rewrites": True,
    "pipeline_class": KernelCompiler,
}
_NOTICE = "oobforest: compiling for this machine. This takes up to half a minute, and is done once."

_kernels: list["_Kernel"] = []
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
    if function.__module__.split(".")[1] not in _PACKAGES_WITH_KERNELS:
        raise TypeError(f"The cache does not watch {function.__module__}, so it cannot hold a kernel.")
    _kernels.append(_Kernel(function))
    return cast(Function, _kernels[-1])


@functools.cache
def source_digest() -> str:
    root = Path(__file__).parents[1]
    digest = hashlib.sha256(repr(numba.config.BOUNDSCHECK).encode())
    for package in _PACKAGES_WITH_KERNELS:
        for path in sorted((root / package).glob("*.py")):
            digest.update(path.read_bytes())
    return digest.hexdigest()[:16]


class _Notice(event.Listener):
    shown = False

    def on_start(self, _: Any) -> None:
        if not self.shown:
            print(_NOTICE, file=sys.stderr, flush=True)
        self.shown = True

    def on_end(self, _: Any) -> None:
        pass


class _Kernel:
    def __init__(self, function: Callable[..., Any]) -> None:
        hints = get_type_hints(function, include_extras=True)
        self.function = function
        self.arguments = [passing(hints[name]) for name in inspect.signature(function).parameters]
        self.entry: Any = None
        # Numba names cache files after the function, and watches only that function's own file.
        function.__qualname__ = f"{function.__name__}_{source_digest()}"

    def __call__(self, *values: Any) -> Any:
        if self.entry is None:
            self._prepare()
        return self.entry(*[way.convert(value) for way, value in zip(self.arguments, values, strict=True)])

    def _prepare(self) -> None:
        notice = _Notice()
        with _lock, event.install_listener("numba:compile", notice):
            self._load()
            if notice.shown:  # compile the rest now, so that users wait once
                for other in _kernels:
                    other._load()

    def _load(self) -> None:
        if self.entry is not None:
            return
        try:
            self.dispatcher = numba.njit(cache=True, **_OPTIONS)(self.function)
        except RuntimeError:  # no folder is writable
            self.dispatcher = numba.njit(**_OPTIONS)(self.function)
        self.entry = self.dispatcher.compile(tuple(way.kind for way in self.arguments))
