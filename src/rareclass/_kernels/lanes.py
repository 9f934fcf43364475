"""`Lanes`: a short vector of floats that compiled code holds in registers.

Numba vectorises simple loops by itself, but not a block of running sums, and not `exp`. These few
operations on LLVM's portable vector type let the kernels say both directly. A float beside a
vector stands for a vector full of it. A vector that is loaded from float32 is of singles.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.core.cgutils import get_or_insert_function
from numba.core.codegen import get_host_cpu_features
from numba.extending import (
    intrinsic,
    lower_builtin,
    models,
    overload,
    register_model,
    type_callable,
)

from rareclass._core.arrays import Floats


def _has_avx512() -> bool:
    features = numba.config.CPU_FEATURES
    if features is None:
        features = get_host_cpu_features()
    return "+avx512f" in features


# Four vectors of running sums must fit in half of the processor's registers.
LANES = 32 if _has_avx512() else 8

Lanes = Any  # exists in compiled code only

_INT32 = ir.IntType(32)


class _LanesType(types.Type):
    """Singles fill the same registers as doubles, with twice the lanes."""

    def __init__(self, bits: int) -> None:
        self.count, self.fraction_bits = LANES * 64 // bits, 52 if bits == 64 else 23
        self.floats = ir.VectorType(ir.DoubleType() if bits == 64 else ir.FloatType(), self.count)
        self.bits = ir.VectorType(ir.IntType(bits), self.count)
        super().__init__(name=f"v{self.count}f{bits}")  # as LLVM names it


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes_type: _LanesType) -> None:
        super().__init__(manager, lanes_type, lanes_type.floats)


_lanes, _singles = _LanesType(64), _LanesType(32)
_BY_NUMBER = {types.float64: _lanes, types.float32: _singles}


def lane_count(array: Any) -> int:
    """The lanes of a vector of this array's numbers. In compiled code it is a constant."""
    return LANES * 8 // array.itemsize


@overload(lane_count, strict=False, jit_options={"forceinline": True})
def _lane_count(array: Any) -> Any:
    count = _BY_NUMBER[array.dtype].count
    return lambda array: count


def aligned_empty(*shape: int, dtype: Any = np.float64) -> Floats:
    """An array that starts on a cache line, so that no vector straddles two."""
    size = math.prod(shape)
    buffer = np.empty(size + 16, dtype)
    start = -buffer.ctypes.data % 64 // buffer.itemsize
    return buffer[start : start + size].reshape(shape)


def _kind_among(*given: Any) -> _LanesType:
    return _singles if _singles in given else _lanes


def _kind_of(vector: Any) -> _LanesType:
    return _singles if vector.type == _singles.floats else _lanes


def _as_vector(builder: Any, value: Any, kind: _LanesType) -> Any:
    if value.type == kind.floats:
        return value
    if value.type != kind.floats.element:
        value = (builder.fptrunc if kind is _singles else builder.fpext)(value, kind.floats.element)
    first = builder.insert_element(kind.floats(ir.Undefined), value, _INT32(0))
    return builder.shuffle_vector(first, first, ir.VectorType(_INT32, kind.count)(None))


def _call(builder: Any, name: str, result: Any, *values: Any, flags: tuple[str, ...] = ()) -> Any:
    signature = ir.FunctionType(result, [value.type for value in values])
    full_name = f"llvm.{name}.{_kind_of(values[-1]).name}"
    return builder.call(
        get_or_insert_function(builder.module, signature, full_name), values, fastmath=flags
    )


def _operation(result: Any = None) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Turn `emit(builder, *vectors)` into a function that compiled code can call.

    By default, its `result` is a vector like those that it is given.
    """

    def decorate(emit: Callable[..., Any]) -> Callable[..., Any]:
        type_callable(emit)(
            lambda context: lambda a, b=None, c=None: result or _kind_among(a, b, c)
        )
        lower_builtin(emit, types.VarArg(types.Any))(_lowering(emit))
        return emit

    return decorate


def _lowering(emit: Callable[..., Any]) -> Callable[..., Any]:
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kind = _kind_among(*signature.args)
        return emit(builder, *(_as_vector(builder, value, kind) for value in values))

    return lower


def _define_operator(symbol: Callable[..., Any], emit: Callable[..., Any]) -> None:
    pairs = [
        pair
        for kind in (_lanes, _singles)
        for other in (kind, *_BY_NUMBER)
        for pair in {(kind, other), (other, kind)}
    ]
    type_callable(symbol)(
        lambda context: lambda a, b: _kind_among(a, b) if (a, b) in pairs else None
    )
    for kinds in [(_LanesType, _LanesType), (_LanesType, types.Float), (types.Float, _LanesType)]:
        lower_builtin(symbol, *kinds)(_lowering(emit))


_define_operator(operator.add, ir.IRBuilder.fadd)
_define_operator(operator.sub, ir.IRBuilder.fsub)
_define_operator(operator.mul, ir.IRBuilder.fmul)
_define_operator(operator.truediv, ir.IRBuilder.fdiv)
_define_operator(operator.pow, lambda builder, a, b: _call(builder, "pow", a.type, a, b))


def _address(context: Any, builder: Any, signature: Any, values: Any, vector_type: Any) -> Any:
    array = context.make_array(signature.args[0])(context, builder, values[0])
    return builder.gep(builder.bitcast(array.data, vector_type.as_pointer()), [values[1]])


def _is_flat_floats(array: Any) -> bool:
    return bool(array.dtype in _BY_NUMBER and array.layout == "C")


@intrinsic
def load(typing_context: Any, array: Any, index: Any) -> Any:
    """`load(array, i)`: the i-th vector's worth of values in a C-ordered array."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        floats = signature.return_type.floats
        return builder.load(
            _address(context, builder, signature, values, floats), align=4, typ=floats
        )

    return (_BY_NUMBER[array.dtype](array, types.int64), lower) if _is_flat_floats(array) else None


