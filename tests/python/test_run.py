import copy
import os
import pickle
import select
import signal
import subprocess
import sys
import threading
import urllib.request
from concurrent.futures import ThreadPoolExecutor

import pytest
import weft
from traces import command, command_json, write_job

pytestmark = pytest.mark.filterwarnings("ignore::weft.TraceWarning")


def check_is_as_printed(result, *words):
    assert result == command_json(*words)
    assert f"{result}\n" == command(*words)


def test_the_package_has_the_version_of_its_command():
    assert weft.__version__ in command("--version").split()


def test_a_report_is_the_commands(job):
    check_is_as_printed(weft.open(job).report(), "report", job)
    check_is_as_printed(
        weft.open(job, ranks=range(2), steps="1-2", ignore="gemm*").report(collectives=True),
        *["report", job, "--ranks=0,1", "--steps=1-2", "--ignore=gemm*", "--collectives"],
    )


def test_a_result_can_be_copied_and_pickled(job):
    report = weft.open(job).report()
    for other in copy.deepcopy(report), pickle.loads(pickle.dumps(report)):
        assert other == report and str(other) == str(report)


def test_a_stored_run_opens_by_name_and_by_id(job):
    command("import", job, "--name", "first", "--db", "other.db")
    assert weft.open(1, db="other.db").name == "first"
    assert weft.open("first", db="other.db").report() == command_json(
        "report", 1, "--db", "other.db"
    )


def test_a_what_if_is_the_commands(job):
    run = weft.open(job)
    check_is_as_printed(run.whatif({"communication": 0}), "whatif", job, "--scale=communication=0")
    check_is_as_printed(
        run.whatif(["compute=0.5@1"], like_peers=1, bandwidth=2),
        *["whatif", job, "--scale=compute=0.5@1", "--like-peers=1", "--bandwidth=2"],
    )
    with pytest.warns(weft.TraceWarning, match="nothing_changed"):
        run.whatif("absent_kernel=0")


def test_a_prediction_can_be_exported_and_saved(job):
    assert weft.open(job).whatif("compute=0.5", output="p.svg", name="half")["saved_name"] == "half"
    assert "<svg" in (job.parent / "p.svg").read_text()
    assert weft.open("half").report()["ranks"][0]["compute_ns"] == 600_000


def test_a_diff_is_the_commands(job):
    after = write_job(job.parent / "after", gemm_us=(800, 800))
    result = weft.diff(weft.open(job), after, metric="compute", fail_above=5)
    check_is_as_printed(result, "diff", job, after, "--metric=compute", "--fail-above=5")
    assert result["verdict"] == "slower" and result["failed"]
    assert result.table("kernels").to_dicts() == result["kernels"]


def test_a_hang_is_the_commands(job):
    dumps = job.parent / "dumps"
    dumps.mkdir()
    for rank, calls in enumerate([2, 1, 2]):
        entries = [
            {
                "record_id": call,
                "pg_id": 0,
                "process_group": ["0", "default_pg"],
                "collective_seq_id": call + 1,
                "profiling_name": "nccl:all_reduce",
                "state": "completed" if call == 0 else "started",
                "retired": call == 0,
            }
            for call in range(calls)
        ]
        groups = {"0": {"name": "0", "desc": "default_pg", "ranks": "[0, 1, 2]"}}
        dump = {"version": "2.10", "pg_config": groups, "entries": entries}
        (dumps / f"rank_{rank}").write_bytes(pickle.dumps(dump, protocol=2))
    result = weft.hang(dumps)
    assert result["culprit_ranks"] == [1]
    check_is_as_printed(result, "hang", dumps)
    assert len(result.table("ranks")) == 3
    with pytest.raises(weft.InputError, match=r"weft\.hang\(\)"):
        weft.open(dumps)


@pytest.mark.parametrize("suffix", [".svg", ".png", ".html", ".csv", ".json"])
def test_an_export_is_the_commands(job, suffix):
    written = weft.open(job, steps=1).export("python" + suffix, theme="dark")
    command("export", job, "--steps=1", "--theme=dark", "-o", "command" + suffix)
    assert written.read_bytes() == written.with_stem("command").read_bytes()


