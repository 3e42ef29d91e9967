import os

import pytest
from traces import write_job


@pytest.fixture
def job(tmp_path, monkeypatch):
    """The traces of a small job, in a current folder that has no store yet."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("WEFT_DB", raising=False)
    return write_job(tmp_path / "job")


def pytest_terminal_summary(terminalreporter):
    """Leaves the outcome of each case where tests/support/count_cases.sh counts it."""
    if path := os.environ.get("WEFT_TEST_RESULTS"):
        outcomes = {"passed": "passed", "skipped": "skipped", "failed": "failed", "error": "failed"}
        with open(path, "w") as results:
            for key, outcome in outcomes.items():
                for report in terminalreporter.stats.get(key, []):
                    reason = report.longrepr[2].removeprefix("Skipped: ") if report.skipped else ""
                    results.write(f"{outcome}\t{report.nodeid}\t{reason}\n")
