"""The fused ops and their gradients, against plain products between gloo's collectives."""

import itertools
import os

import pytest
import torch
import torch.distributed as dist
import weft.torch

FLOAT8 = torch.float8_e4m3fn


@pytest.fixture(scope="module", params=["fused", "unfused"])
def name(request):
    options = weft.torch.Options(fused_path=request.param, chunks=2)
    return dist.new_group(pg_options=options).group_name


@pytest.fixture
def new(rank, device):
    """Makes leaves of -1, 0 and 1, whose products are exact."""
    random = torch.Generator().manual_seed(rank)

    def make(*shape, dtype=torch.float32, transposed=False):
        values = torch.randint(-1, 2, shape, generator=random).to(device, dtype)
        return (values.mT.contiguous().mT if transposed else values).requires_grad_()

    return make


def gather(tensor, dim, group):
    parts = [torch.empty(tensor.shape, dtype=tensor.dtype) for _ in range(group.size())]
    dist.all_gather(parts, tensor.contiguous(), group)
    return torch.cat(parts, dim)


def scatter(tensor, dim, group):
    dist.all_reduce(total := tensor.clone(memory_format=torch.contiguous_format), group=group)
    return total.chunk(group.size(), dim)[group.rank()]


class Collective(torch.autograd.Function):
    """`gather` or `scatter`. The gradient of each is the other."""

    @staticmethod
    def forward(ctx, tensor, function, dim, group):
        ctx.reverse = (scatter if function is gather else gather, dim, group)
        return function(tensor, dim, group).clone()

    @staticmethod
    def backward(ctx, gradient):
        function, dim, group = ctx.reverse
        return function(gradient, dim, group), None, None, None


def check(function, reference, *inputs, tolerance=0.0):
    """Compares the lists of results, and all gradients, with the reference's in float64."""
    copies = [one.detach().cpu().double().requires_grad_(one.requires_grad) for one in inputs]
    results, expected = function(*inputs), reference(*copies)
    random = torch.Generator().manual_seed(dist.get_rank())
    seeds = [torch.randint(-1, 2, one.shape, generator=random) for one in expected]

    def with_gradients(outputs, leaves):
        given = [seed.to(output) for seed, output in zip(seeds, outputs, strict=True)]
        leaves = [leaf for leaf in leaves if leaf.requires_grad]
        return [*outputs, *torch.autograd.grad(outputs, leaves, given)]

    pairs = zip(with_gradients(results, inputs), with_gradients(expected, copies), strict=True)
    for index, (result, wanted) in enumerate(pairs):
        rounded = wanted.detach().to(result.dtype).double()
        torch.testing.assert_close(
            *(result.detach().cpu().double(), rounded),
            rtol=tolerance,
            atol=tolerance,
            msg=lambda text, index=index: f"result or gradient {index}: {text}",
        )


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_all_gather_matmul(name, new, gloo, ranks, dtype):
    for dim, return_A in itertools.product([0, 1, -1], [True, False]):
        k = 4 * ranks if dim == -1 else 4

        def function(A, *Bs, dim=dim, return_A=return_A):
            whole, outs = weft.torch.fused_all_gather_matmul(A, Bs, dim, name, return_A=return_A)
            return [whole, *outs] if whole is not None else outs

        def reference(A, *Bs, dim=dim, return_A=return_A):
            whole = Collective.apply(A, gather, dim, gloo)
            return [whole] * return_A + [whole @ B for B in Bs]

        A = new(3, 2, 4, dtype=dtype, transposed=return_A)
        Bs = [new(k, 5, dtype=dtype), new(k, 2, dtype=dtype, transposed=True)]
        check(function, reference, A, *Bs)
        check(function, reference, A, Bs[1].detach())


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_matmul_reduce_scatter(name, new, gloo, ranks, dtype):
    for dim, op in itertools.product([0, 1, -1], ["sum", "avg"]):

        def function(A, B, dim=dim, op=op):
            return [weft.torch.fused_matmul_reduce_scatter(A, B, op, dim, name)]

        def reference(A, B, dim=dim, op=op):
            return [Collective.apply(A @ B, scatter, dim, gloo) / (ranks if op == "avg" else 1)]

        A = new(ranks, 2 * ranks, 3, dtype=dtype)
        B = new(3, 2 * ranks, dtype=dtype, transposed=op == "sum")
        for inputs in [(A, B), (A.detach(), B), (A, B.detach())]:
            check(function, reference, *inputs)


