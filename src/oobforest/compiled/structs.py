"""State that Python and kernels share, passed as one address.

A NamedTuple of arrays is copied field by field into every call, cannot be updated, and takes long to
compile. A struct is declared the same way, by annotations, and has none of these costs.
"""

import operator
from typing import Annotated, Any, ClassVar, NamedTuple, dataclass_transform, get_origin, get_type_hints

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typing.templates import AttributeTemplate
from numba.extending import (
    NativeValue,
    infer_getattr,
    lower_getattr_generic,
    lower_setattr_generic,
    models,
    register_model,
    unbox,
)

from oobforest.compiled.buffers import BufferType, locate, make_buffer

_SCALARS = {int: types.int64, float: types.float64, bool: types.boolean}


class Passing(NamedTuple):
    """How a Python value of some annotation reaches a kernel."""

    kind: Any
    convert: Any


def passing(annotation: Any) -> Passing:
    if annotation in _SCALARS:
        return Passing(_SCALARS[annotation], annotation)
    if get_origin(annotation) is Annotated:
        dtype = annotation.__metadata__[0]
        return Passing(BufferType(numba.from_dtype(dtype)), lambda array: locate(array, dtype))
    return Passing(StructType(annotation), operator.attrgetter("address"))


class _Field:
    """One field: two words of the struct's block, and a reference that keeps an array alive."""

    def __init__(self, name: str, index: int, annotation: Any) -> None:
        self.name, self.word, self.annotation = name, 2 * index, annotation
        self.kind, self.convert = passing(annotation)

    def __get__(self, struct: Any, owner: Any = None) -> Any:
        if struct is None:
            return self
        if self.annotation in _SCALARS:
            return self.annotation(self._words(struct)[self.word])
        return struct.__dict__[self.name]

    def __set__(self, struct: Any, value: Any) -> None:
        if isinstance(self.kind, BufferType):
            struct._words[self.word], struct._words[self.word + 1] = self.convert(value)
        else:
            self._words(struct)[self.word] = self.convert(value)
        struct.__dict__[self.name] = value

    def _words(self, struct: Any) -> Any:
        return struct._words.view(np.float64) if self.annotation is float else struct._words


@dataclass_transform(kw_only_default=True, eq_default=False)
class Struct:
    """Fields are numbers, which kernels may assign, or arrays and other structs, which they may not.

    A field that is a dict is for Python alone.
    """

    names: ClassVar[list[str]]
    fields: ClassVar[dict[str, _Field]]
    defaults: ClassVar[dict[str, Any]]

    def __init_subclass__(cls) -> None:
        hints = get_type_hints(cls, include_extras=True)
        cls.names = [name for name in hints if get_origin(hints[name]) is not ClassVar]
        cls.defaults = {name: vars(cls)[name] for name in cls.names if name in vars(cls)}
        shared = [name for name in cls.names if get_origin(hints[name]) is not dict]
        cls.fields = {name: _Field(name, index, hints[name]) for index, name in enumerate(shared)}
        for name, field in cls.fields.items():
            setattr(cls, name, field)

    def __init__(self, **values: Any) -> None:
        # Spare words keep the structs of two threads off one cache line.
        self._words = np.zeros(2 * len(self.fields) + 8, np.int64)
        self.address = self._words.ctypes.data
        values = self.defaults | values
        for name in self.names:
            setattr(self, name, values[name])

    def __getstate__(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.names}

    def __setstate__(self, state: dict[str, Any]) -> None:
        Struct.__init__(self, **state)


class StructType(types.Type):
    def __init__(self, declared: type[Struct]) -> None:
        self.declared = declared
        super().__init__(f"{declared.__module__}.{declared.__qualname__}")


register_model(StructType)(models.OpaqueModel)


@unbox(StructType)
def _unbox(kind: StructType, address: Any, c: Any) -> Any:
    return NativeValue(c.pyapi.long_as_voidptr(address))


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
    if field.annotation in _SCALARS:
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
