"""Teach Numba the kernels' three types: structs, their arrays, and lanes."""

import operator
from collections.abc import Callable
from functools import cache, reduce
from typing import Any

import numpy as np
from llvmlite import ir
from numba import from_dtype, types
from numba.core import cgutils
from numba.core.imputils import RefType, iternext_impl, lower_cast
from numba.core.typing.templates import AttributeTemplate, infer_getattr
from numba.extending import (
    lower_builtin,
    lower_getattr,
    lower_getattr_generic,
    lower_setattr_generic,
    models,
    register_model,
    type_callable,
)

from symbvm.samplers.compiler.structs import LANES, WIDTH, ArrayOf, Struct

_WORD = ir.IntType(64)
_DOUBLES = ir.VectorType(ir.DoubleType(), WIDTH)
_PLAIN = {float: types.float64, int: types.int64, bool: types.boolean, None: types.none}


class _StructType(types.Type):
    def __init__(self, kind: type[Struct]) -> None:
        super().__init__(f"{kind.__module__}.{kind.__name__}")
        self.kind = kind


class _ArrayType(types.IterableType):
    def __init__(self, element: Any, dimensions: int) -> None:
        super().__init__(f"{element}[{dimensions}]")
        self.element, self.dimensions = element, dimensions

    @property
    def iterator_type(self) -> Any:
        return _IteratorType(f"iterator of {self}", self.element)


class _IteratorType(types.SimpleIteratorType):
    pass


class _LanesType(types.Type):
    def unify(self, context: Any, other: Any) -> Any:
        return self if isinstance(other, types.Number) else None


_LANES = _LanesType("Lanes")


@cache
def numba_type(kind: Any) -> Any:
    if isinstance(kind, ArrayOf):
        return _ArrayType(numba_type(kind.element), kind.dimensions)
    if isinstance(kind, type) and issubclass(kind, Struct):
        return _StructType(kind)
    if kind is LANES:
        return _LANES
    return _PLAIN[kind] if kind in _PLAIN else from_dtype(np.dtype(kind))


def _represent(kind: type, machine_type: Callable[[Any, Any], Any]) -> None:
    register_model(kind)(
        lambda known, of: models.PrimitiveModel(known, of, machine_type(known, of))
    )


def _pointer(known: Any, element: Any) -> Any:
    return known.lookup(element).get_data_type().as_pointer()


def _array(known: Any, element: Any, dimensions: int) -> Any:
    return ir.LiteralStructType([_pointer(known, element), *[_WORD] * dimensions])


_represent(_LanesType, lambda known, of: _DOUBLES)
_represent(_StructType, lambda known, of: _WORD.as_pointer())
_represent(_ArrayType, lambda known, of: _array(known, of.element, of.dimensions))
_represent(_IteratorType, lambda known, of: _array(known, of.yield_type, 1).as_pointer())


# Structs.


def _field_type(struct: _StructType, name: str) -> Any:
    kind = struct.kind.layout[name][1]
    return numba_type(int if kind is bool else kind)


@infer_getattr
class _StructFields(AttributeTemplate):
    key = _StructType

    def generic_resolve(self, struct: _StructType, name: str) -> Any:
        if name == "address":
            return types.int64
        return _field_type(struct, name) if name in struct.kind.layout else None


def _word(builder: Any, address: Any, word: int, kind: Any) -> Any:
    return builder.bitcast(builder.gep(address, [_WORD(word)], inbounds=True), kind.as_pointer())


@lower_getattr_generic(_StructType)
def _get_field(context: Any, builder: Any, struct: _StructType, address: Any, name: str) -> Any:
    if name == "address":
        return builder.ptrtoint(address, _WORD)
    field = _field_type(struct, name)
    first, kind = struct.kind.layout[name][0], context.get_value_type(field)
    if isinstance(field, types.Number):
        return builder.load(_word(builder, address, first, kind))

    def constant(word: int, kind: Any) -> Any:
        """No step changes it, which lets LLVM move the load out of a loop."""
        value = builder.load(_word(builder, address, word, kind))
        value.set_metadata("invariant.load", builder.module.add_metadata([]))
        return value

    if isinstance(field, _StructType):
        return constant(first, kind)
    return _packed(builder, [constant(first + k, each) for k, each in enumerate(kind.elements)])


@lower_setattr_generic(_StructType)
def _set_field(context: Any, builder: Any, signature: Any, arguments: Any, name: str) -> None:
    struct, field = signature.args[0], _field_type(signature.args[0], name)
    assert isinstance(field, types.Number)
    value = context.cast(builder, arguments[1], signature.args[1], field)
    builder.store(value, _word(builder, arguments[0], struct.kind.layout[name][0], value.type))


# Arrays: `size`, `len`, iteration, and indexing by whole numbers or by one slice.


def _packed(builder: Any, parts: list[Any]) -> Any:
    return cgutils.make_anonymous_struct(builder, parts)


def _unpacked(builder: Any, array: Any) -> list[Any]:
    """The address, and then the shape."""
    return [builder.extract_value(array, k) for k in range(len(array.type))]


