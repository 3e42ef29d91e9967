"""The fused ops for 8-bit floats, as custom ops with the arguments of 2.13's torch.ops.symm_mem.

Their backward passes are those of the same products of the scaled values. They work in float32 and
are not fused, and autograd rounds each gradient to its input's type.
"""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from weft._collectives import FUSED_PATHS, REDUCE_OPS, Communicator
from weft.torch import fused
from weft.torch.buffers import Buffer, Staging
from weft.torch.group import group_named
from weft.torch.options import Options

fused.library.define(
    "fused_all_gather_scaled_matmul(Tensor A, Tensor[] Bs, Tensor A_scale, Tensor[] B_scales, "
    "int gather_dim, str group_name, Tensor?[] biases, Tensor?[] result_scales, "
    "ScalarType?[] out_dtypes, bool[] use_fast_accum) -> (Tensor, Tensor[])"
)
fused.library.define(
    "fused_scaled_matmul_reduce_scatter(Tensor A, Tensor B, Tensor A_scale, Tensor B_scale, "
    "str reduce_op, int orig_scatter_dim, int scatter_dim_after_maybe_reshape, str group_name, "
    "SymInt[]? output_shape, Tensor? bias=None, Tensor? result_scale=None, "
    "ScalarType? out_dtype=None, bool use_fast_accum=False) -> Tensor"
)


def fused_all_gather_scaled_matmul(
    A: Tensor,
    Bs: Sequence[Tensor],
    A_scale: Tensor,
    B_scales: Sequence[Tensor],
    gather_dim: int,
    group_name: str,
    biases: Sequence[Tensor | None],
    result_scales: Sequence[Tensor | None],
    out_dtypes: Sequence[torch.dtype | None],
    use_fast_accum: Sequence[bool],
) -> tuple[Tensor, list[Tensor]]:
    """`fused_all_gather_matmul` with the product of `torch._scaled_mm`.

    `A_scale` has one value, which is the same on all ranks, or one for each row of the shard or of
    the gathered A. A B's has one, or one for each column. `use_fast_accum` has no effect.
    """
    if any(bias is not None and bias.requires_grad for bias in biases):
        # Autograd looks into a custom op's list only if all of its entries are tensors.
        biases = [A_scale.new_zeros(()) if bias is None else bias for bias in biases]
    gathered, products = torch.ops.weft.fused_all_gather_scaled_matmul.default(
        *(A, list(Bs), A_scale, list(B_scales), gather_dim, group_name),
        *(list(biases), list(result_scales), list(out_dtypes), list(use_fast_accum)),
    )
    return gathered, products


def fused_scaled_matmul_reduce_scatter(
    A: Tensor,
    B: Tensor,
    A_scale: Tensor,
    B_scale: Tensor,
    reduce_op: str,
    orig_scatter_dim: int,
    scatter_dim_after_maybe_reshape: int,
    group_name: str,
    output_shape: Sequence[int] | None,
    bias: Tensor | None = None,
    result_scale: Tensor | None = None,
    out_dtype: torch.dtype | None = None,
    use_fast_accum: bool = False,
) -> Tensor:
    """`fused_matmul_reduce_scatter` with the product of `torch._scaled_mm`.

    The product is given `output_shape`, and then scattered along `orig_scatter_dim`. Each rank's
    bias is part of its product. `scatter_dim_after_maybe_reshape` and `use_fast_accum` have no
    effect.
    """
    result: Tensor = torch.ops.weft.fused_scaled_matmul_reduce_scatter.default(
        *(A, B, A_scale, B_scale, reduce_op, orig_scatter_dim, scatter_dim_after_maybe_reshape),
        *(group_name, output_shape, bias, result_scale, out_dtype, use_fast_accum),
    )
    return result


