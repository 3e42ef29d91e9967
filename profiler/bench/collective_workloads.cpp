#include "profiler/bench/memory.h"
#include "profiler/bench/patterns.h"
#include "profiler/bench/workload.h"
#include "weft/collectives.h"

namespace weft::bench {
namespace {

// Which buffer holds only one rank's part. In place, it lies within the other.
enum class Part : std::uint8_t { kNeither, kInput, kOutput };

class CollectiveWorkload : public Workload {
 public:
  CollectiveWorkload(Communicator& comm, const Settings& settings, Part part)
      : comm_(comm),
        settings_(settings),
        part_(part),
        whole_(comm, whole_count(settings.points.back()), settings.dtype, settings.symmetric),
        other_(comm, settings.points.back().count, settings.dtype, settings.symmetric) {}

  void select(const Point& point, Form form) override {
    first_ = part_ == Part::kNeither ? 0 : comm_.rank() * point.count;
    in_ = whole_.first(whole_count(point));
    out_ = form == Form::kInPlace ? in_.slice(first_, point.count) : other_.first(point.count);
    if (part_ == Part::kInput) std::swap(in_, out_);
  }

  void fill(std::uint64_t seed) override {
    spoil(out_);
    pattern(seed).fill(in_, comm_.rank());
  }

  std::int64_t count_wrong(std::uint64_t seed) const override {
    return pattern(seed).wrong_in_reduction(out_, first_);
  }

 protected:
  Pattern pattern(std::uint64_t seed) const {
    return {settings_.dtype, comm_.size(), settings_.reduce_op, seed};
  }
  ReduceOp reduce_op() const { return settings_.reduce_op.value_or(ReduceOp::kSum); }
  Communicator& comm() const { return comm_; }
  Buffer in() const { return in_; }
  Buffer out() const { return out_; }

 private:
  std::size_t whole_count(const Point& point) const {
    return point.bytes / size_of(settings_.dtype);
  }

  Communicator& comm_;
  const Settings& settings_;
  Part part_;
  Memory whole_;
  Memory other_;
  Buffer in_;
  Buffer out_;
  std::size_t first_ = 0;
};

class AllReduceWorkload final : public CollectiveWorkload {
 public:
  using CollectiveWorkload::CollectiveWorkload;

  void run() override { all_reduce(comm(), in(), out(), {.op = reduce_op()}); }
};

class ReduceScatterWorkload final : public CollectiveWorkload {
 public:
  using CollectiveWorkload::CollectiveWorkload;

  void run() override { reduce_scatter(comm(), in(), out(), reduce_op()); }
};

class AllGatherWorkload final : public CollectiveWorkload {
 public:
  using CollectiveWorkload::CollectiveWorkload;

  void run() override { all_gather(comm(), in(), out()); }

  std::int64_t count_wrong(std::uint64_t seed) const override {
    std::int64_t wrong = 0;
    for (int rank = 0; rank < comm().size(); ++rank) {
      wrong += pattern(seed).wrong_in_copy(out().slice(rank * in().count, in().count), rank);
    }
    return wrong;
  }
};

Point fit_whole_elements(const Settings& settings, const Point& wanted) {
  const auto element_bytes = static_cast<std::int64_t>(size_of(settings.dtype));
  const std::int64_t count = wanted.bytes / element_bytes;
  return {.bytes = count * element_bytes, .count = count};
}

// nccl-tests rounds each rank's part down to 16 bytes.
Point fit_equal_parts(const Settings& settings, const Point& wanted) {
  const std::int64_t part_bytes = wanted.bytes / settings.ranks / 16 * 16;
  return {.bytes = part_bytes * settings.ranks,
          .count = part_bytes / static_cast<std::int64_t>(size_of(settings.dtype))};
}

template <typename Kind, Part kPart>
std::unique_ptr<Workload> make_collective(Communicator& comm, const Settings& settings) {
  return std::make_unique<Kind>(comm, settings, kPart);
}

}  // namespace

std::vector<Op> collective_ops() {
  const std::vector<Form> forms = {Form::kOutOfPlace, Form::kInPlace};
  return {{.name = "all_reduce",
           .reduces = true,
           .forms = forms,
           .bus_factor = [](int ranks) { return 2 * others_share(ranks); },
           .fit = fit_whole_elements,
           .make = make_collective<AllReduceWorkload, Part::kNeither>},
          {.name = "all_gather",
           .forms = forms,
           .bus_factor = others_share,
           .fit = fit_equal_parts,
           .make = make_collective<AllGatherWorkload, Part::kInput>},
          {.name = "reduce_scatter",
           .reduces = true,
           .forms = forms,
           .bus_factor = others_share,
           .fit = fit_equal_parts,
           .make = make_collective<ReduceScatterWorkload, Part::kOutput>}};
}

}  // namespace weft::bench
