"""One rank of beside_gloo.py. Rank 0 prints the microseconds of each case on each back end."""

import json
import statistics
import time
from collections.abc import Callable
from functools import partial

import torch
import torch.distributed as dist
import weft.torch  # noqa: F401
from torch import nn

SIZES = [4**power for power in range(1, 13)]
ROUNDS = 9
ROUND_S = 0.03

Calls = dict[str, Callable[[], object]]


def mean_s(call: Callable[[], object], count: int) -> float:
    """Of the slower rank."""
    dist.barrier()
    start = time.perf_counter()
    for _ in range(count):
        call()
    seconds = torch.tensor((time.perf_counter() - start) / count)
    dist.all_reduce(seconds, dist.ReduceOp.MAX)
    return float(seconds)


def median_us(calls: Calls) -> dict[str, float]:
    counts = {
        name: max(3, int(ROUND_S / min(mean_s(call, 3) for _ in range(3))))
        for name, call in calls.items()
    }
    rounds = [{name: mean_s(calls[name], counts[name]) for name in calls} for _ in range(ROUNDS)]
    return {name: 1e6 * statistics.median(one[name] for one in rounds) for name in calls}


def ddp_step(group: dist.ProcessGroup | None) -> Callable[[], None]:
    """16 MiB of gradients from a batch of 4. Without a group, the same step with no DDP."""
    torch.manual_seed(0)
    model = nn.Sequential(*(nn.Linear(512, 512) for _ in range(16)))
    if group is not None:
        model = nn.parallel.DistributedDataParallel(
            model, process_group=group, gradient_as_bucket_view=True
        )
    optimizer, batch = torch.optim.SGD(model.parameters(), lr=0.01), torch.randn(4, 512)

    def step() -> None:
        optimizer.zero_grad()
        model(batch).square().mean().backward()
        optimizer.step()

    return step


def main() -> None:
    dist.init_process_group("weft")
    groups = {"weft": dist.group.WORLD, "gloo": dist.new_group(backend="gloo")}
    results = {}
    for size in SIZES:
        tensor = torch.zeros(size // 4)
        calls: Calls = {
            name: partial(dist.all_reduce, tensor, group=groups[name]) for name in groups
        }
        results[str(size)] = median_us(calls)
    steps = {name: ddp_step(group) for name, group in {**groups, "alone": None}.items()}
    results["ddp"] = median_us(dict(steps))
    if dist.get_rank() == 0:
        print(json.dumps(results))
    dist.destroy_process_group()


if __name__ == "__main__":
    main()