# Within a list, a type reaches a Python kernel as its number in c10::ScalarType.
_RESULT_TYPES = {
    5: torch.float16,
    6: torch.float32,
    15: torch.bfloat16,
    23: torch.float8_e5m2,
    24: torch.float8_e4m3fn,
}


def _result_type(asked: torch.dtype | int | None, A: Tensor) -> torch.dtype:
    dtype = _RESULT_TYPES.get(asked) if isinstance(asked, int) else asked or A.dtype
    if dtype is None or dtype not in _RESULT_TYPES.values():
        raise ValueError("a scaled product is a float of 8, 16 or 32 bits. Change out_dtype.")
    return dtype


def _product_type(result_types: Sequence[torch.dtype]) -> torch.dtype:
    """The library's products share one type, of 16 bits or more."""
    first = result_types[0]
    return first if first.itemsize > 1 and set(result_types) == {first} else torch.float32


def _result_factor(result_scale: Tensor | None, dtype: torch.dtype) -> Tensor | None:
    """As in cuBLASLt, it applies only to an 8-bit result."""
    return result_scale if dtype.itemsize == 1 else None


def _finish(
    product: Tensor, bias: Tensor | None, result_scale: Tensor | None, dtype: torch.dtype
) -> Tensor:
    if bias is not None:
        product.add_(bias)
    if (factor := _result_factor(result_scale, dtype)) is not None:
        product.mul_(factor)
    if dtype.itemsize == 1:
        product.clamp_(torch.finfo(dtype).min, torch.finfo(dtype).max)
    return product.to(dtype)


def _operand(
    staged: Staging, values: Tensor, scale: Tensor
) -> tuple[tuple[Buffer, Sequence[int]], Buffer, bool]:
    return (staged.source(values), values.shape), staged.source(scale), scale.numel() != 1


def all_gather_scaled_matmul(
    comm: Communicator,
    A: tuple[Tensor, Tensor],
    Bs: list[tuple[Tensor, Tensor]],
    gathered: Tensor,
    products: list[Tensor],
    dim: int,
    options: Options,
) -> None:
    with Staging(gathered) as staged:
        comm.all_gather_scaled_matmul(
            _operand(staged, *A),
            [_operand(staged, B.t(), scale) for B, scale in Bs],
            [(staged.out(product), product.shape) for product in products],
            dim,
            (staged.out(gathered), gathered.shape),
            (FUSED_PATHS[options.fused_path], options.chunks, None),
        )


def scaled_matmul_reduce_scatter(
    comm: Communicator,
    A: tuple[Tensor, Tensor],
    B: tuple[Tensor, Tensor],
    out: Tensor,
    dim: int,
    op: str,
    options: Options,
) -> None:
    with Staging(out) as staged:
        comm.scaled_matmul_reduce_scatter(
            _operand(staged, *A),
            _operand(staged, B[0].t(), B[1]),
            (staged.out(out), out.shape),
            dim,
            REDUCE_OPS[op],
            (FUSED_PATHS[options.fused_path], options.chunks, None),
        )


def _empty_gather(*inputs: Any) -> tuple[Tensor, list[Tensor]]:
    A, Bs, _, B_scales, dim, group_name, biases, result_scales, out_dtypes, _ = inputs
    if not Bs or {len(of) for of in (B_scales, biases, result_scales, out_dtypes)} != {len(Bs)}:
        raise ValueError("B_scales, biases, result_scales and out_dtypes need an entry for each B.")
    shape = fused.gathered_shape(A, dim, group_name)
    return A.new_empty(shape), [
        A.new_empty(fused.product_shape(shape, B), dtype=_result_type(dtype, A))
        for B, dtype in zip(Bs, out_dtypes, strict=True)
    ]


