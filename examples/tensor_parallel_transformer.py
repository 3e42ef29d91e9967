"""Trains a small transformer with tensor and sequence parallelism, and profiles it.

    torchrun --nproc-per-node 2 examples/tensor_parallel_transformer.py plain
    torchrun --nproc-per-node 2 examples/tensor_parallel_transformer.py fused --fused
    weft diff plain fused

It runs on the CPU. Shared memory leaves no transfer worth hiding, so the ranks' link is paced: they
sleep as long as a slower one would take. docs/pytorch.md goes through the output.
"""

import argparse
from typing import Any

import torch
import torch.distributed as dist
import weft.torch
from torch import Tensor, nn
from torch.distributed.device_mesh import DeviceMesh, init_device_mesh
from torch.distributed.tensor import DTensor, Partial, Shard
from torch.nn import functional

LAYERS, WIDTH, HEAD_WIDTH, LENGTH, BATCH = 2, 256, 64, 64, 32


class Block(nn.Module):  # type: ignore[misc]
    """Takes and returns this rank's part of the sequence, as [length, batch, width]."""

    def __init__(self, mesh: DeviceMesh, fused: bool) -> None:
        super().__init__()
        self.mesh, self.group_name, self.fused = mesh, mesh.get_group().group_name, fused
        part = WIDTH // mesh.size()
        self.qkv, self.merge, self.up, self.down = (
            nn.Parameter(torch.randn(shape) / WIDTH)
            for shape in [(WIDTH, 3 * part), (part, WIDTH), (WIDTH, 4 * part), (4 * part, WIDTH)]
        )

    def gather_and_multiply(self, x: Tensor, weight: Tensor) -> Tensor:
        if self.fused:
            return weft.torch.fused_all_gather_matmul(x, [weight], 0, self.group_name)[1][0]
        parts = DTensor.from_local(x, self.mesh, [Shard(0)])
        return parts.full_tensor(grad_placements=[Partial()]) @ weight

    def multiply_and_scatter(self, x: Tensor, weight: Tensor) -> Tensor:
        if self.fused:
            return weft.torch.fused_matmul_reduce_scatter(x, weight, "sum", 0, self.group_name)
        terms = DTensor.from_local(x @ weight, self.mesh, [Partial()])
        return terms.redistribute(self.mesh, [Shard(0)]).to_local()

    def forward(self, x: Tensor) -> Tensor:
        qkv = self.gather_and_multiply(functional.layer_norm(x, [WIDTH]), self.qkv)
        q, k, v = qkv.view(LENGTH, BATCH, 3, -1, HEAD_WIDTH).permute(2, 1, 3, 0, 4)
        heads = functional.scaled_dot_product_attention(q, k, v, is_causal=True)
        x = x + self.multiply_and_scatter(heads.permute(2, 0, 1, 3).flatten(2), self.merge)
        hidden = self.gather_and_multiply(functional.layer_norm(x, [WIDTH]), self.up)
        return x + self.multiply_and_scatter(hidden.relu(), self.down)


def parse_arguments() -> Any:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", help="for the traces")
    parser.add_argument("--fused", action="store_true", help="use the fused ops")
    parser.add_argument("--steps", type=int, default=10, help="how many to profile")
    parser.add_argument("--link-mb-per-s", type=float, default=250, help="0 for no pacing")
    return parser.parse_args()


def main() -> None:
    arguments = parse_arguments()
    options = weft.torch.Options(paced_link_bytes_per_s=arguments.link_mb_per_s * 1e6)
    dist.init_process_group("weft", pg_options=options)
    torch.manual_seed(dist.get_rank())
    mesh = init_device_mesh("cpu", (dist.get_world_size(),))
    model = nn.Sequential(*(Block(mesh, arguments.fused) for _ in range(LAYERS)))
    optimizer = torch.optim.SGD(model.parameters(), lr=1)
    x = torch.randn(LENGTH // dist.get_world_size(), BATCH, WIDTH, requires_grad=True)
    target = x.detach().flip(2)

    warmup = 2
    with torch.profiler.profile(
        schedule=torch.profiler.schedule(wait=0, warmup=warmup, active=arguments.steps, repeat=1),
        on_trace_ready=weft.torch.trace_handler(arguments.folder),
        record_shapes=True,
    ) as profiler:
        for _ in range(warmup + arguments.steps):
            optimizer.zero_grad()
            loss = functional.mse_loss(model(x), target)
            loss.backward()
            optimizer.step()
            profiler.step()
    if dist.get_rank() == 0:
        print(f"Last loss: {loss.item():.4f}")
    dist.destroy_process_group()


if __name__ == "__main__":
    main()
