"""What PyTorch does in one step of each kind of job, for a stack of MLP blocks."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

import gpu_collectives as nccl
from gpu_collectives import ELEMENT_BYTES, Call, Group
from gpu_model import COMPUTE_STREAM, Args, Machine, Moment, Rank, solve

# Roughly an A100 with TF32.
FLOPS_PER_NS = 150_000
MEMORY_BYTES_PER_NS = 1_500
PCIE_BYTES_PER_NS = 20
SHORTEST_KERNEL_NS = 2_500

LOADER_NS = 150_000  # To take a batch that a worker has ready
LOADER = "enumerate(DataLoader)#_MultiProcessingDataLoaderIter.__next__"
STALL_JITTER = 0.05
GC_EVERY_STEPS = 3
UNSHARD_STREAM, POST_BACKWARD_STREAM = 13, 14

GEMM = "sm80_xmma_gemm_f32f32_tf32f32_f32_{}_n_tilesize128x128x16_stage4_kernel"
ELEMENTWISE = "void at::native::vectorized_elementwise_kernel<4, at::native::{}>(int)"
LAYER_NORM = "void at::native::(anonymous namespace)::{}<float, float>(int, float)"
ADAM = "void at::native::(anonymous namespace)::multi_tensor_apply_kernel<FusedAdamMathFunctor>()"


@dataclass(frozen=True)
class Job:
    program: type["Program"]
    machine: Machine = Machine()
    ranks: int = 4
    steps: int = 6
    layers: int = 8
    hidden: int = 1024
    tokens: int = 16384
    tensor_parallel: int = 1
    collectives_on_compute_stream: bool = False
    micro_batches: int = 1
    no_sync: bool = True
    bucket_mb: float = 25
    prefetch: bool = True
    reads_loss: bool = True
    item_per_layer: bool = False
    hook_ns: int = 0  # Python after each layer, which only a sync keeps from overlapping
    loader_ns: dict[int, int] = field(default_factory=dict)  # By rank, as are the next two
    gc_ns: dict[int, int] = field(default_factory=dict)
    shares: dict[int, float] = field(default_factory=dict)  # Of layers or tokens; 1 if not given

    def split(self, total: int) -> list[int]:
        shares = [self.shares.get(rank, 1.0) for rank in range(self.ranks)]
        return [max(1, round(total * share / sum(shares))) for share in shares]


def shapes(*dims: list[int]) -> Args:
    return {"Input Dims": list(dims), "Input type": ["float"] * len(dims)}


def gemm_ns(m: int, k: int, n: int) -> float:
    reading_ns = (m * k + k * n) * ELEMENT_BYTES / MEMORY_BYTES_PER_NS
    return SHORTEST_KERNEL_NS + max(2 * m * k * n / FLOPS_PER_NS, reading_ns)


def elementwise_ns(elements: int) -> float:
    return SHORTEST_KERNEL_NS + 2 * elements * ELEMENT_BYTES / MEMORY_BYTES_PER_NS


class Program:
    """One rank's training loop. Forward operators leave their backward work on `tape`."""

    def __init__(self, job: Job, rank: Rank, groups: list[Group]) -> None:
        self.job = job
        self.rank = rank
        self.groups = {group.description: group for group in groups if rank.index in group.members}
        self.tape: list[Callable[[], None]] = []
        self.sequence = 0
        self.inner = 4 * job.hidden // job.tensor_parallel
        self.weight = job.hidden * self.inner

    def step(self) -> None:
        with self.rank.annotation("Optimizer.zero_grad#AdamW.zero_grad"):
            self.rank.spend("loop", 30_000)
        self.forward_and_backward()
        with self.rank.annotation("Optimizer.step#AdamW.step"):
            self.rank.spend("loop", 150_000)
            self.elementwise("aten::_fused_adamw_", ADAM, 3 * self.own_parameters())
        if self.job.reads_loss:
            self.item()

    def forward_and_backward(self) -> None:
        raise NotImplementedError

    def own_parameters(self) -> int:
        return 2 * self.weight * self.job.layers

    def gradient_ready(self) -> None:
        """Called inside each AccumulateGrad."""

    def load_batch(self) -> None:
        rank = self.rank
        with rank.annotation(LOADER):
            loading_ns = self.job.loader_ns.get(rank.index, LOADER_NS)
            rank.spend("load", loading_ns * rank.factor("data_loading"), STALL_JITTER)
        self.to_device(8 * self.job.tokens)
        if rank.index in self.job.gc_ns and rank.step % GC_EVERY_STEPS == 1:
            with rank.op("Python GC", category="python_function"):
                rank.spend("collect", self.job.gc_ns[rank.index], STALL_JITTER)

    def to_device(self, size: int) -> None:
        with self.rank.op("aten::to"), self.rank.op("aten::copy_"):
            duration_ns = SHORTEST_KERNEL_NS + size / PCIE_BYTES_PER_NS
            self.rank.copy("Memcpy HtoD (Pinned -> Device)", size, duration_ns)

    def item(self) -> None:
        rank = self.rank
        if not rank.machine.host_syncs:
            return
        with rank.op("aten::item", shapes([])), rank.op("aten::_local_scalar_dense", shapes([])):
            rank.copy("Memcpy DtoH (Device -> Pinned)", ELEMENT_BYTES, SHORTEST_KERNEL_NS)
            rank.synchronize("cudaStreamSynchronize", rank.streams[rank.stream].pending())

    def blocking(self, call: Call) -> None:
        if self.job.collectives_on_compute_stream:
            nccl.start(self.rank, call, on_current_stream=True)
        else:
            nccl.wait(self.rank, nccl.start(self.rank, call))

    def elementwise(self, op: str, kernel: str, elements: int, args: Args | None = None) -> None:
        with self.rank.op(op, args or shapes([elements])):
            self.rank.kernel(kernel, elementwise_ns(elements))

    def mm(self, layout: str, m: int, k: int, n: int, args: Args | None = None) -> None:
        with self.rank.op("aten::mm", {**shapes([m, k], [k, n]), **(args or {})}):
            self.rank.kernel(GEMM.format(layout), gemm_ns(m, k, n))

    def on_backward(self, node: str, *work: Callable[[], None]) -> Args:
        """Returns the args that tie the forward operator to this node."""
        self.sequence += 1
        args: Args = {"Sequence number": self.sequence, "Fwd thread id": 1}

        def evaluate() -> None:
            with self.rank.op(f"autograd::engine::evaluate_function: {node}", args):
                with self.rank.op(node, args):
                    for part in work:
                        part()

        self.tape.append(evaluate)
        return {**args, "Fwd thread id": 0}

    def accumulate_grad(self) -> None:
        with self.rank.op("autograd::engine::evaluate_function: torch::autograd::AccumulateGrad"):
            with self.rank.op("torch::autograd::AccumulateGrad"):
                pass
            self.gradient_ready()

    def linear(self, m: int, k: int, n: int) -> None:
        self.tape.append(self.accumulate_grad)
        gradients = partial(self.mm, "nt", k, m, n), partial(self.mm, "nn", m, n, k)
        self.mm("tn", m, k, n, self.on_backward("MmBackward0", *gradients))

    def pointwise(self, op: str, node: str, kernels: tuple[str, str], dims: list[int]) -> None:
        size = dims[0] * dims[1]
        backward = partial(self.elementwise, f"{op}_backward", kernels[1], size, shapes(dims))
        self.elementwise(op, kernels[0], size, {**shapes(dims), **self.on_backward(node, backward)})

    def layer_norm(self) -> None:
        forward = LAYER_NORM.format("vectorized_layer_norm_kernel")
        kernels = forward, LAYER_NORM.format("layer_norm_grad_input_kernel")
        dims = [self.job.tokens, self.job.hidden]
        self.pointwise("aten::native_layer_norm", "NativeLayerNormBackward0", kernels, dims)

    def mlp(self, tokens: int) -> None:
        self.linear(tokens, self.job.hidden, self.inner)
        forward = ELEMENTWISE.format("GeluCUDAKernelImpl")
        kernels = forward, ELEMENTWISE.format("GeluBackwardCUDAKernelImpl")
        self.pointwise("aten::gelu", "GeluBackward0", kernels, [tokens, self.inner])
        self.linear(tokens, self.inner, self.job.hidden)

    def block(self) -> None:
        """With tensor parallelism, Megatron's: one all-reduce in each direction."""
        job = self.job
        self.layer_norm()
        if job.tensor_parallel == 1:
            self.mlp(job.tokens)
        else:
            call = nccl.all_reduce(self.groups["mesh_tp"], job.tokens * job.hidden)
            self.on_backward("_CopyToModelParallelRegionBackward", partial(self.blocking, call))
            self.mlp(job.tokens)
            self.blocking(call)
        if job.item_per_layer:
            self.item()
        self.rank.spend("hook", job.hook_ns)

    def run_tape(self) -> None:
        while self.tape:
            self.tape.pop()()