def test_autocast_chooses_the_type_as_it_does_for_a_plain_product(name, new, gloo, device):
    def function(A, up, down):
        with torch.autocast(device.type, torch.bfloat16):
            _, (hidden,) = weft.torch.fused_all_gather_matmul(A, [up], 0, name)
            out = weft.torch.fused_matmul_reduce_scatter(hidden, down, "sum", 0, name)
        assert hidden.dtype == out.dtype == torch.bfloat16
        return [out]

    def reference(A, up, down):
        return [
            Collective.apply(Collective.apply(A, gather, 0, gloo) @ up @ down, scatter, 0, gloo)
        ]

    check(function, reference, new(2, 3), new(3, 4), new(4, 3))


def test_empty_matrices_give_empty_products_or_zeros(name, new, ranks):
    for m, k, n in [(0, 2, 3), (2, 0, 3), (2, 3, 0)]:
        _, (out,) = weft.torch.fused_all_gather_matmul(new(m, k), [new(k, n)], 0, name)
        assert torch.equal(out.cpu(), torch.zeros(m * ranks, n))
        out = weft.torch.fused_matmul_reduce_scatter(new(m * ranks, k), new(k, n), "sum", 0, name)
        assert torch.equal(out.cpu(), torch.zeros(m, n))


def scale_of(*shape, device):
    return (2.0 ** (torch.arange(torch.Size(shape).numel(), device=device) % 3 - 1)).view(shape)


@pytest.mark.parametrize("rows", ["one", "shard", "all"])
def test_all_gather_scaled_matmul(name, new, gloo, device, rank, ranks, rows):
    shape = {"one": (1, 1), "shard": (2, 8, 1), "all": (2, 8 * ranks, 1)}[rows]
    A_scale = scale_of(*shape, device=device) * (0.5**rank if rows == "shard" else 1)
    B_scale = scale_of(1, 1 if rows == "one" else 16, device=device)

    def function(A, B, A_scale, B_scale, bias):
        lists = ([bias, None], [None, None], [torch.float32, torch.bfloat16], [False, False])
        return weft.torch.fused_all_gather_scaled_matmul(
            A, [B, B.detach()], A_scale, [B_scale, B_scale], 1, name, *lists
        )[1]

    def reference(A, B, A_scale, B_scale, bias):
        A_scale = Collective.apply(A_scale, gather, 1, gloo) if rows == "shard" else A_scale
        a = Collective.apply(A, gather, 1, gloo) * A_scale
        return [a @ (B * B_scale) + bias, a @ (B.detach() * B_scale)]

    A, B = new(2, 8, 16, dtype=FLOAT8), new(16, 16, dtype=FLOAT8, transposed=True)
    check(function, reference, A, B, A_scale.requires_grad_(), B_scale.requires_grad_(), new(16))


