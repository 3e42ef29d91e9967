"""Tables and results, and how a terminal or a notebook shows them."""

import html
import importlib
import json
import textwrap
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from weft import _analysis
from weft._errors import ArgumentError

if TYPE_CHECKING:
    import pandas
    import polars
    import pyarrow

# A table fits a screen, as pandas' do.
SHOWN_ROWS = 10
SHOWN_CELL_WIDTH = 60
SCREEN_WIDTH = 100
NUMBER_TYPES = ("int64", "float64")


def _needed(library: str) -> Any:
    try:
        return importlib.import_module(library)
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(f"This needs {library}: pip install {library}") from error


class Table:
    """Named, typed columns. Times are whole nanoseconds, and an unknown value is null.

    It is an Arrow stream, which can be read any number of times: `pyarrow.table(table)`,
    `polars.DataFrame(table)` and `duckdb.sql("FROM table")` take it as it is.
    """

    def __init__(self, name: str, frame: _analysis.Frame) -> None:
        self.name = name
        self._frame = frame

    @property
    def columns(self) -> dict[str, str]:
        """Each column's name, with what it means."""
        return {name: description for name, _, description in self._frame.columns()}

    def __len__(self) -> int:
        return len(self._frame)

    def __arrow_c_schema__(self) -> object:
        return self._frame.arrow_schema()

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self._frame.arrow_stream()

    def to_pandas(self) -> "pandas.DataFrame":
        """A copy, made without pyarrow. Whole numbers with nulls are `Int64`, so stay exact."""
        pandas = _needed("pandas")
        columns = {
            name: self._pandas_column(index, kind)
            for index, (name, kind, _) in enumerate(self._frame.columns())
        }
        return pandas.DataFrame(columns, copy=False)

    def to_arrow(self) -> "pyarrow.Table":
        """The same memory, as a table of pyarrow."""
        return _needed("pyarrow").table(self)

    def to_polars(self) -> "polars.DataFrame":
        """As a data frame of Polars."""
        return _needed("polars").DataFrame(self)

    def to_dicts(self) -> list[dict[str, Any]]:
        """A dict for each row. It needs no other library."""
        names = list(self.columns)
        cells = [self._frame.cells(index) for index in range(len(names))]
        return [dict(zip(names, row, strict=True)) for row in zip(*cells, strict=True)]

    def _pandas_column(self, index: int, kind: str) -> Any:
        numpy, pandas = _needed("numpy"), _needed("pandas")
        if kind == "coded_text":
            codes = numpy.frombuffer(self._frame.numbers(index)[0], "int32")
            return pandas.Categorical.from_codes(codes, self._frame.dictionary(index))
        if kind in NUMBER_TYPES:
            value_bytes, null_bytes = self._frame.numbers(index)
            values, nulls = numpy.frombuffer(value_bytes, kind), numpy.frombuffer(null_bytes, bool)
            if not null_bytes:
                return values
            if kind == "int64":
                return pandas.arrays.IntegerArray(values, nulls)
            return numpy.where(nulls, numpy.nan, values)
        cells = self._frame.cells(index)
        if kind == "bool":
            return pandas.Series(cells, dtype="boolean" if None in cells else "bool")
        return pandas.Series(cells, dtype="string" if kind == "text" else "object")

    def _title(self) -> str:
        rows = f"{len(self):,} row{'' if len(self) == 1 else 's'}"
        return f"{self.name}: {rows}" + (f", the first {SHOWN_ROWS}" * (len(self) > SHOWN_ROWS))

    def __repr__(self) -> str:
        lines = [""] * (1 + min(len(self), SHOWN_ROWS))
        left_out = []
        for index, (name, kind, _) in enumerate(self._frame.columns()):
            cells = [
                cell if len(cell) <= SHOWN_CELL_WIDTH else cell[: SHOWN_CELL_WIDTH - 3] + "..."
                for cell in (name, *self._frame.spelled(index, SHOWN_ROWS))
            ]
            width = max(map(len, cells))
            if len(lines[0]) + width > SCREEN_WIDTH:
                left_out.append(name)
                continue
            pad = str.rjust if kind in NUMBER_TYPES else str.ljust
            lines = [f"{line}{pad(cells[row], width)}  " for row, line in enumerate(lines)]
        more = textwrap.wrap("More columns: " + ", ".join(left_out), SCREEN_WIDTH)
        return "\n".join([self._title(), *map(str.rstrip, lines), *(more if left_out else [])])

    def _repr_html_(self) -> str:
        columns = []
        for index, (name, kind, description) in enumerate(self._frame.columns()):
            spelled = self._frame.spelled(index, SHOWN_ROWS)
            style = f"text-align:{'right' if kind in NUMBER_TYPES else 'left'};" + (
                f"min-width:{SHOWN_CELL_WIDTH}ch"
                if any(len(cell) > SHOWN_CELL_WIDTH for cell in spelled)
                else "white-space:nowrap"
            )
            heading = f'<th style="{style}" title="{html.escape(description)}">{name}</th>'
            columns.append(
                [heading, *(f'<td style="{style}">{html.escape(c)}</td>' for c in spelled)]
            )
        head, *body = (f"<tr>{''.join(row)}</tr>" for row in zip(*columns, strict=True))
        # The classes keep a notebook from setting text between dollar signs as mathematics.
        return (
            '<div class="tex2jax_ignore mathjax_ignore" style="overflow-x:auto">'
            f"<p>{self._title()}</p>"
            f"<table><thead>{head}</thead><tbody>{''.join(body)}</tbody></table></div>"
        )


class Result(dict[str, Any]):
    """What a command prints with `--json`, as a dict. Printed, it is that command's text."""

    def __init__(self, answer: "_analysis.Answer") -> None:
        document, self.text, self._frames, _ = answer
        super().__init__(json.loads(document))

    @property
    def tables(self) -> Mapping[str, Table]:
        """The tables of a diff, a what-if or a hang, by name. A report's are the run's."""
        return {name: Table(name, frame) for name, frame in self._frames.items()}

    def table(self, name: str) -> Table:
        """One of `tables`."""
        if name not in self._frames:
            known = ", ".join(self._frames) or "those of Run.table()"
            raise ArgumentError(f"There is no table {name!r}. Choose from: {known}.")
        return Table(name, self._frames[name])

    def __repr__(self) -> str:
        return self.text.rstrip("\n")

    def __reduce__(self) -> tuple[type, tuple["_analysis.Answer"]]:
        """A copy or a pickle keeps the figures and the text."""
        return Result, ((json.dumps(self), self.text, {}, []),)
