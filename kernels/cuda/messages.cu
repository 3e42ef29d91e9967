// Signals, and messages. A message is cut into pieces, which are dealt out to the stripes. One
// block serves a stripe: its first thread finds a piece that can move, and all copy it, into a slot
// on the receiver or out of one.

#include "kernels/cuda/elements.cuh"
#include "kernels/cuda/waiting.cuh"

namespace weft::kernels::cuda {
namespace {

constexpr unsigned kExchangeThreads = 256;

struct SignalJob {
  Peers peers;
  int peer;
  int channel;
};

__global__ void weft_peer_signal(WEFT_PARAMETER SignalJob job) {
  const Peers& peers = job.peers;
  if (has_stopped(peers)) return;
  const std::uint64_t sent = ++own_control(peers).channels[job.peer][job.channel].sent;
  store_release(&peers.controls[job.peer]->channels[peers.rank][job.channel].sent_by_peer, sent);
}

__global__ void weft_peer_wait(WEFT_PARAMETER SignalJob job) {
  if (has_stopped(job.peers)) return;
  Channel& channel = own_control(job.peers).channels[job.peer][job.channel];
  await(job.peers, job.peer, &channel.sent_by_peer, ++channel.received);
}

struct ExchangeJob {
  Peers peers;
  Exchange exchange;
};

struct Piece {
  void* to;
  const void* from;
  std::size_t bytes;
  std::uint64_t* counter;  // On the peer, set to `count` after the copy. Null: no more pieces.
  std::uint64_t count;
};

// An empty message has a piece too, which carries its tag.
constexpr std::size_t pieces_of(std::uint64_t tag) {
  const std::size_t bytes = Exchange::bytes_of(tag);
  return bytes == 0 ? 1 : divide_up(bytes, kPieceBytes);
}

// One stripe's place in each flow. It lies in shared memory, so it has no constructor.
class Dispatcher {
 public:
  __device__ void start(const ExchangeJob& job) {
    last_flow_ = 2 * job.peers.rank;
    for (int flow = 0; flow < 2 * job.peers.ranks; ++flow) {
      places_[flow] = {job.exchange.flow_starts[flow], blockIdx.x};
    }
  }

  __device__ Piece next(const ExchangeJob& job) {
    const int flows = 2 * job.peers.ranks;
    TimedWait timed_wait;
    while (!has_stopped(job.peers)) {
      int awaited = -1;
      for (int turn = 1; turn <= flows; ++turn) {
        const int flow = (last_flow_ + turn) % flows;
        if (!has_more(job.exchange, flow)) continue;
        const Piece piece = flow % 2 == 0 ? try_send(job, flow) : try_receive(job, flow);
        if (piece.counter != nullptr) {
          places_[flow].piece += kStripes;
          last_flow_ = flow;
          return piece;
        }
        awaited = flow / 2;
      }
      if (awaited < 0 || !timed_wait.lasts(job.peers, awaited)) break;
    }
    return {};
  }

 private:
  struct Place {
    int message;
    std::size_t piece;
  };

  __device__ bool has_more(const Exchange& exchange, int flow) {
    Place& place = places_[flow];
    for (; place.message < exchange.flow_starts[flow + 1];
         place = {place.message + 1, blockIdx.x}) {
      if (place.piece < pieces_of(exchange.messages[place.message].tag)) return true;
    }
    return false;
  }

  __device__ static Pipe& pipe(const ExchangeJob& job, int owner, int peer) {
    return job.peers.controls[owner]->pipes[job.exchange.pipe_set][peer][blockIdx.x];
  }

  __device__ static std::byte* slot(const ExchangeJob& job, int sender, int receiver,
                                    std::uint64_t piece) {
    return shared_memory(job.peers, receiver) +
           slot_offset(sender, job.exchange.pipe_set, blockIdx.x, piece);
  }

  __device__ std::byte* data(const Exchange::Message& message, int flow) const {
    return static_cast<std::byte*>(message.data) + places_[flow].piece * kPieceBytes;
  }

  __device__ std::size_t bytes(const Exchange::Message& message, int flow) const {
    const std::size_t left = Exchange::bytes_of(message.tag) - places_[flow].piece * kPieceBytes;
    return left < kPieceBytes ? left : kPieceBytes;
  }

  __device__ Piece try_send(const ExchangeJob& job, int flow) const {
    const int rank = job.peers.rank;
    const int peer = flow / 2;
    Pipe& own = pipe(job, rank, peer);
    if (own.sent - load_acquire(&own.received_by_peer) >= kPipeSlots) return {};
    const Exchange::Message& message = job.exchange.messages[places_[flow].message];
    const std::uint64_t number = own.sent++;
    Pipe& theirs = pipe(job, peer, rank);
    theirs.tags[number % kPipeSlots] = message.tag;
    return {slot(job, rank, peer, number), data(message, flow), bytes(message, flow),
            &theirs.sent_by_peer, number + 1};
  }

  __device__ Piece try_receive(const ExchangeJob& job, int flow) const {
    const int rank = job.peers.rank;
    const int peer = flow / 2;
    Pipe& own = pipe(job, rank, peer);
    if (load_acquire(&own.sent_by_peer) == own.received) return {};
    const Exchange::Message& message = job.exchange.messages[places_[flow].message];
    if (const std::uint64_t tag = own.tags[own.received % kPipeSlots]; tag != message.tag) {
      CallMark call = job.peers.call;
      call.signature = message.tag;
      stop(job.peers, {Cause::kOtherMessage, rank, peer}, call, {tag, 0, 0, 0});
      return {};
    }
    const std::uint64_t number = own.received++;
    return {data(message, flow), slot(job, peer, rank, number), bytes(message, flow),
            &pipe(job, peer, rank).received_by_peer, number + 1};
  }

  Place places_[2 * kMaxPeers];
  int last_flow_;
};

__global__ void weft_peer_exchange(WEFT_PARAMETER ExchangeJob job) {
  __shared__ Dispatcher dispatcher;
  __shared__ Piece piece;
  if (threadIdx.x == 0) dispatcher.start(job);
  while (true) {
    if (threadIdx.x == 0) piece = dispatcher.next(job);
    __syncthreads();
    if (piece.counter == nullptr) return;
    copy_vectors(piece.to, piece.from, piece.bytes, block_walk());
    __syncthreads();
    if (threadIdx.x == 0) store_release(piece.counter, piece.count);
  }
}

}  // namespace

void run_exchange(const Peers& peers, const Exchange& exchange, void* stream) {
  std::size_t pieces = 0;
  for (int index = 0; index < exchange.flow_starts[2 * peers.ranks]; ++index) {
    pieces = std::max(pieces, pieces_of(exchange.messages[index].tag));
  }
  if (pieces == 0) return;
  launch(weft_peer_exchange, std::min<std::size_t>(pieces, kStripes), kExchangeThreads,
         ExchangeJob{peers, exchange}, stream);
}

void signal_peer(const Peers& peers, int peer, int channel, void* stream) {
  launch(weft_peer_signal, 1, 1, SignalJob{peers, peer, channel}, stream);
}

void wait_for_peer(const Peers& peers, int peer, int channel, void* stream) {
  launch(weft_peer_wait, 1, 1, SignalJob{peers, peer, channel}, stream);
}

void load_message_kernels() {
  load(weft_peer_signal);
  load(weft_peer_wait);
  load(weft_peer_exchange);
}

}  // namespace weft::kernels::cuda
