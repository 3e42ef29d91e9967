#include <algorithm>
#include <set>

#include "profiler/analysis/words.h"
#include "profiler/tables/report.h"

namespace weft::tables {
namespace {

using enum Unit;
using analysis::Breakdown;
using analysis::RankReport;
using analysis::StepBreakdown;

void add_parts(const Rows<const Breakdown&>& time) {
  time.add({"span_ns", kNs, "The sum of compute, exposed, copies, unknown and idle"},
           &Breakdown::span_ns);
  time.add({"compute_ns", kNs, "All compute, with or without communication beside it"},
           &Breakdown::compute_ns);
  time.add(
      {"exposed_comm_ns", kNs, "Communication with no compute beside it", kEverywhere, "exposed"},
      &Breakdown::exposed_comm_ns);
  time.add({"copy_ns", kNs, "Local copies and fills alone", kEverywhere, "copies"},
           &Breakdown::copy_ns);
  time.add({"unknown_ns", kNs, "Unrecorded CUDA graphs alone", kEverywhere & ~kViewer},
           &Breakdown::unknown_ns);
  time.add({"idle_ns", kNs, "Time with no work"}, &Breakdown::idle_ns);
  time.add({"overlapped_ns", kNs, "Communication hidden behind compute; part of compute too",
            kEverywhere, "hidden"},
           &Breakdown::overlapped_ns);
  time.add({"compute_only_ns", kNs, "Compute with no communication beside it", kData},
           &Breakdown::compute_only_ns);
  time.add({"comm_ns", kNs, "All communication", kData}, &Breakdown::comm_ns);
  time.add({"overlap_pct", kPercent, "The share of communication that is hidden"},
           [](const Breakdown& one) {
             return analysis::RankFigures{.comm_ns = one.comm_ns(),
                                          .overlapped_ns = one.overlapped_ns}
                 .overlap_pct();
           });
}

struct CauseRow : analysis::CauseTotal {
  analysis::Cause cause;
  std::uint32_t rank;
  std::optional<std::int64_t> step;
};

using analysis::CauseTotals;

void list_causes(const CauseTotals& totals, std::uint32_t rank, std::optional<std::int64_t> step,
                 std::vector<CauseRow>& rows) {
  for (std::size_t i = 0; i < totals.size(); ++i) {
    rows.push_back({totals[i], analysis::kCauses[i], rank, step});
  }
}

/// Divides a rank's exposed time among its steps, and the time outside them.
void list_step_causes(const RankReport& rank, std::uint32_t index, std::vector<CauseRow>& rows) {
  CauseTotals outside = rank.exposure.totals;
  for (std::size_t step = 0; step < rank.exposure.steps.size(); ++step) {
    const CauseTotals& inside = rank.exposure.steps[step];
    for (std::size_t cause = 0; cause < inside.size(); ++cause) {
      outside[cause].ns -= inside[cause].ns;
      outside[cause].observed_ns -= inside[cause].observed_ns;
    }
    list_causes(inside, index, rank.steps[step].number, rows);
  }
  list_causes(outside, index, std::nullopt, rows);
}

Table tabulate_causes(const model::Run& run, std::vector<CauseRow> rows) {
  Table table;
  const auto causes = rows_of(table, std::move(rows));
  add_rank(run, causes.part(&CauseRow::rank), kFlat);
  causes.add({"step", kId, "The step in which it lies, if any", kFlat}, &CauseRow::step);
  causes.add({"cause", kWord, "Why nothing was computed meanwhile"},
             [](auto& row) { return cause_name(row.cause); });
  causes.spell([](auto& row) { return cause_text(row.cause); });
  causes.add({"exposed_ns", kNs, "Exposed communication with this cause"}, &CauseRow::ns);
  causes.add({"observed_ns", kNs, "The part of it whose cause is recorded, not inferred"},
             &CauseRow::observed_ns);
  return table;
}

bool costs_nothing(const CauseRow& row) { return row.ns == 0; }

std::vector<std::uint32_t> shown_ranks(const analysis::Report& report) {
  std::vector<std::uint32_t> shown;
  for (std::uint32_t rank = 0; rank < report.ranks.size(); ++rank) {
    if (report.ranks[rank].is_shown) shown.push_back(rank);
  }
  return shown;
}

}  // namespace

void add_rank(const model::Run& run, const Rows<const std::uint32_t&>& ranks, Places places) {
  ranks.add({"rank_index", kId, "The rank's place in the run, from 0", kSql}, std::identity());
  ranks.add({"rank", kId, "The rank's number, if the source states one", places},
            [&run](std::uint32_t rank) { return run.ranks[rank].number; });
  ranks.spell([&run](std::uint32_t rank) { return analysis::rank_text(run, rank); });
}

std::string rank_numbers(const model::Run& run, const std::vector<std::uint32_t>& rank_indices) {
  model::JsonWriter json;
  json.begin_array();
  for (const std::uint32_t rank : rank_indices) json.value(run.ranks[rank].number);
  return json.end_array().take();
}

Table ranks_table(Results results) {
  using analysis::RankCalls;
  Table table;
  const auto indices = rows_of(table, shown_ranks(results.report));
  const auto ranks = indices.part([=](auto i) -> auto& { return results.report.ranks[i]; });
  const auto clocks = indices.part([=](auto i) -> auto& { return results.collectives.ranks[i]; });
  add_rank(results.run, indices, kEverywhere);
  indices.add({"event_count", kCount, "All its events", kSql},
              [=](std::uint32_t rank) { return results.run.ranks[rank].event_count(); });
  ranks.add({"basis", kWord, "device, or host for a rank without device work", kData},
            [](auto& rank) { return basis_name(rank.figures.basis); });
  ranks.add({"recorded", kFlag, "False if it recorded no work where its peers did", kData},
            &RankReport::counts);
  ranks.add({"device_events", kCount, "Its pieces of device work", kData},
            [](auto& rank) { return rank.figures.device_events; });
  add_parts(ranks.part(&RankReport::time));
  ranks.add({"unprofiled_ns", kNs, "Time between captures, which the span leaves out", kData},
            [](auto& rank) { return rank.time.unprofiled_ns; });
  clocks.add({"clock_offset_ns", kNs, "Added to its times to align them", kData},
             &RankCalls::clock_offset_ns);
  clocks.add({"clock_error_ns", kNs, "How far that may be wrong", kData},
             &RankCalls::clock_error_ns);
  indices.add({"origin_ns", kNs, "The run's time 0, on aligned clocks", kSql},
              [=](std::uint32_t /*rank*/) { return results.report.origin_ns; });
  return table;
}

Table steps_table(Results results) {
  Table table;
  const auto indices = rows_of(table, index_items(results.report.ranks, &RankReport::steps));
  const auto steps = indices.part([=](ItemIndex at) -> auto& {
    return results.report.ranks[at.list].steps[at.item];
  });
  steps.add({"step", kId, "Its number, as --steps takes it"}, &StepBreakdown::number);
  steps.spell(
      [](auto& step) { return std::to_string(step.number) + (step.is_whole ? "" : " (cut)"); });
  add_rank(results.run, indices.part(&ItemIndex::list), kListing | kScreens);
  indices.add({"position", kId, "Its place among the rank's steps", kSql}, &ItemIndex::item);
  steps.add({"start_ns", kMomentNs, "Its start, on the rank's own clock", kSql},
            [](auto& step) { return step.time.span.start_ns; });
  steps.add({"duration_ns", kNs, "Until the next step starts", kSql},
            [](auto& step) { return step.time.span_ns(); });
  indices.add({"host_start_ns", kMomentNs, "The start of its range", kData}, [=](ItemIndex at) {
    return results.aligned_ns(at.list, results.report.ranks[at.list].steps[at.item].host.start_ns);
  });
  steps.add({"host_duration_ns", kNs, "The length of its range", kData},
            [](auto& step) { return step.host.length_ns(); });
  steps.add({"whole", kFlag, "Neither the capture's end nor the window cuts it", kData},
            &StepBreakdown::is_whole);
  add_parts(steps.part(&StepBreakdown::time));
  return table;
}

Table slowest_steps_table(Results results) {
  std::set<std::array<Value, 3>> slowest;
  for (const analysis::StepSummary& step : results.report.steps)
    slowest.insert({step.number, std::int64_t{step.slowest}, step.time.span.start_ns});
  const Table all = steps_table(results);
  const Table steps = all.where([&](std::size_t row) {
    return slowest.contains(
        {all["step"].value(row), all["rank_index"].value(row), all["start_ns"].value(row)});
  });
  return steps.with_rows(steps.order_by(steps["step"], false));
}

Table step_causes_table(Results results) {
  std::vector<CauseRow> rows;
  for (const std::uint32_t rank : shown_ranks(results.report)) {
    list_step_causes(results.report.ranks[rank], rank, rows);
  }
  std::erase_if(rows, costs_nothing);
  return tabulate_causes(results.run, std::move(rows));
}

Table rank_causes_table(Results results) {
  std::vector<CauseRow> rows;
  for (const std::uint32_t rank : shown_ranks(results.report)) {
    list_causes(results.report.ranks[rank].exposure.totals, rank, std::nullopt, rows);
  }
  return tabulate_causes(results.run, std::move(rows));
}

Table mean_causes_table(Results results) {
  std::vector<CauseRow> rows;
  list_causes(results.report.causes, 0, std::nullopt, rows);
  std::erase_if(rows, costs_nothing);
  return tabulate_causes(results.run, std::move(rows)).in(kScreens);
}

}  // namespace weft::tables
