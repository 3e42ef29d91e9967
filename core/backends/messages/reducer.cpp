// Small inputs are gathered whole, in log W steps. Large ones are scattered, so that each rank
// reduces one slice and sends (W - 1) / W of its input.

#include "core/backends/messages/reducer.h"

#include "kernels/host/reduce.h"

namespace weft::core::messages {
namespace {

// A message costs about as much as this many bytes more in another.
constexpr std::size_t kSmallBytes = std::size_t{8} << 10U;
// What a rank receives from each peer before it reduces: this bounds the scratch memory.
constexpr std::size_t kRoundBytes = std::size_t{1} << 20U;

// Calls visit(first, count) at least once, since empty calls must meet too.
template <typename Visit>
void in_rounds(ConstBuffer buffer, std::size_t round_bytes, const Visit& visit) {
  const std::size_t step = round_bytes / size_of(buffer.dtype);
  for (std::size_t first = 0; first == 0 || first < buffer.count; first += step) {
    visit(first, std::min(step, buffer.count - first));
  }
}

}  // namespace

bool Reducer::is_small(ConstBuffer in) const { return in.bytes() <= kSmallBytes; }

Slices<void> Reducer::room_for(std::size_t count, DType dtype) {
  const std::size_t total = count * exchanger_.ranks();
  room_.resize(std::max(room_.size(), total * size_of(dtype)));
  return {{room_.data(), total, dtype}, exchanger_.ranks()};
}

Slices<void> Reducer::gather(const CallInfo& call, ConstBuffer in) {
  const Slices<void> all = room_for(in.count, in.dtype);
  all_gather(exchanger_, call, in, all.whole);
  return all;
}

template <typename PartFor>
Slices<void> Reducer::scatter(const CallInfo& call, const PartFor& part_for) {
  const ConstBuffer own = part_for(exchanger_.rank());
  const Slices<void> parts = room_for(own.count, own.dtype);
  sends_.clear();
  recvs_.clear();
  for (int peer = 0; peer < exchanger_.ranks(); ++peer) {
    if (peer == exchanger_.rank()) continue;
    sends_.push_back({part_for(peer), peer});
    recvs_.push_back({parts.of(peer), peer});
  }
  exchanger_.exchange(call, sends_, recvs_);
  copy_unless_same(parts.of(exchanger_.rank()), own);
  return parts;
}

void Reducer::combine(const CallInfo& call, const Slices<void>& slices, std::size_t first,
                      Buffer out, const void* bias) {
  if (out.count == 0) return;
  sources_.resize(slices.ranks);
  for (int rank = 0; rank < slices.ranks; ++rank) {
    sources_[rank] = slices.of(rank).slice(first, out.count).data;
  }
  kernels::reduce({sources_, out.data, out.count, out.dtype, *call.reduce_op, bias});
}

void Reducer::all_reduce(const CallInfo& call, ConstBuffer in, Buffer out, const void* bias,
                         AllReduceAlgorithm algorithm) {
  const auto bias_from = [&](std::size_t first) {
    return bias != nullptr ? ConstBuffer(bias, in.count, in.dtype).slice(first, 0).data : nullptr;
  };
  const int ranks = exchanger_.ranks();
  // Two ranks send the same bytes either way.
  if (algorithm == AllReduceAlgorithm::kOneShot ||
      (algorithm == AllReduceAlgorithm::kAuto && (is_small(in) || ranks <= 2))) {
    in_rounds(in, kRoundBytes, [&](std::size_t first, std::size_t count) {
      combine(call, gather(call, in.slice(first, count)), 0, out.slice(first, count),
              bias_from(first));
    });
    return;
  }
  in_rounds(in, kRoundBytes * ranks, [&](std::size_t first, std::size_t count) {
    const Slices<const void> ins{in.slice(first, count), ranks};
    const Slices<void> outs{out.slice(first, count), ranks};
    combine(call, scatter(call, [&](int peer) { return ins.of(peer); }), 0,
            outs.of(exchanger_.rank()), bias_from(first + outs.start(exchanger_.rank())));
    share_slices(exchanger_, call, outs.whole);
  });
}

void Reducer::reduce_scatter(const CallInfo& call, ConstBuffer in, Buffer out) {
  if (is_small(in)) {
    combine(call, gather(call, in), out.count * exchanger_.rank(), out);
    return;
  }
  in_rounds(out, kRoundBytes, [&](std::size_t first, std::size_t count) {
    const auto part_for = [&](int peer) { return in.slice(out.count * peer + first, count); };
    combine(call, scatter(call, part_for), 0, out.slice(first, count));
  });
}

void Reducer::reduce(const CallInfo& call, ConstBuffer in, Buffer out) {
  const bool is_root = exchanger_.rank() == call.peer;
  if (is_small(in)) {
    const Slices<void> all = gather(call, in);
    if (is_root) combine(call, all, 0, out);
    return;
  }
  in_rounds(in, kRoundBytes * exchanger_.ranks(), [&](std::size_t first, std::size_t count) {
    const Slices<const void> ins{in.slice(first, count), exchanger_.ranks()};
    const Slices<void> parts = scatter(call, [&](int peer) { return ins.of(peer); });
    combine(call, parts, 0, parts.of(0));
    collect_at_root(call, parts.of(0), is_root ? out.slice(first, count) : Buffer());
  });
}

void Reducer::collect_at_root(const CallInfo& call, ConstBuffer own, Buffer whole) {
  if (exchanger_.rank() != call.peer) {
    const Send send{own, call.peer};
    exchanger_.exchange(call, {&send, 1}, {});
    return;
  }
  const Slices<void> slices{whole, exchanger_.ranks()};
  recvs_.clear();
  for (int peer = 0; peer < exchanger_.ranks(); ++peer) {
    if (peer != call.peer) recvs_.push_back({slices.of(peer), peer});
  }
  exchanger_.exchange(call, {}, recvs_);
  copy_unless_same(slices.of(call.peer), own);
}

}  // namespace weft::core::messages
