"""What `weft report` finds in torch.profiler's traces."""

import json
import subprocess
import tempfile
from pathlib import Path

import pytest
import torch
import torch.distributed as dist
import weft.torch

WEFT = Path(weft.__file__).parent / "bin/weft"


@pytest.fixture
def folder(rank):
    with tempfile.TemporaryDirectory() as own:
        dist.broadcast_object_list(shared := [own])
        yield Path(shared[0])
        dist.barrier()


def test_calls_on_any_thread_have_their_sizes_groups_and_chunks(folder, device, rank, ranks):
    options = weft.torch.Options(fused_path="fused", chunks=3)
    pair = dist.new_group([1, ranks - 1], pg_options=options, group_desc="pair")
    model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(9, 10).to(device))
    for _ in range(2):  # DDP settles its buckets in its second step.
        model(torch.ones(9, device=device)).sum().backward()

    with torch.profiler.profile(record_shapes=True) as profiler:
        dist.broadcast(torch.ones(7, device=device), 1, async_op=True).get_future().wait()
        model(torch.ones(9, device=device)).sum().backward()
        if rank in (1, ranks - 1):
            a, b = torch.ones(6, 4, device=device), torch.ones(4, 5, device=device)
            weft.torch.fused_all_gather_matmul(a, [b], 0, pair.group_name)
        dist.barrier()
    profiler.export_chrome_trace(str(folder / f"rank{rank}.json"))
    dist.barrier()
    if rank != 1:
        return

    printed = subprocess.check_output([WEFT, "report", folder, "--json", "--collectives"])
    report = json.loads(printed)
    calls = [
        (call["op"], call["bytes"], [member["rank"] for member in call["per_rank"]])
        for call in report["collectives"]
        if call["op"] != "barrier"
    ]
    assert calls == [
        ("broadcast", 7 * 4, list(range(ranks))),
        ("all_reduce", (9 * 10 + 10) * 4, list(range(ranks))),
        ("all_gather_matmul", 2 * 6 * 4 * 4, [1, ranks - 1]),
    ]
    trace = json.loads((folder / "rank1.json").read_text())
    own = [event for key in trace if key.startswith("weftEvents") for event in trace[key]]
    # Its own block, and the other rank's in three.
    assert len({event["args"]["chunk"] for event in own if event["name"] == "gemm"}) == 4
    (operator,) = (one for one in trace["traceEvents"] if one["name"] == "weft::broadcast")
    assert operator["args"]["Input Dims"] == [[7]]
    assert operator["args"]["group"] == dist.group.WORLD.group_name
