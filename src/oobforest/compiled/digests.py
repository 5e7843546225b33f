"""The cache key of a kernel: a digest of everything that its machine code is made from.

The digest follows each name that the kernel uses, to steps, structs and constants in any module. It reads
functions as they are in memory, since their files may have changed after they were imported. It cannot
see what `overload` or `lower_builtin` attach to a name, so those belong in this package.
"""

import enum
import hashlib
import inspect
import sys
from collections.abc import Iterator
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import llvmlite
import numba
import numpy as np

from oobforest.compiled.machine import processor
from oobforest.compiled.structs import Struct

# What these provide is known by its name and their versions.
_LIBRARIES = {"numba", "llvmlite", "numpy", *sys.stdlib_module_names} - {"__main__"}
_VERSIONS = (sys.version, numba.__version__, llvmlite.__version__, np.__version__)
# Every kernel depends on this package. It is read on import, while it is the code that runs.
_EXTENSIONS = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))


def digest(*values: Any) -> str:
    parts = (_VERSIONS, processor(), numba.config.BOUNDSCHECK, *_describe(values, {}))
    return hashlib.sha256(_EXTENSIONS + repr(parts).encode()).hexdigest()[:24]


def _describe(value: Any, seen: dict[Any, int]) -> Iterator[Any]:
    """Plain values that change whenever `value`, or anything that it reaches, does."""
    if isinstance(value, tuple | list):
        yield len(value), getattr(value, "_fields", None)
        for item in value:
            yield from _describe(item, seen)
    elif isinstance(value, frozenset):
        yield sorted(map(repr, value))
    elif isinstance(value, np.ndarray):
        yield value.dtype, value.shape, value.tobytes()
    elif isinstance(value, ModuleType):
        yield value.__name__
    elif isinstance(value, CodeType):
        yield value.co_code, value.co_names, value.co_varnames, value.co_argcount, value.co_exceptiontable
        yield from _describe(value.co_consts, seen)
    elif isinstance(value, type) and issubclass(value, Struct):
        yield value.__module__, value.__qualname__, list(value.fields)
        yield from _describe([field.annotation for field in value.fields.values()], seen)
    elif isinstance(value, type) and issubclass(value, enum.Enum | tuple):
        yield value.__name__, getattr(value, "__members__", None), getattr(value, "_fields", None)
    elif callable(value) and isinstance(function := inspect.unwrap(value), FunctionType):
        yield from _describe_function(function, seen)
    elif hasattr(type(value), "address"):  # another kernel, which can be called only through an address
        yield type(value).__name__
    else:
        yield repr(value)


def _describe_function(function: FunctionType, seen: dict[Any, int]) -> Iterator[Any]:
    yield function.__module__, function.__name__, seen.get(function)
    if function in seen or _is_library(function.__module__):
        return
    seen[function] = len(seen)
    names = _names(function.__code__)
    used = [function.__globals__[name] for name in names if name in function.__globals__]
    used += [cell.cell_contents for cell in function.__closure__ or ()]
    modules = [value for value in used if isinstance(value, ModuleType)]
    for module in modules:  # grows as it goes, for names such as `package.module.step`
        if not _is_library(module.__name__):
            found = [vars(module)[name] for name in names if name in vars(module)]
            used += found
            modules += [value for value in found if isinstance(value, ModuleType) and value not in modules]
    yield from _describe((function.__code__, function.__defaults__, vars(function).get("merged"), used), seen)


def _names(code: CodeType) -> list[str]:
    """The global and attribute names in a function, and in the functions inside it."""
    inner = [name for item in code.co_consts if isinstance(item, CodeType) for name in _names(item)]
    return [*code.co_names, *inner]


def _is_library(module: str) -> bool:
    return module.partition(".")[0] in _LIBRARIES
