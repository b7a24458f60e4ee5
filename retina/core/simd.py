"""Vector registers as values inside kernels.

The coders need accumulators that stay in registers and an arg-max fused into the pass that computes the
values, neither of which LLVM's loop vectoriser produces. These are LLVM's portable vectors, so they compile
for any processor. Offsets count elements of a C-contiguous array and are not bounds-checked.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import config, types
from numba.core import cgutils
from numba.core.codegen import get_host_cpu_features
from numba.extending import intrinsic, models, overload, register_model

# What numba compiles for, which is also what its cache is keyed by.
_features = getattr(config, "CPU_FEATURES", None)
if _features is None:
    _features = get_host_cpu_features()
# A wide vector is as many registers as lets six of them accumulate a matrix product without spilling.
NARROW_BYTES, WIDE_BYTES = (64, 256) if "+avx512f" in _features else (32, 64)
CACHE_LINE = 64


def aligned_zeros(shape: tuple[int, ...], dtype: Any) -> np.ndarray:
    """Zeros that start on a cache line: a vector that straddles two lines loads at half the speed."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    raw = np.zeros(size + CACHE_LINE, np.uint8)
    start = -raw.ctypes.data % CACHE_LINE
    return raw[start : start + size].view(dtype).reshape(shape)


class Vector(types.Type):
    def __init__(self, dtype: Any, count: int) -> None:
        self.dtype, self.count = dtype, count
        super().__init__(f"Vector({dtype}, {count})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        element = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, vector.count))


def _operation(result: Callable[..., Any], emit: Callable[..., Any], arity: int) -> Any:
    """An intrinsic whose type is `result(*argument types)` and whose code is `emit(code, *arguments)`."""

    def typed(*kinds: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            return emit(_Code(context, builder, signature), *values)

        return result(*kinds)(*kinds), generate

    # numba needs a fixed number of parameters.
    definitions: list[Any] = [
        lambda _, a: typed(a),
        lambda _, a, b: typed(a, b),
        lambda _, a, b, c: typed(a, b, c),
        lambda _, a, b, c, d: typed(a, b, c, d),
    ]
    return intrinsic(definitions[arity - 1])


class _Code:
    """Emits the instructions of one call."""

    def __init__(self, context: Any, builder: Any, signature: Any) -> None:
        self.context, self.builder, self.kinds = context, builder, signature.args
        self.result = context.get_value_type(signature.return_type)

    def address(self, array: Any, offset: Any, vector: Any) -> Any:
        data = self.context.make_array(self.kinds[0])(self.context, self.builder, array).data
        offset = self.context.cast(self.builder, offset, self.kinds[1], types.intp)
        return self.builder.bitcast(self.builder.gep(data, [offset]), vector.as_pointer())

    def load(self, array: Any, offset: Any, like: Any) -> Any:
        return self.builder.load(self.address(array, offset, like.type), align=1, typ=like.type)

    def store(self, array: Any, offset: Any, vector: Any) -> Any:
        self.builder.store(vector, self.address(array, offset, vector.type), align=1)
        return self.context.get_dummy_value()

    def prefetch(self, array: Any, offset: Any, like: Any) -> Any:
        first, word = self.address(array, offset, ir.IntType(8)), ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [first.type, word, word, word])
        function = cgutils.get_or_insert_function(self.builder.module, kind, "llvm.prefetch.p0")
        for byte in range(0, like.type.count * self.kinds[0].dtype.bitwidth // 8, CACHE_LINE):
            line = self.builder.gep(first, [word(byte)])
            self.builder.call(function, [line, word(0), word(3), word(1)])  # To read, to keep, data.
        return self.context.get_dummy_value()

    def full(self, like: Any, number: Any) -> Any:
        number = self.context.cast(self.builder, number, self.kinds[1], self.kinds[0].dtype)
        first = self.builder.insert_element(like.type(ir.Undefined), number, ir.IntType(32)(0))
        return self.builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), like.type.count)(None))

    def call(self, name: str, vector: Any, flags: tuple[str, ...] = ()) -> Any:
        name = f"llvm.{name}.v{vector.type.count}f{self.kinds[0].dtype.bitwidth}"
        function = cgutils.get_or_insert_function(
            self.builder.module, ir.FunctionType(self.result, [vector.type]), name
        )
        return self.builder.call(function, [vector], fastmath=flags)

    def if_greater(self, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
        return self.builder.select(self.builder.fcmp_ordered(">", a, b), then, otherwise)


def zero_of(n_bytes: int) -> Any:
    return _operation(
        lambda array: Vector(array.dtype, 8 * n_bytes // array.dtype.bitwidth),
        lambda code, array: code.result(None),
        1,
    )


def _reduction(name: str, *flags: str) -> Any:
    return _operation(lambda v: v.dtype, lambda code, v: code.call(f"vector.reduce.{name}", v, flags), 1)


def _first(kind: Any, *_: Any) -> Any:
    return kind


narrow, wide = zero_of(NARROW_BYTES), zero_of(WIDE_BYTES)
"""`narrow(array)`, `wide(array)`: a zero vector of the array's type, to pass as `like`."""
half_wide = zero_of(WIDE_BYTES // 2)
lanes = _operation(lambda v: types.intp, lambda code, v: code.result(v.type.count), 1)
lane_numbers = _operation(_first, lambda code, v: v.type([float(i) for i in range(v.type.count)]), 1)
load = _operation(lambda array, offset, like: like, _Code.load, 3)
store = _operation(lambda array, offset, vector: types.none, _Code.store, 3)
prefetch = _operation(lambda array, offset, like: types.none, _Code.prefetch, 3)
"""Ask for what `load` will need later. Any offset is harmless."""
full = _operation(_first, _Code.full, 2)
if_greater = _operation(_first, _Code.if_greater, 4)
"""`if_greater(a, b, then, otherwise)`, lane by lane."""
maximum = _operation(_first, lambda code, a, b: code.if_greater(a, b, a, b), 2)
absolute = _operation(_first, lambda code, v: code.call("fabs", v), 1)
largest, smallest = _reduction("fmax", "nnan", "nsz"), _reduction("fmin", "nnan", "nsz")


def _define_arithmetic(symbol: Callable, instruction: str) -> None:
    apply = _operation(
        _first, lambda code, a, b: getattr(code.builder, instruction)(a, b, flags=["contract"]), 2
    )

    @overload(symbol)
    def _(a: Any, b: Any) -> Any:
        def on_vectors(a: Any, b: Any) -> Any:
            return apply(a, b)

        return on_vectors if isinstance(a, Vector) and a == b else None


for _symbols, _instruction in [
    ((operator.add, operator.iadd), "fadd"),
    ((operator.sub, operator.isub), "fsub"),
    ((operator.mul,), "fmul"),
    ((operator.truediv,), "fdiv"),
]:
    for _symbol in _symbols:
        _define_arithmetic(_symbol, _instruction)
