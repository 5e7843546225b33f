"""State that Python and kernels share, passed as one address.

A NamedTuple of arrays is copied field by field into every call, cannot be updated, and takes long to
compile. A struct is declared the same way, by annotations, and has none of these costs.
"""

from collections.abc import Callable
from struct import Struct as Packer
from struct import calcsize
from typing import Annotated, Any, ClassVar, NamedTuple, dataclass_transform, get_origin, get_type_hints

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typing.templates import AttributeTemplate
from numba.extending import (
    infer_getattr,
    lower_getattr_generic,
    lower_setattr_generic,
    models,
    register_model,
)

from oobforest.compiled.buffers import BufferType, locate, make_buffer

_SCALARS = {int: types.int64, float: types.float64, bool: types.boolean}
_LAYOUTS = {int: "q", float: "d", bool: "?"}


class Passing(NamedTuple):
    """How a Python value of some annotation reaches a kernel."""

    kind: Any  # its type in Numba
    layout: str  # its fields in memory, as a format of the `struct` module
    convert: Callable[[Any], tuple[Any, ...]]  # gives those fields


def passing(annotation: Any) -> Passing:
    if annotation in _SCALARS:
        return Passing(_SCALARS[annotation], _LAYOUTS[annotation], lambda value: (annotation(value),))
    if get_origin(annotation) is Annotated:
        dtype = annotation.__metadata__[0]
        return Passing(BufferType(numba.from_dtype(dtype)), "Pq", lambda array: locate(array, dtype))
    return Passing(StructType(annotation), "P", lambda struct: (struct.address,))


class _Field:
    """A field takes two 8-byte words. The Python value is kept too, so that its memory is not freed."""

    def __init__(self, name: str, index: int, annotation: Any) -> None:
        self.name, self.word, self.annotation = name, 2 * index, annotation
        self.is_scalar = annotation in _SCALARS
        self.kind, layout, self.convert = passing(annotation)
        self.layout = f"{layout}{16 - calcsize(layout)}x"

    def __get__(self, struct: Any, owner: Any = None) -> Any:
        if struct is None:
            return self
        if self.is_scalar:
            return self.annotation(self._words(struct)[self.word])
        return struct.__dict__[self.name]

    def __set__(self, struct: Any, value: Any) -> None:
        for word, content in enumerate(self.convert(value), self.word):
            self._words(struct)[word] = content
        struct.__dict__[self.name] = value

    def _words(self, struct: Any) -> Any:
        return struct._words.view(np.float64) if self.annotation is float else struct._words


@dataclass_transform(kw_only_default=True, eq_default=False)
class Struct:
    """Fields are numbers, arrays or other structs. Kernels may assign to numbers and to an array's items.

    A field that is a dict is hidden from kernels.
    """

    names: ClassVar[list[str]]
    fields: ClassVar[dict[str, _Field]]
    defaults: ClassVar[dict[str, Any]]
    _packer: ClassVar[Packer]

    def __init_subclass__(cls) -> None:
        hints = get_type_hints(cls, include_extras=True)
        cls.names = [name for name in hints if get_origin(hints[name]) is not ClassVar]
        cls.defaults = {name: vars(cls)[name] for name in cls.names if name in vars(cls)}
        shared = [name for name in cls.names if get_origin(hints[name]) is not dict]
        cls.fields = {name: _Field(name, index, hints[name]) for index, name in enumerate(shared)}
        for name, field in cls.fields.items():
            setattr(cls, name, field)
        cls._packer = Packer("".join(field.layout for field in cls.fields.values()))

    def __init__(self, **values: Any) -> None:
        # Padding, so that the structs of two threads never share a cache line.
        self._words = np.zeros(2 * len(self.fields) + 8, np.int64)
        self.address = locate(self._words, self._words.dtype)[0]
        values = self.defaults | values
        contents = [part for name, field in self.fields.items() for part in field.convert(values[name])]
        self._packer.pack_into(self._words.data, 0, *contents)
        vars(self).update(values)

    def __getstate__(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.names}

    def __setstate__(self, state: dict[str, Any]) -> None:
        Struct.__init__(self, **state)


class StructType(types.Type):
    def __init__(self, declared: type[Struct]) -> None:
        self.declared = declared
        super().__init__(f"{declared.__module__}.{declared.__qualname__}")

    @property
    def key(self) -> Any:
        """What Numba compares types by. A class that is defined again has the same name."""
        return self.declared


register_model(StructType)(models.OpaqueModel)


@infer_getattr
class _Attributes(AttributeTemplate):
    key = StructType

    def generic_resolve(self, struct: StructType, name: str) -> Any:
        return struct.declared.fields[name].kind


def _word(builder: Any, struct: Any, word: int, holding: Any) -> Any:
    return builder.bitcast(builder.gep(struct, [ir.IntType(64)(8 * word)]), holding.as_pointer())


@lower_getattr_generic(StructType)
def _getattr(context: Any, builder: Any, kind: StructType, struct: Any, name: str) -> Any:
    field = kind.declared.fields[name]
    if field.is_scalar:
        return context.unpack_value(
            builder, field.kind, _word(builder, struct, field.word, context.get_data_type(field.kind))
        )

    def constant(word: int, holding: Any) -> Any:
        # Marked as unchanging, so that LLVM hoists it out of loops.
        value = builder.load(_word(builder, struct, word, holding))
        value.set_metadata("invariant.load", builder.module.add_metadata([]))
        return value

    address = constant(field.word, cgutils.voidptr_t)
    if isinstance(field.kind, StructType):
        return address
    return make_buffer(builder, address, constant(field.word + 1, ir.IntType(64)))


@lower_setattr_generic(StructType)
def _setattr(context: Any, builder: Any, signature: Any, args: Any, name: str) -> None:
    field = signature.args[0].declared.fields[name]
    value = context.cast(builder, args[1], signature.args[1], _SCALARS[field.annotation])
    context.pack_value(
        builder, field.kind, value, _word(builder, args[0], field.word, context.get_data_type(field.kind))
    )
