#include "profiler/bench/buffer_workload.h"
#include "weft/collectives.h"

namespace weft::bench {
namespace {

class AllReduceWorkload final : public BufferWorkload {
 public:
  using BufferWorkload::BufferWorkload;

  void run() override {
    all_reduce(comm(), in(), out(), {.op = reduce_op(), .algorithm = settings().algorithm},
               stream());
  }
  std::int64_t count_wrong(std::uint64_t seed) const override { return wrong_in_reduction(seed); }
};

// The list runs from the end of the memory to its start, so that no entry continues the one before.
class CoalescedWorkload final : public BufferWorkload {
 public:
  using BufferWorkload::BufferWorkload;

  void run() override {
    const Buffer all_in = in();
    const Buffer all_out = out();
    std::size_t first = all_in.count;
    for (std::size_t i = 0; i < counts_.size(); ++i) {
      first -= counts_[i];
      ins_[i] = all_in.slice(first, counts_[i]);
      outs_[i] = all_out.slice(first, counts_[i]);
    }
    all_reduce_coalesced(comm(), ins_, outs_, reduce_op(), stream());
  }
  std::int64_t count_wrong(std::uint64_t seed) const override { return wrong_in_reduction(seed); }

 private:
  Layout lay_out() override {
    counts_ = share_out(point().count, settings().weights);
    ins_.resize(counts_.size());
    outs_.resize(counts_.size());
    return BufferWorkload::lay_out();
  }

  std::vector<std::int64_t> counts_;
  std::vector<ConstBuffer> ins_;
  std::vector<Buffer> outs_;
};

class AllGatherWorkload final : public BufferWorkload {
 public:
  using BufferWorkload::BufferWorkload;

  void run() override { all_gather(comm(), in(), out(), stream()); }

  std::int64_t count_wrong(std::uint64_t seed) const override {
    std::int64_t wrong = 0;
    for (int rank = 0; rank < comm().size(); ++rank) {
      wrong += wrong_in_copy(seed, out().slice(rank * in().count, in().count), rank);
    }
    return wrong;
  }

 private:
  Layout lay_out() override {
    const std::int64_t part = point().count;
    return {.in_count = part, .out_count = part * comm().size(), .in_offset = part * comm().rank()};
  }
};

class ReduceScatterWorkload final : public BufferWorkload {
 public:
  using BufferWorkload::BufferWorkload;

  void run() override { reduce_scatter(comm(), in(), out(), reduce_op(), stream()); }
  std::int64_t count_wrong(std::uint64_t seed) const override {
    return wrong_in_reduction(seed, out().count * comm().rank());
  }

 private:
  Layout lay_out() override {
    const std::int64_t part = point().count;
    return {
        .in_count = part * comm().size(), .out_count = part, .out_offset = part * comm().rank()};
  }
};

class BroadcastWorkload final : public BufferWorkload {
 public:
  using BufferWorkload::BufferWorkload;

  void run() override { broadcast(comm(), in(), out(), point().root, stream()); }
  std::int64_t count_wrong(std::uint64_t seed) const override {
    return wrong_in_copy(seed, out(), point().root);
  }
};

class ReduceWorkload final : public BufferWorkload {
 public:
  using BufferWorkload::BufferWorkload;

  void run() override { reduce(comm(), in(), out(), point().root, reduce_op(), stream()); }
  std::int64_t count_wrong(std::uint64_t seed) const override {
    return comm().rank() == point().root ? wrong_in_reduction(seed) : 0;
  }
};

class BarrierWorkload final : public BufferWorkload {
 public:
  using BufferWorkload::BufferWorkload;

  void run() override { barrier(comm(), stream()); }
  std::int64_t count_wrong(std::uint64_t /*seed*/) const override { return 0; }  // No elements.
};

}  // namespace

std::vector<Op> collective_ops() {
  const std::vector<ReduceOp> every_reduction(kAllReduceOps.begin(), kAllReduceOps.end());
  const auto there_and_back = [](int ranks) { return 2 * others_share(ranks); };
  const auto whole = [](int /*ranks*/) { return 1.0; };
  return {{.name = "all_reduce",
           .reduce_ops = every_reduction,
           .bus_factor = there_and_back,
           .fit = fit_whole_elements,
           .make = make_workload<AllReduceWorkload>},
          {.name = "all_reduce_coalesced",
           .parts = Parts::kBuffers,
           .reduce_ops = every_reduction,
           .bus_factor = there_and_back,
           .fit = fit_whole_elements,
           .make = make_workload<CoalescedWorkload>},
          {.name = "all_gather",
           .bus_factor = others_share,
           .fit = fit_equal_parts,
           .make = make_workload<AllGatherWorkload>},
          {.name = "reduce_scatter",
           .reduce_ops = every_reduction,
           .bus_factor = others_share,
           .fit = fit_equal_parts,
           .make = make_workload<ReduceScatterWorkload>},
          {.name = "broadcast",
           .rooted = true,
           .bus_factor = whole,
           .fit = fit_whole_elements,
           .make = make_workload<BroadcastWorkload>},
          {.name = "reduce",
           .rooted = true,
           .reduce_ops = every_reduction,
           .bus_factor = whole,
           .fit = fit_whole_elements,
           .make = make_workload<ReduceWorkload>},
          {.name = "barrier",
           .sizing = Sizing::kNone,
           .forms = {Form::kOutOfPlace},
           .bus_factor = whole,
           .fit = fit_whole_elements,
           .make = make_workload<BarrierWorkload>}};
}

}  // namespace weft::bench
