import gc
import json
from html.parser import HTMLParser

import pytest
import weft
from traces import ALL_REDUCE, EPOCH_NS, EVENTS_PER_STEP, GEMM, STEPS, command_json

pytestmark = pytest.mark.filterwarnings("ignore::weft.TraceWarning")


def pandas_rows(table):
    pandas = pytest.importorskip("pandas")
    return [
        {
            key: None if not isinstance(cell, list) and pandas.isna(cell) else cell
            for key, cell in row.items()
        }
        for row in table.to_pandas().to_dict("records")
    ]


def arrow_rows(table):
    arrow = pytest.importorskip("pyarrow").table(table)
    arrow.validate(full=True)
    return arrow.to_pylist()


def polars_rows(table):
    pytest.importorskip("polars")
    return table.to_polars().to_dicts()


def duckdb_rows(given):
    found = pytest.importorskip("duckdb").sql("FROM given")
    return [dict(zip(found.columns, row, strict=True)) for row in found.fetchall()]


readers = pytest.mark.parametrize(
    "rows_of", [weft.Table.to_dicts, pandas_rows, arrow_rows, polars_rows, duckdb_rows]
)


@readers
def test_every_table_has_the_commands_rows(job, rows_of):
    run = weft.open(job)
    for name in set(run.tables) - {"events", "classes"}:
        rows = rows_of(run.table(name))
        # The command's JSON rounds real numbers.
        assert rows == [
            {
                key: pytest.approx(cell) if isinstance(cell, float) else cell
                for key, cell in row.items()
            }
            for row in command_json("report", job, "--table", name)["rows"]
        ], name
    assert rows_of(run.table("classes")) == command_json("classes", job)["classes"]
    assert [row["compute_ns"] for row in rows_of(run.table("ranks"))] == [1_200_000, 1_800_000]
    assert [1] in [row["ranks"] for row in rows_of(run.table("findings"))]


@readers
def test_events_are_exact_to_the_nanosecond(job, rows_of):
    rows = rows_of(weft.open(job).table("events"))
    assert len(rows) == 2 * STEPS * EVENTS_PER_STEP
    assert rows[0]["link"] is None
    assert rows[-2] == {
        "rank": 1,
        "step": 2,
        "name": GEMM,
        "category": "kernel",
        "work": "compute",
        "start_ns": EPOCH_NS + 2_100_000,
        "duration_ns": 600_000,
        "process_id": "0",
        "thread_id": "7",
        "link": 5,
        "phase": "slice",
    }


@readers
def test_events_can_be_narrowed_to_none(job, rows_of):
    assert rows_of(weft.open(job).events("no such category")) == []


def test_events_follow_the_selection_and_the_category(job):
    rows = weft.open(job, ranks=[1], steps=1).events("kernel", args=True).to_dicts()
    assert [(row["rank"], row["step"], row["name"]) for row in rows] == [
        (1, 1, GEMM),
        (1, 1, ALL_REDUCE),
    ]
    assert json.loads(rows[0]["args"])["stream"] == 7
    # Time 0 is the first GEMM's start, and the second one runs from 1 to 1.4 ms.
    rows = weft.open(job, ranks=0, window="1.1ms:1.2ms").events("kernel").to_dicts()
    assert [(row["step"], row["duration_ns"]) for row in rows] == [(1, 400_000)]


def test_a_rank_without_a_number_is_null(job):
    trace = json.loads((job / "rank0.json").read_text())
    (job.parent / "trace.json").write_text(json.dumps(trace["traceEvents"]))
    run = weft.open("trace.json")
    assert {row["rank"] for row in arrow_rows(run.events())} == {None}
    assert {tuple(row["ranks"]) for row in arrow_rows(run.table("critical_path_names"))} == {
        (None,)
    }


def test_events_share_the_runs_memory_and_outlive_the_run(job):
    pytest.importorskip("pyarrow")
    run = weft.open(job)
    first, second = run.events().to_arrow(), run.events().to_arrow()
    for name in "start_ns", "duration_ns", "link":
        for one, other in zip(first[name].chunks, second[name].chunks, strict=True):
            assert one.buffers()[1].address == other.buffers()[1].address
    starts = first["start_ns"]
    del run, first, second, one, other
    gc.collect()
    others = [weft.open(job, ranks=0) for _ in range(3)]  # These would take the freed memory.
    assert starts[0].as_py() == EPOCH_NS and others


def test_a_data_frame_is_the_users_own(job):
    pytest.importorskip("pandas")
    table = weft.open(job, ranks=0).events()
    frame = table.to_pandas()
    frame.loc[0, "start_ns"] = 0
    assert table.to_dicts()[0]["start_ns"] == EPOCH_NS


def test_a_table_fits_the_screen_and_names_all_its_columns(job):
    run = weft.open(job)
    for name in run.tables:
        text = repr(run.table(name))
        assert max(map(len, text.splitlines())) <= 100
        assert all(column in text for column in run.table(name).columns)
    assert repr(run.events()).startswith("events: 30 rows, the first 10\n")


def test_a_name_stays_text_in_a_notebook(job):
    tags, texts = set(), []
    parser = HTMLParser()
    parser.handle_starttag = lambda tag, _: tags.add(tag)
    parser.handle_data = texts.append
    parser.feed(weft.open(job, compute="gemm*").events("kernel")._repr_html_())
    assert tags == {"div", "p", "table", "thead", "tbody", "tr", "th", "td"}
    assert GEMM in texts and "400 us" in texts
