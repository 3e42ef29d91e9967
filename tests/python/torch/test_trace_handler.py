import pytest
import weft

JOB = """
import torch, torch.distributed as dist, weft.torch
dist.init_process_group("gloo")
schedule = torch.profiler.schedule(wait=1, warmup=1, active=2, repeat=2)
handler = weft.torch.trace_handler("traces")
with torch.profiler.profile(schedule=schedule, record_shapes=True, on_trace_ready=handler) as p:
    for _ in range(8):
        dist.all_reduce(torch.ones(64, 64) @ torch.ones(64, 64))
        p.step()
if dist.get_rank() == 0:
    with torch.profiler.profile(on_trace_ready=weft.torch.trace_handler("alone")):
        torch.ones(64, 64) @ torch.ones(64, 64)
dist.barrier()
dist.destroy_process_group()
"""


@pytest.mark.filterwarnings("ignore::weft.TraceWarning")
def test_every_capture_replaces_an_earlier_jobs_and_is_reported_once(torchrun, tmp_path):
    traces = tmp_path / "traces"
    traces.mkdir()
    for earlier in "rank0.json", "rank1.3.json", "rank2.json", "ranks.txt":
        (traces / earlier).write_text("earlier")
    (tmp_path / "job.py").write_text(JOB)
    printed = torchrun("job.py")
    saved = {"rank0.json", "rank0.2.json", "rank1.json", "rank1.2.json"}
    assert {file.name for file in traces.iterdir()} == saved | {"ranks.txt"}
    assert printed.count("traces: 2 ranks") == 2
    assert printed.count("alone: 1 rank") == 1
    steps = weft.open(traces).table("steps").to_dicts()
    assert [(row["rank"], row["step"]) for row in steps] == [
        (rank, step) for rank in (0, 1) for step in (2, 3, 6, 7)
    ]
