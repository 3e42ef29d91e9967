"""docs/performance.md as a form: each section's prose gives a method, and a benchmark fills in the
list of figures that ends it."""

from pathlib import Path

BULLET = "- "


class Page:
    def __init__(self, path: Path) -> None:
        self.opening, *sections = path.read_text().split("\n## ")
        self.sections = dict(section.split("\n", 1) for section in sections)

    def fill(self, title: str, figures: list[list[str]]) -> None:
        """Each figure starts with its name and its value."""
        method = self.sections[title].partition("\n" + BULLET)[0].rstrip()
        lines = [f"{BULLET}{name}: {value}\n" for name, value, *_ in figures]
        self.sections[title] = f"{method}\n\n{''.join(lines)}"

    def text(self) -> str:
        sections = [f"{title}\n{body}" for title, body in self.sections.items()]
        return "\n## ".join([self.opening, *sections])