def _gather(*inputs: Any) -> tuple[Tensor, list[Tensor]]:
    A, Bs, A_scale, B_scales, dim, group_name, biases, result_scales, _, _ = inputs
    gathered, results = _empty_gather(*inputs)
    dtypes = [result.dtype for result in results]
    wide = _product_type(dtypes)
    products = [one if one.dtype is wide else torch.empty_like(one, dtype=wide) for one in results]
    group = group_named(group_name)
    operands = ((A, A_scale), list(zip(Bs, B_scales, strict=True)))
    arguments = (*operands, gathered, products, fused.dim_within(dim, A), group.options)
    group.submit(all_gather_scaled_matmul, arguments, (), False, A)
    return gathered, list(map(_finish, products, biases, result_scales, dtypes))


def _with_defaults(inputs: Sequence[Any]) -> list[Any]:
    """The dispatcher leaves out trailing arguments that have their default values."""
    return [*inputs, None, None, None][:12]


def _unflattened(A: Tensor, output_shape: Sequence[int] | None) -> Tensor:
    return A if output_shape is None else A.reshape(*output_shape[:-1], A.shape[-1])


def _empty_scatter(*inputs: Any) -> Tensor:
    A, B, _, _, op, dim, _, group_name, output_shape, _, _, out_dtype = _with_defaults(inputs)
    shape = fused.scattered_shape(_unflattened(A, output_shape), B, op, dim, group_name)
    result: Tensor = A.new_empty(shape, dtype=_result_type(out_dtype, A))
    return result


def _scatter(*inputs: Any) -> Tensor:
    A, B, A_scale, B_scale, op, dim, _, name, shape, bias, result_scale, _ = _with_defaults(inputs)
    result = _empty_scatter(*inputs)
    wide = _product_type([result.dtype])
    product = result if result.dtype is wide else torch.empty_like(result, dtype=wide)
    A, group = _unflattened(A, shape), group_named(name)
    dim = fused.dim_within(dim, A)
    if (factor := _result_factor(result_scale, result.dtype)) is not None:
        # It is this rank's own, so it must apply before the sum.
        B_scale, bias = B_scale * factor, None if bias is None else bias * factor
    arguments = ((A, A_scale), (B, B_scale), product, dim, op, group.options)
    group.submit(scaled_matmul_reduce_scatter, arguments, (), False, A)
    if bias is not None:
        bias = bias.detach().to(torch.float32, copy=True)
        group.allreduce([bias], getattr(torch.distributed.ReduceOp, op.upper())).wait()
        if dim == A.dim() - 1:
            bias = bias.chunk(group.size(), -1)[group.rank()]
    return _finish(product, bias, None, result.dtype)


def _by_row(scale: Tensor, A: Tensor) -> Tensor:
    return scale.reshape(()) if scale.numel() == 1 else scale.reshape(*A.shape[:-1], 1)


def _product_gradients(
    of_result: Tensor, a: Tensor, B: Tensor, B_scale: Tensor, result_scale: Tensor | None
) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """For `a @ (B * B_scale) + bias`, the gradients of those four. `a` is scaled already."""
    factor = _result_factor(result_scale, of_result.dtype)
    of_product = of_result.float() if factor is None else of_result.float() * factor
    values, scale = B.float(), B_scale.reshape(1, -1)
    of_b = fused.weight_gradient(a, of_product, B)
    of_scale = (of_b * values).sum_to_size(scale.shape).reshape(B_scale.shape)
    of_bias = of_product.flatten(0, -2).sum(0)
    return of_product @ (values * scale).t(), of_b * scale, of_scale, of_bias


def _keep_gather(ctx: Any, inputs: Any, output: Any) -> None:
    A, Bs, A_scale, B_scales, dim, ctx.group_name, biases, result_scales, _, _ = inputs
    given = [bias for bias in biases if bias is not None]
    if len(given) < len(biases) and any(bias.requires_grad for bias in given):
        raise ValueError("a bias beside None gets no gradient. Call the op through weft.torch.")
    ctx.dim, ctx.count = fused.dim_within(dim, A), len(Bs)
    ctx.bias_shapes = [None if bias is None else bias.shape for bias in biases]
    ctx.save_for_backward(output[0], A_scale, *Bs, *B_scales, *result_scales)
    ctx.set_materialize_grads(False)


