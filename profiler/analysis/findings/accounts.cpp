#include "profiler/analysis/findings/accounts.h"

#include <algorithm>

#include "profiler/analysis/collectives/small_runs.h"

namespace weft::analysis {
namespace {

constexpr std::size_t kLateRanksNamed = 3;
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
std::optional<std::uint32_t> culprit_of(const Report& report, const std::vector<InRun>& runs,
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
    if (2 * late.collectives.size() > calls && late.brought_in_ns < late.late_ns / 10 * 9) continue;
    if (calls < kCallsToShowStart) continue;
    for (const std::uint32_t index : late.collectives) {
      marks[index] = all.matched[index].brought_in_ns > all.matched[index].late_ns / 2;
    }
  }
  return marks;
}

/// Some rank is always last. One is named only if it causes well over its share of the waiting.
std::vector<std::uint32_t> choose_late_ranks(const Report& report, const std::vector<InRun>& runs,
                                             const std::vector<bool>& starts, double least_ns) {
  std::vector<std::pair<double, std::uint32_t>> caused(report.ranks.size());
  double total_ns = 0;
  for (std::uint32_t rank = 0; rank < caused.size(); ++rank) {
    caused[rank].second = rank;
    for (const ExposedPiece& piece : report.ranks[rank].exposure.pieces) {
      const Call* call = call_of(report, rank, piece);
      const auto culprit = culprit_of(report, runs, piece, call);
      if (!culprit || starts[call->collective]) continue;
      caused[*culprit].first += static_cast<double>(piece.time.length_ns());
      total_ns += static_cast<double>(piece.time.length_ns());
    }
  }
  std::sort(caused.rbegin(), caused.rend());
  std::vector<std::uint32_t> named;
  for (const auto& entry : caused) {
    const auto others = static_cast<double>(caused.size() - named.size());
    const double fair_share = std::clamp(1.6 / others, 0.1, 0.7);
    if (named.size() == kLateRanksNamed || entry.first == 0 || entry.first < least_ns) break;
    if (entry.first < fair_share * total_ns) break;
    named.push_back(entry.second);
    total_ns -= entry.first;
  }
  return named;
}

Account& account_of(Accounts& accounts, Cause cause) {
  switch (cause) {
    case Cause::kPeerWait:
      return accounts.bubbles;
    case Cause::kComputeStream:
      return accounts.compute_stream;
    case Cause::kResultNeeded:
      return accounts.result_needed;
    case Cause::kLateLaunch:
      return accounts.late_launch;
    case Cause::kUnknown:
      break;
  }
  return accounts.unknown;
}

void drop_repeats(Account& account) {
  std::vector<std::uint32_t>& ids = account.collectives;
  std::sort(ids.begin(), ids.end());
  ids.erase(std::unique(ids.begin(), ids.end()), ids.end());
}

}  // namespace

void Account::book(std::uint32_t rank, const ExposedPiece& piece, const Call* call) {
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
  collectives.push_back(call->collective);
  CallShare& share = calls[{call->op, call->issuer}];
  share.example = call;
  share.ns += length_ns;
  if (const auto bytes = call->bytes) {
    share.least_bytes = std::min(share.least_bytes.value_or(*bytes), *bytes);
    share.most_bytes = std::max(share.most_bytes.value_or(*bytes), *bytes);
  }
}

const CallShare* Account::largest() const {
  const auto found = std::max_element(calls.begin(), calls.end(), [](const auto& a, const auto& b) {
    return a.second.ns < b.second.ns;
  });
  return found == calls.end() ? nullptr : &found->second;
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

Accounts book_exposure(const RankViews& views, const Report& report, double least_late_ns) {
  const std::vector<InRun> runs = mark_small_runs(views, report);
  const std::vector<bool> starts = mark_late_starts(*report.collectives);
  Accounts accounts;
  for (const std::uint32_t rank : choose_late_ranks(report, runs, starts, least_late_ns)) {
    accounts.late_ranks.try_emplace(rank);
  }
  for (std::uint32_t rank = 0; rank < report.ranks.size(); ++rank) {
    if (!report.ranks[rank].counts()) continue;
    // Where nothing is computed at all, as in a benchmark, nothing could have hidden anything.
    const bool computes = report.ranks[rank].figures.compute_ns > 0;
    for (const ExposedPiece& piece : report.ranks[rank].exposure.pieces) {
      const Call* call = call_of(report, rank, piece);
      if (const auto culprit = culprit_of(report, runs, piece, call)) {
        const auto named = accounts.late_ranks.find(*culprit);
        Account& usual = named != accounts.late_ranks.end() ? named->second : accounts.uneven;
        (starts[call->collective] ? accounts.late_starts[*culprit] : usual).book(rank, piece, call);
      } else if (call != nullptr && runs[call->collective] != InRun::kNo) {
        accounts.small_runs.book(rank, piece, call);
      } else if (computes || piece.cause != Cause::kUnknown) {
        account_of(accounts, piece.cause).book(rank, piece, call);
      }
    }
  }
  std::erase_if(accounts.late_ranks, [](const auto& entry) { return entry.second.ranks.empty(); });
  for (auto& entry : accounts.late_ranks) drop_repeats(entry.second);
  for (Account* account :
       {&accounts.uneven, &accounts.bubbles, &accounts.small_runs, &accounts.compute_stream,
        &accounts.result_needed, &accounts.late_launch, &accounts.unknown}) {
    drop_repeats(*account);
  }
  return accounts;
}

}  // namespace weft::analysis