@pytest.mark.parametrize("dim, op, by_row", [(0, "sum", False), (1, "avg", True), (2, "sum", True)])
def test_scaled_matmul_reduce_scatter(name, new, gloo, device, rank, ranks, dim, op, by_row):
    shape = [ranks, 2 * ranks, 16 * ranks]
    m, n = shape[0] * shape[1], shape[2]

    def function(A, B, A_scale, B_scale, bias):
        arguments = (A, B, A_scale, B_scale, op, dim, 0, name, shape, bias)
        return [weft.torch.fused_scaled_matmul_reduce_scatter(*arguments, out_dtype=torch.float32)]

    def reference(A, B, A_scale, B_scale, bias):
        product = ((A * A_scale) @ (B * B_scale) + bias).view(shape)
        return [Collective.apply(product, scatter, dim, gloo) / (ranks if op == "avg" else 1)]

    A_scale = (scale_of(m if by_row else 1, 1, device=device) * 0.5**rank).requires_grad_()
    B_scale = scale_of(1, n if by_row else 1, device=device).requires_grad_()
    A, B = new(m, 16, dtype=FLOAT8), new(16, n, dtype=FLOAT8, transposed=True)
    check(function, reference, A, B, A_scale, B_scale, new(n))


def test_an_8_bit_result_is_scaled_and_saturates(name, device, ranks):
    ones = torch.ones(16 * ranks, 16, device=device).to(FLOAT8)
    one, B = torch.ones((), device=device), ones[:16].t()
    for factor, expected in [(0.25, 4), (100, 448)]:
        _, (out,) = weft.torch.fused_all_gather_scaled_matmul(
            ones, [B], one, [one], 0, name, [None], [one * factor], [None], [False]
        )
        assert out.dtype == FLOAT8 and out.float().unique().tolist() == [expected]
    arguments = (ones, B, one, one, "sum", 0, 0, name, None)
    out = weft.torch.fused_scaled_matmul_reduce_scatter(*arguments, result_scale=one / 4)
    assert out.dtype == FLOAT8 and out.float().unique().tolist() == [4 * ranks]


def test_the_ops_take_pytorchs_own_arguments():
    import torch.distributed._symmetric_memory  # noqa: F401

    names = ["fused_all_gather_matmul", "fused_matmul_reduce_scatter"]
    if torch.__version__.startswith("2.13."):  # The scaled ops' arguments change between releases.
        names += ["fused_all_gather_scaled_matmul", "fused_scaled_matmul_reduce_scatter"]
    for op in names:
        own, theirs = (getattr(ops, op).default for ops in (torch.ops.weft, torch.ops.symm_mem))
        signatures = [
            [(one.name, one.default_value, one.kwarg_only) for one in of._schema.arguments]
            for of in (own, theirs)
        ]
        assert signatures[0] == signatures[1]


def test_all_four_survive_compilation_with_their_gradients(new, device, ranks):
    name, one = dist.group.WORLD.group_name, torch.ones((), device=device)

    def block(x, up, down, x8, w8, scale):
        _, (hidden,) = weft.torch.fused_all_gather_matmul(x, [up.t()], 1, name, return_A=False)
        plain = weft.torch.fused_matmul_reduce_scatter(hidden.relu(), down, "sum", 1, name)
        whole, (product,) = weft.torch.fused_all_gather_scaled_matmul(
            x8, [w8], scale, [one], 0, name, [None], [None], [torch.float32], [False]
        )
        part = weft.torch.fused_scaled_matmul_reduce_scatter(
            whole, w8, one, scale, "avg", 0, 0, name, list(product.shape), out_dtype=torch.float32
        )
        return plain, product, part

    backend = os.environ.get("WEFT_TORCH_COMPILER", "aot_eager")
    compiled = torch.compile(block, fullgraph=True, backend=backend)
    for length in (3, 5):  # The second makes it compile for any length.
        inputs = [new(2, length, 4), new(6, 4), new(6, 4), new(16, 16, dtype=FLOAT8).detach()]
        inputs += [new(16, 16, dtype=FLOAT8, transposed=True).detach(), (one * 2).requires_grad_()]
        leaves = [leaf for leaf in inputs if leaf.requires_grad]
        sides = [function(*inputs) for function in (compiled, block)]
        sides = [(*outs, *torch.autograd.grad(sum(map(torch.sum, outs)), leaves)) for outs in sides]
        torch.testing.assert_close(*sides, rtol=0, atol=0)