class TensorParallel(Program):
    def forward_and_backward(self) -> None:
        self.load_batch()
        for _ in range(self.job.layers):
            self.block()
        with self.rank.autograd_thread():
            self.run_tape()


class Ddp(Program):
    """DistributedDataParallel; with tensor parallelism, over the mesh's other dimension."""

    def forward_and_backward(self) -> None:
        job = self.job
        for micro_batch in range(job.micro_batches):
            self.reduces = not job.no_sync or micro_batch == job.micro_batches - 1
            self.buckets: list[tuple[Moment, int]] = []
            self.in_bucket, self.awaited = 0, 2 * job.layers
            self.load_batch()
            with self.rank.annotation("DistributedDataParallel.forward"):
                for _ in range(job.layers):
                    self.block()
            with self.rank.autograd_thread():
                self.run_tape()
                self.finalize_backward()

    def gradient_ready(self) -> None:
        if not self.reduces:
            return
        with self.rank.op("torch::distributed::reducer::mul_out", shapes([self.weight])):
            self.elementwise("aten::mul", ELEMENTWISE.format("MulFunctor<float>"), self.weight)
        self.in_bucket += 1
        self.awaited -= 1
        elements = self.in_bucket * self.weight
        if elements * ELEMENT_BYTES >= self.job.bucket_mb * 2**20 or self.awaited == 0:
            group = self.groups.get("mesh_dp", self.groups["default_pg"])
            done = nccl.start(self.rank, nccl.all_reduce(group, elements))
            self.buckets.append((done, self.in_bucket))
            self.in_bucket = 0

    def finalize_backward(self) -> None:
        """The reducer waits on futures, which leaves no `wait` among the collectives."""
        rank, size = self.rank, self.weight * ELEMENT_BYTES
        for done, gradients in self.buckets:
            rank.wait_event(COMPUTE_STREAM, done)
            for _ in range(gradients):
                with rank.op("torch.distributed.ddp.reducer::copy_bucket_to_grad"):
                    rank.copy("Memcpy DtoD (Device -> Device)", size, elementwise_ns(self.weight))


