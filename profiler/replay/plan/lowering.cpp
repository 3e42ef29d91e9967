#include "profiler/replay/plan/lowering.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "storage/model/ops.h"
#include "storage/model/text.h"

namespace weft::replay {
namespace {

constexpr std::int64_t kMostCallElements = std::int64_t{1} << 40;
constexpr std::int64_t kWidestElementBytes = 64;

struct OpLowering {
  std::string_view recorded;
  Op op = Op::kBarrier;
};

constexpr auto kOpLowerings = std::to_array<OpLowering>({
    {"all_reduce", Op::kAllReduce},
    {"all_reduce_coalesced", Op::kAllReduceCoalesced},
    {"all_gather", Op::kAllGather},
    {"all_gather_coalesced", Op::kAllGather},
    {"all_gather_matmul", Op::kAllGather},
    {"reduce_scatter", Op::kReduceScatter},
    {"reduce_scatter_coalesced", Op::kReduceScatter},
    {"matmul_reduce_scatter", Op::kReduceScatter},
    {"all_to_all", Op::kAllToAll},
    {"gather", Op::kAllToAll},
    {"scatter", Op::kAllToAll},
    {"all_to_all_single", Op::kAllToAllSingle},
    {"pass_q_decode", Op::kAllToAllSingle},
    {"broadcast", Op::kBroadcast},
    {"reduce", Op::kReduce},
    {"send", Op::kSend},
    {"recv", Op::kRecv},
    {"barrier", Op::kBarrier},
});

const OpLowering* lowering_of(std::string_view op) {
  return std::find_if(kOpLowerings.begin(), kOpLowerings.end(),
                      [&](const OpLowering& one) { return one.recorded == op; });
}

class Lowering {
 public:
  Lowering(Draft& draft, int rank, const RecordedCall& recorded)
      : draft_(draft),
        rank_(rank),
        recorded_(recorded),
        group_(draft.plan().groups[recorded.group]),
        members_(std::ssize(group_.ranks)) {}

  Signature signature() && {
    if (!can_lower(recorded_.op)) refuse("is no operation that weft can replay");
    if (position_in(group_, rank_) < 0) refuse("is in a group that the rank is not part of");
    result_ = {.op = lowering_of(recorded_.op)->op,
               .reduce_op = recorded_.reduce_op,
               .group = recorded_.group};
    if (result_.op == Op::kBarrier) return std::move(result_);
    if (std::max(recorded_.in_elems, recorded_.out_elems) > kMostCallElements)
      refuse("is too large to be real");
    if (recorded_.op != op_name(result_.op)) {
      result_.recorded_op = recorded_.op;
      draft_.assume("as_" + recorded_.op,
                    fmt::format("{} is replayed as one {}", recorded_.op, op_name(result_.op)));
    }
    set_sizes();
    set_type();
    return std::move(result_);
  }

 private:
  [[noreturn]] void refuse(std::string_view problem) const {
    draft_.refuse(
        fmt::format("call {} of rank {}, {} in group {} (ranks {}), {}. Check that call in the "
                    "job, and that the files are all of one job.",
                    draft_.plan().ranks[rank_].size(), rank_, model::printable(recorded_.op),
                    model::printable(group_.name), rank_words(group_.ranks), problem));
  }

  int peer() const {
    if (!recorded_.peer) refuse("names no peer or root");
    if (*recorded_.peer < 0 || *recorded_.peer >= members_) {
      refuse(fmt::format("names member {} as its peer or root", *recorded_.peer));
    }
    return static_cast<int>(*recorded_.peer);
  }

  std::vector<std::int64_t> parts(const std::vector<std::int64_t>& stated, std::int64_t total,
                                  std::string_view side) const {
    if (stated.empty()) {
      if (total % members_ != 0)
        refuse(fmt::format("cannot split an {} of {} elements equally", side, total));
      return std::vector<std::int64_t>(group_.ranks.size(), total / members_);
    }
    if (std::ssize(stated) != members_ || total_of(stated) != total) {
      refuse(fmt::format("splits an {} of {} elements into {}", side, total, list_words(stated)));
    }
    return stated;
  }

