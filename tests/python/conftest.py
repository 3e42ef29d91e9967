"""Leaves the outcome of each case where tests/support/count_cases.sh counts it."""

import os


def pytest_terminal_summary(terminalreporter):
    if path := os.environ.get("WEFT_TEST_RESULTS"):
        outcomes = {"passed": "passed", "skipped": "skipped", "failed": "failed", "error": "failed"}
        with open(path, "w") as results:
            for key, outcome in outcomes.items():
                for report in terminalreporter.stats.get(key, []):
                    reason = report.longrepr[2].removeprefix("Skipped: ") if report.skipped else ""
                    results.write(f"{outcome}\t{report.nodeid}\t{reason}\n")
