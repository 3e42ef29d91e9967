"""The PyTorch back end beside gloo, on two ranks of one job."""

import json
import statistics
from pathlib import Path

from harness import BUILD, ROOT, TORCH_PYTHON, Session, Skipped, output_of


def run_in_torch(*arguments: object) -> str:
    if not TORCH_PYTHON.exists() or not (BUILD / "python/weft").exists():
        raise Skipped("it needs PyTorch from scripts/setup --tests, and -DWEFT_PYTHON=ON")
    settings = [f"PYTHONPATH={BUILD}/python", "OMP_NUM_THREADS=1", "GLOO_SOCKET_IFNAME=lo"]
    launcher = [TORCH_PYTHON, "-m", "torch.distributed.run", "--standalone", "--nproc-per-node=2"]
    return output_of("env", *settings, *launcher, *arguments)


def compare_calls(session: Session) -> None:
    times_us = json.loads(run_in_torch(Path(__file__).with_name("beside_gloo_rank.py")))
    step_us = times_us.pop("ddp")
    gains = {int(size): by["gloo"] / by["weft"] for size, by in times_us.items()}
    session.table("Case", "gloo", "weft", "gloo / weft")
    for size in (4, 4 << 10, 256 << 10, 16 << 20):
        both = [f"{times_us[str(size)][name]:,.1f} us" for name in ("gloo", "weft")]
        session.row(f"`all_reduce`, {size:,} B", *both, f"{gains[size]:.1f}")
    step_gain = step_us["gloo"] / step_us["weft"]
    both = [f"{step_us[name] / 1e3:.1f} ms" for name in ("gloo", "weft")]
    session.row(
        f"DDP step ({step_us['alone'] / 1e3:.1f} ms without DDP)", *both, f"{step_gain:.2f}"
    )

    mean = statistics.geometric_mean(gains.values())
    session.figure("`all_reduce` beside gloo, geometric mean", mean, "at least", 5, "x")
    session.figure("`all_reduce` beside gloo, worst size", min(gains.values()), "at least", 1, "x")
    session.figure("A DDP step beside gloo", step_gain, "at least", 1.5, "x")
    native = session.weft("bench", "all_reduce", "-b", 4, "-e", 4, "-n", 20_000, "--no-trace")
    added_us = times_us["4"]["weft"] - native["results"][0]["time_us"]
    session.figure("Time that `dist.all_reduce` adds to the library's", added_us, "under", 5, " us")


def follow_the_example(session: Session) -> None:
    example = ROOT / "examples/tensor_parallel_transformer.py"
    plain, fused = session.scratch / "plain", session.scratch / "fused"
    run_in_torch(example, plain)
    run_in_torch(example, fused, "--fused")
    predicted, measured = (
        session.weft("whatif", plain, "--fuse"),
        session.weft("diff", plain, fused),
    )
    session.fact("The example's step", f"{measured['before_ns'] / 1e6:.0f} ms")
    session.fact("Fused, as predicted", f"{predicted['predicted_ns'] / 1e6:.0f} ms")
    session.fact("Fused, as measured", f"{measured['after_ns'] / 1e6:.0f} ms")


def run(session: Session) -> None:
    compare_calls(session)
    follow_the_example(session)
