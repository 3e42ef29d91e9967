#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <utility>

#include "profiler/analysis/collectives/fields.h"
#include "profiler/analysis/collectives/ops.h"
#include "profiler/analysis/collectives/survey.h"
#include "storage/model/text.h"

namespace weft::analysis {
namespace {

constexpr std::int64_t kCoarsestStampNs = 1000;
constexpr std::size_t kFewAnchors = 3;
/// Capture sets it on ranks whose times it has already moved to the first rank's clock.
constexpr std::string_view kMeasuredError = "clock_error_ns";

struct ClockFix {
  bool is_settled = false;
  std::int64_t offset_ns = 0;
  std::optional<std::int64_t> error_ns;
};

/// What the ends of collectives say about one clock.
struct Anchors {
  std::vector<std::int64_t> leads_ns;
  std::int64_t shortest_ns = kAllTime.end_ns;
  std::optional<std::int64_t> inherited_error_ns = 0;
};

ClockFix fix_from(Anchors anchors) {
  std::vector<std::int64_t>& leads = anchors.leads_ns;
  const auto nth = [&](std::size_t n) {
    std::nth_element(leads.begin(), leads.begin() + static_cast<std::ptrdiff_t>(n), leads.end());
    return leads[n];
  };
  const std::int64_t offset_ns = nth(leads.size() / 2);
  for (std::int64_t& lead : leads) lead = std::abs(lead - offset_ns);
  std::int64_t error_ns = nth(leads.size() * 9 / 10) + kCoarsestStampNs;
  // Too few to show a spread. But no rank ends before the last has started.
  if (leads.size() < kFewAnchors) error_ns = std::max(error_ns, anchors.shortest_ns);
  ClockFix fix{true, offset_ns, {}};
  if (std::abs(offset_ns) <= error_ns) {
    fix.offset_ns = 0;
    error_ns += std::abs(offset_ns);
  }
  if (anchors.inherited_error_ns) fix.error_ns = error_ns + *anchors.inherited_error_ns;
  return fix;
}

/// Ties to the settled clocks those that share a call with one. Returns whether there were any.
bool spread_fixes(const Survey& survey, std::vector<ClockFix>& fixes, bool only_synchronising) {
  const auto fix_of = [&](CallRef ref) -> const ClockFix& {
    return fixes[survey.clocks[ref.rank_index]];
  };
  std::map<std::uint32_t, Anchors> anchors;
  for (const Collective& collective : survey.result.matched) {
    const auto settled = std::find_if(collective.calls.begin(), collective.calls.end(),
                                      [&](CallRef ref) { return fix_of(ref).is_settled; });
    if (settled == collective.calls.end()) continue;
    const Call& known = survey.result.call(*settled);
    if (only_synchronising && !is_synchronising_op(known.op)) continue;
    for (const CallRef ref : collective.calls) {
      if (fix_of(ref).is_settled) continue;
      const Interval time = survey.result.call(ref).time;
      Anchors& own = anchors[survey.clocks[ref.rank_index]];
      own.leads_ns.push_back(known.time.end_ns + fix_of(*settled).offset_ns - time.end_ns);
      own.shortest_ns = std::min({own.shortest_ns, time.length_ns(), known.time.length_ns()});
      const auto error_ns = fix_of(*settled).error_ns;
      own.inherited_error_ns = own.inherited_error_ns && error_ns
                                   ? std::max(own.inherited_error_ns, error_ns)
                                   : std::nullopt;
    }
  }
  for (auto& [clock, own] : anchors) fixes[clock] = fix_from(std::move(own));
  return !anchors.empty();
}

std::vector<ClockFix> fix_clocks(const Survey& survey) {
  std::vector<ClockFix> fixes(survey.clocks.size());
  bool is_first = true;
  for (const Collective& collective : survey.result.matched) {
    ClockFix& root = fixes[survey.clocks[collective.calls[0].rank_index]];
    if (root.is_settled) continue;
    root.is_settled = true;
    if (std::exchange(is_first, false)) root.error_ns = 0;
    while (spread_fixes(survey, fixes, true) || spread_fixes(survey, fixes, false)) {
    }
  }
  if (is_first && !fixes.empty()) fixes[0].error_ns = 0;
  return fixes;
}

}  // namespace

std::vector<std::uint32_t> number_clocks(const model::Run& run) {
  std::map<std::string_view, std::uint32_t> first_ranks;
  std::vector<std::uint32_t> clocks;
  for (const model::Rank& rank : run.ranks) {
    std::string_view place = rank_attribute(rank, model::attribute::kHost);
    if (place.empty()) place = rank_attribute(rank, model::attribute::kFile);
    std::uint32_t clock = clocks.size();
    if (!place.empty()) clock = first_ranks.try_emplace(place, clock).first->second;
    clocks.push_back(rank.attributes.contains(kMeasuredError) ? 0 : clock);
  }
  return clocks;
}

void align_clocks(Survey& survey) {
  const std::vector<ClockFix> fixes = fix_clocks(survey);
  std::int64_t moved = 0;
  std::int64_t furthest_ns = 0;
  std::int64_t worst_error_ns = 0;
  for (std::size_t index = 0; index < survey.clocks.size(); ++index) {
    RankCalls& rank = survey.result.ranks[index];
    const ClockFix& fix = fixes[survey.clocks[index]];
    const auto measured_ns = parse_count(rank_attribute(survey.run.ranks[index], kMeasuredError));
    rank.clock_offset_ns = fix.offset_ns;
    rank.clock_error_ns = measured_ns ? measured_ns : fix.error_ns;
    moved += fix.offset_ns != 0 ? 1 : 0;
    furthest_ns = std::max(furthest_ns, std::abs(fix.offset_ns));
    worst_error_ns = std::max(worst_error_ns, rank.clock_error_ns.value_or(0));
    if (!rank.clock_error_ns && !rank.calls.empty()) {
      survey.note("unknown_clocks",
                  fmt::format("no collective ties rank {}'s clock to the others', so its times "
                              "cannot be compared with theirs",
                              survey.rank_number(index)));
    }
  }
  if (moved == 0) return;
  survey.note(
      "clocks_aligned",
      fmt::format("clocks were moved by up to {} so that collectives end together, and "
                  "now agree within {}",
                  model::format_duration(furthest_ns), model::format_duration(worst_error_ns)),
      moved);
}

}  // namespace weft::analysis
