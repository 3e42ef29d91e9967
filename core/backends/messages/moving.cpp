#include "core/backends/messages/moving.h"

#include <array>

namespace weft::core::messages {
namespace {

// From here on, a tree's log W copies of the whole cost more than the extra steps of slicing.
constexpr std::size_t kSlicedBroadcastBytes = std::size_t{256} << 10U;
// Up to here a tree has two steps, so no rank sends more than it would in slices.
constexpr int kMostRanksForTree = 4;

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
void broadcast_whole(Exchanger& exchanger, const CallInfo& call, Buffer data) {
  const int place = (exchanger.rank() - call.peer + exchanger.ranks()) % exchanger.ranks();
  for (int distance = 1; distance < exchanger.ranks(); distance *= 2) {
    if (place < distance && place + distance < exchanger.ranks()) {
      const Send send{data, exchanger.neighbour(distance)};
      exchanger.exchange(call, {&send, 1}, {});
    } else if (place >= distance && place < 2 * distance) {
      const Recv recv{data, exchanger.neighbour(-distance)};
      exchanger.exchange(call, {}, {&recv, 1});
    }
  }
}

// The root scatters the slices and all share them, so no rank sends more than twice the size.
void broadcast_sliced(Exchanger& exchanger, const CallInfo& call, Buffer data) {
  const Slices<void> slices{data, exchanger.ranks()};
  if (exchanger.rank() == call.peer) {
    std::vector<Send> sends;
    for (int peer = 0; peer < exchanger.ranks(); ++peer) {
      if (peer != call.peer) sends.push_back({slices.of(peer), peer});
    }
    exchanger.exchange(call, sends, {});
  } else {
    const Recv recv{slices.of(exchanger.rank()), call.peer};
    exchanger.exchange(call, {}, {&recv, 1});
  }
  share_slices(exchanger, call, data);
}

}  // namespace

void copy_unless_same(Buffer to, ConstBuffer from) {
  if (to.data != from.data && from.count > 0) std::memcpy(to.data, from.data, from.bytes());
}

void barrier(Exchanger& exchanger, const CallInfo& call) { share_slices(exchanger, call, {}); }

// Bruck's all-gather: the slices that a rank holds double in each of log W steps, and it receives
// each slice once.
void share_slices(Exchanger& exchanger, const CallInfo& call, Buffer whole) {
  const Slices<void> slices{whole, exchanger.ranks()};
  std::array<Send, 2> sends;
  std::array<Recv, 2> recvs;
  for (int held = 1; held < exchanger.ranks(); held *= 2) {
    const int count = std::min(held, exchanger.ranks() - held);
    const int source = exchanger.neighbour(held);
    exchanger.exchange(call,
                       wrapped(sends, slices, exchanger.rank(), count, exchanger.neighbour(-held)),
                       wrapped(recvs, slices, source, count, source));
  }
}

void all_gather(Exchanger& exchanger, const CallInfo& call, ConstBuffer in, Buffer out) {
  copy_unless_same(out.slice(in.count * exchanger.rank(), in.count), in);
  share_slices(exchanger, call, out);
}

void broadcast(Exchanger& exchanger, const CallInfo& call, ConstBuffer in, Buffer out) {
  barrier(exchanger, call);
  if (exchanger.rank() == call.peer) copy_unless_same(out, in);
  if (exchanger.ranks() > kMostRanksForTree && out.bytes() >= kSlicedBroadcastBytes) {
    broadcast_sliced(exchanger, call, out);
  } else {
    broadcast_whole(exchanger, call, out);
  }
}

void all_to_all(Exchanger& exchanger, const CallInfo& call, std::span<const ConstBuffer> ins,
                std::span<const Buffer> outs) {
  const int rank = exchanger.rank();
  std::vector<Send> sends;
  std::vector<Recv> recvs;
  for (int peer = 0; peer < exchanger.ranks(); ++peer) {
    if (peer == rank) continue;
    sends.push_back({ins[peer], peer});
    recvs.push_back({outs[peer], peer});
  }
  exchanger.exchange(call, sends, recvs);
  copy_unless_same(outs[rank], ins[rank]);
}

}  // namespace weft::core::messages
