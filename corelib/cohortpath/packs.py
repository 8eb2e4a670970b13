"""A pack: eight numbers that kernels treat as one, with a vector instruction for each operation.

Our matrices are too small for the compiler to vectorise their loops, so kernels instead run on
eight subjects at once, one in each lane. Packs take the usual operators, with each other or with a
number, and `pack[lane]` reads one lane. They exist only inside kernels.
"""

import math
import operator
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils, imputils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from cohortpath.arrays import Floats
from cohortpath.compiled import kernel

WIDTH = 8
_ONES = np.ones(WIDTH)

Pack: TypeAlias = Any
Packs: TypeAlias = Any  # an array of them


def empty(*shape: int) -> Floats:
    """(*shape, lanes), for a kernel to view with `packed`."""
    # numpy allocates, since it asks for huge pages: a long history's work takes many small ones.
    spare = np.empty((math.prod(shape) + 1) * WIDTH)
    return np.ndarray((*shape, WIDTH), float, spare, _to_cache_line(spare))


def zeros(*shape: int) -> Floats:
    array = empty(*shape)
    array.fill(0)
    return array


def total(array: Floats) -> Floats:
    """The sum over the lanes."""
    return (array.reshape(-1, WIDTH) @ _ONES).reshape(array.shape[:-1])


@kernel
def _to_cache_line(array: Floats) -> int:
    """How many bytes to skip so that no pack straddles two."""
    return int(-np.int64(array.ctypes.data) % 64)


class _PackType(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(name=f"Pack({dtype})")


@register_model(_PackType)
class _PackModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _PackType) -> None:
        lane = manager.lookup(kind.dtype).get_value_type()
        super().__init__(manager, kind, ir.VectorType(lane, WIDTH))  # type: ignore[no-untyped-call]


_FLOATS, _INTS, _BOOLS = map(_PackType, (types.float64, types.int64, types.boolean))


# Each takes its arguments' types, and returns its signature and a function that writes its code.
_operation: Callable[[Any], Any] = intrinsic


def _widened(context: Any, builder: Any, value: Any, kind: Any, wanted: _PackType) -> Any:
    """A pack as it is, or a number in every lane."""
    if isinstance(kind, _PackType):
        return value
    blank = context.get_value_type(wanted)(ir.Undefined)
    value = context.cast(builder, value, kind, wanted.dtype)
    first = builder.insert_element(blank, value, cgutils.int32_t(0))
    return builder.shuffle_vector(first, blank, ir.VectorType(cgutils.int32_t, WIDTH)(None))


@_operation
def packed(_: Any, array: Any) -> Any:
    """A view of a (..., lanes) array, whose lanes are adjacent, as a (...) array of packs."""
    # Of any layout, so that a kernel is compiled once for a matrix and its transpose.
    viewed = types.Array(_PackType(array.dtype), array.ndim - 1, "A", aligned=False)

    def code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        source = context.make_array(array)(context, builder, arguments[0])
        view = context.make_array(viewed)(context, builder)
        context.populate_array(
            view,
            data=builder.bitcast(source.data, view.data.type),
            shape=cgutils.unpack_tuple(builder, source.shape)[:-1],
            strides=cgutils.unpack_tuple(builder, source.strides)[:-1],
            itemsize=8 * WIDTH,
            meminfo=source.meminfo,
        )
        return imputils.impl_ret_borrowed(context, builder, viewed, view._getvalue())

    return viewed(array), code


@_operation
def filled(_: Any, number: Any) -> Any:
    """The number in every lane."""
    return _FLOATS(number), lambda c, b, _, given: _widened(c, b, given[0], number, _FLOATS)


@_operation
def with_lane(_: Any, pack: Any, lane: Any, number: Any) -> Any:
    signature = pack(pack, types.intp, pack.dtype)
    return signature, lambda _, b, __, given: b.insert_element(given[0], given[2], given[1])


@_operation
def where(_: Any, holds: Any, this: Any, other: Any) -> Any:
    def code(context: Any, builder: Any, signature: Any, given: Any) -> Any:
        options = zip(given[1:], (this, other), strict=True)
        return builder.select(
            given[0], *(_widened(context, builder, *each, _FLOATS) for each in options)
        )

    return _FLOATS(_BOOLS, this, other), code


@_operation
def sqrt(_: Any, pack: Any) -> Any:
    def code(context: Any, builder: Any, signature: Any, given: Any) -> Any:
        kind, name = ir.FunctionType(given[0].type, [given[0].type]), f"llvm.sqrt.v{WIDTH}f64"
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), given)

    return _FLOATS(_FLOATS), code


@_operation
def recast(_: Any, pack: Any) -> Any:
    """The same bits, as integers if they were floats and as floats if they were integers."""
    other = _INTS if pack == _FLOATS else _FLOATS
    return other(pack), lambda c, b, _, given: b.bitcast(given[0], c.get_value_type(other))


@type_callable(operator.getitem)
def _type_of_lane(_: Any) -> Any:
    return lambda pack, lane: pack.dtype if isinstance(pack, _PackType) else None


lower_builtin(operator.getitem, _PackType, types.Integer)(
    lambda _, builder, __, given: builder.extract_element(*given)
)


def _define(symbol: Any, instruction: Callable[..., Any], result: _PackType | None = None) -> None:
    """Give packs a binary operator. `instruction` takes a builder, the type and the operands."""

    def pack_among(*kinds: Any) -> Any:
        numbers = all(isinstance(kind, _PackType | types.Number) for kind in kinds)
        return next((kind for kind in kinds if numbers and isinstance(kind, _PackType)), None)

    def code(context: Any, builder: Any, signature: Any, given: Any) -> Any:
        kind, operands = pack_among(*signature.args), zip(given, signature.args, strict=True)
        return instruction(builder, kind, *(_widened(context, builder, *o, kind) for o in operands))

    type_callable(symbol)(lambda _: lambda a, b: (kind := pack_among(a, b)) and (result or kind))
    for kinds in (_PackType, _PackType), (_PackType, types.Number), (types.Number, _PackType):
        lower_builtin(symbol, *kinds)(code)


def _arithmetic(name: str) -> Callable[..., Any]:
    return lambda builder, kind, a, b: (
        getattr(builder, f"f{name}")(a, b, flags=["contract"])
        if kind == _FLOATS
        else getattr(builder, name)(a, b)
    )


def _comparison(symbol: str) -> Callable[..., Any]:
    return lambda builder, kind, a, b: (
        builder.fcmp_ordered if kind == _FLOATS else builder.icmp_signed
    )(symbol, a, b)


for _symbol, _name in {
    "add": "add",
    "sub": "sub",
    "mul": "mul",
    "truediv": "div",
    "lshift": "shl",
    "rshift": "lshr",
    "and": "and_",
}.items():
    _define(getattr(operator, f"__{_symbol}__"), _arithmetic(_name))
    _define(getattr(operator, f"__i{_symbol}__"), _arithmetic(_name))
_define(operator.lt, _comparison("<"), _BOOLS)
_define(operator.gt, _comparison(">"), _BOOLS)
