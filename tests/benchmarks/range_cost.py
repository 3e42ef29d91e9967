"""An NVTX range with no tool, under `weft record` and under nsys; and the share of a 4 KiB
all_reduce that weft's annotations take while nothing records."""

import statistics
from collections import defaultdict

from harness import WEFT, Failed, Session, output_of, test_program

RANGES = 500_000
CALLS = 20_000
ROUNDS = 5
FORMS = {"text": "name as text", "varied": "4,096 names in turn", "registered": "registered name"}

Times = dict[str, list[float]]


def add_times(times_ns: Times, *command: object) -> None:
    for words in map(str.split, output_of(*command).splitlines()):
        if len(words) == 2 and words[0] in [*FORMS, "all_reduce", "annotation"]:
            times_ns[words[0]].append(float(words[1]))


def events_of_last_run(session: Session) -> int:
    return int(session.weft("list")["runs"][-1]["event_count"])


def recorder(session: Session) -> list[object]:
    return [WEFT, "record", "--db", session.store, "--"]


def compare_tools(session: Session) -> None:
    tools: dict[str, list[object]] = {"No tool": [], "weft": recorder(session)}
    if session.nsys:
        tools["nsys"] = [session.nsys, "profile", "-t", "nvtx", "-s", "none", "--cpuctxsw=none"]
        tools["nsys"] += ["-f", "true", "-o", session.scratch / "loop"]
    times: dict[str, Times] = {tool: defaultdict(list) for tool in tools}
    for _ in range(ROUNDS):
        for tool, prefix in tools.items():
            add_times(times[tool], *prefix, test_program("range_cost"), "ranges", RANGES)
    if events_of_last_run(session) != len(FORMS) * (RANGES + 1):
        raise Failed("weft lost ranges.")

    session.table("Tool", *(form.capitalize() for form in FORMS.values()))
    for tool, by_form in times.items():
        session.row(tool, *(f"{min(by_form[f]):.0f} to {max(by_form[f]):.0f} ns" for f in FORMS))
    for form, label in FORMS.items():
        weft_ns = statistics.median(times["weft"][form])
        session.figure(f"A recorded range, {label}", weft_ns, "under", 40, " ns")
        name = f"That cost / nsys's, {label}"
        if session.nsys:
            session.figure(name, weft_ns / statistics.median(times["nsys"][form]), "under", 1)
        else:
            session.not_measured(name, "name nsys with `--nsys`")


def measure_idle_share(session: Session) -> None:
    job = [
        "mpirun",
        "--allow-run-as-root",
        "--bind-to",
        "core",
        "-n",
        2,
        test_program("range_cost"),
    ]
    output_of(*recorder(session), *job, "all_reduce", 999)
    ranges_per_call = events_of_last_run(session) / (2 * 1000)
    times: Times = defaultdict(list)
    for _ in range(ROUNDS):
        add_times(times, *job, "annotation", CALLS)
    range_ns, call_ns = (statistics.median(times[name]) for name in ("annotation", "all_reduce"))
    percent = 100 * ranges_per_call * range_ns / call_ns
    session.figure("Idle annotations in a 4 KiB `all_reduce`", percent, "under", 2, "%")


def run(session: Session) -> None:
    compare_tools(session)
    measure_idle_share(session)