class Fsdp(Program):
    """FullyShardedDataParallel, a unit a block. It calls collectives from streams of its own, so
    their `wait` does not hold the compute stream. The forward pass overlaps because the host runs
    ahead. Without `backward_prefetch`, each all-gather queues behind a reduce-scatter."""

    def own_parameters(self) -> int:
        return super().own_parameters() // self.job.ranks

    def forward_and_backward(self) -> None:
        rank = self.rank
        self.freed: deque[Moment] = deque()
        self.load_batch()
        rank.wait_stream(UNSHARD_STREAM, COMPUTE_STREAM)
        for layer in range(self.job.layers):
            with rank.annotation("FullyShardedDataParallel.forward"):
                with rank.annotation("FullyShardedDataParallel._pre_forward"):
                    self.unshard()
                    rank.wait_stream(COMPUTE_STREAM, UNSHARD_STREAM)
                self.tape.append(self.post_backward)
                self.block()
                self.tape.append(partial(self.pre_backward, layer))
                with rank.annotation("FullyShardedDataParallel._post_forward"):
                    self.freed.append(rank.record_event(COMPUTE_STREAM))
        with rank.autograd_thread():
            self.run_tape()
            rank.wait_stream(COMPUTE_STREAM, POST_BACKWARD_STREAM)

    def unshard(self) -> None:
        rank = self.rank
        if len(self.freed) >= 2 and rank.machine.host_syncs:  # limit_all_gathers
            with rank.annotation("FullyShardedDataParallel.rate_limiter"):
                rank.synchronize("cudaEventSynchronize", [self.freed.popleft()])
        with rank.on_stream(UNSHARD_STREAM):
            self.blocking(nccl.all_gather(self.groups["default_pg"], 2 * self.weight))

    def pre_backward(self, layer: int) -> None:
        with self.rank.annotation("FullyShardedDataParallel._pre_backward_hook"):
            if not self.job.prefetch or layer == self.job.layers - 1:
                self.unshard()
            self.rank.wait_stream(COMPUTE_STREAM, UNSHARD_STREAM)
            with self.rank.annotation("FullyShardedDataParallel._pre_backward_prefetch"):
                if self.job.prefetch and layer > 0:
                    self.unshard()

    def post_backward(self) -> None:
        rank, elements = self.rank, 2 * self.weight
        with rank.annotation("FullyShardedDataParallel._post_backward_hook"):
            self.freed.append(rank.record_event(COMPUTE_STREAM))
            rank.wait_stream(POST_BACKWARD_STREAM, COMPUTE_STREAM)
            with rank.on_stream(POST_BACKWARD_STREAM):
                self.elementwise("aten::div_", ELEMENTWISE.format("DivFunctor<float>"), elements)
                self.blocking(nccl.reduce_scatter(self.groups["default_pg"], elements))


