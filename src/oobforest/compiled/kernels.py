"""Decorators that compile functions, with a cache on disk that never serves stale machine code."""

import functools
import hashlib
import importlib
import inspect
import sys
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast, get_type_hints

import numba

from oobforest.compiled.pipelines import KernelCompiler, declare_step, load_cached
from oobforest.compiled.structs import passing

Function = TypeVar("Function", bound=Callable[..., Any])

_PACKAGES_WITH_KERNELS = ("compiled", "primitives", "data", "tasks", "trees", "sampling")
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


def _sources() -> list[Path]:
    return [
        path
        for package in _PACKAGES_WITH_KERNELS
        for path in sorted((Path(__file__).parents[1] / package).rglob("*.py"))
    ]


@functools.cache
def _announce() -> None:
    print(_NOTICE, file=sys.stderr, flush=True)


@functools.cache
def source_digest() -> str:
    digest = hashlib.sha256(repr(numba.config.BOUNDSCHECK).encode())
    for path in _sources():
        digest.update(path.read_bytes())
    return digest.hexdigest()[:16]


class _Kernel:
    def __init__(self, function: Callable[..., Any]) -> None:
        hints = get_type_hints(function, include_extras=True)
        self.function = function
        self.arguments = [passing(hints[name]) for name in inspect.signature(function).parameters]
        self.signature = tuple(way.kind for way in self.arguments)
        self.entry: Any = None
        # Numba names cache files after the function, and watches only that function's own file.
        function.__qualname__ = f"{function.__name__}_{source_digest()}"

    def __call__(self, *values: Any) -> Any:
        if self.entry is None:
            self._prepare()
        return self.entry(*[way.convert(value) for way, value in zip(self.arguments, values, strict=True)])

    def _prepare(self) -> None:
        with _lock:
            if self._load():
                return
        # Compile every kernel now, so that users wait once.
        for path in _sources():
            parts = path.relative_to(Path(__file__).parents[2]).with_suffix("").parts
            importlib.import_module(".".join(parts).removesuffix(".__init__"))
        with _lock:
            if not self._load():
                _announce()
                for other in _kernels if self._compile() else []:
                    _ = other._load() or other._compile()

    def _load(self) -> bool:
        if self.entry is None:
            self.entry = load_cached(self.function, self.signature)
        return self.entry is not None

    def _compile(self) -> bool:
        """False if no folder could be written to, so that the result is not kept."""
        try:
            dispatcher, kept = numba.njit(cache=True, **_OPTIONS)(self.function), True
        except RuntimeError:
            dispatcher, kept = numba.njit(**_OPTIONS)(self.function), False
        self.entry = dispatcher.compile(self.signature)
        return kept
