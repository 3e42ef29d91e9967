"""From a Kineto trace to a pandas data frame of its kernels, beside Holistic Trace Analysis.

Each side runs in a new Python, and is timed from after its imports and also as a whole.
"""

import json
import sys

from harness import BUILD, Cost, Failed, Session, Skipped, cost_of
from large_traces import HTA_FOLDER, median, tile_sample

FRAME = """import json, sys, time, warnings
sys.path[:0] = sys.argv[2:]
warnings.simplefilter("ignore")
import pandas
{imports}
start = time.perf_counter()
{work}
print(json.dumps([time.perf_counter() - start, len(kernels)]))"""
WEFT = FRAME.format(
    imports="import weft", work='kernels = weft.open(sys.argv[1]).events("kernel").to_pandas()'
)
# The least that HTA can do: TraceAnalysis would also align the ranks and drop the last step.
HTA = FRAME.format(
    imports="from hta.common.trace import Trace",
    work="""trace = Trace(trace_dir=sys.argv[1])
trace.parse_traces(use_multiprocessing=False)
events = trace.get_trace(0)
kernels = events[events["cat"] == trace.symbol_table.sym_index["kernel"]]""",
)


def add_side(session: Session, name: str, cost: Cost) -> tuple[float, int]:
    seconds, kernels = json.loads(cost.output.splitlines()[-1])
    memory = f"{cost.peak_bytes / 1e6:,.0f} MB"
    session.row(name, f"{kernels:,}", f"{seconds:.2f} s", f"{cost.seconds:.2f} s", memory)
    return seconds, kernels


def run(session: Session) -> None:
    if not HTA_FOLDER.exists() or not (BUILD / "python/weft").exists():
        raise Skipped("run `scripts/setup --peers`, and build with -DWEFT_PYTHON=ON")
    folder = session.scratch / "trace"
    folder.mkdir()
    (folder / "rank0.json").symlink_to((session.trace or tile_sample(session)).resolve())
    # Both get HTA's pandas.
    arguments = [folder, HTA_FOLDER, BUILD / "python"]
    own = median([cost_of(sys.executable, "-c", WEFT, *arguments) for _ in range(5)])
    peer = cost_of(sys.executable, "-c", HTA, *arguments)
    session.table("Reader", "Kernels", "Time", "With Python's start and imports", "Peak memory")
    own_seconds, own_kernels = add_side(session, "`weft.open`", own)
    peer_seconds, peer_kernels = add_side(session, "HTA", peer)
    if own_kernels != peer_kernels:
        raise Failed(f"weft found {own_kernels} kernels, and HTA {peer_kernels}.")
    name = "Speed-up over HTA"
    session.figure(name, peer_seconds / own_seconds, "at least", 50, "x")
