// Traces record no data flow, so a mostly exposed collective and the nearest GEMM are taken for a
// pair if little lies between them and, where the trace can tell, they share a matrix: the
// collective has as many elements as the GEMM's A (all-gather) or its product (the reductions).
// Waiting for a late peer stays as it is, and the fused op is taken to move bytes as fast as the
// collective did. The host's costs are estimates for one x86 core in float32; 16-bit matrices are
// widened there, so splitting them costs more than predicted.

#include "profiler/analysis/whatif/pairs.h"

#include <algorithm>

#include "profiler/analysis/whatif/gemm_shapes.h"
#include "profiler/analysis/whatif/pipeline.h"
#include "storage/model/jobs.h"

namespace weft::analysis::whatif {
namespace {

/// A host that takes longer than this to launch the next kernel was doing something else.
constexpr std::int64_t kLongestLaunchGapNs = 1'000'000;
/// Of the GEMM's time. A cast or a bias reads the matrix once, and takes far less.
constexpr double kMostWorkBetween = 0.25;
// Where the trace does not say: the GPUs of one host, and bfloat16.
constexpr int kUsualGroupSize = 8;
constexpr double kUsualElementBytes = 2;
// The range: the losses of splitting are half or twice what is assumed, and times vary a little.
constexpr double kLossFactor = 2;
constexpr double kTimeNoise = 0.03;

struct Pair {
  PairKind kind = kGatherThenGemm;
  const Call* call = nullptr;
  std::vector<EventId> gemms;  // The nearest first.
};

std::optional<PairKind> pair_kind(const RankTrace& rank, const Call& call) {
  Op op = call.op;
  // On its unfused path, a fused op of weft's holds one range named after the collective.
  const Role& first = rank.view.role_of(call.events[0]);
  if (traits(op).is_fused && first.is(Tag::kNamedAsOp)) op = first.op;
  if (op == Op::kAllGather) return kGatherThenGemm;
  if (op == Op::kReduceScatter) return kGemmThenScatter;
  if (op == Op::kAllReduce) return kGemmThenAllReduce;
  return std::nullopt;
}

/// A cast, a bias or a launch may lie between the two, but no real work.
bool are_adjacent(const RankTrace& rank, Interval gemm, Interval gap) {
  const std::int64_t work_ns =
      rank.activity.compute.covered_ns(gap) + rank.activity.exposed.covered_ns(gap);
  return gap.length_ns() >= 0 &&
         static_cast<double>(work_ns) <= kMostWorkBetween * static_cast<double>(gemm.length_ns()) &&
         gap.length_ns() <= std::max(kLongestLaunchGapNs, gemm.length_ns());
}

std::vector<EventId> gemms_beside(const RankTrace& rank, const Call& call, PairKind kind) {
  if (kind != kGatherThenGemm) {
    const auto after = rank.gemm_from(call.time.start_ns);
    if (after == rank.gemms.begin()) return {};
    const Interval gemm = rank.view.time_of(after[-1]);
    if (!are_adjacent(rank, gemm, {gemm.end_ns, call.time.start_ns})) return {};
    return {after[-1]};
  }
  // One gather can feed several products, such as those for Q, K and V.
  constexpr std::size_t kMostProducts = 8;
  std::vector<EventId> gemms;
  std::int64_t end_ns = call.time.end_ns;
  for (auto next = rank.gemm_from(end_ns); next != rank.gemms.end() && gemms.size() < kMostProducts;
       ++next) {
    const Interval gemm = rank.view.time_of(*next);
    if (!are_adjacent(rank, gemm, {end_ns, gemm.start_ns})) break;
    gemms.push_back(*next);
    end_ns = gemm.end_ns;
  }
  return gemms;
}

std::vector<Pair> pair_by_timing(const RankTrace& rank) {
  std::vector<Pair> pairs;
  for (const Call& call : rank.calls()) {
    // One that is mostly hidden overlaps already, and a bucket is no GEMM's product.
    if (call.exposed_ns * 2 <= call.busy_ns || call.is_gradient_bucket) continue;
    const std::optional<PairKind> kind = pair_kind(rank, call);
    if (!kind) continue;
    Pair pair{*kind, &call, gemms_beside(rank, call, *kind)};
    if (!pair.gemms.empty()) pairs.push_back(std::move(pair));
  }
  return pairs;
}

/// The size of the matrix that travels, or 0.
double whole_elems(const Call& call) {
  return static_cast<double>(std::max(call.in_elems.value_or(0), call.out_elems.value_or(0)));
}

/// Whether the GEMM reads or writes what travels. Empty if the trace cannot tell.
std::optional<bool> shares_matrix(const Pair& pair, const GemmFacts& gemm) {
  if (gemm.sequence && pair.call->sequence) {
    return *gemm.sequence == static_cast<double>(*pair.call->sequence);
  }
  const double elems = pair.kind == kGatherThenGemm ? gemm.a_elems : gemm.c_elems;
  if (elems == 0 || whole_elems(*pair.call) == 0) return std::nullopt;
  return elems == whole_elems(*pair.call);
}

/// Timing alone vouches for the nearest GEMM only.
void drop_unrelated_gemms(Pair& pair, const std::map<EventId, GemmFacts>& facts) {
  std::size_t kept = 0;
  while (kept < pair.gemms.size() &&
         shares_matrix(pair, facts.at(pair.gemms[kept])).value_or(kept == 0)) {
    ++kept;
  }
  pair.gemms.resize(kept);
}

std::optional<int> group_size_of(const RankTrace& rank, const Call& call) {
  if (call.group != kNoIndex && rank.collectives.groups[call.group].size) {
    return rank.collectives.groups[call.group].size;
  }
  return std::nullopt;
}

int guess_group_size(const RankTrace& rank) {
  int world = model::count_attribute(rank.view.rank, model::attribute::kWorldSize);
  if (world == 0) world = static_cast<int>(rank.view.run.ranks.size());
  return world > 1 ? std::min(world, kUsualGroupSize) : kUsualGroupSize;
}

PairCosts costs_of(const RankTrace& rank, const Pair& pair,
                   const std::map<EventId, GemmFacts>& facts) {
  const Call& call = *pair.call;
  PairCosts costs{.ranks = group_size_of(rank, call).value_or(guess_group_size(rank)),
                  .transfer_ns = exposed_transfer_ns(call),
                  .bytes = static_cast<double>(call.bytes.value_or(0))};
  const bool knows_type = call.bytes && whole_elems(call) > 0;
  const double element_bytes = knows_type ? costs.bytes / whole_elems(call) : kUsualElementBytes;
  if (const auto type = model::element_type(call.dtype)) costs.element_bytes = type->bytes;
  for (const EventId gemm : pair.gemms) {
    costs.gemm_ns += static_cast<double>(rank.view.events.duration_ns[gemm]);
    const GemmFacts& known = facts.at(gemm);
    const double bytes = known.b_bytes.value_or(known.b_elems * element_bytes);
    if (bytes > 0) costs.weight_bytes = costs.weight_bytes.value_or(0) + bytes;
  }
  return costs;
}

double saving_from_fusing(PairKind kind, PairCosts costs, const SplitCosts& split) {
  // An all-reduce becomes a fused reduce-scatter, and an all-gather that stays exposed.
  const bool gathers_after = kind == kGemmThenAllReduce;
  if (gathers_after) costs.transfer_ns /= 2;
  return costs.gemm_ns + costs.transfer_ns - fused_ns(costs, split) -
         (gathers_after ? split.latency_ns : 0);
}

Site site_of(const RankTrace& rank, const Pair& pair, const PairCosts& costs) {
  const Call& call = *pair.call;
  const SplitCosts split = split_costs(rank.view.basis);
  PairCosts worst = costs;
  if (!call.wait_ns) worst.transfer_ns = 0;  // It may all be waiting, which fusing does not cure.
  const double noise_ns = kTimeNoise * (costs.gemm_ns + costs.transfer_ns);
  Site site{.first_call = static_cast<std::size_t>(&call - rank.calls().data()),
            .time = {std::min(call.time.start_ns, rank.view.time_of(pair.gemms[0]).start_ns),
                     std::max(call.time.end_ns, rank.view.time_of(pair.gemms.back()).end_ns)},
            .saving = estimate_of(
                saving_from_fusing(pair.kind, costs, split),
                saving_from_fusing(pair.kind, worst, split.scaled(kLossFactor)) - noise_ns,
                saving_from_fusing(pair.kind, costs, split.scaled(1 / kLossFactor)) + noise_ns),
            .events = pair.gemms,
            .has_unknown_wait = !call.wait_ns,
            .has_unknown_shape = !costs.weight_bytes,
            .has_unknown_group = !group_size_of(rank, call)};
  site.events.insert(site.events.begin(), call.events[0]);
  return site;
}

}  // namespace

std::array<std::vector<Site>, kPairKinds> find_pairs(const RankTrace& rank) {
  std::vector<Pair> pairs = pair_by_timing(rank);
  std::vector<EventId> gemms;
  for (const Pair& pair : pairs) gemms.insert(gemms.end(), pair.gemms.begin(), pair.gemms.end());
  const std::map<EventId, GemmFacts> facts = read_gemms(rank, gemms);

  std::array<std::vector<Site>, kPairKinds> sites;
  for (Pair& pair : pairs) {
    drop_unrelated_gemms(pair, facts);
    if (pair.gemms.empty()) continue;
    std::vector<Site>& of_kind = sites.at(pair.kind);
    // A GEMM can hide only one collective of a kind.
    if (!of_kind.empty() && of_kind.back().events[1] == pair.gemms[0]) continue;
    const PairCosts costs = costs_of(rank, pair, facts);
    if (costs.ranks > 1) of_kind.push_back(site_of(rank, pair, costs));
  }
  return sites;
}

}  // namespace weft::analysis::whatif
