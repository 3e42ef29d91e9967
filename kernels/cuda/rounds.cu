// Rounds use the two stages in turn, so none needs a closing barrier: a rank that has finished
// round n + 1 has met all others there, and so they have all finished reading the stage of round n.

#include "kernels/cuda/reducer.cuh"
#include "kernels/cuda/waiting.cuh"

namespace weft::kernels::cuda {
namespace {

constexpr unsigned kRoundThreads = 256;

struct RoundJob {
  Peers peers;
  Round round;
};

// One for each block, in its shared memory.
struct RoundState {
  const void* stages[kMaxPeers];
  std::uint64_t number;
  unsigned failures;
};

__device__ std::byte* own_stage(const Peers& peers, const RoundState& state) {
  return shared_memory(peers, peers.rank) + stage_offset(state.number);
}

__device__ bool meet_peer(const Peers& peers, int peer, std::uint64_t round, int meeting) {
  Control& own = own_control(peers);
  Control& theirs = *peers.controls[peer];
  const bool compares = blockIdx.x == 0 && meeting == 1;
  if (compares) theirs.marks[round % 2][peers.rank] = peers.call;
  store_release(&theirs.arrivals[blockIdx.x][peers.rank], 2 * round + meeting);
  if (!await(peers, peer, &own.arrivals[blockIdx.x][peer], 2 * round + meeting)) return false;
  const CallMark& mark = own.marks[round % 2][peer];
  if (!compares || mark.signature == peers.call.signature) return true;
  stop(peers, {Cause::kOtherCall, peers.rank, peer}, peers.call, mark);
  return false;
}

// A barrier of this block and its namesakes on the other ranks. `meeting` is 1 or 2.
__device__ bool meet(const Peers& peers, RoundState& state, int meeting) {
  __syncthreads();
  const int peer = static_cast<int>(threadIdx.x);
  if (peer < peers.ranks && peer != peers.rank && !meet_peer(peers, peer, state.number, meeting)) {
    atomicAdd(&state.failures, 1U);
  }
  __syncthreads();
  return state.failures == 0;
}

__device__ bool stage_and_meet(const RoundJob& job, RoundState& state) {
  const Peers& peers = job.peers;
  if (threadIdx.x == 0) {
    state.number = own_control(peers).rounds;
    state.failures = has_stopped(peers) ? 1 : 0;
    for (int rank = 0; rank < peers.ranks; ++rank) {
      state.stages[rank] = shared_memory(peers, rank) + stage_offset(state.number);
    }
  }
  __syncthreads();
  if (state.failures != 0) return false;
  for (int part = 0; part < peers.ranks; ++part) {
    const Round::Put& put = job.round.puts[part];
    copy_vectors(own_stage(peers, state) + put.offset, put.from, put.bytes, grid_walk());
  }
  return meet(peers, state, 1);
}

__device__ void gather_and_finish(const RoundJob& job, const RoundState& state) {
  const Peers& peers = job.peers;
  // Each rank starts at its own place, so that they do not all read over one link.
  for (int distance = 0; distance < peers.ranks; ++distance) {
    const int rank = (peers.rank + distance) % peers.ranks;
    const Round::Get& get = job.round.gets[rank];
    copy_vectors(get.to, static_cast<const std::byte*>(state.stages[rank]) + get.offset, get.bytes,
                 grid_walk());
  }
  // The last block to get here knows that all have read the count.
  Control& own = own_control(peers);
  if (threadIdx.x == 0 && atomicAdd(&own.finished_blocks, 1U) == gridDim.x - 1) {
    own.finished_blocks = 0;
    own.rounds = state.number + 1;
  }
}

__global__ void weft_peer_gather(WEFT_PARAMETER RoundJob job) {
  __shared__ RoundState state;
  if (stage_and_meet(job, state)) gather_and_finish(job, state);
}

__global__ void weft_peer_reduce(WEFT_PARAMETER RoundJob job) {
  __shared__ RoundState state;
  if (!stage_and_meet(job, state)) return;
  const Round::Reduce& part = job.round.reduce;
  const bool shares = job.round.shares_result;
  reduce_vectors({state.stages, job.peers.ranks, part.offset, part.bytes, part.bias, part.out,
                  shares ? own_stage(job.peers, state) + part.offset : nullptr, part.dtype,
                  part.op});
  if (!shares || meet(job.peers, state, 2)) gather_and_finish(job, state);
}

}  // namespace

void run_round(const Peers& peers, const Round& round, void* stream) {
  const bool reduces = round.reduce.bytes > 0 || round.shares_result;
  launch(reduces ? weft_peer_reduce : weft_peer_gather,
         blocks_for(2 * round.part_bytes, kRoundThreads, kRoundBlocks), kRoundThreads,
         RoundJob{peers, round}, stream);
}

void load_round_kernels() {
  load(weft_peer_gather);
  load(weft_peer_reduce);
}

}  // namespace weft::kernels::cuda