@infer_getattr
class _ArrayFields(AttributeTemplate):
    key = _ArrayType

    def resolve_size(self, array: _ArrayType) -> Any:
        return types.int64


@lower_getattr(_ArrayType, "size")
def _size(context: Any, builder: Any, kind: Any, array: Any) -> Any:
    return reduce(builder.mul, _unpacked(builder, array)[1:])


def _item_type(array: Any, index: Any) -> Any:
    if not isinstance(array, _ArrayType):
        return None
    left = array.dimensions
    if not isinstance(index, types.SliceType):
        left -= len(index) if isinstance(index, types.BaseTuple) else 1
    return _ArrayType(array.element, left) if left else array.element


type_callable(len)(lambda _: lambda array: types.int64 if isinstance(array, _ArrayType) else None)
type_callable(operator.getitem)(lambda _: _item_type)
type_callable(operator.setitem)(
    lambda _: lambda a, index, value: _item_type(a, index) and types.none
)


@lower_builtin(len, _ArrayType)
def _length(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return builder.extract_value(arguments[0], 1)


def _locate(context: Any, builder: Any, signature: Any, arguments: Any) -> list[Any]:
    """The address and the shape of what an index picks out."""
    (data, *shape), kind, index = _unpacked(builder, arguments[0]), signature.args[1], arguments[1]
    if isinstance(kind, types.SliceType):
        assert len(shape) == 1
        part = context.make_helper(builder, kind, index)
        return [builder.gep(data, [part.start]), builder.sub(part.stop, part.start)]
    pairs = [(index, kind)]
    if isinstance(kind, types.BaseTuple):
        pairs = list(zip(cgutils.unpack_tuple(builder, index), kind, strict=True))
    offset, *rest = [context.cast(builder, value, of, types.int64) for value, of in pairs]
    for k, length in enumerate(shape[1:]):
        offset = builder.mul(offset, length)
        offset = builder.add(offset, rest[k]) if k < len(rest) else offset
    return [builder.gep(data, [offset], inbounds=True), *shape[len(pairs) :]]


@lower_builtin(operator.getitem, _ArrayType, types.Any)
def _get_item(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    address, *shape = _locate(context, builder, signature, arguments)
    if shape:
        return _packed(builder, [address, *shape])
    return _element(context, builder, signature.return_type, address)


def _element(context: Any, builder: Any, kind: Any, address: Any) -> Any:
    return context.unpack_value(builder, kind, address, align=4)


@lower_builtin(operator.setitem, _ArrayType, types.Any, types.Any)
def _set_item(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    [address] = _locate(context, builder, signature, arguments)
    value = context.cast(builder, arguments[2], signature.args[2], signature.args[0].element)
    builder.store(value, address, align=4)
    return context.get_dummy_value()


@lower_builtin("getiter", _ArrayType)
def _iterate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """The iterator holds the part of the array that is left."""
    return cgutils.alloca_once_value(builder, arguments[0])


@lower_builtin("iternext", _IteratorType)
@iternext_impl(RefType.UNTRACKED)
def _next(context: Any, builder: Any, signature: Any, arguments: Any, result: Any) -> None:
    data, left = _unpacked(builder, builder.load(arguments[0]))
    goes_on = builder.icmp_signed(">", left, _WORD(0))
    result.set_valid(goes_on)
    with builder.if_then(goes_on):
        result.yield_(_element(context, builder, signature.args[0].yield_type, data))
        rest = [builder.gep(data, [_WORD(1)]), builder.sub(left, _WORD(1))]
        builder.store(_packed(builder, rest), arguments[0])


# Lanes. A number that meets lanes is repeated in each.


@lower_cast(types.Number, _LanesType)
@lower_cast(types.IntegerLiteral, _LanesType)
def _repeat(context: Any, builder: Any, kind: Any, lanes: Any, value: Any) -> Any:
    number, index = context.cast(builder, value, kind, types.float64), ir.IntType(32)
    one = builder.insert_element(_DOUBLES(None), number, index(0))
    return builder.shuffle_vector(one, one, ir.VectorType(index, WIDTH)(None))


def _define(operators: list[Any], instruction: Callable[..., Any]) -> None:
    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pairs = zip(arguments, signature.args, strict=True)
        return instruction(builder, *(context.cast(builder, *pair, _LANES) for pair in pairs))

    for each in operators:
        type_callable(each)(lambda _: lambda a, b: _LANES if _LANES in (a, b) else None)
        lower_builtin(each, _LanesType, _LanesType)(lower)
        lower_builtin(each, _LanesType, types.Number)(lower)
        lower_builtin(each, types.Number, _LanesType)(lower)


_define([operator.add, operator.iadd], ir.IRBuilder.fadd)
_define([operator.sub, operator.isub], ir.IRBuilder.fsub)
_define([operator.mul, operator.imul], ir.IRBuilder.fmul)
_define([operator.truediv], ir.IRBuilder.fdiv)
