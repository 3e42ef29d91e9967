#include "profiler/bench/workloads/workload.h"

namespace weft::bench {
namespace {

using job::Flow;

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

void fit_bytes(const Settings& settings, Point& point) {
  constexpr std::int64_t kPartAlignment = 16;  // As in nccl-tests.
  const Flow flow = settings.op->flow;
  const int parts = job::has_part_for_each_rank(flow) ? settings.ranks : 1;
  const std::int64_t unit = job::has_part_for_each_rank(flow) ? kPartAlignment : 1;
  point.count = point.bytes / parts / unit * unit / point.element_bytes();
  const std::int64_t elements = flow == Flow::kAllToAll
                                    ? largest_total(exchanged_counts(settings, point.count), parts)
                                    : point.count * parts;
  point.bytes = elements * point.element_bytes();
}

// As in nccl-tests, both buffers have room for the largest size, and calls at a smaller one move
// through it.
class CollectiveWorkload final : public Workload {
 public:
  CollectiveWorkload(Communicator& comm, const Settings& settings)
      : comm_(comm),
        settings_(settings),
        memory_(comm, settings.symmetric),
        room_bytes_(settings.most([](const Point& point) { return point.bytes; })),
        first_(memory_.allocate(room_bytes_ + settings.misalignment * sizeof(double))),
        second_(memory_.allocate(first_.bytes.count)) {}

  void select(const Point& point, Form form) override {
    operands_ = {.collective = &job::find_collective(settings_.op->name),
                 .reduce_op = point.reduce_op.value_or(ReduceOp::kSum),
                 .peer = point.root,
                 .algorithm = settings_.algorithm};
    const bool in_place = form == Form::kInPlace;
    const std::size_t start = settings_.misalignment * size_of(point.dtype);
    in_ = first_.view(point.dtype, point.count, start);
    out_ = (in_place ? first_ : second_).view(point.dtype, point.count, start);
    lay_out(point.count, in_place ? point.count * comm_.rank() : 0);
    stride_ = point.bytes / point.element_bytes();
    last_shift_ = room_bytes_ / point.element_bytes() - stride_;
    shift_to(0);
  }

  void fill(std::uint64_t seed) override { operands_.fill(memory_, comm_, seed); }
  void run(Stream* stream) override { operands_.collective->call(comm_, operands_, stream); }
  void rotate() override { shift_to(shift_ + stride_ <= last_shift_ ? shift_ + stride_ : 0); }
  std::int64_t count_wrong(std::uint64_t seed) const override {
    return operands_.count_wrong(memory_, comm_, seed);
  }

 private:
  // In place, the smaller buffer is this rank's part of the larger, which starts at `own_first`.
  void lay_out(std::int64_t count, std::int64_t own_first) {
    const Flow flow = settings_.op->flow;
    if (job::gathers(flow) || job::scatters(flow)) {
      Buffer& part = job::gathers(flow) ? in_ : out_;
      Buffer& whole = job::gathers(flow) ? out_ : in_;
      part = part.slice(own_first, count);
      whole.count *= comm_.size();
    } else if (flow == Flow::kAllToAll && (settings_.uneven || operands_.collective->takes_lists)) {
      const std::vector<std::int64_t> counts = exchanged_counts(settings_, count);
      in_.count = out_.count = 0;
      for (int peer = 0; peer < comm_.size(); ++peer) {
        in_.count += operands_.in_parts.emplace_back(counts[comm_.rank() * comm_.size() + peer]);
        out_.count += operands_.out_parts.emplace_back(counts[peer * comm_.size() + comm_.rank()]);
      }
    } else if (flow == Flow::kAllToAll) {
      in_.count = out_.count = count * comm_.size();
    } else if (operands_.collective->takes_lists) {
      operands_.in_parts = operands_.out_parts = share_out(count, settings_.weights);
    }
  }

  void shift_to(std::int64_t shift) {
    shift_ = shift;
    operands_.in = in_.slice(shift, in_.count);
    operands_.out = out_.slice(shift, out_.count);
    // A coalesced list runs backwards, so that no entry continues the one before.
    operands_.cut_lists(settings_.op->parts == Parts::kBuffers);
  }

  Communicator& comm_;
  const Settings& settings_;
  job::Memory memory_;
  std::int64_t room_bytes_;
  job::Region first_;
  job::Region second_;
  Buffer in_;  ///< These two are not shifted.
  Buffer out_;
  job::Operands operands_;
  std::int64_t stride_ = 0;  ///< These three are in elements.
  std::int64_t last_shift_ = 0;
  std::int64_t shift_ = 0;
};

}  // namespace

std::vector<Op> collective_ops() {
  std::vector<Op> ops;
  for (const job::Collective& collective : job::collectives()) {
    const Flow flow = collective.flow;
    if (flow == Flow::kSend || flow == Flow::kRecv) continue;
    Op op{.name = collective.name,
          .flow = flow,
          .fit = fit_bytes,
          .make = make_workload<CollectiveWorkload>};
    if (collective.reduces()) op.reduce_ops.assign(kAllReduceOps.begin(), kAllReduceOps.end());
    if (!collective.reduces())
      op.dtypes.insert(op.dtypes.end(), {DType::kFloat8E4M3, DType::kFloat8E5M2});
    if (collective.takes_lists) op.parts = Parts::kBuffers;
    if (flow == Flow::kAllToAll) op.parts = Parts::kPeers;
    if (flow == Flow::kNone) {
      op.sizing = Sizing::kNone;
      op.forms = {Form::kOutOfPlace};
    }
    ops.push_back(op);
  }
  return ops;
}

}  // namespace weft::bench
