"""Float32 vectors for Numba.

LLVM's auto-vectoriser gives up on arg-max searches and on register tiles, so the kernels name their
vectors. These are LLVM's portable ones, which it maps to AVX-512, AVX2, NEON or plain scalars.
In every operation a scalar operand is broadcast. NumPy has no bfloat16, so an array of int16 stands for one.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.extending import models, overload, register_model

# Callers do not pass an intrinsic's first parameter, which Numba's type stubs overlook.
intrinsic: Any = extending.intrinsic


def has(feature: str) -> bool:
    """Of the processor that Numba compiles for. It keeps a cache for each kind."""
    return f"+{feature}" in cpu_target.target_context.codegen().magic_tuple()[2].split(",")


class Vector(types.Type):
    """The Numba type of ``lanes`` float32 values."""

    def __init__(self, lanes: int) -> None:
        self.lanes = lanes
        super().__init__(name=f"float32x{lanes}")

    @property
    def llvm(self) -> ir.VectorType:
        return ir.VectorType(ir.FloatType(), self.lanes)


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        super().__init__(manager, vector, vector.llvm)


def _address(context: Any, builder: Any, signature: Any, args: Any, pointee: ir.Type) -> ir.Value:
    data = context.make_array(signature.args[0])(context, builder, args[0]).data
    return builder.bitcast(builder.gep(data, [args[1]]), pointee.as_pointer())


def _broadcast(context: Any, builder: Any, value: ir.Value, kind: types.Type, vector: Vector) -> ir.Value:
    if isinstance(kind, Vector):
        return value
    undefined = ir.Constant(vector.llvm, ir.Undefined)
    scalar = context.cast(builder, value, kind, types.float32)
    first = builder.insert_element(undefined, scalar, ir.IntType(32)(0))
    return builder.shuffle_vector(first, undefined, ir.VectorType(ir.IntType(32), vector.lanes)(None))


def _call_named(builder: Any, name: str, returns: ir.Type, *args: ir.Value) -> ir.Value:
    signature = ir.FunctionType(returns, [arg.type for arg in args])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), args)


def _call(builder: Any, name: str, returns: ir.Type, *args: ir.Value) -> ir.Value:
    """The variant of an LLVM function for its first argument's lanes."""
    return _call_named(builder, f"{name}.v{args[0].type.count}f32", returns, *args)


def _integers(bits: int, lanes: int) -> ir.VectorType:
    return ir.VectorType(ir.IntType(bits), lanes)


def _by_register(builder: Any, name: str, returns: ir.Type, *args: ir.Value) -> ir.Value:
    """One of AVX-512's bfloat16 instructions, on 1, 16, 32 or 64 lanes. It has no portable form."""
    lanes, parts = args[0].type.count, []
    for first in range(0, lanes, 16):
        own = [_shuffle(builder, arg, arg, [min(first + lane, lanes - 1) for lane in range(16)]) for arg in args]
        parts.append(_call_named(builder, f"llvm.x86.avx512bf16.{name}.512", returns, *own))
    while len(parts) > 1:
        parts = [
            _shuffle(builder, a, b, [*range(2 * a.type.count)]) for a, b in zip(parts[::2], parts[1::2], strict=True)
        ]
    return _shuffle(builder, parts[0], parts[0], [*range(lanes)])


def _flags(builder: Any, mask: ir.Value, vector: Vector) -> ir.Value:
    bits = builder.trunc(mask, ir.IntType(vector.lanes)) if vector.lanes < 64 else mask
    return builder.bitcast(bits, ir.VectorType(ir.IntType(1), vector.lanes))


def _lanewise(emit: Callable[..., ir.Value], *operands: types.Type, returns: types.Type | None = None) -> Any:
    vector = next(kind for kind in operands if isinstance(kind, Vector))

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> ir.Value:
        pairs = zip(args, signature.args, strict=True)
        return emit(builder, *(_broadcast(context, builder, *pair, vector) for pair in pairs))

    return (returns or vector)(*operands), generate


@intrinsic(prefer_literal=True)
def load(_: Any, array: Any, start: Any, lanes: Any) -> Any:
    """``array.flat[start : start + lanes]`` of a C-ordered array. ``lanes`` is a constant."""
    vector = Vector(lanes.literal_value)

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> ir.Value:
        if array.dtype == types.float32:
            return builder.load(_address(context, builder, signature, args, vector.llvm), align=4)
        halves = builder.load(_address(context, builder, signature, args, _integers(16, vector.lanes)), align=2)
        whole = _integers(32, vector.lanes)
        return builder.bitcast(builder.shl(builder.zext(halves, whole), whole([16] * vector.lanes)), vector.llvm)

    return vector(array, types.intp, lanes), generate


