#!/usr/bin/env python3
"""Checks the manual without running it: its links, the code's pointers to it, its commands and
flags, its generated reference and its length. Usage: check_pages.py WEFT"""

import ast
import json
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

sys.dont_write_bytecode = True

from manual import PAGES, ROOT, blocks, prose  # noqa: E402

# About an hour's reading. What does not fit belongs in a command's help or beside the code.
MOST_WORDS = 16_000
TOP_FOLDERS = "core|kernels|storage|profiler|gui|python|tests|scripts|examples|cmake"


def project_files() -> list[Path]:
    tops = [top for top in ROOT.iterdir() if not top.name.startswith(("build", ".git", ".cache"))]
    paths = [path for top in tops for path in (top, *top.rglob("*")) if path.is_file()]
    return [path for path in paths if "__pycache__" not in path.parts]


def anchors(page: Path) -> set[str]:
    """As GitHub makes them."""
    titles = re.findall(r"^#+ (.+)$", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def targets(file: Path) -> list[tuple[Path, str]]:
    """A page links relative to itself. Code and messages point from the project's root."""
    if file.suffix == ".md":
        links = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(file))
        paths = re.findall(rf"`((?:{TOP_FOLDERS})/[\w./-]+)[` ]", prose(file))
        return [((file.parent / path).resolve() if path else file, at) for path, at in links] + [
            (ROOT / path, "") for path in paths if file in PAGES
        ]
    text = file.read_text(errors="replace")
    return [(ROOT / path, at) for path, at in re.findall(r"(docs/[\w/-]+\.md)#?([\w-]*)", text)]


def broken_links() -> Iterator[str]:
    for file in project_files():
        for target, anchor in targets(file):
            if not target.exists():
                yield f"{file} points to {target}, which does not exist."
            elif anchor and anchor not in anchors(target):
                yield f"{file} points to #{anchor}, which {target} lacks."
    linked = {target for page in PAGES for target, _ in targets(page) if target != page}
    for file in sorted(set((ROOT / "docs").rglob("*.*")) - linked):
        yield f"No page links to {file}."


def unknown_flags(weft: str) -> Iterator[str]:
    """This covers the commands that cannot be run here, such as those that need a cluster."""
    flags = {
        command["name"]: {"--db", "--help"}.union(
            *(option["names"].split(",") for option in command["options"])
        )
        for command in json.loads(subprocess.check_output([weft, "explain", "--json"]))["commands"]
    }
    for page in PAGES:
        lines = re.findall(r"`(weft [^`]+)`", prose(page))
        for block in blocks(page):
            if block.language in {"sh", "console"}:
                prompt = r"\$ " if block.language == "console" else ""
                lines += re.findall(rf"^{prompt}(?:[^#\n]* )?(weft [^#|&\n]+)", block.text, re.M)
        for line in lines:
            _, name, *words = line.split(" -- ")[0].split()
            if name.isupper() or name.startswith("-"):
                continue
            if name not in flags:
                yield f"{page}: `{line}` is no command."
                continue
            for flag in {word for word in words if re.match(r"--?[a-zA-Z]", word)} - flags[name]:
                yield f"{page}: `weft {name}` has no {flag}."


def bad_python() -> Iterator[str]:
    for page in PAGES:
        for block in blocks(page):
            try:
                if block.language == "python":
                    ast.parse(block.text)
            except SyntaxError as error:
                yield f"{page}: {error.msg} in `{error.text}`"


def main() -> int:
    weft = sys.argv[1]
    problems = [*broken_links(), *unknown_flags(weft), *bad_python()]
    words = sum(len(page.read_text().split()) for page in PAGES)
    if words > MOST_WORDS:
        problems.append(f"The manual has {words} words, and may have {MOST_WORDS}.")
    print(*problems, f"{len(PAGES)} pages, {words} words.", sep="\n", flush=True)
    reference = subprocess.run([ROOT / "scripts/reference", "--check", "--weft", weft])
    return 1 if problems else reference.returncode


if __name__ == "__main__":
    sys.exit(main())
