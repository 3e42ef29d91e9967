"""A model of a host that drives a GPU as CUDA does. A job first describes each rank's work as
moments that wait for each other; `solve` then gives every moment its time, in nanoseconds.

Not modelled: kernels that slow each other while they overlap, collectives that share a link,
and clocks that differ between ranks."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from hashlib import blake2b

Args = dict[str, object]

# Of the order seen in PyTorch traces of A100s. None of them describes one machine.
PYTHON_NS = 9_000  # Before an operator
DISPATCH_NS = 5_000  # Inside an operator, on either side of what it calls
LAUNCH_CALL_NS = 7_000
EVENT_CALL_NS = 1_500
LAUNCH_LATENCY_NS = 4_000  # From the end of the call to the start on an idle device
KERNEL_GAP_NS = 1_500
EVENT_LATENCY_NS = 3_000  # For one stream to see another's event
WAKE_LATENCY_NS = 4_000  # For the host to see that the device is done
THREAD_SWITCH_NS = 60_000
HOST_JITTER = 0.25
DEVICE_JITTER = 0.03

COMPUTE_STREAM = 7
MAIN_THREAD, AUTOGRAD_THREAD = 0, 1
UNSOLVED, SOLVING = -1, -2
KINDS_OF_TIME = {"communication", "compute", "host", "data_loading"}


@dataclass(frozen=True)
class Scale:
    what: str  # One of KINDS_OF_TIME, or a pattern for device work, as in a rules file
    factor: float
    ranks: frozenset[int] | None = None

    def covers(self, kind: str, name: str) -> bool:
        if self.what in KINDS_OF_TIME:
            return self.what == kind
        pattern = re.sub(r"^\\\^|\\\$$", lambda anchor: anchor[0][1], re.escape(self.what))
        return bool(name and re.search(pattern.replace(r"\*", ".*"), name))


@dataclass(frozen=True)
class Machine:
    # CUDA queues about 1024 launches, which is a step of a real model. These models are smaller.
    queue_depth: int = 256
    bandwidth_gbs: float = 50.0
    latency_ns: int = 25_000
    scales: tuple[Scale, ...] = ()
    host_syncs: bool = True
    seed: int = 0

    def jitter(self, key: str, spread: float) -> float:
        """A factor near 1 that depends on the key alone, so a changed job draws the same one."""
        digest = blake2b(f"{self.seed}/{key}".encode(), digest_size=4).digest()
        return 1 + spread * (int.from_bytes(digest, "little") / 2**31 - 1)


@dataclass(slots=True, eq=False)
class Moment:
    """Comes `delay_ns` after the last of `after`."""

    after: list["Moment"]
    delay_ns: int
    time_ns: int = UNSOLVED


@dataclass(slots=True, eq=False)
class HostRange:
    name: str
    category: str
    thread: int
    step: int
    id: int  # The external id of an operator, or the correlation id of a CUDA call
    parent: "HostRange | None"
    args: Args
    start: Moment
    end: Moment


@dataclass(slots=True)
class DeviceWork:
    name: str
    category: str
    stream: int
    launch: HostRange
    args: Args
    start: Moment
    end: Moment


@dataclass
class Stream:
    work: list[DeviceWork] = field(default_factory=list)
    waits: list[Moment] = field(default_factory=list)  # What the next work must wait for

    def pending(self) -> list[Moment]:
        return [work.end for work in self.work[-1:]] + self.waits


class Rank:
    """One process and its GPU. Steps before step 0 are the warm-up."""

    def __init__(self, index: int, machine: Machine) -> None:
        self.index = index
        self.machine = machine
        self.scales = [s for s in machine.scales if s.ranks is None or index in s.ranks]
        self.moments: list[Moment] = []
        self.now = Moment([], 0, time_ns=0)
        self.ranges: list[HostRange] = []
        self.open_range: HostRange | None = None
        self.streams: defaultdict[int, Stream] = defaultdict(Stream)
        self.stream = COMPUTE_STREAM
        self.thread = MAIN_THREAD
        self.step = 0
        self.uses: Counter[str] = Counter()
        self.host_factor = self.factor("host")

    def begin_step(self, step: int) -> None:
        self.step = step
        self.uses.clear()

    def factor(self, kind: str, name: str = "") -> float:
        product = 1.0
        for scale in self.scales:
            if scale.covers(kind, name):
                product *= scale.factor
        return product

    def vary(self, what: str, duration_ns: float, spread: float) -> int:
        """Uses are counted by operator, so adding or removing one leaves the others' jitter."""
        key = f"{self.open_range.name if self.open_range else ''}/{what}"
        self.uses[key] += 1
        jitter = self.machine.jitter(f"{self.index}/{self.step}/{key}/{self.uses[key]}", spread)
        return round(duration_ns * jitter)

    def moment(self, after: list[Moment], delay_ns: int) -> Moment:
        self.moments.append(Moment(after, delay_ns))
        return self.moments[-1]

    def spend(self, what: str, duration_ns: float, spread: float = HOST_JITTER) -> None:
        self.now = self.moment([self.now], self.vary(what, duration_ns * self.host_factor, spread))

    def add_range(self, name: str, category: str, args: Args) -> HostRange:
        number, parent, now = len(self.ranges) + 1, self.open_range, self.now
        added = HostRange(name, category, self.thread, self.step, number, parent, args, now, now)
        self.ranges.append(added)
        return added

    @contextmanager
    def op(self, name: str, args: Args | None = None, category: str = "cpu_op") -> Iterator[None]:
        self.spend(name, PYTHON_NS)
        opened = self.open_range = self.add_range(name, category, args or {})
        self.spend("enter", DISPATCH_NS)
        yield
        self.spend("leave", DISPATCH_NS)
        opened.end = self.now
        self.open_range = opened.parent

    @contextmanager
    def annotation(self, name: str, args: Args | None = None) -> Iterator[None]:
        with self.op(name, args, "user_annotation"):
            yield

    @contextmanager
    def autograd_thread(self) -> Iterator[None]:
        """The main thread sleeps meanwhile, which leaves no event."""
        self.spend("to autograd", THREAD_SWITCH_NS)
        outer, self.open_range, self.thread = self.open_range, None, AUTOGRAD_THREAD
        yield
        self.open_range, self.thread = outer, MAIN_THREAD
        self.spend("from autograd", THREAD_SWITCH_NS)

    @contextmanager
    def on_stream(self, stream: int) -> Iterator[None]:
        outer, self.stream = self.stream, stream
        yield
        self.stream = outer

    def call(self, name: str, duration_ns: float = LAUNCH_CALL_NS) -> HostRange:
        """A CUDA call. To make it block, add to the `after` of its end."""
        self.spend("before " + name, EVENT_CALL_NS)
        call = self.add_range(name, "cuda_runtime", {})
        self.spend(name, duration_ns)
        call.end = self.now = self.moment([self.now], 0)
        return call

    def enqueue(self, launch: HostRange, name: str, category: str, args: Args) -> DeviceWork:
        """Adds work to the current stream; the caller gives it its end."""
        stream = self.streams[self.stream]
        if len(stream.work) >= self.machine.queue_depth:
            oldest = stream.work[-self.machine.queue_depth]
            if oldest.launch is not launch:
                launch.end.after.append(oldest.end)
        arrival = self.moment([launch.end], self.vary("latency", LAUNCH_LATENCY_NS, HOST_JITTER))
        gap_ns = self.vary("gap", KERNEL_GAP_NS, HOST_JITTER)
        start = self.moment([arrival, *stream.pending()], gap_ns)
        stream.work.append(DeviceWork(name, category, self.stream, launch, args, start, start))
        stream.waits = []
        return stream.work[-1]

    def kernel(self, name: str, duration_ns: float, graph: HostRange | None = None) -> None:
        work = self.enqueue(graph or self.call("cudaLaunchKernel"), name, "kernel", {})
        duration_ns *= self.factor("compute", name)
        work.end = self.moment([work.start], self.vary(name, duration_ns, DEVICE_JITTER))

    def copy(self, name: str, size: int, duration_ns: float) -> None:
        work = self.enqueue(self.call("cudaMemcpyAsync"), name, "gpu_memcpy", {"bytes": size})
        duration_ns *= self.factor("copy", name)
        work.end = self.moment([work.start], self.vary(name, duration_ns, DEVICE_JITTER))

    def record_event(self, stream: int) -> Moment:
        call = self.call("cudaEventRecord", EVENT_CALL_NS)
        return self.moment([call.end, *self.streams[stream].pending()], 0)

    def wait_event(self, stream: int, event: Moment) -> None:
        self.call("cudaStreamWaitEvent", EVENT_CALL_NS)
        seen = self.moment([event], self.vary("event", EVENT_LATENCY_NS, HOST_JITTER))
        self.streams[stream].waits.append(seen)

    def wait_stream(self, stream: int, source: int) -> None:
        self.wait_event(stream, self.record_event(source))

    def synchronize(self, name: str, awaited: list[Moment]) -> None:
        done = self.moment([self.now, *awaited], self.vary("wake", WAKE_LATENCY_NS, HOST_JITTER))
        self.call(name, EVENT_CALL_NS).end.after.append(done)


def solve(ranks: list[Rank]) -> None:
    for rank in ranks:
        stack = rank.moments[::-1]
        while stack:
            moment = stack[-1]
            if moment.time_ns >= 0:
                stack.pop()
            elif unsolved := [earlier for earlier in moment.after if earlier.time_ns < 0]:
                if moment.time_ns == SOLVING:
                    raise RuntimeError("the job hangs: its ranks wait for each other")
                moment.time_ns = SOLVING
                stack += unsolved
            else:
                moment.time_ns = max(earlier.time_ns for earlier in moment.after) + moment.delay_ns
