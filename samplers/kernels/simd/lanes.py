"""`Lanes`: eight numbers that compiled code adds and multiplies as one, in vector registers.

LLVM vectorises only an innermost loop, and only if it may reorder the sums. With lanes the loop
over rows can be the outer one, and every sum keeps its order, so a seed fixes the draws. A plain
number that meets lanes is repeated in each. On a narrower processor LLVM splits them.
"""

import operator
from collections.abc import Callable
from itertools import product
from typing import Any

from llvmlite import ir
from numba import float64, types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

WIDTH = 8

Lanes = Any  # in annotations

_DOUBLES, _INTEGERS = ir.VectorType(ir.DoubleType(), WIDTH), ir.VectorType(ir.IntType(64), WIDTH)
_ALIGNMENT = ir.IntType(32)(8)


class _LanesType(types.Type):
    pass


_LANES = _LanesType("Lanes")
register_model(_LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _DOUBLES))


def _repeat(builder: Any, value: Any) -> Any:
    index = ir.IntType(32)
    one = builder.insert_element(ir.VectorType(value.type, WIDTH)(None), value, index(0))
    return builder.shuffle_vector(one, one, ir.VectorType(index, WIDTH)(None))


def _call(builder: Any, name: str, *arguments: Any, result: Any = _DOUBLES) -> Any:
    kind = ir.FunctionType(result, [each.type for each in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments)


def _lowering(build: Callable[..., Any]) -> Callable[..., Any]:
    """From a function of LLVM's builder and vectors, to one of Numba's lanes and numbers."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vectors = [
            each if kind == _LANES else _repeat(builder, context.cast(builder, each, kind, float64))
            for each, kind in zip(arguments, signature.args, strict=True)
        ]
        return build(builder, *vectors)

    return generate


def _define(functions: list[Any], build: Callable[..., Any]) -> None:
    """Extend Python's binary operators and functions to lanes."""
    for function in functions:
        type_callable(function)(lambda _: lambda a, b: _LANES if _LANES in (a, b) else None)
        for kinds in list(product([_LanesType, types.Number], repeat=2))[:-1]:
            lower_builtin(function, *kinds)(_lowering(build))


_define([operator.add, operator.iadd], ir.IRBuilder.fadd)
_define([operator.sub, operator.isub], ir.IRBuilder.fsub)
_define([operator.mul, operator.imul], ir.IRBuilder.fmul)
_define([operator.truediv], ir.IRBuilder.fdiv)


@intrinsic
def repeated(typing: Any, a: Any) -> Any:
    return _LANES(a), _lowering(lambda builder, a: a)


@intrinsic
def fused(typing: Any, a: Any, b: Any, c: Any) -> Any:
    """a * b + c, in one instruction where the processor has it."""
    return _LANES(a, b, c), _lowering(lambda builder, *abc: _call(builder, _name("fmuladd"), *abc))


@intrinsic
def if_greater(typing: Any, a: Any, b: Any, yes: Any, no: Any) -> Any:
    def build(builder: Any, a: Any, b: Any, yes: Any, no: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">", a, b), yes, no)

    return _LANES(a, b, yes, no), _lowering(build)


@intrinsic
def any_positive(typing: Any, a: Any) -> Any:
    def build(builder: Any, a: Any) -> Any:
        signs = builder.bitcast(builder.fcmp_ordered(">", a, _DOUBLES(0.0)), ir.IntType(WIDTH))
        return builder.icmp_unsigned("!=", signs, signs.type(0))

    return types.boolean(a), _lowering(build)


@intrinsic
def summed(typing: Any, a: Any) -> Any:
    def build(builder: Any, a: Any) -> Any:
        terms = [builder.extract_element(a, ir.IntType(32)(k)) for k in range(WIDTH)]
        while half := len(terms) // 2:
            terms = list(map(builder.fadd, terms[:half], terms[half:]))
        return terms[0]

    return float64(a), _lowering(build)


@intrinsic
def scaled(typing: Any, a: Any, shifted: Any) -> Any:
    """a * 2**k, where `shifted` is ROUNDER + k."""

    def build(builder: Any, a: Any, shifted: Any) -> Any:
        exponent = builder.shl(builder.bitcast(shifted, _INTEGERS), _INTEGERS(52))
        return builder.bitcast(builder.add(builder.bitcast(a, _INTEGERS), exponent), _DOUBLES)

    return _LANES(a, shifted), _lowering(build)


@intrinsic
def exponent(typing: Any, a: Any) -> Any:
    """floor(log2(a)), for a positive normal number."""

    def build(builder: Any, a: Any) -> Any:
        field = builder.lshr(builder.bitcast(a, _INTEGERS), _INTEGERS(52))
        return builder.sitofp(builder.sub(field, _INTEGERS(1023)), _DOUBLES)

    return _LANES(a), _lowering(build)


def _name(function: str) -> str:
    return f"llvm.{function}.v{WIDTH}f64"


def _access(context: Any, builder: Any, signature: Any, arguments: Any) -> tuple[Any, Any, Any]:
    """The address of an array's lanes from an index on, whether all exist, and which do.

    Only an array's last lanes are masked, as many processors have no masks and must branch.
    """
    assert signature.args[0].is_c_contig
    assert signature.args[0].dtype == float64
    array = context.make_array(signature.args[0])(context, builder, arguments[0])
    left = builder.sub(array.nitems, arguments[1])
    return (
        builder.bitcast(builder.gep(array.data, [arguments[1]]), _DOUBLES.as_pointer()),
        builder.icmp_signed(">=", left, left.type(WIDTH)),
        builder.icmp_signed(">", _repeat(builder, left), _INTEGERS(list(range(WIDTH)))),
    )


@intrinsic
def load(typing: Any, array: Any, start: Any) -> Any:
    """array[start : start + WIDTH], with zeros past the end."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address, whole, mask = _access(context, builder, signature, arguments)
        result = cgutils.alloca_once(builder, _DOUBLES)
        with builder.if_else(whole, likely=True) as (unmasked, masked):
            with unmasked:
                builder.store(builder.load(address, align=8), result)
            with masked:
                window = address, _ALIGNMENT, mask, _DOUBLES(0.0)
                builder.store(_call(builder, _name("masked.load") + ".p0", *window), result)
        return builder.load(result)

    return _LANES(array, types.intp), generate


@intrinsic
def store(typing: Any, array: Any, start: Any, values: Any) -> Any:
    """Set array[start : start + WIDTH], up to the array's end."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address, whole, mask = _access(context, builder, signature, arguments)
        with builder.if_else(whole, likely=True) as (unmasked, masked):
            with unmasked:
                builder.store(arguments[2], address, align=8)
            with masked:
                window = arguments[2], address, _ALIGNMENT, mask
                _call(builder, _name("masked.store") + ".p0", *window, result=ir.VoidType())
        return context.get_dummy_value()

    return types.void(array, types.intp, _LANES), generate
