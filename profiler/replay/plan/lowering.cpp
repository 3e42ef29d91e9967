#include <fmt/format.h>

#include "profiler/analysis/words.h"
#include "profiler/replay/plan/builder.h"
#include "storage/model/text.h"

namespace weft::replay {
namespace {

// No real call has more, and their product cannot overflow.
constexpr std::int64_t kMostCallElements = std::int64_t{1} << 40;
constexpr std::int64_t kWidestElementBytes = 64;

/// Expresses one call in the library's ops and types.
struct Lowering {
  PlanBuilder& plan;
  int rank;
  const RecordedCall& recorded;
  const Group& group = plan.groups[recorded.group];
  std::int64_t members = std::ssize(group.ranks);
  Signature result{.op = replayed_op(recorded.op), .group = recorded.group};

  Signature lower() && {
    if (result.op == Op::kUnknown) refuse("is no operation that weft can replay");
    if (!calls::position_in(group.ranks, rank))
      refuse("is in a group that the rank is not part of");
    for (const ReduceOp op : kAllReduceOps) {
      if (recorded.reduction == name_of(op)) result.reduce_op = op;
    }
    if (result.op == Op::kBarrier) return std::move(result);
    if (std::max(recorded.in_elems, recorded.out_elems) > kMostCallElements)
      refuse("is too large to be real");
    if (recorded.op != result.op) {
      result.recorded_op = recorded.op;
      const std::string name = op_name(recorded.op);
      add_warning(plan.assumptions,
                  {"as_" + name, 1, name + " is replayed as one " + op_name(result.op)});
    }
    op_family(result.op) == Op::kAllToAll ? set_parts() : set_sizes();
    set_type();
    return std::move(result);
  }

  [[noreturn]] void refuse(std::string_view problem) const {
    plan.refuse(fmt::format(
        "call {} of rank {}, {} in group {} (ranks {}), {}. Check that call in the job, and that "
        "the files are all of one job.",
        plan.ranks[rank].size(), rank,
        recorded.op == Op::kUnknown ? model::printable(recorded.name) : op_name(recorded.op),
        model::printable(group.name), analysis::ranges_text(group.ranks), problem));
  }

  int peer() const {
    if (!recorded.peer) refuse("names no peer or root");
    if (*recorded.peer < 0 || *recorded.peer >= members)
      refuse(fmt::format("names member {} as its peer or root", *recorded.peer));
    return static_cast<int>(*recorded.peer);
  }

  std::vector<std::int64_t> parts(const std::vector<std::int64_t>& stated, std::int64_t total,
                                  std::string_view side) const {
    if (stated.empty() && total % members != 0)
      refuse(fmt::format("cannot split an {} of {} elements equally", side, total));
    if (stated.empty()) return std::vector<std::int64_t>(members, total / members);
    if (std::ssize(stated) != members || calls::total_of(stated) != total)
      refuse(fmt::format("splits an {} of {} elements into {}", side, total, list_words(stated)));
    return stated;
  }

  void set_parts() {
    if (traits(recorded.op).has_peer) {
      // A gather is an all-to-all in which only the root receives, and a scatter the reverse.
      const std::int64_t part = recorded.op == Op::kGather ? recorded.in_elems : recorded.out_elems;
      result.in_parts.resize(members);
      result.in_parts[peer()] = part;
      result.out_parts.assign(members, group.ranks[peer()] == rank ? part : 0);
      if (recorded.op == Op::kScatter) result.in_parts.swap(result.out_parts);
    } else {
      result.in_parts = parts(recorded.in_splits, recorded.in_elems, "input");
      result.out_parts = parts(recorded.out_splits, recorded.out_elems, "output");
    }
    result.in_elems = calls::total_of(result.in_parts);
    result.out_elems = calls::total_of(result.out_parts);
  }

  /// The side that holds every member's part may be missing from the trace, or repeat the other.
  std::int64_t all_parts(std::int64_t part, std::int64_t stated) const {
    if (stated != 0 && stated != part && stated != part * members)
      refuse(fmt::format("has {} elements in and {} out", recorded.in_elems, recorded.out_elems));
    return part * members;
  }

  void set_sizes() {
    const std::int64_t in = recorded.in_elems;
    const std::int64_t out = recorded.out_elems;
    if (!traits(result.op).in_place) {
      result.in_elems = traits(result.op).scatters ? all_parts(out, in) : in;
      result.out_elems = traits(result.op).gathers ? all_parts(in, out) : out;
      return;
    }
    result.in_elems = result.op == Op::kRecv ? 0 : std::max(in, out);
    result.out_elems = result.op == Op::kSend ? 0 : std::max(in, out);
    if (traits(result.op).has_peer) result.peer = peer();
    if (result.op != Op::kAllReduceCoalesced) return;
    result.in_parts = recorded.in_splits;
    if (result.in_parts.empty() || calls::total_of(result.in_parts) != result.in_elems) {
      result.in_parts = {result.in_elems};
      plan.assume("one_buffer",
                  "the trace has only the total of a coalesced all-reduce, which is replayed "
                  "with one buffer");
    }
    result.out_parts = result.in_parts;
  }

  void set_type() {
    const auto type =
        model::element_type(recorded.dtype).value_or(model::ElementType{recorded.dtype, 0});
    for (const DType dtype : kAllDTypes) {
      if (type.name != name_of(dtype)) continue;
      result.dtype = dtype;
      return;
    }
    const std::int64_t width = type.bytes > 0 ? type.bytes : recorded.element_bytes;
    if (result.in_elems + result.out_elems > 0 && (width < 1 || width > kWidestElementBytes))
      refuse("has no known element size");
    result.recorded_dtype = type.name.empty() ? "unknown type" : type.name;
    plan.assume("as_bytes",
                fmt::format("types that weft cannot reduce, such as {}, travel as bytes",
                            model::printable(result.recorded_dtype)));
    result.in_elems *= width;
    result.out_elems *= width;
    for (std::int64_t& part : result.in_parts) part *= width;
    for (std::int64_t& part : result.out_parts) part *= width;
  }
};

}  // namespace

Op replayed_op(Op op) {
  if (traits(op).gathers) return Op::kAllGather;
  if (traits(op).scatters) return Op::kReduceScatter;
  if (op == Op::kGather || op == Op::kScatter) return Op::kAllToAll;
  if (op == Op::kPassQDecode) return Op::kAllToAllSingle;
  return std::ranges::count(kReplayedOps, op) > 0 ? op : Op::kUnknown;
}

void add_call(PlanBuilder& plan, int rank, const RecordedCall& recorded, PlannedCall call) {
  call.signature = plan.add_signature(Lowering{plan, rank, recorded}.lower());
  plan.ranks[rank].push_back(call);
}

}  // namespace weft::replay