@intrinsic
def store(typing_context: Any, array: Any, index: Any, vector: Any) -> Any:
    """`store(array, i, vector)`: the reverse of `load`."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        address = _address(context, builder, signature, values, values[2].type)
        builder.store(values[2], address, align=4)

    is_alike = _is_flat_floats(array) and _BY_NUMBER[array.dtype] == vector
    return (types.void(array, types.int64, vector), lower) if is_alike else None


@intrinsic
def add_to(typing_context: Any, array: Any, index: Any, vector: Any) -> Any:
    """`add_to(array, i, vector)`: add doubles or singles to the i-th run of as many doubles."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        doubles = ir.VectorType(ir.DoubleType(), vector.count)
        address = _address(context, builder, signature, values, doubles)
        terms = builder.fpext(values[2], doubles)
        builder.store(builder.fadd(builder.load(address, align=8, typ=doubles), terms), address, 8)

    is_sound = _is_flat_floats(array) and array.dtype == types.float64
    return (types.void(array, types.int64, vector), lower) if is_sound else None


@intrinsic
def zeros_like(typing_context: Any, array: Any) -> Any:
    """A vector of zeros, of the array's precision."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return signature.return_type.floats(None)

    return _BY_NUMBER[array.dtype](array), lower


@intrinsic
def prefetch(typing_context: Any, array: Any, index: Any) -> Any:
    """`prefetch(array, i)`: start to bring the i-th value into cache. It may lie past the end."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        array = context.make_array(signature.args[0])(context, builder, values[0])
        address = builder.gep(array.data, [values[1]])
        form = ir.FunctionType(ir.VoidType(), [address.type, _INT32, _INT32, _INT32])
        function = get_or_insert_function(builder.module, form, "llvm.prefetch.p0")
        builder.call(function, [address, _INT32(0), _INT32(2), _INT32(1)])  # read, level 2, data

    return (types.void(array, types.int64), lower) if _is_flat_floats(array) else None


@_operation()
def full(builder: Any, value: Any) -> Any:
    return value


@_operation()
def multiply_add(builder: Any, a: Any, b: Any, c: Any) -> Any:
    return _call(builder, "fmuladd", a.type, a, b, c)


@_operation()
def square_root(builder: Any, a: Any) -> Any:
    return _call(builder, "sqrt", a.type, a)


@_operation()
def lesser(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", a, b), a, b)


@_operation()
def greater(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", a, b), a, b)


@_operation()
def count_mismatch(builder: Any, count: Any, a: Any, b: Any) -> Any:
    """Add 1 to `count` where `a` and `b` differ."""
    raised = builder.fadd(count, a.type([1.0] * a.type.count))
    return builder.select(builder.fcmp_ordered("==", a, b), count, raised)


@_operation()
def zero_lane(builder: Any, a: Any, lane: Any) -> Any:
    """Clear one lane, or none if `lane` (a float) is out of range."""
    chosen = builder.fcmp_ordered("==", a.type([float(i) for i in range(a.type.count)]), lane)
    return builder.select(chosen, a.type(None), a)


@_operation()
def shift_exponent(builder: Any, a: Any, by: Any) -> Any:
    """Multiply `a` by two to the integer that is held in the low bits of `by`."""
    kind = _kind_of(a)
    shifted = builder.shl(
        builder.bitcast(by, kind.bits), kind.bits([kind.fraction_bits] * kind.count)
    )
    return builder.bitcast(builder.add(builder.bitcast(a, kind.bits), shifted), a.type)


@_operation(types.float64)
def total(builder: Any, a: Any) -> Any:
    start = ir.DoubleType()(-0.0)
    return _call(builder, "vector.reduce.fadd", start.type, start, a, flags=("reassoc",))


@_operation(types.float64)
def dot(builder: Any, a: Any, b: Any) -> Any:
    start, flags = a.type.element(-0.0), ("reassoc", "contract")
    products = builder.fmul(a, b, flags=flags)
    found = _call(builder, "vector.reduce.fadd", start.type, start, products, flags=flags)
    return builder.fpext(found, ir.DoubleType())


@_operation(types.float64)
def largest(builder: Any, a: Any) -> Any:
    return _call(builder, "vector.reduce.fmax", ir.DoubleType(), a, flags=("nnan", "nsz"))


@_operation(types.int64)
def at_most(builder: Any, a: Any, b: Any) -> Any:
    """A bit a lane, set where `a <= b`."""
    bits = builder.bitcast(builder.fcmp_ordered("<=", a, b), ir.IntType(a.type.count))
    return builder.zext(bits, ir.IntType(64))


@intrinsic
def first_lane(typing_context: Any, bits: Any) -> Any:
    """The lowest lane that is set in a result of `at_most`."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.cttz(values[0], ir.IntType(1)(0))

    return types.int64(types.int64), lower
