"""How much of the communication's cost the fused ops hide, on a paced link and on a real one."""

import json
import shutil
from pathlib import Path
from typing import Any

from harness import FUSED_OPS, WEFT, Failed, Session, Skipped, cost_of, output_of

SHAPE = ["--shape", "2048,1024,1024", "--no-trace"]
SENT_BYTES = 4 << 20
LAUNCHES = 3
HEADINGS = ["Op", "Link", "GEMM alone", "Unfused", "Fused", "Range", "The library chose"]


def half_gemm_rate(result: Any) -> int:
    """The rate in MB/s at which a rank's transfer takes half as long as its GEMM."""
    return round(SENT_BYTES / (float(result["gemm_us"]) / 2))


def add_row(session: Session, op: str, link: str, launches: list[Any], least: float | None) -> None:
    launches = sorted(launches, key=lambda result: result["overlap_efficiency"] or 0)
    middle = launches[len(launches) // 2]
    times = [f"{middle[key] / 1e3:.1f} ms" for key in ("gemm_us", "unfused_us", "fused_us")]
    spread = "too little to hide"
    if least is not None:
        efficiencies = [result["overlap_efficiency"] or 0 for result in launches]
        spread = f"{efficiencies[0]:.2f} to {efficiencies[-1]:.2f}"
        name = f"Overlap efficiency of `{op}`, {link}"
        session.figure(name, middle["overlap_efficiency"] or 0, "at least", least)
    session.row(f"`{op}`", link, *times, spread, middle["path"])


def paced(session: Session) -> None:
    session.table(*HEADINGS)
    for op in FUSED_OPS:
        unpaced = session.weft("bench", op, *SHAPE)["results"]
        link = f"{half_gemm_rate(unpaced[0])}MB/s"
        launches = [
            session.weft("bench", op, *SHAPE, "--link", link)["results"][0] for _ in range(LAUNCHES)
        ]
        add_row(session, op, f"paced at {link}", launches, 0.8)
        add_row(session, op, "unpaced", unpaced, None)
    demo = cost_of(WEFT, "demo", "--no-view", "--db", session.store, "-o", session.scratch)
    session.figure("`weft demo`", demo.seconds, "under", 20, " s")


def slow_link(session: Session) -> None:
    script = Path(__file__).with_name("slow_link.sh")
    if not shutil.which("mpirun"):
        raise Skipped("install Open MPI")
    try:
        output_of(script, 1, "true")
    except Failed:
        raise Skipped("it needs iproute2 and user namespaces") from None
    session.table(*HEADINGS)
    for op in FUSED_OPS:
        rate = half_gemm_rate(session.weft("bench", op, *SHAPE, "-n", 5)["results"][0])
        bench = [WEFT, "bench", op, *SHAPE, "--backend", "mpi", "--json", "--db", session.store]
        # The two directions share the one limit.
        launches = [
            json.loads(output_of(script, 2 * 8 * rate, *bench))["results"][0]
            for _ in range(LAUNCHES)
        ]
        add_row(session, op, f"TCP at {rate}MB/s", launches, 0.85)
