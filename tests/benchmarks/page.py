"""docs/performance.md as a form: its prose gives the methods, and benchmarks fill its tables."""

import itertools
import re
from pathlib import Path

from harness import markdown_row

SUMMARY = "Targets"
SUMMARY_HEAD = [markdown_row("Figure", "Measured", "Target", "Met"), "|---" * 4 + "|"]


def is_row(line: str) -> bool:
    return line.startswith("|")


def anchor(title: str) -> str:
    return "#" + re.sub(r"[^a-z0-9-]", "", title.lower().replace(" ", "-"))


class Page:
    def __init__(self, path: Path) -> None:
        opening, *sections = path.read_text().split("\n## ")
        self.opening = opening
        self.sections = dict(section.split("\n", 1) for section in sections)

    def fill(self, title: str, tables: list[list[str]]) -> None:
        """Replaces the section's tables, in order."""
        fresh = iter(tables)
        blocks = itertools.groupby(self.sections[title].split("\n"), is_row)
        lines = [line for is_table, old in blocks for line in (next(fresh) if is_table else old)]
        self.sections[title] = "\n".join(lines)

    def summarize(self, figures: dict[str, list[list[str]]], keep_others: bool) -> None:
        """Takes each section's figures. A row links to its section, and is found again by that."""
        old_rows = self.sections[SUMMARY].split("\n") if keep_others else []
        rows = []
        for title in self.sections:
            link = f"({anchor(title)})"
            if title in figures:
                rows += [markdown_row(f"[{name}]{link}", *rest) for name, *rest in figures[title]]
            else:
                rows += [row for row in old_rows if is_row(row) and link in row]
        self.fill(SUMMARY, [SUMMARY_HEAD + rows])

    def text(self, titles: list[str]) -> str:
        shown = [f"{title}\n{body}" for title, body in self.sections.items() if title in titles]
        return "\n## ".join([self.opening, *shown])
