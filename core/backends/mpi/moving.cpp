#include "core/backends/mpi/moving.h"

#include <array>

namespace weft::core::mpi {
namespace {

// From here on, a tree's log W copies of the whole cost more than the extra steps of slicing.
constexpr std::size_t kSlicedBroadcastBytes = std::size_t{256} << 10U;

// `count` slices from `first` on, as one message, or two if they wrap round.
template <typename Message>
std::span<const Message> wrapped(std::array<Message, 2>& messages, const Slices<void>& slices,
                                 int first, int count, int peer) {
  const int beyond = std::max(first + count - slices.ranks, 0);
  messages = {
      {{slices.range(first, first + count - beyond), peer}, {slices.range(0, beyond), peer}}};
  return {messages.data(), messages[1].buffer.count > 0 ? 2U : 1U};
}

// A binomial tree: the ranks that have the data double in each step.
void broadcast_whole(Courier& courier, const Call& call, Buffer data) {
  const int place = (courier.rank() - call.peer + courier.ranks()) % courier.ranks();
  for (int distance = 1; distance < courier.ranks(); distance *= 2) {
    if (place < distance && place + distance < courier.ranks()) {
      const Send send{data, courier.neighbour(distance)};
      courier.exchange(call, {&send, 1}, {});
    } else if (place >= distance && place < 2 * distance) {
      const Recv recv{data, courier.neighbour(-distance)};
      courier.exchange(call, {}, {&recv, 1});
    }
  }
}

// The root deals the slices out and all share them, so no rank sends more than twice the size.
void broadcast_sliced(Courier& courier, const Call& call, Buffer data) {
  const Slices<void> slices{data, courier.ranks()};
  if (courier.rank() == call.peer) {
    std::vector<Send> sends;
    for (int peer = 0; peer < courier.ranks(); ++peer) {
      if (peer != call.peer) sends.push_back({slices.of(peer), peer});
    }
    courier.exchange(call, sends, {});
  } else {
    const Recv recv{slices.of(courier.rank()), call.peer};
    courier.exchange(call, {}, {&recv, 1});
  }
  share_slices(courier, call, data);
}

}  // namespace

void copy_unless_same(Buffer to, ConstBuffer from) {
  if (to.data != from.data && from.count > 0) std::memcpy(to.data, from.data, from.bytes());
}

void barrier(Courier& courier, const Call& call) { share_slices(courier, call, {}); }

// Bruck's all-gather: the slices that a rank holds double in each of log W steps, and it receives
// each slice once.
void share_slices(Courier& courier, const Call& call, Buffer whole) {
  const Slices<void> slices{whole, courier.ranks()};
  std::array<Send, 2> sends;
  std::array<Recv, 2> recvs;
  for (int held = 1; held < courier.ranks(); held *= 2) {
    const int count = std::min(held, courier.ranks() - held);
    const int source = courier.neighbour(held);
    courier.exchange(call, wrapped(sends, slices, courier.rank(), count, courier.neighbour(-held)),
                     wrapped(recvs, slices, source, count, source));
  }
}

void all_gather(Courier& courier, const Call& call, ConstBuffer in, Buffer out) {
  copy_unless_same(out.slice(in.count * courier.rank(), in.count), in);
  share_slices(courier, call, out);
}

void broadcast(Courier& courier, const Call& call, ConstBuffer in, Buffer out) {
  barrier(courier, call);
  if (courier.rank() == call.peer) copy_unless_same(out, in);
  if (courier.ranks() > 4 && out.bytes() >= kSlicedBroadcastBytes) {
    broadcast_sliced(courier, call, out);
  } else {
    broadcast_whole(courier, call, out);
  }
}

void all_to_all(Courier& courier, const Call& call, std::span<const ConstBuffer> ins,
                std::span<const Buffer> outs) {
  const int rank = courier.rank();
  std::vector<Send> sends;
  std::vector<Recv> recvs;
  for (int peer = 0; peer < courier.ranks(); ++peer) {
    if (peer == rank) continue;
    sends.push_back({ins[peer], peer});
    recvs.push_back({outs[peer], peer});
  }
  courier.exchange(call, sends, recvs);
  copy_unless_same(outs[rank], ins[rank]);
}

}  // namespace weft::core::mpi
