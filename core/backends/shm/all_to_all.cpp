// In each step a rank stages one piece for each of the W - 1 others, so the longest entry of any
// rank sets the number of steps. The first step also shows that length, and a checksum of the
// sizes.

#include "core/backends/shm/pieces.h"

namespace weft::core::shm {
namespace {

struct SizeSummary {
  std::uint64_t longest_bytes = 0;
  /// A hash for each entry sent, less one for each expected. Over all ranks, they cancel out.
  std::uint64_t balance = 0;
};

std::uint64_t hash_entry(int from, int to, std::size_t bytes) {
  return hash_combine(hash_combine(0, from * kMaxRanks + to + 1), bytes);
}

SizeSummary summary_of(int rank, std::span<const ConstBuffer> ins, std::span<const Buffer> outs) {
  SizeSummary summary;
  for (int peer = 0; peer < std::ssize(ins); ++peer) {
    summary.balance += hash_entry(rank, peer, ins[peer].bytes());
    summary.balance -= hash_entry(peer, rank, outs[peer].bytes());
    if (peer != rank) summary.longest_bytes = std::max(summary.longest_bytes, ins[peer].bytes());
  }
  return summary;
}

// All ranks come here together, show their sizes, and name the first pair that differs.
void explain_imbalance(Steps& steps, std::span<const ConstBuffer> ins,
                       std::span<const Buffer> outs) {
  struct Counts {
    std::size_t sent, expected;
  };
  std::vector<Counts> own(steps.ranks());
  for (int peer = 0; peer < steps.ranks(); ++peer) own[peer] = {ins[peer].count, outs[peer].count};
  std::memcpy(steps.outbox(), own.data(), own.size() * sizeof(Counts));
  steps.step();
  const auto counts_of = [&](int rank) {
    return rank == steps.rank() ? own.data() : reinterpret_cast<const Counts*>(steps.inbox(rank));
  };
  for (int from = 0; from < steps.ranks(); ++from) {
    for (int to = 0; to < steps.ranks(); ++to) {
      const std::size_t sent = counts_of(from)[to].sent;
      const std::size_t expected = counts_of(to)[from].expected;
      if (sent != expected) throw split_error(steps.call(), from, sent, to, expected);
    }
  }
}

// What a rank shows in each step. Pieces that fit travel in it; others lie in the outbox.
struct Notice {
  SizeSummary summary;
  std::array<std::byte, kInlineBytes - sizeof(SizeSummary)> pieces{};
};

class AllToAll {
 public:
  AllToAll(Steps& steps, std::span<const ConstBuffer> ins, std::span<const Buffer> outs)
      : steps_(steps),
        ins_(ins),
        outs_(outs),
        others_(steps.ranks() - 1),
        piece_bytes_(share_bytes(std::max(others_, 1))),
        own_{summary_of(steps.rank(), ins, outs)} {}

  void run() {
    SizeSummary all = own_.summary;
    for (std::size_t first = 0; first == 0 || first < all.longest_bytes;) {
      stage(first);
      steps_.show(own_);
      for (int distance = 1; first == 0 && distance <= others_; ++distance) {
        const auto theirs = steps_.shown<SizeSummary>(steps_.neighbour(distance));
        all = {std::max(all.longest_bytes, theirs.longest_bytes), all.balance + theirs.balance};
      }
      if (all.balance != 0) explain_imbalance(steps_, ins_, outs_);
      collect(first);
      first += piece_bytes_;
      steps_.widen_for(all.longest_bytes * steps_.ranks());
      piece_bytes_ = share_bytes(std::max(others_, 1), steps_.slot_bytes());
    }
    const int rank = steps_.rank();
    deliver(steps_.call(), outs_[rank].data, ins_[rank].data, ins_[rank].bytes());
  }

 private:
  std::size_t stride_of(const SizeSummary& summary) const {
    return std::min<std::size_t>(summary.longest_bytes, piece_bytes_);
  }
  bool fits_notice(std::size_t stride) const { return stride * others_ <= own_.pieces.size(); }
  std::size_t bytes_within(ConstBuffer entry, std::size_t first) const {
    return first < entry.bytes() ? std::min(piece_bytes_, entry.bytes() - first) : 0;
  }

  void stage(std::size_t first) {
    const std::size_t stride = stride_of(own_.summary);
    std::byte* const cells = fits_notice(stride) ? own_.pieces.data() : steps_.outbox();
    for (int distance = 1; distance <= others_; ++distance) {
      const ConstBuffer in = ins_[steps_.neighbour(distance)];
      if (const std::size_t bytes = bytes_within(in, first)) {
        copy_bytes(cells + (distance - 1) * stride, at(in.data, first), bytes);
      }
    }
  }

  void collect(std::size_t first) const {
    for (int distance = 1; distance <= others_; ++distance) {
      const int peer = steps_.neighbour(steps_.ranks() - distance);
      const std::size_t stride = stride_of(steps_.shown<SizeSummary>(peer));
      const std::byte* const cells = fits_notice(stride)
                                         ? steps_.inbox(peer, sizeof(Notice)) + sizeof(SizeSummary)
                                         : steps_.inbox(peer);
      if (const std::size_t bytes = bytes_within(outs_[peer], first)) {
        deliver(steps_.call(), at(outs_[peer].data, first), cells + (distance - 1) * stride, bytes);
      }
    }
  }

  Steps& steps_;
  std::span<const ConstBuffer> ins_;
  std::span<const Buffer> outs_;
  int others_;
  std::size_t piece_bytes_;
  Notice own_;
};

}  // namespace

void all_to_all_staged(Steps& steps, std::span<const ConstBuffer> ins,
                       std::span<const Buffer> outs) {
  AllToAll(steps, ins, outs).run();
}

}  // namespace weft::core::shm
