"""NCCL as PyTorch calls it. A kernel starts when its own stream lets it, and data moves once the
last member's kernel has started."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field

from gpu_model import DEVICE_JITTER, HOST_JITTER, Args, HostRange, Moment, Rank

ELEMENT_BYTES = 4
BOOKKEEPING_NS = 40_000  # The host's work in ProcessGroupNCCL for one call
FIRST_STREAM = 20


@dataclass(frozen=True)
class Kind:
    name: str
    operator: str
    annotation: str
    kernel: str


ALL_REDUCE = Kind("allreduce", "allreduce_", "all_reduce", "AllReduce_Sum_f32_RING_LL")
ALL_GATHER = Kind("_allgather_base", "_allgather_base_", "_all_gather_base", "AllGather_RING_LL")
REDUCE_SCATTER = Kind(
    "_reduce_scatter_base",
    "_reduce_scatter_base_",
    "_reduce_scatter_base",
    "ReduceScatter_Sum_f32_RING_LL",
)
ALL_TO_ALL = Kind("all_to_allv", "alltoall_base_", "all_to_all", "SendRecv")
SEND = Kind("send", "send", "send", "SendRecv")
RECV = Kind("recv", "recv_", "recv", "SendRecv")


@dataclass
class Group:
    number: int
    description: str
    members: list[int]
    calls: Counter[tuple[int, str]] = field(default_factory=Counter)
    arrivals: defaultdict[str, list[Moment]] = field(default_factory=lambda: defaultdict(list))


@dataclass(frozen=True)
class Call:
    kind: Kind
    group: Group
    elements_in: int
    elements_out: int
    elements_on_link: float  # On the busiest link, which sets the time for all
    peer: int | None = None
    splits: tuple[list[int], list[int]] = ([], [])

    def args(self) -> Args:
        args: Args = {
            "Collective name": self.kind.name,
            "In msg nelems": self.elements_in,
            "Out msg nelems": self.elements_out,
            "Group size": len(self.group.members),
            "dtype": "Float",
            "In split size": str(self.splits[0]),
            "Out split size": str(self.splits[1]),
            "Process Group Name": str(self.group.number),
            "Process Group Description": self.group.description,
            "Process Group Ranks": str(self.group.members),
        }
        if self.peer is not None:
            key = "Dst Rank" if self.kind is SEND else "Src Rank"
            args[key] = self.group.members.index(self.peer)
        return args


def all_reduce(group: Group, elements: int) -> Call:
    size = len(group.members)
    return Call(ALL_REDUCE, group, elements, elements, 2 * elements * (size - 1) / size)


def all_gather(group: Group, elements: int) -> Call:
    shard = elements // len(group.members)
    return Call(ALL_GATHER, group, shard, elements, elements - shard)


def reduce_scatter(group: Group, elements: int) -> Call:
    shard = elements // len(group.members)
    return Call(REDUCE_SCATTER, group, elements, shard, elements - shard)


def all_to_all(group: Group, sent: list[int], received: list[int], largest: int) -> Call:
    on_link = largest * (len(group.members) - 1)
    return Call(ALL_TO_ALL, group, sum(sent), sum(received), on_link, splits=(sent, received))


def point_to_point(kind: Kind, group: Group, peer: int, elements: int) -> Call:
    return Call(kind, group, elements, elements, elements, peer)


def run_kernel(rank: Rank, call: Call, launch: HostRange, args: Args) -> None:
    """Calls meet by their order in the group, or between the pair."""
    group, machine = call.group, rank.machine
    channel = f"{rank.step}/{[] if call.peer is None else sorted([rank.index, call.peer])}"
    group.calls[rank.index, channel] += 1
    meeting = f"{group.number}/{channel}/{group.calls[rank.index, channel]}"
    name = f"ncclDevKernel_{call.kind.kernel}(ncclDevKernelArgsStorage<4096ul>)"
    work = rank.enqueue(launch, name, "kernel", args)
    group.arrivals[meeting].append(work.start)
    moving_ns = call.elements_on_link * ELEMENT_BYTES / machine.bandwidth_gbs
    # Members share the link's jitter, and still do not end at quite the same time.
    transfer_ns = (machine.latency_ns + moving_ns) * machine.jitter(meeting, DEVICE_JITTER)
    transfer_ns += rank.vary("exit", 2_000, HOST_JITTER)
    transfer_ns *= rank.factor("communication", name)
    work.end = rank.moment(group.arrivals[meeting], round(transfer_ns))


def start(rank: Rank, call: Call, *, on_current_stream: bool = False) -> Moment:
    """Returns the event that `wait` takes. Since PyTorch 2.8 a call that is not asynchronous runs
    on the current stream. All others run on a stream of the group, or of the pair."""
    members = call.group.members
    own = members.index(rank.index)
    label = f"nccl:{call.kind.annotation}"
    stream = FIRST_STREAM + 4 * call.group.number
    if call.peer is not None:
        label += f" {own}{'->' if call.kind is SEND else '<-'}{members.index(call.peer)}"
        stream += 1 if call.peer < rank.index else 2
    if on_current_stream:
        stream = rank.stream
    shape: Args = {"Input Dims": [[call.elements_in]], "Input type": ["float"]}
    args = call.args()
    with rank.op(f"c10d::{call.kind.operator}"):
        with rank.op(
            "record_param_comms",
            {**args, **shape, "Rank": args.get("Dst Rank", args.get("Src Rank", own))},
        ):
            rank.spend("bookkeeping", BOOKKEEPING_NS)
            if not on_current_stream:
                rank.wait_stream(stream, rank.stream)
            with rank.annotation(label, shape), rank.on_stream(stream):
                run_kernel(rank, call, rank.call("cudaLaunchKernelExC"), args)
                return rank.record_event(stream)


WAIT_ARGS: Args = {
    "Collective name": "wait",
    "dtype": "Byte",
    "In msg nelems": 0,
    "Out msg nelems": 0,
    "Group size": 1,
    "In split size": "[]",
    "Out split size": "[]",
    "Process Group Ranks": "[]",
}


def wait(rank: Rank, done: Moment) -> None:
    """`Work.wait()`: the current stream waits, and the host does not."""
    with rank.op("record_param_comms", WAIT_ARGS):
        rank.wait_event(rank.stream, done)
