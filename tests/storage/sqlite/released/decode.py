#!/usr/bin/env python3
"""Prints what released_test.cpp expects of a store: decode.py format-1.db > format-1.txt

It follows docs/store.md and uses nothing of weft's, only sqlite3 and the zstd program.
"""

import json
import sqlite3
import subprocess
import sys
from collections.abc import Iterator, Sequence
from typing import Any

Row = Sequence[Any]
WORD = 1 << 64
FIELDS = ["label", "track", "start_ns", "duration_ns", "link", "args"]
TRACK = "process_id,thread_id,process_name,thread_name,process_order,thread_order"
KEYS = "run_id,rank_index,rank,event_id"
EVENTS = "name,category,phase,start_ns,duration_ns,process_id,thread_id,link,args,label_id,track_id"


def fnv(data: bytes) -> int:
    state = 0xCBF29CE484222325
    for byte in data:
        state = (state ^ byte) * 0x100000001B3 % WORD
    return state


def spelled(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.9g}"
    if isinstance(value, bytes):
        return value.hex()
    return "null" if value is None else str(value)


def digest(values: Row) -> int:
    return fnv("|".join(map(spelled, values)).encode())


def varints(data: bytes) -> Iterator[int]:
    number = shift = 0
    for byte in data:
        number |= (byte & 0x7F) << shift
        shift += 7
        if byte < 0x80:
            yield number
            number = shift = 0


def decode_block(field: str, frame: bytes) -> Iterator[Any]:
    data = subprocess.run(["zstd", "-dc"], input=frame, capture_output=True, check=True).stdout
    if field == "args":
        yield from (line or None for line in data.decode().split("\n")[:-1])
        return
    numbers, last = varints(data), 0
    for number in numbers:
        if field == "link" and number == 0:
            yield None
        elif field in ("link", "start_ns"):
            code = next(numbers) if field == "link" else number
            last = (last + (code >> 1 ^ -(code & 1)) + WORD // 2) % WORD - WORD // 2
            yield last
        else:
            yield number


def sql_value(value: Any) -> Any:
    if isinstance(value, (list, dict)):
        return json.dumps(value, separators=(",", ":"), ensure_ascii=False)
    return int(value) if isinstance(value, bool) else value


class Store:
    def __init__(self, path: str) -> None:
        self.db = sqlite3.connect(f"file:{path}?mode=ro", uri=True)
        self.events: list[Row] = []

    def rows(self, columns: str, table: str, order: str, *keys: Any) -> list[Row]:
        where = " AND ".join(f"{key} = ?" for key in ["run_id", "rank_index", "field"][: len(keys)])
        sql = f"SELECT {columns} FROM {table} WHERE {where} ORDER BY {order}"
        return self.db.execute(sql, keys).fetchall()

    def column(self, run: int, rank: int, field: str) -> list[Any]:
        blocks = self.rows("data", "blocks", "first_event", run, rank, field)
        return [value for (frame,) in blocks for value in decode_block(field, frame)]

    def read_run(self, run: int, kind: str, checksum: int) -> list[Any]:
        """Returns the values of the tests' describe(), and adds to self.events."""
        labels = self.rows("name, category, phase", "labels", "label_id", run)
        rows = self.rows("key, value", "run_attributes", "key", run)
        rows += self.rows("code, count, message", "warnings", "position", run) + labels
        values = [kind, *(value for row in rows for value in row)]
        summed = list(values)
        for index, number in self.rows("rank_index, rank", "ranks", "rank_index", run):
            tracks = self.rows(TRACK, "tracks", "track_id", run, index)
            rows = self.rows("key, value", "rank_attributes", "key", run, index) + tracks
            described = [value for row in rows for value in row]
            summed += ["" if number is None else number, *described]
            values += ["none" if number is None else number, *described]
            events = zip(*(self.column(run, index, field) for field in FIELDS), strict=True)
            for event, (label, track, start, duration, link, args) in enumerate(events):
                values += [label, track, start, duration]
                values += [-WORD // 2 if link is None else link, args or ""]
                fields = [*labels[label], start, duration, *tracks[track][:2], link, args]
                self.events.append([run, index, number, event, *fields, label, track])
        if fnv(b"".join(str(value).encode() + b"\xff" for value in summed)) != checksum % WORD:
            sys.exit(f"Run {run} fails its checksum.")
        return values


def print_table(name: str, columns: str, rows: Sequence[Row]) -> None:
    print("table", name, len(rows), sum(map(digest, rows)) % WORD, columns)


def main(path: str) -> None:
    store = Store(path)
    for run, name, kind, checksum in store.db.execute("SELECT id, name, kind, checksum FROM runs"):
        values = store.read_run(run, kind, checksum)
        print("run", name, sum(row[0] == run for row in store.events), digest(values))
    tables = "SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT LIKE 'sqlite%'"
    for (table,) in store.db.execute(tables):
        columns = ",".join(row[1] for row in store.db.execute(f"PRAGMA table_xinfo({table})"))
        print_table(table, columns, store.db.execute(f"SELECT {columns} FROM {table}").fetchall())
    print_table("events", f"{KEYS},{EVENTS}", store.events)
    members = [
        [*event[:4], key, sql_value(value)]
        for event in store.events
        for key, value in json.loads(event[-3] or "{}").items()
    ]
    print_table("args", f"{KEYS},key,value", members)


if __name__ == "__main__":
    main(sys.argv[1])
