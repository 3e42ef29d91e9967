"""The named jobs. "Healthy" means that nothing is planted: a pipeline still has its bubble, and
tensor and expert parallelism still wait for their collectives."""

from dataclasses import dataclass, replace

from gpu_jobs import Ddp, Experts, Fsdp, GraphDecode, Job, Pipeline, TensorParallel
from gpu_model import Machine, Scale

MS = 1_000_000


@dataclass(frozen=True)
class Fault:
    finding: str
    ranks: list[int]  # Empty if no rank is more at fault than another
    fix: str
    fixed: Job


@dataclass(frozen=True)
class Case:
    job: Job
    fault: Fault | None = None


def scaled(job: Job, *scales: Scale) -> Job:
    return replace(job, machine=replace(job.machine, scales=job.machine.scales + scales))


def slow_gpu(job: Job, rank: int) -> Case:
    fault = Fault(f"rank {rank}'s kernels are slower", [rank], "a GPU like its peers'", job)
    return Case(scaled(job, Scale("compute", 1.3, frozenset({rank}))), fault)


def slow_loader(job: Job, ranks: list[int], loading_ns: int) -> Case:
    fault = Fault("data loading", ranks, "a loader that has the batch ready", job)
    return Case(replace(job, loader_ns=dict.fromkeys(ranks or range(job.ranks), loading_ns)), fault)


NVLINK = Machine(bandwidth_gbs=300, latency_ns=10_000)
SOCKETS = Machine(bandwidth_gbs=25, latency_ns=800_000)

DDP = Job(Ddp)
RUNS_AHEAD = replace(DDP, ranks=2, reads_loss=False)
TINY_BATCH = replace(DDP, hidden=512, tokens=256)
SHORT_KERNELS = replace(DDP, machine=NVLINK, tokens=3072, hook_ns=100_000)
SMALL_WEIGHTS = Job(Ddp, SOCKETS, ranks=2, layers=12, hidden=256, tokens=32768, bucket_mb=4)
SLOW_LINK = replace(DDP, machine=Machine(bandwidth_gbs=20))
ACCUMULATION = Job(Ddp, ranks=2, layers=4, micro_batches=4)
SLOW_ACCUMULATION = replace(ACCUMULATION, machine=Machine(bandwidth_gbs=4))
FSDP = Job(Fsdp, Machine(bandwidth_gbs=25), layers=6)
TENSOR = Job(TensorParallel, NVLINK, layers=6, hidden=4096, tokens=4096, tensor_parallel=4)
MESH = replace(TENSOR, program=Ddp, ranks=8, layers=3, tensor_parallel=2)
PIPELINE = Job(Pipeline, NVLINK, layers=8, micro_batches=6, steps=5)
EXPERTS = Job(Experts, NVLINK, layers=4, hidden=2048)
DECODE = Job(GraphDecode, NVLINK, ranks=2, layers=32, hidden=4096, tokens=16, tensor_parallel=2)

CASES = {
    "ddp": Case(DDP),
    "ddp-runs-ahead": Case(RUNS_AHEAD),
    # The loader is slow, and costs nothing, since the device has work queued meanwhile.
    "ddp-hidden-loader": Case(replace(RUNS_AHEAD, loader_ns={1: 15 * MS})),
    "ddp-accumulation": Case(ACCUMULATION),
    "fsdp": Case(FSDP),
    "tensor": Case(TENSOR),
    "tensor-one-stream": Case(replace(TENSOR, collectives_on_compute_stream=True)),
    "pipeline": Case(PIPELINE),
    "mesh": Case(MESH),
    "graph-decode": Case(DECODE),
    "experts": Case(EXPERTS),
    "launch-bound": Case(
        TINY_BATCH,
        Fault(
            "the host cannot launch fast enough",
            [],
            "no host time, which CUDA graphs come near",
            scaled(TINY_BATCH, Scale("host", 0)),
        ),
    ),
    "loader-on-one": slow_loader(DDP, [2], 30 * MS),
    "loader-on-all": slow_loader(DDP, [], 20 * MS),
    "loader-runs-ahead": slow_loader(RUNS_AHEAD, [1], 70 * MS),
    "item-per-layer": Case(
        replace(SHORT_KERNELS, item_per_layer=True),
        Fault("host syncs", [], "no .item() after each layer", SHORT_KERNELS),
    ),
    "slow-gpu": slow_gpu(DDP, 1),
    "fsdp-slow-gpu": slow_gpu(FSDP, 3),
    "tensor-slow-gpu": slow_gpu(TENSOR, 2),
    "mesh-slow-gpu": slow_gpu(MESH, 5),
    "graph-decode-slow-gpu": slow_gpu(DECODE, 1),
    "gc-on-one": Case(
        replace(DDP, gc_ns={3: 40 * MS}),
        Fault("garbage collection", [3], "no collection during steps", DDP),
    ),
    "small-buckets": Case(
        replace(SMALL_WEIGHTS, bucket_mb=1),
        Fault("buckets are too small", [], "buckets of 4 MB", SMALL_WEIGHTS),
    ),
    "large-buckets": Case(
        replace(SLOW_LINK, bucket_mb=1000),
        Fault("buckets are too large", [], "buckets of 25 MB", SLOW_LINK),
    ),
    "forgotten-no-sync": Case(
        replace(SLOW_ACCUMULATION, no_sync=False),
        Fault("every micro-batch is all-reduced", [], "no_sync()", SLOW_ACCUMULATION),
    ),
    "fsdp-no-prefetch": Case(
        replace(FSDP, prefetch=False),
        Fault("all-gathers are not prefetched", [], "backward_prefetch=BACKWARD_PRE", FSDP),
    ),
    "uneven-stages": Case(
        replace(PIPELINE, shares={0: 0.5, 2: 1.5}),
        Fault("stage 2 has more work", [2], "the same layers, split evenly", PIPELINE),
    ),
    "uneven-experts": Case(
        replace(EXPERTS, shares={1: 2.0}),
        Fault("rank 1's expert gets more tokens", [1], "the same tokens, routed evenly", EXPERTS),
    ),
}
