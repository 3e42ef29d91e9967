"""Decodes a .pftrace with Perfetto's definitions, and compares it with the same export as JSON."""

import json
import sys
from collections import Counter, defaultdict
from decimal import Decimal
from pathlib import Path
from typing import Any

from perfetto.protos.perfetto.trace import perfetto_trace_pb2 as protos

# Process, track, category, name, start and end.
Slice = tuple[str, str, str, str, int, int]


def decode(path: Path) -> Any:
    trace = protos.Trace.FromString(path.read_bytes())
    size = trace.ByteSize()
    trace.DiscardUnknownFields()
    assert trace.ByteSize() == size, "a field is unknown to Perfetto"
    return trace


def slices_of_trace(trace: Any) -> Counter[Slice]:
    tracks: dict[int, Any] = {}
    names: dict[int, str] = {}
    categories: dict[int, str] = {}
    stacks: dict[int, list[Any]] = defaultdict(list)
    last_times: dict[int, int] = defaultdict(int)
    slices: Counter[Slice] = Counter()
    for packet in trace.packet:
        if packet.HasField("track_descriptor"):
            tracks[packet.track_descriptor.uuid] = packet.track_descriptor
        names.update((e.iid, e.name) for e in packet.interned_data.event_names)
        categories.update((e.iid, e.name) for e in packet.interned_data.event_categories)
        if not packet.HasField("track_event"):
            continue
        event = packet.track_event
        track = tracks[event.track_uuid]
        assert packet.timestamp >= last_times[track.uuid], "slices overlap on a track"
        last_times[track.uuid] = packet.timestamp
        if event.type == event.TYPE_COUNTER:
            assert track.HasField("counter")
        elif event.type == event.TYPE_SLICE_BEGIN:
            stacks[track.uuid].append(packet)
        elif event.type == event.TYPE_SLICE_END:
            begin = stacks[track.uuid].pop()
            process = tracks[track.parent_uuid].process.process_name
            category = categories[begin.track_event.category_iids[0]]
            name = names[begin.track_event.name_iid]
            slices[process, track.name, category, name, begin.timestamp, packet.timestamp] += 1
    assert not any(stacks.values()), "a slice never ends"
    return slices


def slices_of_document(document: Any) -> Counter[Slice]:
    events = document["traceEvents"]
    notes = [e for e in events if e["ph"] == "M"]
    processes = {e["pid"]: e["args"]["name"] for e in notes if e["name"] == "process_name"}
    threads = {e["tid"]: e["args"]["name"] for e in notes if e["name"] == "thread_name"}
    slices: Counter[Slice] = Counter()
    for e in events:
        if e["ph"] == "X":
            start = document["baseTimeNanoseconds"] + int(e["ts"] * 1000)
            end = start + int(e["dur"] * 1000)
            slices[processes[e["pid"]], threads[e["tid"]], e["cat"], e["name"], start, end] += 1
    return slices


def main() -> None:
    trace = decode(Path(sys.argv[1]))
    document = json.loads(Path(sys.argv[2]).read_bytes(), parse_float=Decimal)
    slices = slices_of_trace(trace)
    assert slices == slices_of_document(document)
    events = [packet.track_event for packet in trace.packet]
    flows = sorted(flow for event in events for flow in event.flow_ids)
    assert flows == sorted(flow for event in events for flow in event.terminating_flow_ids)
    assert len(flows) == sum(e["ph"] == "s" for e in document["traceEvents"])
    counters = [e.double_counter_value for e in events if e.type == e.TYPE_COUNTER]
    args = sum(len(event.debug_annotations) for event in events)
    print(f"{sum(slices.values())} slices, {len(flows)} flows, {args} args, counters {counters}")


if __name__ == "__main__":
    main()