@intrinsic
def item(_: Any, array: Any, at: Any) -> Any:
    """``array.flat[at]``, without Numba's test for a negative index."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> ir.Value:
        return builder.load(_address(context, builder, signature, args, ir.FloatType()))

    return types.float32(array, types.intp), generate


@intrinsic(prefer_literal=True)
def splat(_: Any, value: Any, lanes: Any) -> Any:
    """``value`` in every lane. ``lanes`` is a constant."""
    vector = Vector(lanes.literal_value)
    return vector(value, lanes), lambda context, builder, _, args: _broadcast(context, builder, args[0], value, vector)


@intrinsic
def select(_: Any, mask: Any, a: Any, b: Any) -> Any:
    """``a`` in the lanes that a comparison holds for, and ``b`` in the others."""
    vector = a if isinstance(a, Vector) else b

    def generate(context: Any, builder: Any, _: Any, args: Any) -> ir.Value:
        choices = _broadcast(context, builder, args[1], a, vector), _broadcast(context, builder, args[2], b, vector)
        return builder.select(_flags(builder, args[0], vector), *choices)

    return vector(types.int64, a, b), generate


@intrinsic
def store(_: Any, array: Any, start: Any, vector: Any) -> Any:
    """The reverse of :func:`load`."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        value = args[2]
        if array.dtype != types.float32:
            value = _by_register(builder, "cvtneps2bf16", _integers(16, 16), value)
        builder.store(value, _address(context, builder, signature, args, value.type), align=array.dtype.bitwidth // 8)

    return types.none(array, types.intp, vector), generate


@intrinsic
def store_those(_: Any, array: Any, start: Any, mask: Any, vector: Any) -> Any:
    """Store the lanes that a comparison holds for, side by side. It may write as much as :func:`store` does."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        flags, address = _flags(builder, args[2], vector), _address(context, builder, signature, args, ir.FloatType())
        if has("avx512f"):  # Some processors take ten times as long to compress straight into memory.
            packed = _call(builder, "llvm.x86.avx512.mask.compress", vector.llvm, args[3], args[3], flags)
            builder.store(packed, builder.bitcast(address, vector.llvm.as_pointer()), align=4)
        elif has("avx2"):
            _compress_by_table(context, builder, args[3], args[2], address)
        else:
            _call(builder, "llvm.masked.compressstore", ir.VoidType(), args[3], address, flags)

    return types.none(array, types.intp, types.int64, vector), generate


def _compress_by_table(context: Any, builder: Any, value: ir.Value, mask: ir.Value, address: ir.Value) -> None:
    """AVX2 cannot compress, and LLVM would branch on each lane. This looks up a permutation for each eight."""
    orders = [_integers(32, 8)(sorted(range(8), key=lambda lane: ~bits >> lane & 1)) for bits in range(256)]
    table = context.insert_unique_const(builder.module, "chosen_lanes_first", ir.Constant.literal_array(orders))
    for first in range(0, value.type.count, 8):
        bits = builder.and_(builder.lshr(mask, mask.type(first)), mask.type(255))
        own = _shuffle(builder, value, value, [*range(first, first + 8)])
        order = builder.load(builder.gep(table, [mask.type(0), bits]))
        packed = _call_named(builder, "llvm.x86.avx2.permps", own.type, own, order)
        builder.store(packed, builder.bitcast(address, own.type.as_pointer()), align=4)
        address = builder.gep(address, [builder.ctpop(bits)])


@intrinsic
def bit_count(_: Any, mask: Any) -> Any:
    return types.int64(types.int64), lambda _, builder, __, args: builder.ctpop(args[0])


@intrinsic
def multiply_add(_: Any, a: Any, b: Any, c: Any) -> Any:
    """``a * b + c``, fused where the processor can. The operators never fuse, so distances are exact."""
    return _lanewise(lambda builder, *args: _call(builder, "llvm.fmuladd", args[0].type, *args), a, b, c)


@intrinsic
def add_product(_: Any, total: Any, left: Any, left_at: Any, right: Any, right_at: Any) -> Any:
    """``total + item(left, left_at) * load(right, right_at)``. In bfloat16 each of those is a pair of neighbours, and
    both of their products are added."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> ir.Value:
        def fetch(kind: Any, array: ir.Value, at: ir.Value, pointee: ir.Type) -> ir.Value:
            return builder.load(_address(context, builder, types.none(kind), (array, at), pointee), align=4)

        factor = _broadcast(context, builder, fetch(left, args[1], args[2], ir.FloatType()), types.float32, total)
        line = fetch(right, args[3], args[4], total.llvm)
        if right.dtype == types.float32:
            return _call(builder, "llvm.fmuladd", total.llvm, factor, line, args[0])
        pairs = (builder.bitcast(each, _integers(32, total.lanes)) for each in (factor, line))
        return _by_register(builder, "dpbf16ps", Vector(16).llvm, args[0], *pairs)

    return total(total, left, types.intp, right, types.intp), generate


@intrinsic
def largest(_: Any, vector: Any) -> Any:
    """The largest lane of a vector that holds no NaN."""

    def emit(builder: Any, value: ir.Value) -> ir.Value:
        call = _call(builder, "llvm.vector.reduce.fmax", ir.FloatType(), value)
        call.fastmath.add("nnan")
        return call

    return _lanewise(emit, vector, returns=types.float32)


@intrinsic
def lowest_bit(_: Any, mask: Any) -> Any:
    """The first lane that a comparison holds for. ``mask &= mask - 1`` moves on to the next."""
    return types.int64(types.int64), lambda _, builder, __, args: builder.cttz(args[0], cgutils.true_bit)


@intrinsic
def keyed(_: Any, vector: Any, number: Any) -> Any:
    """Twice as many lanes, of which each pair is a key: one integer that sorts by the value, and then by ``number``."""
    wide, count = Vector(2 * vector.lanes), vector.lanes

    def generate(context: Any, builder: Any, _: Any, args: Any) -> ir.Value:
        numbers = _broadcast(context, builder, builder.bitcast(args[1], ir.FloatType()), types.float32, vector)
        return _shuffle(builder, numbers, args[0], [lane // 2 + lane % 2 * count for lane in range(2 * count)])

    return wide(vector, types.int32), generate


@intrinsic
def key_values(_: Any, keys: Any) -> Any:
    odd = list(range(1, keys.lanes, 2))
    return Vector(len(odd))(keys), lambda _, builder, __, args: _shuffle(builder, args[0], args[0], odd)


def _shuffle(builder: Any, a: ir.Value, b: ir.Value, lanes: list[int]) -> ir.Value:
    return builder.shuffle_vector(a, b, ir.VectorType(ir.IntType(32), len(lanes))(lanes))


def _choose_keys(symbol: str) -> Any:
    def emit(builder: Any, a: ir.Value, b: ir.Value) -> ir.Value:
        first, second = (builder.bitcast(each, ir.VectorType(ir.IntType(64), a.type.count // 2)) for each in (a, b))
        return builder.bitcast(builder.select(builder.icmp_unsigned(symbol, first, second), first, second), a.type)

    return _binary(emit)


def _binary(emit: Callable[..., ir.Value], returns: types.Type | None = None) -> Any:
    return intrinsic(lambda _, a, b: _lanewise(emit, a, b, returns=returns))


def _comparison(symbol: str) -> Any:
    def emit(builder: Any, a: ir.Value, b: ir.Value) -> ir.Value:
        bits = builder.bitcast(builder.fcmp_ordered(symbol, a, b), ir.IntType(a.type.count))
        return builder.zext(bits, ir.IntType(64)) if a.type.count < 64 else bits

    return _binary(emit, types.int64)


def _overload_operator(function: Callable[..., Any], implementation: Any) -> None:
    @overload(function, jit_options={"forceinline": True})
    def _(a, b):  # type: ignore[no-untyped-def]  # Numba wants the very signature of the lambda.
        if isinstance(a, Vector) or isinstance(b, Vector):
            return lambda a, b: implementation(a, b)


# Where either is NaN these two give their first operand.
minimum = _binary(lambda builder, a, b: builder.select(builder.fcmp_ordered("<", b, a), b, a))
maximum = _binary(lambda builder, a, b: builder.select(builder.fcmp_ordered(">", b, a), b, a))

lesser_keys, greater_keys = _choose_keys("<"), _choose_keys(">")  # Keys of NaN sort last.

# Comparisons give an integer with one bit for each lane, which is clear for NaN.
less = _comparison("<")
less_equal = _comparison("<=")
equal = _comparison("==")

_overload_operator(operator.add, _binary(lambda builder, a, b: builder.fadd(a, b)))
_overload_operator(operator.sub, _binary(lambda builder, a, b: builder.fsub(a, b)))
_overload_operator(operator.mul, _binary(lambda builder, a, b: builder.fmul(a, b)))