class Pipeline(Program):
    """1F1B with isend and irecv. Each direction has its group: on one stream, two neighbours
    that both send first would hang."""

    def stage_layers(self) -> int:
        return self.job.split(self.job.layers)[self.rank.index]

    def own_parameters(self) -> int:
        return 2 * self.weight * self.stage_layers()

    def forward_and_backward(self) -> None:
        job = self.job
        self.sends: list[Moment] = []
        tapes: deque[list[Callable[[], None]]] = deque()
        ahead = min(job.ranks - 1 - self.rank.index, job.micro_batches)
        if self.rank.index == 0:
            self.load_batch()
        for turn in range(job.micro_batches + ahead):
            if turn < job.micro_batches:
                self.exchange(nccl.RECV, "pp_forward", -1)
                self.tape = []
                for _ in range(self.stage_layers()):
                    self.block()
                tapes.append(self.tape)
                self.exchange(nccl.SEND, "pp_forward", +1)
            if turn >= ahead:
                self.exchange(nccl.RECV, "pp_backward", +1)
                self.tape = tapes.popleft()
                with self.rank.autograd_thread():
                    self.run_tape()
                self.exchange(nccl.SEND, "pp_backward", -1)
        for done in self.sends:
            nccl.wait(self.rank, done)

    def exchange(self, kind: nccl.Kind, group: str, offset: int) -> None:
        peer, elements = self.rank.index + offset, self.job.tokens * self.job.hidden
        if not 0 <= peer < self.job.ranks:
            return
        done = nccl.start(self.rank, nccl.point_to_point(kind, self.groups[group], peer, elements))
        if kind is nccl.SEND:
            self.sends.append(done)
        else:
            nccl.wait(self.rank, done)


