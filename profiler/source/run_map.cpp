#include "profiler/source/run_map.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <utility>

#include "profiler/analysis/args.h"
#include "profiler/analysis/findings/findings.h"
#include "profiler/analysis/selection.h"
#include "profiler/analysis/words.h"
#include "storage/model/text.h"
#include "storage/sqlite/query.h"
#include "weft/error.h"

namespace weft::source {
namespace {

/// With three, the typical ranks outvote one that is not.
constexpr std::size_t kTypicalPeers = 3;

using MapRow = std::span<const model::Value>;

void for_each_row(const std::filesystem::path& store, const std::string& sql,
                  const std::function<void(MapRow)>& take) {
  store::query(store, sql, {[](const auto& /*names*/) {}, take});
}

std::int64_t whole_number(const model::Value& value) {
  const auto* number = std::get_if<std::int64_t>(&value);
  return number != nullptr ? *number : 0;
}

std::string printable_text(const model::Value& value) {
  const auto* text = std::get_if<std::string>(&value);
  return text != nullptr ? model::printable(*text) : "";
}

/// Any client may have edited the tables, so the times are kept to what sums can hold.
RunMap::Cell cell_in(MapRow row) {
  const auto ns = [&](std::size_t column) {
    return std::clamp<std::int64_t>(whole_number(row[column]), 0, (std::int64_t{1} << 62) - 1);
  };
  return {ns(0), ns(1), ns(2)};
}

void read_map_cells(RunMap& map, const std::filesystem::path& store) {
  std::map<std::int64_t, std::vector<RunMap::Cell>> by_step;
  std::vector<RunMap::Cell> wholes;
  for_each_row(
      store,
      fmt::format("SELECT span_ns, compute_ns, exposed_comm_ns, coalesce(rank, rank_index) "
                  "FROM ranks WHERE run_id = {} ORDER BY rank_index",
                  map.run.id),
      [&](MapRow row) {
        wholes.push_back(cell_in(row));
        map.numbers.push_back(static_cast<int>(whole_number(row[3])));
      });
  for_each_row(store,
               fmt::format("SELECT duration_ns, compute_ns, exposed_comm_ns, step, rank_index "
                           "FROM steps WHERE run_id = {}",
                           map.run.id),
               [&](MapRow row) {
                 const auto rank = static_cast<std::size_t>(whole_number(row[4]));
                 if (rank >= wholes.size()) return;
                 by_step.try_emplace(whole_number(row[3]), wholes.size()).first->second[rank] =
                     cell_in(row);
               });
  for (const auto& [number, cells] : by_step) map.steps.push_back({number});
  if (by_step.empty()) {
    map.steps.emplace_back();
    by_step[0] = wholes;
  }
  for (std::size_t rank = 0; rank < wholes.size(); ++rank) {
    for (const auto& [number, cells] : by_step) map.cells.push_back(cells[rank]);
  }
}

void warn_of_missing_findings(RunMap& map) {
  model::add_warning(map.run.warnings, "old_figures",
                     "This run was saved without its findings. Any `weft query` adds them.");
}

void read_map_findings(RunMap& map, const std::filesystem::path& store) try {
  std::map<std::int64_t, std::size_t> indices;
  for (std::size_t rank = 0; rank < map.numbers.size(); ++rank) indices[map.numbers[rank]] = rank;
  for_each_row(store,
               fmt::format("SELECT message, advice, gain_ns, ranks, kind FROM findings "
                           "WHERE run_id = {} AND NOT repeat ORDER BY finding_id",
                           map.run.id),
               [&](MapRow row) {
                 RunMap::Finding& finding = map.findings.emplace_back(
                     RunMap::Finding{printable_text(row[4]), printable_text(row[0]),
                                     printable_text(row[1]), whole_number(row[2])});
                 for (const std::int64_t number : analysis::parse_counts(printable_text(row[3]))) {
                   if (indices.contains(number)) finding.ranks.push_back(indices[number]);
                 }
               });
  for_each_row(
      store,
      fmt::format("SELECT 1 FROM ranks WHERE run_id = {} AND idle_ns IS NULL LIMIT 1", map.run.id),
      [&](MapRow /*row*/) { warn_of_missing_findings(map); });
} catch (const Error& error) {
  if (error.code() != ErrorCode::kInvalidArgument) throw;
  warn_of_missing_findings(map);
}

/// A finding about most ranks blames none.
std::optional<std::size_t> blamed_rank(const RunMap& map) {
  for (const RunMap::Finding& finding : map.findings) {
    if (!finding.ranks.empty() && 2 * finding.ranks.size() < map.numbers.size())
      return finding.ranks.front();
  }
  return std::nullopt;
}

/// The nearest that are not odd, since neighbours share a host and the smallest groups.
std::vector<std::size_t> typical_peers(const RunMap& map, const std::vector<std::size_t>& chosen) {
  std::vector<std::size_t> peers(map.numbers.size());
  std::iota(peers.begin(), peers.end(), 0);
  std::erase_if(peers, [&](std::size_t rank) { return std::ranges::count(chosen, rank) > 0; });
  const std::size_t centre = chosen.empty() ? 0 : chosen.front();
  // Groups are laid out in powers of two, so ranks that differ only in low bits are the nearest.
  std::ranges::sort(peers, {},
                    [&](std::size_t rank) { return std::pair(map.is_odd(rank), rank ^ centre); });
  peers.resize(std::min(peers.size(), kTypicalPeers));
  return peers;
}

std::int64_t median_over_ranks(const RunMap& map, std::size_t step,
                               std::int64_t RunMap::Cell::*figure) {
  std::vector<std::int64_t> values;
  for (std::size_t rank = 0; rank < map.numbers.size(); ++rank) {
    if (map.cell(rank, step).duration_ns > 0) values.push_back(map.cell(rank, step).*figure);
  }
  if (values.empty()) return 0;
  // Of two halves, the one that computes less and waits longer is taken as typical.
  const std::ptrdiff_t lower = figure == &RunMap::Cell::compute_ns ? 1 : 0;
  const auto middle = values.begin() + (std::ssize(values) - lower) / 2;
  std::ranges::nth_element(values, middle);
  return *middle;
}

/// Any client may have edited the table, so a time that sums cannot hold counts as missing.
model::WholeClock read_whole_clock(const RunInfo& run, const std::filesystem::path& store) try {
  model::WholeClock clock;
  for_each_row(
      store,
      fmt::format("SELECT origin_ns, clock_offset_ns FROM ranks WHERE run_id = {0} AND "
                  "origin_ns BETWEEN -{1} AND {1} AND clock_offset_ns BETWEEN -{1} AND {1} "
                  "ORDER BY rank_index",
                  run.id, INT64_MAX / 4),
      [&](MapRow row) {
        clock.origin_ns = whole_number(row[0]);
        clock.offsets_ns.push_back(whole_number(row[1]));
      });
  return clock;
} catch (const Error& error) {
  if (error.code() != ErrorCode::kInvalidArgument) throw;
  return {};  // An older store lacks the column.
}

model::WholeClock find_whole_clock(const model::Run& run, const std::optional<RunInfo>& stored,
                                   const std::filesystem::path& store) {
  model::WholeClock clock = stored ? read_whole_clock(*stored, store) : model::WholeClock();
  if (clock.offsets_ns.size() == run.ranks.size()) return clock;
  const analysis::Analysis whole(run);
  clock = {whole.origin_ns()};
  for (const auto& rank : whole.collectives()->ranks)
    clock.offsets_ns.push_back(rank.clock_offset_ns);
  return clock;
}

}  // namespace

double RunMap::deviation(std::size_t rank, std::size_t step) const {
  const Cell& own = cell(rank, step);
  const Cell& median = steps[step].median;
  if (own.duration_ns == 0) return 0;
  const std::int64_t waits_more_ns = own.exposed_ns - median.exposed_ns;
  const std::int64_t holds_up_ns = std::max(own.compute_ns - median.compute_ns, -waits_more_ns);
  return static_cast<double>(holds_up_ns >= waits_more_ns ? holds_up_ns : -waits_more_ns) /
         static_cast<double>(median.duration_ns);
}

bool RunMap::confirms(const model::Run& part, const analysis::Finding& finding) const {
  const auto is_named = [&](std::size_t rank) {
    return std::ranges::any_of(
        finding.ranks, [&](std::uint32_t own) { return part.ranks[own].number == numbers[rank]; });
  };
  return std::ranges::any_of(findings, [&](const Finding& whole) {
    return whole.kind == finding.kind && (whole.ranks.empty() || finding.ranks.empty() ||
                                          std::ranges::any_of(whole.ranks, is_named));
  });
}

std::string RunMap::with_peers(std::vector<std::size_t> wanted) const {
  std::ranges::stable_sort(wanted, std::greater(), [&](std::size_t rank) {
    return is_odd(rank) ? mean_deviations[rank] : 0;
  });
  const std::optional<std::size_t> blamed = blamed_rank(*this);
  const bool adds_blamed = blamed && std::ranges::count(wanted, *blamed) == 0;
  const auto events_each = static_cast<std::size_t>(run.event_count) / numbers.size();
  for (std::size_t count = 2; count <= wanted.size(); ++count) {
    const std::size_t all = count + kTypicalPeers + (adds_blamed ? 1 : 0);
    if (!model::stays_in_memory(all - 1, all * events_each)) wanted.resize(count - 1);
  }
  if (blamed && std::ranges::count(wanted, *blamed) == 0) wanted.push_back(*blamed);
  std::ranges::copy(typical_peers(*this, wanted), std::back_inserter(wanted));
  std::vector<int> chosen(wanted.size());
  std::ranges::transform(wanted, chosen.begin(), [&](std::size_t rank) { return numbers[rank]; });
  std::ranges::sort(chosen);
  return fmt::to_string(fmt::join(chosen, ","));
}

std::optional<RunInfo> find_large_run(const std::string& source,
                                      const std::filesystem::path& store) {
  if (names_a_path(source, store)) return std::nullopt;
  for (RunInfo& run : list(store)) {
    if (run.name != source && std::to_string(run.id) != source) continue;
    if (run.rank_count < 2 || model::stays_in_memory(run.rank_count - 1, run.event_count)) break;
    return std::move(run);
  }
  return std::nullopt;
}

RunMap read_run_map(const RunInfo& run, const std::filesystem::path& store) {
  RunMap map = {run};
  read_map_cells(map, store);
  if (map.numbers.empty()) {
    throw Error(ErrorCode::kBadInput,
                fmt::format("the store has lost the ranks of {}. Import it again.",
                            model::printable(run.name)));
  }
  read_map_findings(map, store);
  map.mean_deviations.resize(map.numbers.size());
  for (std::size_t step = 0; step < map.steps.size(); ++step) {
    for (const auto figure :
         {&RunMap::Cell::duration_ns, &RunMap::Cell::compute_ns, &RunMap::Cell::exposed_ns})
      map.steps[step].median.*figure = median_over_ranks(map, step, figure);
    for (std::size_t rank = 0; rank < map.numbers.size(); ++rank)
      map.mean_deviations[rank] +=
          std::abs(map.deviation(rank, step)) / static_cast<double>(map.steps.size());
  }
  std::vector<double> sorted = map.mean_deviations;
  std::ranges::sort(sorted);
  map.least_odd_deviation = std::max(analysis::kLeastGain, 2 * sorted[(sorted.size() - 1) / 2]);
  return map;
}

std::int64_t timeline_bytes(std::int64_t events) {
  constexpr std::int64_t kBytesPerEvent = 120;  // While it is analysed. Half of that stays.
  return std::clamp<std::int64_t>(events, 0, INT64_MAX / kBytesPerEvent) * kBytesPerEvent;
}

bool timeline_fits_memory(std::int64_t events) {
  return timeline_bytes(events) <= sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
}

bool load_ranks(model::Run& run, const std::string& ranks, const std::optional<RunInfo>& stored,
                const std::filesystem::path& store, const model::Progress& progress) {
  const std::size_t all = run.ranks.size();
  if (const analysis::NumberList wanted("--ranks", ranks); !wanted.empty()) {
    for (std::size_t index = 0; index < all; ++index) {
      if (!run.ranks[index].number) run.ranks[index].number = static_cast<int>(index);
    }
    wanted.check_ranks("--ranks", run);
    const model::WholeClock whole = find_whole_clock(run, stored, store);
    run.whole_clock = {whole.origin_ns};
    for (std::size_t index = 0; model::Rank & rank : std::exchange(run.ranks, {})) {
      const std::int64_t offset_ns = whole.offsets_ns[index++];
      if (!wanted.holds(rank.number.value_or(0))) continue;
      run.ranks.push_back(std::move(rank));
      run.whole_clock->offsets_ns.push_back(offset_ns);
    }
  }
  if (const auto events = static_cast<std::int64_t>(run.event_count());
      !timeline_fits_memory(events)) {
    throw Error(
        ErrorCode::kInvalidArgument,
        fmt::format("{}: a timeline of {} takes about {}, more than this machine has. Choose "
                    "fewer with --ranks. `weft view` opens an imported run on a map of all.",
                    model::printable(run.name), model::counted(std::ssize(run.ranks), "rank"),
                    model::format_bytes(timeline_bytes(events))));
  }
  std::vector<int> numbers;
  for (model::Rank& rank : run.ranks) {
    if (progress && rank.stored)
      progress("Loading",
               static_cast<double>(numbers.size()) / static_cast<double>(run.ranks.size()));
    rank.bring_into_memory();
    numbers.push_back(rank.number.value_or(0));
  }
  if (numbers.size() == all) return false;
  std::erase_if(run.warnings, [](const model::Warning& one) { return one.is("missing_ranks"); });
  run.warnings.insert(
      run.warnings.begin(),
      {"missing_ranks", 1,
       fmt::format("Only {} of {} are loaded: {}. Waits, findings and the critical path are of "
                   "these alone.",
                   numbers.size(), model::counted(static_cast<std::int64_t>(all), "rank"),
                   analysis::ranges_text(numbers, 4))});
  return true;
}

}  // namespace weft::source