def _gather_backward(ctx: Any, of_gathered: Tensor | None, of_results: list[Tensor | None]) -> Any:
    gathered, A_scale, *lists = ctx.saved_tensors
    place, count, values = (ctx.dim, ctx.group_name), ctx.count, gathered.float()
    is_sharded = A_scale.numel() not in (1, gathered.shape[:-1].numel())
    if is_sharded:
        shard = values.chunk(group_named(ctx.group_name).size(), ctx.dim)[0]
        scale = fused.gather_along(_by_row(A_scale, shard), *place)
    else:
        scale = _by_row(A_scale, values)
    a, of_a = values * scale, torch.zeros_like(values)
    of_Bs, of_B_scales, of_biases = ([None] * count for _ in range(3))
    for i, of_result in enumerate(of_results):
        if of_result is not None:
            gradients: Any = _product_gradients(of_result, a, *lists[i::count])
            part, of_Bs[i], of_B_scales[i], of_bias = gradients
            of_a = of_a + part
            if ctx.bias_shapes[i]:  # Neither None, nor the scalar that stands for it.
                of_biases[i] = of_bias.reshape(ctx.bias_shapes[i])
    of_A = of_scale = None
    if ctx.needs_input_grad[0]:
        whole = of_a * scale if of_gathered is None else of_a * scale + of_gathered.float()
        of_A = fused.scatter_along(whole, *place)
    if ctx.needs_input_grad[2]:
        of_scale = (of_a * values).sum_to_size(scale.shape)
        of_scale = fused.scatter_along(of_scale, *place) if is_sharded else of_scale
        of_scale = of_scale.reshape(A_scale.shape)
    gradients = (of_A, of_Bs, of_scale, of_B_scales, None, None, of_biases, [None] * count)
    # PyTorch takes a list for several inputs only if it may hold tensors.
    return tuple(
        one if isinstance(needs, list) or not isinstance(one, list) else None
        for one, needs in zip((*gradients, None, None), ctx.needs_input_grad, strict=True)
    )


def _keep_scatter(ctx: Any, inputs: Any, output: Any) -> None:
    A, B, A_scale, B_scale, ctx.op, dim, _, ctx.group_name, ctx.shape, bias, factor = inputs[:11]
    ctx.dim = fused.dim_within(dim, output)
    ctx.bias_shape = None if bias is None else bias.shape
    ctx.save_for_backward(A, B, A_scale, B_scale, factor)


def _scatter_backward(ctx: Any, of_out: Tensor) -> Any:
    A, B, A_scale, B_scale, result_scale = ctx.saved_tensors
    values = _unflattened(A, ctx.shape).float()
    scale = _by_row(A_scale, values)
    of_result = fused.gather_along(of_out, ctx.dim, ctx.group_name)
    share = 1 / group_named(ctx.group_name).size() if ctx.op == "avg" else 1
    of_a, of_B, of_B_scale, of_bias = (
        share * one
        for one in _product_gradients(of_result, values * scale, B, B_scale, result_scale)
    )
    of_A_scale = (of_a * values).sum_to_size(scale.shape).reshape(A_scale.shape)
    gradients: list[Tensor | None] = [(of_a * scale).reshape(A.shape), of_B, of_A_scale, of_B_scale]
    gradients += [None] * (len(ctx.needs_input_grad) - len(gradients))
    if ctx.bias_shape is not None:
        gradients[9] = of_bias.reshape(ctx.bias_shape)
    return tuple(gradients)


fused.register(
    "fused_all_gather_scaled_matmul", _gather, _empty_gather, _keep_gather, _gather_backward
)
fused.register(
    "fused_scaled_matmul_reduce_scatter", _scatter, _empty_scatter, _keep_scatter, _scatter_backward
)
