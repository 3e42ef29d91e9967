"""What replaying adds to a call, and how its memory grows with a trace's length."""

import json
import os
import subprocess
from pathlib import Path

from harness import WEFT, Failed, Session, Skipped, output_of, test_program

# Its own memory is too small to hide a rank's, as Python's would.
GNU_TIME = Path("/usr/bin/time")
GROUPS = [{"pg_name": "0", "backend_config": "cpu:gloo", "ranks": [], "group_size": 2}]
CALL_COUNTS = (1_000, 10_000, 100_000)


def node(number: int, name: str, values: object, shapes: object, types: list[str]) -> str:
    inputs = {"values": values, "shapes": shapes, "types": types}
    outputs: dict[str, list[object]] = {"values": [], "shapes": [], "types": []}
    return json.dumps(
        {"id": number, "name": name, "ctrl_deps": 1, "inputs": inputs, "outputs": outputs}
    )


def write_trace(path: Path, calls: int) -> None:
    """Blocking all-reduces of 4 KiB, each on a tensor of its own, as gloo records them."""
    types = ["GenericList[Tensor(float)]", "Object", "Object", "None", "Bool", "Int"]
    with path.open("w") as file:
        file.write('{"schema": "1.1.1-chakra.0.0.4", "nodes": [')
        file.write(node(2, "## process_group:init ##", [json.dumps(GROUPS)], [[]], ["String"]))
        for number in range(3, calls + 3):
            tensor = [number, number, 0, 1024, 4, "cpu"]
            values = [[tensor], "<Object>", "<Object>", "<None>", False, -1]
            shapes = [[[1024]], [], [], [], [], []]
            file.write(",\n" + node(number, "c10d::allreduce_", values, shapes, types))
        file.write("]}")


def peaks_mib(folder: Path, flags: list[str]) -> list[float]:
    """Starts the ranks as a launcher would, so that each one's peak is known."""
    job = {"WEFT_WORLD_SIZE": "2", "WEFT_JOB": folder.name}
    command = [str(WEFT), "replay", "traces", "--db", "weft.db", *flags]
    ranks = [
        subprocess.Popen(
            [str(GNU_TIME), "-f", "%M", "-o", f"peak{rank}", *command],
            cwd=folder,
            env={**os.environ, **job, "WEFT_RANK": str(rank)},
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            text=True,
        )
        for rank in range(2)
    ]
    for process in ranks:
        errors = process.communicate()[1]
        if process.returncode != 0:
            raise Failed(errors)
    return [int((folder / f"peak{rank}").read_text()) / 1024 for rank in range(2)]


def measure_memory(session: Session) -> None:
    session.table("Calls", "All their buffers", "Flags", "Rank 1", "Rank 0")
    default_mib = {}
    for calls in CALL_COUNTS:
        folder = session.scratch / f"replay-{os.getpid()}-{calls}"
        (folder / "traces").mkdir(parents=True)
        for rank in range(2):
            write_trace(folder / f"traces/rank{rank}.json", calls)
        for flags in (["--no-trace"], []):
            peaks = peaks_mib(folder, flags)
            cells = [f"{peak:.0f} MiB" for peak in reversed(peaks)]
            session.row(f"{calls:,}", f"{calls / 256:.0f} MiB", " ".join(flags), *cells)
        default_mib[calls] = max(peaks)
    for calls in (CALL_COUNTS[0], CALL_COUNTS[-1]):
        session.fact(f"Peak memory for {calls:,} calls", f"{default_mib[calls]:.0f} MiB")


def measure_cost(session: Session) -> None:
    session.table("Call", "Direct", "Replayed", "Added")
    worst = 0.0
    for line in output_of(test_program("replay_cost")).splitlines():
        case, direct_us, replayed_us, ratio = line.split()
        added = float(ratio) - 1
        session.row(case.replace(",", ", "), f"{direct_us} us", f"{replayed_us} us", f"{added:.1%}")
        worst = max(worst, added)
    session.figure("What replaying adds to a 4 KiB call, at worst", 100 * worst, "under", 10, "%")


def run(session: Session) -> None:
    if not GNU_TIME.exists():
        raise Skipped("install GNU time")
    measure_cost(session)
    measure_memory(session)