class Experts(TensorParallel):
    """An expert on each rank. Every rank routes its tokens in the same shares."""

    def block(self) -> None:
        job, world = self.job, self.groups["default_pg"]
        routed = [tokens * job.hidden for tokens in job.split(job.tokens)]
        own = [routed[self.rank.index]] * job.ranks
        dispatch = partial(self.blocking, nccl.all_to_all(world, routed, own, max(routed)))
        combine = partial(self.blocking, nccl.all_to_all(world, own, routed, max(routed)))
        self.layer_norm()
        with self.rank.op("_AllToAll", self.on_backward("_AllToAllBackward", combine)):
            dispatch()
        self.mlp(sum(own) // job.hidden)
        with self.rank.op("_AllToAll", self.on_backward("_AllToAllBackward", dispatch)):
            combine()


class GraphDecode(Program):
    """A token a step from one CUDA graph, whose kernels have no operators and no message sizes."""

    def step(self) -> None:
        job, rank = self.job, self.rank
        with rank.annotation("prepare_inputs"):
            rank.spend("schedule", 60_000)
            self.to_device(8 * job.tokens)
        graph = rank.call("cudaGraphLaunch", 3_000 * job.layers)
        elements = job.tokens * job.hidden
        for _ in range(job.layers):
            rank.kernel("triton_red_fused_rms_norm_0", elementwise_ns(elements), graph)
            rank.kernel(GEMM.format("tn"), gemm_ns(job.tokens, job.hidden, self.inner), graph)
            rank.kernel("triton_poi_fused_gelu_1", elementwise_ns(job.tokens * self.inner), graph)
            rank.kernel(GEMM.format("tn"), gemm_ns(job.tokens, self.inner, job.hidden), graph)
            nccl.run_kernel(rank, nccl.all_reduce(self.groups["mesh_tp"], elements), graph, {})
        self.elementwise("aten::argmax", "void at::native::reduce_kernel<ArgMaxOps>()", elements)
        self.item()


def process_groups(job: Job) -> list[Group]:
    world, width = list(range(job.ranks)), job.tensor_parallel
    named = [("default_pg", world)]
    if job.program is Pipeline:
        named += [("pp_forward", world), ("pp_backward", world)]
    if width > 1:
        named += [("mesh_tp", world[first : first + width]) for first in world[::width]]
    if 1 < width < job.ranks:
        named += [("mesh_dp", world[first::width]) for first in range(width)]
    return [Group(number, name, members) for number, (name, members) in enumerate(named)]


@dataclass
class Run:
    ranks: list[Rank]
    groups: list[Group]
    step_ns: int  # The mean from the first captured start to the last, where it is longest


def simulate(job: Job) -> Run:
    # A host that never waits keeps the device's pace only once the launch queue is full.
    runs_ahead = not (job.reads_loss and job.machine.host_syncs)
    warm_up = max(2, job.machine.queue_depth // 16) if runs_ahead else 2
    groups = process_groups(job)
    ranks = [Rank(index, job.machine) for index in range(job.ranks)]
    captures = []
    for rank in ranks:
        program = job.program(job, rank, groups)
        starts = []
        for step in range(-warm_up, job.steps):
            rank.begin_step(step)
            with rank.annotation(f"ProfilerStep#{100 + step}"):
                starts.append(rank.ranges[-1].start)
                program.step()
        captures.append((starts[warm_up], starts[-1]))
        # The profiler does this as it stops.
        pending = [moment for stream in rank.streams.values() for moment in stream.pending()]
        rank.synchronize("cudaDeviceSynchronize", pending)
    solve(ranks)
    longest_ns = max(last.time_ns - first.time_ns for first, last in captures)
    return Run(ranks, groups, round(longest_ns / (job.steps - 1)))
