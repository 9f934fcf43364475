"""`Lanes`: a short vector of float64 that compiled code holds in registers.

Numba vectorises simple loops by itself, but not a block of running sums, and not `exp`. These few
operations on LLVM's portable vector type let the kernels say both directly. A float beside a
vector stands for a vector full of it.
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
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from rareclass._core.arrays import Floats


def _has_avx512() -> bool:
    features = numba.config.CPU_FEATURES
    if features is None:
        features = get_host_cpu_features()
    return "+avx512f" in features


# Four vectors of running sums must fit in half of the processor's registers.
LANES = 32 if _has_avx512() else 8

Lanes = Any  # exists in compiled code only

_FLOATS = ir.VectorType(ir.DoubleType(), LANES)
_BITS = ir.VectorType(ir.IntType(64), LANES)
_INT32 = ir.IntType(32)


class _LanesType(types.Type):
    def __init__(self) -> None:
        super().__init__(name=f"Lanes{LANES}")


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes_type: _LanesType) -> None:
        super().__init__(manager, lanes_type, _FLOATS)


_lanes = _LanesType()


def aligned_empty(*shape: int) -> Floats:
    """An array that starts on a cache line, so that no vector straddles two."""
    size = math.prod(shape)
    buffer = np.empty(size + 8)
    start = -buffer.ctypes.data % 64 // 8
    return buffer[start : start + size].reshape(shape)


def _as_vector(builder: Any, value: Any) -> Any:
    if value.type == _FLOATS:
        return value
    first = builder.insert_element(_FLOATS(ir.Undefined), value, _INT32(0))
    return builder.shuffle_vector(first, first, ir.VectorType(_INT32, LANES)(None))


def _call(builder: Any, name: str, result: Any, *values: Any, flags: tuple[str, ...] = ()) -> Any:
    signature = ir.FunctionType(result, [value.type for value in values])
    function = get_or_insert_function(builder.module, signature, f"llvm.{name}.v{LANES}f64")
    return builder.call(function, values, fastmath=flags)


def _operation(result: types.Type) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Turn `emit(builder, *vectors)` into a function that compiled code can call."""

    def decorate(emit: Callable[..., Any]) -> Callable[..., Any]:
        type_callable(emit)(lambda context: lambda a, b=None, c=None: result)
        lower_builtin(emit, types.VarArg(types.Any))(_lowering(emit))
        return emit

    return decorate


def _lowering(emit: Callable[..., Any]) -> Callable[..., Any]:
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return emit(builder, *(_as_vector(builder, value) for value in values))

    return lower


def _define_operator(symbol: Callable[..., Any], emit: Callable[..., Any]) -> None:
    pairs = [(_lanes, _lanes), (_lanes, types.float64), (types.float64, _lanes)]
    type_callable(symbol)(lambda context: lambda a, b: _lanes if (a, b) in pairs else None)
    for pair in pairs:
        lower_builtin(symbol, *pair)(_lowering(emit))


_define_operator(operator.add, ir.IRBuilder.fadd)
_define_operator(operator.sub, ir.IRBuilder.fsub)
_define_operator(operator.mul, ir.IRBuilder.fmul)
_define_operator(operator.truediv, ir.IRBuilder.fdiv)
_define_operator(operator.pow, lambda builder, a, b: _call(builder, "pow", _FLOATS, a, b))


def _address(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    array = context.make_array(signature.args[0])(context, builder, values[0])
    return builder.gep(builder.bitcast(array.data, _FLOATS.as_pointer()), [values[1]])


def _is_flat_floats(array: Any) -> bool:
    return bool(array.dtype == types.float64 and array.layout == "C")


@intrinsic
def load(typing_context: Any, array: Any, index: Any) -> Any:
    """`load(array, i)`: the i-th run of LANES values in a C-ordered array."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        address = _address(context, builder, signature, values)
        return builder.load(address, align=8, typ=_FLOATS)

    return (_lanes(array, types.int64), lower) if _is_flat_floats(array) else None


@intrinsic
def store(typing_context: Any, array: Any, index: Any, vector: Any) -> Any:
    """`store(array, i, vector)`: the reverse of `load`."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        builder.store(values[2], _address(context, builder, signature, values), align=8)

    return (types.void(array, types.int64, _lanes), lower) if _is_flat_floats(array) else None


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


@_operation(_lanes)
def full(builder: Any, value: Any) -> Any:
    return value


@_operation(_lanes)
def multiply_add(builder: Any, a: Any, b: Any, c: Any) -> Any:
    return _call(builder, "fmuladd", _FLOATS, a, b, c)


@_operation(_lanes)
def square_root(builder: Any, a: Any) -> Any:
    return _call(builder, "sqrt", _FLOATS, a)


@_operation(_lanes)
def lesser(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", a, b), a, b)


@_operation(_lanes)
def greater(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", a, b), a, b)


@_operation(_lanes)
def count_mismatch(builder: Any, count: Any, a: Any, b: Any) -> Any:
    """Add 1 to `count` where `a` and `b` differ."""
    raised = builder.fadd(count, _FLOATS([1.0] * LANES))
    return builder.select(builder.fcmp_ordered("==", a, b), count, raised)


@_operation(_lanes)
def zero_lane(builder: Any, a: Any, lane: Any) -> Any:
    """Clear one lane, or none if `lane` (a float) is out of range."""
    chosen = builder.fcmp_ordered("==", _FLOATS([float(i) for i in range(LANES)]), lane)
    return builder.select(chosen, _FLOATS(None), a)


@_operation(_lanes)
def shift_exponent(builder: Any, a: Any, by: Any) -> Any:
    """Multiply `a` by two to the integer that is held in the low bits of `by`."""
    shifted = builder.shl(builder.bitcast(by, _BITS), _BITS([52] * LANES))
    return builder.bitcast(builder.add(builder.bitcast(a, _BITS), shifted), _FLOATS)


@_operation(types.float64)
def total(builder: Any, a: Any) -> Any:
    start = ir.DoubleType()(-0.0)
    return _call(builder, "vector.reduce.fadd", start.type, start, a, flags=("reassoc",))


@_operation(types.float64)
def dot(builder: Any, a: Any, b: Any) -> Any:
    start, flags = ir.DoubleType()(-0.0), ("reassoc", "contract")
    products = builder.fmul(a, b, flags=flags)
    return _call(builder, "vector.reduce.fadd", start.type, start, products, flags=flags)


@_operation(types.float64)
def largest(builder: Any, a: Any) -> Any:
    return _call(builder, "vector.reduce.fmax", ir.DoubleType(), a, flags=("nnan", "nsz"))


@_operation(types.int64)
def at_most(builder: Any, a: Any, b: Any) -> Any:
    """A bit a lane, set where `a <= b`."""
    bits = builder.bitcast(builder.fcmp_ordered("<=", a, b), ir.IntType(LANES))
    return builder.zext(bits, ir.IntType(64))


@intrinsic
def first_lane(typing_context: Any, bits: Any) -> Any:
    """The lowest lane that is set in a result of `at_most`."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.cttz(values[0], ir.IntType(1)(0))

    return types.int64(types.int64), lower
