#include "profiler/analysis/findings/exposed_sums.h"

#include <algorithm>

#include "profiler/analysis/collectives/small_runs.h"

namespace weft::analysis {
namespace {

/// A longer list is no advice. The others' waiting is reported as uneven arrival.
constexpr std::size_t kLateRanksNamed = 3;
/// Some rank is always last. One is named if it causes this many times an even share of the
/// waiting, which ranks that only take turns seldom do.
constexpr double kEvenSharesToName = 1.6;
/// But never for less than this share: of hundreds of ranks, some get several even shares by
/// chance.
constexpr double kLeastShareToName = 0.1;
/// And always for this much, since of two ranks the rule above would ask for four fifths.
constexpr double kSureShareToName = 0.7;
/// A rank that comes last to most calls still only started late, if this much of its lateness was
/// there when its capture began.
constexpr double kStartShare = 0.9;
/// With fewer collectives, nothing shows whether a rank keeps up after the first.
constexpr std::size_t kCallsToShowStart = 4;

const Call* call_of(const Report& report, std::uint32_t rank, const ExposedPiece& piece) {
  return piece.call == kNoIndex ? nullptr : &report.collectives->call({rank, piece.call});
}

enum class InRun : std::uint8_t { kNo, kFirst, kLater };

bool continues_run(const RankView& view, const Call& before, const Call& call) {
  return before.collective != kNoIndex && call.collective != kNoIndex &&
         continues_small_run(before, call, view.activity().compute);
}

/// For each collective, its place in a run of small all-reduces.
std::vector<InRun> mark_small_runs(const RankViews& views, const Report& report) {
  std::vector<InRun> marks(report.collectives->matched.size());
  for (std::size_t rank = 0; rank < views.size(); ++rank) {
    const std::vector<Call>& calls = report.collectives->ranks[rank].calls;
    for (std::size_t first = 0, end = 1; first < calls.size(); first = end++) {
      while (end < calls.size() && continues_run(views[rank], calls[end - 1], calls[end])) ++end;
      if (end - first < kShortestSmallRun) continue;
      InRun& mark = marks[calls[first].collective];
      mark = std::max(mark, InRun::kFirst);
      for (std::size_t i = first + 1; i < end; ++i) marks[calls[i].collective] = InRun::kLater;
    }
  }
  return marks;
}

/// Who was waited for. Empty for pipeline messages, and for the later calls of a run.
std::optional<std::uint32_t> awaited_rank(const Report& report, const std::vector<InRun>& runs,
                                          const ExposedPiece& piece, const Call* call) {
  if (piece.cause != Cause::kPeerWait || call->collective == kNoIndex ||
      runs[call->collective] == InRun::kLater) {
    return std::nullopt;
  }
  const Collective& collective = report.collectives->matched[call->collective];
  return collective.is_point_to_point ? std::nullopt : collective.last_rank_index;
}

/// By collective: whether its last rank was late only because its capture began late. One that
/// goes on coming last, and by much, is a late rank, and brought its lateness with it.
std::vector<bool> mark_late_starts(const Collectives& all) {
  std::vector<bool> marks(all.matched.size());
  for (const LateRank& late : all.late_ranks) {
    const std::size_t calls = all.ranks[late.rank_index].calls.size();
    if (2 * late.collectives.size() > calls &&
        static_cast<double>(late.brought_in_ns) < kStartShare * static_cast<double>(late.late_ns))
      continue;
    if (calls < kCallsToShowStart) continue;
    for (const std::uint32_t index : late.collectives) {
      marks[index] = all.matched[index].brought_in_ns > all.matched[index].late_ns / 2;
    }
  }
  return marks;
}

std::vector<std::uint32_t> choose_late_ranks(const Report& report, const std::vector<InRun>& runs,
                                             const std::vector<bool>& starts, double least_ns) {
  std::vector<std::pair<double, std::uint32_t>> caused(report.ranks.size());
  double total_ns = 0;
  for (std::uint32_t rank = 0; rank < caused.size(); ++rank) {
    caused[rank].second = rank;
    for (const ExposedPiece& piece : report.ranks[rank].exposure.pieces) {
      const Call* call = call_of(report, rank, piece);
      const auto awaited = awaited_rank(report, runs, piece, call);
      if (!awaited || starts[call->collective]) continue;
      caused[*awaited].first += static_cast<double>(piece.time.length_ns());
      total_ns += static_cast<double>(piece.time.length_ns());
    }
  }
  std::sort(caused.rbegin(), caused.rend());
  std::vector<std::uint32_t> named;
  for (const auto& entry : caused) {
    const auto others = static_cast<double>(caused.size() - named.size());
    const double fair_share =
        std::clamp(kEvenSharesToName / others, kLeastShareToName, kSureShareToName);
    if (named.size() == kLateRanksNamed || entry.first == 0 || entry.first < least_ns) break;
    if (entry.first < fair_share * total_ns) break;
    named.push_back(entry.second);
    total_ns -= entry.first;
  }
  return named;
}

}  // namespace

void ExposedSum::add(std::uint32_t rank, const ExposedPiece& piece, const Call* call) {
  const auto length_ns = static_cast<double>(piece.time.length_ns());
  ns += length_ns;
  if (piece.is_observed) observed_ns += length_ns;
  ranks[rank] += piece.time.length_ns();
  if (piece.time.length_ns() > worst.time.length_ns()) {
    worst = piece;
    worst_rank = rank;
  }
  if (call == nullptr) return;
  if (!call->wait_ns) unmatched_ns += length_ns;
  collectives.insert(collectives.end(), call->collective);
  CallShare& share = calls[{call->op, call->issuer}];
  share.example = call;
  share.ns += length_ns;
  if (const auto bytes = call->bytes) {
    share.least_bytes = std::min(share.least_bytes.value_or(*bytes), *bytes);
    share.most_bytes = std::max(share.most_bytes.value_or(*bytes), *bytes);
  }
}

const CallShare* ExposedSum::largest() const {
  const auto found = std::max_element(calls.begin(), calls.end(), [](const auto& a, const auto& b) {
    return a.second.ns < b.second.ns;
  });
  return found == calls.end() ? nullptr : &found->second;
}

std::vector<double> ExposedSums::parts_ns() const {
  std::vector<double> parts = {uneven.ns, small_runs.ns};
  for (const auto& entry : late_ranks) parts.push_back(entry.second.ns);
  for (const auto& entry : causes) parts.push_back(entry.second.ns);
  return parts;
}

double mean_start_wait_ns(const Report& report) {
  const std::vector<bool> starts = mark_late_starts(*report.collectives);
  double total_ns = 0;
  for (std::uint32_t rank = 0; rank < report.ranks.size(); ++rank) {
    if (!report.ranks[rank].counts()) continue;
    for (const ExposedPiece& piece : report.ranks[rank].exposure.pieces) {
      if (piece.cause != Cause::kPeerWait) continue;
      const std::uint32_t index = report.collectives->call({rank, piece.call}).collective;
      if (index != kNoIndex && starts[index])
        total_ns += static_cast<double>(piece.time.length_ns());
    }
  }
  return total_ns / static_cast<double>(std::max<std::int64_t>(report.counted_ranks, 1));
}

ExposedSums sum_exposure(const RankViews& views, const Report& report, double least_late_ns) {
  const std::vector<InRun> runs = mark_small_runs(views, report);
  const std::vector<bool> starts = mark_late_starts(*report.collectives);
  ExposedSums sums;
  for (const std::uint32_t rank : choose_late_ranks(report, runs, starts, least_late_ns)) {
    sums.late_ranks.try_emplace(rank);
  }
  for (std::uint32_t rank = 0; rank < report.ranks.size(); ++rank) {
    if (!report.ranks[rank].counts()) continue;
    // Where nothing is computed at all, as in a benchmark, nothing could have hidden anything.
    const bool computes = report.ranks[rank].figures.compute_ns > 0;
    for (const ExposedPiece& piece : report.ranks[rank].exposure.pieces) {
      const Call* call = call_of(report, rank, piece);
      if (const auto awaited = awaited_rank(report, runs, piece, call)) {
        const auto named = sums.late_ranks.find(*awaited);
        ExposedSum& usual = named != sums.late_ranks.end() ? named->second : sums.uneven;
        (starts[call->collective] ? sums.late_starts[*awaited] : usual).add(rank, piece, call);
      } else if (call != nullptr && runs[call->collective] != InRun::kNo) {
        sums.small_runs.add(rank, piece, call);
      } else if (computes || piece.cause != Cause::kUnknown) {
        sums.causes[piece.cause].add(rank, piece, call);
      }
    }
  }
  std::erase_if(sums.late_ranks, [](const auto& entry) { return entry.second.ranks.empty(); });
  return sums;
}

}  // namespace weft::analysis
