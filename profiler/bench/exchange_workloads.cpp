#include <numeric>

#include "profiler/bench/buffer_workload.h"
#include "weft/collectives.h"
#include "weft/point_to_point.h"

namespace weft::bench {
namespace {

// The most that any rank sends or receives, given a row for each sender.
std::int64_t largest_total(const std::vector<std::int64_t>& matrix, int ranks) {
  std::int64_t largest = 0;
  for (int rank = 0; rank < ranks; ++rank) {
    std::int64_t sent = 0;
    std::int64_t received = 0;
    for (int peer = 0; peer < ranks; ++peer) {
      sent += matrix[rank * ranks + peer];
      received += matrix[peer * ranks + rank];
    }
    largest = std::max({largest, sent, received});
  }
  return largest;
}

// Scales the weights so that the busiest rank has as much as with equal parts of `count`, or just
// under.
std::vector<std::int64_t> exchanged_counts(const Settings& settings, std::int64_t count) {
  std::vector<std::int64_t> counts = settings.weights;
  const std::int64_t busiest = largest_total(counts, settings.ranks);
  for (std::int64_t& entry : counts) entry = entry * count * settings.ranks / busiest;
  return counts;
}

Point fit_exchange(const Settings& settings, const Point& wanted) {
  Point point = fit_equal_parts(settings, wanted);
  point.bytes = largest_total(exchanged_counts(settings, point.count), settings.ranks) *
                point.element_bytes();
  return point;
}

class ExchangeWorkload : public BufferWorkload {
 public:
  using BufferWorkload::BufferWorkload;

  std::int64_t count_wrong(std::uint64_t seed) const override {
    std::int64_t wrong = 0;
    std::size_t first = 0;
    for (int peer = 0; peer < comm().size(); ++peer) {
      wrong += wrong_in_copy(seed, out().slice(first, received_[peer]), peer, first_at_peer_[peer]);
      first += received_[peer];
    }
    return wrong;
  }

 protected:
  const std::vector<std::size_t>& sent() const { return sent_; }
  const std::vector<std::size_t>& received() const { return received_; }

 private:
  Layout lay_out() override {
    const std::ptrdiff_t ranks = comm().size();
    const std::vector<std::int64_t> counts = exchanged_counts(settings(), point().count);
    Layout layout;
    sent_.clear();
    received_.clear();
    first_at_peer_.clear();
    for (int peer = 0; peer < ranks; ++peer) {
      const auto row = counts.begin() + peer * ranks;
      sent_.push_back(counts[comm().rank() * ranks + peer]);
      received_.push_back(row[comm().rank()]);
      first_at_peer_.push_back(std::accumulate(row, row + comm().rank(), std::int64_t{0}));
      layout.in_count += static_cast<std::int64_t>(sent_.back());
      layout.out_count += row[comm().rank()];
    }
    return layout;
  }

  std::vector<std::size_t> sent_;
  std::vector<std::size_t> received_;
  std::vector<std::size_t> first_at_peer_;
};

class AllToAllSingleWorkload final : public ExchangeWorkload {
 public:
  using ExchangeWorkload::ExchangeWorkload;

  void run() override {
    all_to_all_single(comm(), in(), out(),
                      settings().uneven ? Splits{sent(), received()} : Splits{}, stream());
  }
};

class AllToAllWorkload final : public ExchangeWorkload {
 public:
  using ExchangeWorkload::ExchangeWorkload;

  void run() override {
    cut_into(ins_, in(), sent());
    cut_into(outs_, out(), received());
    all_to_all(comm(), ins_, outs_, stream());
  }

 private:
  std::vector<ConstBuffer> ins_;
  std::vector<Buffer> outs_;
};

// Round the ring.
class SendRecvWorkload final : public BufferWorkload {
 public:
  using BufferWorkload::BufferWorkload;

  void run() override {
    const Send to_next{in(), (comm().rank() + 1) % comm().size()};
    const Recv from_previous{out(), previous()};
    send_recv(comm(), {&to_next, 1}, {&from_previous, 1}, stream());
  }
  std::int64_t count_wrong(std::uint64_t seed) const override {
    return wrong_in_copy(seed, out(), previous());
  }

 private:
  int previous() const { return (comm().rank() + comm().size() - 1) % comm().size(); }
};

}  // namespace

std::vector<Op> exchange_ops() {
  return {{.name = "all_to_all",
           .parts = Parts::kPeers,
           .bus_factor = others_share,
           .fit = fit_exchange,
           .make = make_workload<AllToAllWorkload>},
          {.name = "all_to_all_single",
           .parts = Parts::kPeers,
           .bus_factor = others_share,
           .fit = fit_exchange,
           .make = make_workload<AllToAllSingleWorkload>},
          {.name = "sendrecv",
           .bus_factor = [](int /*ranks*/) { return 1.0; },
           .fit = fit_whole_elements,
           .make = make_workload<SendRecvWorkload>}};
}

}  // namespace weft::bench
