"""`Lanes`: eight numbers that compiled code adds and multiplies as one, in vector registers.

LLVM vectorises only an innermost loop, and only if it may reorder the sums. With lanes the loop
over rows can be the outer one, and every sum keeps its order, so a seed fixes the draws. A plain
number that meets lanes is repeated in each. On a narrower processor LLVM splits them.
"""

from collections.abc import Callable, Sequence
from typing import Any

from llvmlite import ir

from symbvm.samplers.compiler.marks import overloaded, primitive
from symbvm.samplers.compiler.structs import WIDTH, Indices, Lanes, Vector

_DOUBLES, _INTEGERS = ir.VectorType(ir.DoubleType(), WIDTH), ir.VectorType(ir.IntType(64), WIDTH)
_INDEX = ir.IntType(32)
_INDICES = ir.VectorType(_INDEX, WIDTH)


def call(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    """Emit a call of one of LLVM's functions, or of a C function."""
    kind = ir.FunctionType(result, [each.type for each in arguments])
    function = builder.module.globals.get(name) or ir.Function(builder.module, kind, name)
    return builder.call(function, arguments)


def _name(function: str) -> str:
    return f"llvm.{function}.v{WIDTH}f64"


@primitive
def repeated(builder: Any, a: Lanes) -> Lanes:
    return a


@primitive
def fused(builder: Any, a: Lanes, b: Lanes, c: Lanes) -> Lanes:
    """a * b + c, in one instruction where the processor has it."""
    return call(builder, _name("fmuladd"), _DOUBLES, a, b, c)


@primitive
def absolute(builder: Any, a: Lanes) -> Lanes:
    return call(builder, _name("fabs"), _DOUBLES, a)


@primitive
def _sqrt_of_lanes(builder: Any, a: Lanes) -> Lanes:
    return call(builder, _name("sqrt"), _DOUBLES, a)


@primitive
def _sqrt_of_number(builder: Any, a: float) -> float:
    return call(builder, "llvm.sqrt.f64", ir.DoubleType(), a)


sqrt = overloaded(_sqrt_of_lanes, _sqrt_of_number)


@primitive
def if_greater(builder: Any, a: Lanes, b: Lanes, yes: Lanes, no: Lanes) -> Lanes:
    return builder.select(builder.fcmp_ordered(">", a, b), yes, no)


@primitive
def if_equal(builder: Any, a: Lanes, b: Lanes, yes: Lanes, no: Lanes) -> Lanes:
    return builder.select(builder.fcmp_ordered("==", a, b), yes, no)


@primitive
def summed(builder: Any, a: Lanes) -> float:
    terms = [builder.extract_element(a, _INDEX(k)) for k in range(WIDTH)]
    while half := len(terms) // 2:
        terms = list(map(builder.fadd, terms[:half], terms[half:]))
    return terms[0]


@primitive
def scaled(builder: Any, a: Lanes, shifted: Lanes) -> Lanes:
    """a * 2**k, where `shifted` is ROUNDER + k."""
    power = builder.shl(builder.bitcast(shifted, _INTEGERS), _INTEGERS(52))
    return builder.bitcast(builder.add(builder.bitcast(a, _INTEGERS), power), _DOUBLES)


@primitive
def exponent(builder: Any, a: Lanes) -> Lanes:
    """floor(log2(a)), for a positive normal number."""
    field = builder.lshr(builder.bitcast(a, _INTEGERS), _INTEGERS(52))
    return builder.sitofp(builder.sub(field, _INTEGERS(1023)), _DOUBLES)


def polynomial(coefficients: Sequence[float]) -> Callable[[Lanes], Lanes]:
    """An odd number of coefficients, the highest first. Even and odd powers run side by side."""
    constants = [_DOUBLES(float(each)) for each in coefficients]

    @primitive
    def evaluate(builder: Any, x: Lanes) -> Lanes:
        square, (even, odd) = builder.fmul(x, x), constants[:2]
        for k in range(2, len(constants) - 1, 2):
            even = fused(builder, even, square, constants[k])
            odd = fused(builder, odd, square, constants[k + 1])
        return fused(builder, odd, x, fused(builder, even, square, constants[-1]))

    return evaluate


def _window(builder: Any, array: Any, start: Any) -> tuple[Any, Any, Any]:
    """The address of an array's lanes from an index on, whether all exist, and which do.

    Only an array's last lanes are masked, as many processors have no masks and must branch.
    """
    left = builder.sub(builder.extract_value(array, 1), start)
    one = builder.insert_element(_INTEGERS(None), left, _INDEX(0))
    each = builder.shuffle_vector(one, one, ir.VectorType(_INDEX, WIDTH)(None))
    return (
        builder.gep(builder.extract_value(array, 0), [start]),
        builder.icmp_signed(">=", left, left.type(WIDTH)),
        builder.icmp_signed(">", each, _INTEGERS(list(range(WIDTH)))),
    )


def _masked(access: str, kind: Any) -> str:
    return f"llvm.masked.{access}.v{WIDTH}{kind.element.intrinsic_name}.p0"


def _load(builder: Any, array: Any, start: Any, kind: Any) -> Any:
    address, whole, mask = _window(builder, array, start)
    address = builder.bitcast(address, kind.as_pointer())
    with builder.if_else(whole, likely=True) as (unmasked, masked):
        with unmasked:
            plain = builder.load(address, align=4)
        with masked:
            partial = call(
                builder, _masked("load", kind), kind, address, _INDEX(4), mask, kind(None)
            )
    result = builder.phi(kind)
    for each in (plain, partial):
        result.add_incoming(each, each.parent)
    return result


def _store(builder: Any, array: Any, start: Any, values: Any) -> None:
    address, whole, mask = _window(builder, array, start)
    address = builder.bitcast(address, values.type.as_pointer())
    with builder.if_else(whole, likely=True) as (unmasked, masked):
        with unmasked:
            builder.store(values, address, align=4)
        with masked:
            name = _masked("store", values.type)
            call(builder, name, ir.VoidType(), values, address, _INDEX(4), mask)


@primitive
def load(builder: Any, array: Vector, start: int) -> Lanes:
    """array[start : start + WIDTH], with zeros past the end."""
    return _load(builder, array, start, _DOUBLES)


@primitive
def store(builder: Any, array: Vector, start: int, values: Lanes) -> None:
    """Set array[start : start + WIDTH], up to the array's end."""
    _store(builder, array, start, values)


@primitive
def load_indices(builder: Any, array: Indices, start: int) -> Lanes:
    return builder.sitofp(_load(builder, array, start, _INDICES), _DOUBLES)


@primitive
def store_indices(builder: Any, array: Indices, start: int, values: Lanes) -> None:
    _store(builder, array, start, builder.fptosi(values, _INDICES))
