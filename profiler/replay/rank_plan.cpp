#include "profiler/replay/rank_plan.h"

#include <algorithm>
#include <set>

#include "profiler/job/packing.h"

namespace weft::replay {
namespace {

template <typename AnySignature>
auto arguments_of(AnySignature& call) {
  return std::tie(call.op, call.dtype, call.reduce_op, call.group, call.peer, call.in_elems,
                  call.out_elems, call.in_parts, call.out_parts);
}

}  // namespace

std::vector<std::uint32_t> signatures_of(const Plan& plan, int rank) {
  std::set<std::uint32_t> used;
  for (const PlannedCall& call : plan.ranks.at(rank)) used.insert(call.signature);
  return {used.begin(), used.end()};
}

std::string pack_rank_plan(const Plan& plan, int rank) {
  std::vector<std::vector<int>> groups;
  for (const Group& group : plan.groups) groups.push_back(group.ranks);
  const std::vector<std::uint32_t> own = signatures_of(plan, rank);
  std::vector<std::string> signatures;
  for (const std::uint32_t place : own)
    signatures.push_back(job::pack(arguments_of(plan.signatures[place])));
  std::vector<PlannedCall> calls = plan.ranks[rank];
  for (PlannedCall& call : calls) {
    call.signature = std::lower_bound(own.begin(), own.end(), call.signature) - own.begin();
  }
  return job::pack(std::tie(groups, signatures, calls));
}

RankPlan unpack_rank_plan(std::string_view bytes) {
  RankPlan plan;
  std::vector<std::string> signatures;
  job::unpack(bytes, std::tie(plan.groups, signatures, plan.calls));
  for (const std::string& one : signatures)
    job::unpack(one, arguments_of(plan.signatures.emplace_back()));
  return plan;
}

}  // namespace weft::replay