def test_errors_are_pythons_and_name_the_cause(job):
    run = weft.open(job)
    (job.parent / "text.json").write_text("not a trace")
    for kind, message, call in [
        (FileNotFoundError, "absent: no such file", lambda: weft.open("absent")),
        (FileNotFoundError, "no such file", lambda: weft.open(os.fsdecode(b"\xff"))),
        (OSError, "text.json", lambda: weft.open("text.json")),
        (ValueError, "rank 9", lambda: weft.open(job, ranks=9)),
        (ValueError, "empty list", lambda: weft.open(job, ranks=[])),
        (ValueError, "findings, evidence", lambda: run.table("kernel")),
        (ValueError, "compute", lambda: run.whatif({"compute": -1})),
        (ValueError, "suffix", lambda: run.export("run.pdf")),
        (ValueError, "fail-above", lambda: weft.diff(run, run, fail_above=float("nan"))),
        (ValueError, "dumps", weft.hang),
    ]:
        with pytest.raises(kind, match=message) as raised:
            call()
        assert isinstance(raised.value, weft.Error)


def test_a_repair_is_a_warning_at_the_callers_line(job):
    trace = job / "rank1.json"
    trace.write_text(trace.read_text()[:-40])
    with pytest.warns(weft.TraceWarning, match="cut_off") as caught:
        weft.open(job)
    assert caught[0].filename == __file__


def test_a_category_without_events_is_a_warning_that_lists_the_others(job):
    run = weft.open(job)
    with pytest.warns(weft.TraceWarning, match="'kernal'.*'kernel'"):
        assert len(run.events("kernal")) == 0


def test_a_tilde_is_the_home_folder(job, monkeypatch):
    monkeypatch.setenv("HOME", str(job.parent))
    (job.parent / "rules.txt").write_text("")
    run = weft.open("~/job", rules="~/rules.txt")
    assert run.export("~/run.svg") == job.parent / "run.svg"
    run.whatif("compute=0.5", output="~/half.svg")
    assert {file.name for file in job.parent.glob("*.svg")} == {"run.svg", "half.svg"}


def test_threads_share_a_run(job):
    run = weft.open(job)
    with ThreadPoolExecutor(4) as pool:
        reports = list(pool.map(lambda _: run.report(), range(8)))
    assert reports == [command_json("report", job)] * 8


def test_python_runs_while_a_trace_is_read(job):
    """The reader cannot end before this thread has written to the pipe."""
    script = "\n".join(
        [
            "import os, sys, threading, weft",
            "read, write = os.pipe()",
            "os.dup2(read, 0)",
            "def feed():",
            "    os.write(write, open(sys.argv[1], 'rb').read())",
            "    os.close(write)",
            "threading.Timer(0.1, feed).start()",
            "print(len(weft.open('-').events()))",
        ]
    )
    words = [sys.executable, "-c", script, job / "rank0.json"]
    assert subprocess.check_output(words, timeout=120) == b"15\n"


def test_ctrl_c_is_never_lost_between_short_calls(job):
    run = weft.open(job)
    run.whatif("compute=0.5")
    earlier = signal.signal(signal.SIGALRM, signal.default_int_handler)
    for microseconds in range(1, 300):
        with pytest.raises(KeyboardInterrupt):
            signal.setitimer(signal.ITIMER_REAL, microseconds * 1e-6)
            for _ in range(1000):
                run.whatif("compute=0.5")
    signal.signal(signal.SIGALRM, earlier)


def test_ctrl_c_ends_a_call_and_the_run_still_answers(job):
    large = write_job(job.parent / "large", steps=3000)
    run = weft.open(large)
    # Nearly all of the loop's time is in the analysis, so that is where the signal finds it.
    with pytest.raises(KeyboardInterrupt):
        threading.Timer(0.05, signal.raise_signal, [signal.SIGINT]).start()
        while True:
            run.whatif("compute=0.5")
    assert run.whatif("compute=0.5") == command_json("whatif", large, "--scale=compute=0.5")


def test_the_viewer_serves_until_it_is_closed(job, monkeypatch):
    run = weft.open("job", compute="gemm*")
    monkeypatch.chdir(job)
    with run.view() as viewer:
        assert run.view() is viewer
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        assert b"<canvas" in opener.open(viewer.url).read()
        assert f'<iframe src="{viewer.url}"' in viewer._repr_html_()
        monkeypatch.setenv("JUPYTERHUB_SERVICE_PREFIX", "/user/ada/")
        port, token = viewer.url.removeprefix("http://127.0.0.1:").split("/")
        assert f'<iframe src="/user/ada/proxy/{port}/{token}"' in viewer._repr_html_()
    assert not viewer.is_serving
    with pytest.raises(weft.ArgumentError, match="theme"):
        run.view(theme="blue")


def test_the_viewer_ends_with_python(job):
    script = (
        "import os, weft; viewer = weft.open('job').view();"
        "print(viewer._process.pid, flush=True); input(); os._exit(0)"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", script], **pipes) as python:
        viewer = os.pidfd_open(int(python.stdout.readline()))
        python.communicate(b"\n")
    assert select.select([viewer], [], [], 120)[0] == [viewer]