  /// The side that holds every member's part may be missing from the trace, or repeat the other.
  std::int64_t all_parts(std::int64_t part, std::int64_t stated) const {
    if (stated != 0 && stated != part && stated != part * members_) {
      refuse(fmt::format("has {} elements in and {} out", recorded_.in_elems, recorded_.out_elems));
    }
    return part * members_;
  }

  /// A gather is an all-to-all in which only the root receives, and a scatter the reverse.
  void set_rooted_parts(std::int64_t part, std::vector<std::int64_t>& own,
                        std::vector<std::int64_t>& roots) const {
    own.assign(group_.ranks.size(), 0);
    own[peer()] = part;
    roots.assign(group_.ranks.size(), group_.ranks[peer()] == rank_ ? part : 0);
  }

  void set_exchange() {
    if (recorded_.op == "gather") {
      set_rooted_parts(recorded_.in_elems, result_.in_parts, result_.out_parts);
    } else if (recorded_.op == "scatter") {
      set_rooted_parts(recorded_.out_elems, result_.out_parts, result_.in_parts);
    } else {
      result_.in_parts = parts(recorded_.in_parts, recorded_.in_elems, "input");
      result_.out_parts = parts(recorded_.out_parts, recorded_.out_elems, "output");
    }
    result_.in_elems = total_of(result_.in_parts);
    result_.out_elems = total_of(result_.out_parts);
  }

  void set_sizes() {
    const Op op = result_.op;
    if (is_all_to_all(op)) return set_exchange();
    const std::int64_t larger = std::max(recorded_.in_elems, recorded_.out_elems);
    result_.in_elems = op == Op::kRecv ? 0 : larger;
    result_.out_elems = op == Op::kSend ? 0 : larger;
    if (op == Op::kAllGather) {
      result_.in_elems = recorded_.in_elems;
      result_.out_elems = all_parts(recorded_.in_elems, recorded_.out_elems);
    } else if (op == Op::kReduceScatter) {
      result_.out_elems = recorded_.out_elems;
      result_.in_elems = all_parts(recorded_.out_elems, recorded_.in_elems);
    } else if (op == Op::kAllReduceCoalesced) {
      result_.in_parts =
          total_of(recorded_.in_parts) == larger ? recorded_.in_parts : std::vector<std::int64_t>();
      if (result_.in_parts.empty()) {
        result_.in_parts = {larger};
        draft_.assume("one_buffer",
                      "the trace has only the total of a coalesced all-reduce, which is replayed "
                      "with one buffer");
      }
      result_.out_parts = result_.in_parts;
    } else if (op != Op::kAllReduce) {
      result_.peer = peer();
    }
  }

  void set_type() {
    const auto known = model::element_type(recorded_.dtype);
    for (const DType dtype : kAllDTypes) {
      if (!known || known->name != name_of(dtype)) continue;
      result_.dtype = dtype;
      return;
    }
    const std::int64_t width = known ? known->bytes : recorded_.element_bytes;
    const bool has_elements = result_.in_elems + result_.out_elems > 0;
    if (has_elements && (width < 1 || width > kWidestElementBytes))
      refuse("has no known element size");
    result_.recorded_dtype = known ? std::string(known->name) : recorded_.dtype;
    if (result_.recorded_dtype.empty()) result_.recorded_dtype = "unknown type";
    draft_.assume("as_bytes",
                  fmt::format("types that weft cannot reduce, such as {}, travel as bytes",
                              model::printable(result_.recorded_dtype)));
    result_.in_elems *= width;
    result_.out_elems *= width;
    for (std::int64_t& part : result_.in_parts) part *= width;
    for (std::int64_t& part : result_.out_parts) part *= width;
  }

  Draft& draft_;
  int rank_;
  const RecordedCall& recorded_;
  const Group& group_;
  std::int64_t members_;
  Signature result_;
};

}  // namespace

bool can_lower(std::string_view op) { return lowering_of(op) != kOpLowerings.end(); }

std::uint32_t lower(Draft& draft, int rank, const RecordedCall& recorded) {
  return draft.add_signature(Lowering(draft, rank, recorded).signature());
}

}  // namespace weft::replay
