#include <fmt/format.h>

#include "profiler/tables/report.h"

namespace weft::tables {
namespace {

using enum Unit;
using analysis::KernelTotal;
using analysis::OverlapCost;

template <typename Row>
void add_name(const model::Run& run, const Rows<Row>& rows, const char* title,
              Places places = kEverywhere) {
  rows.add({"name", kName, "As in the trace", places, title},
           [&run](auto& row) { return run.labels[row.label].name; });
}

template <typename Row>
void add_totals(const Rows<const Row&>& rows) {
  rows.add({"calls", kCount, "How many events"}, &Row::calls);
  rows.add({"total_ns", kNs, "Their time. Those that run at once each count in full"},
           &Row::total_ns);
}

void add_kernel(const model::Run& run, const Rows<const KernelTotal&>& kernels) {
  add_name(run, kernels, "kernel", kNotSql);  // SQL has it in `labels`.
  kernels.add({"label_id", kId, "Its row of `labels`", kSql}, &KernelTotal::label);
  add_totals(kernels);
  kernels.add({"exposed_ns", kNs, "Of communication, the part with no compute beside it", kNotSql},
              [](const KernelTotal& one) {
                return known_if(one.work == analysis::Work::kCommunication, one.exposed_ns);
              });
  kernels.add({"exposed_ns", kNs, "Exposed communication; 0 for other work", kSql},
              &KernelTotal::exposed_ns);
  kernels.add({"mean_ns", kNs, "The mean event's time", kViewer},
              [](auto& one) { return one.total_ns / one.calls; });
  kernels.add({"work", kWord, "communication, compute, copy or unknown", kData | kViewer | kPage},
              [](auto& one) { return work_name(one.work); });
}

}  // namespace

Table kernels_table(const model::Run& run, std::vector<KernelTotal> kernels) {
  Table table;
  add_kernel(run, rows_of(table, std::move(kernels)));
  return table;
}

Table rank_kernels_table(Results results) {
  const std::vector<analysis::RankReport>& ranks = results.report.ranks;
  Table table;
  const auto indices = rows_of(table, index_items(ranks, &analysis::RankReport::kernels));
  add_rank(results.run, indices.part(&ItemIndex::list), kNotSql);
  add_kernel(results.run,
             indices.part([&](ItemIndex at) -> auto& { return ranks[at.list].kernels[at.item]; }));
  return table;
}

Table ranges_table(Results results) {
  Table table;
  const auto ranges = rows_of(table, results.report.ranges);
  ranges.add({"name", kPhrase, "As in the trace", kEverywhere, "host range"},
             [=](auto& one) { return results.run.labels[one.label].name; });
  add_totals(ranges);
  ranges.add({"mean_ns", kNs, "The mean range's time", kScreens},
             [](auto& one) { return one.total_ns / one.calls; });
  return table;
}

Table slowdowns_table(Results results) {
  using analysis::KernelSlowdown;
  Table table;
  const auto kernels = rows_of(table, results.report.overlap_cost.kernels);
  add_name(results.run, kernels, "kernel");
  kernels.add({"slowdown", kFactor, "Its time beside communication over that alone"},
              [](auto& one) {
                return static_cast<double>(one.overlapped_ns) / static_cast<double>(one.solo_ns);
              });
  kernels.add({"overlapped_ns", kNs, "What its overlapped calls took"},
              &KernelSlowdown::overlapped_ns);
  kernels.add({"if_alone_ns", kNs, "What as many take alone"}, &KernelSlowdown::solo_ns);
  kernels.add({"calls", kCount, "Those beside communication"}, &KernelSlowdown::overlapped_calls);
  kernels.add({"calls_alone", kCount, "Those that ran alone"}, &KernelSlowdown::solo_calls);
  return table;
}

Table overlap_cost_table(Results results) {
  Table table;
  const auto cost = rows_of(table, std::vector{results.report.overlap_cost});
  const auto estimated = [](auto figure) {
    return [figure](const OverlapCost& all) {
      return known_if(all.estimate.has_value(),
                      all.estimate.value_or(OverlapCost::Estimate()).*figure);
    };
  };
  cost.add({"overlapped_calls", kCount, "Kernels that ran mostly beside communication"},
           &OverlapCost::overlapped_calls);
  cost.add({"compared_calls", kCount, "Those that also ran alone"}, &OverlapCost::compared_calls);
  cost.add({"sampled", kFlag, "Only some were examined"},
           [](auto& all) { return all.examined_ns < all.overlapped_ns; });
  cost.add({"coverage_pct", kPercent, "The share of the examined time that was compared"},
           [](auto& all) { return known_if(all.examined_ns > 0, all.coverage_pct()); });
  cost.add({"slowdown", kFactor, "Their time over that alone"},
           estimated(&OverlapCost::Estimate::slowdown));
  cost.add({"slowdown_low", kFactor, "Its lower quartile"}, estimated(&OverlapCost::Estimate::low));
  cost.add({"slowdown_high", kFactor, "Its upper quartile"},
           estimated(&OverlapCost::Estimate::high));
  cost.add({"cost_ns", kNs, "Summed over the ranks"}, estimated(&OverlapCost::Estimate::cost_ns));
  cost.add({"too_little_evidence", kPhrase, "Why there is no slowdown"},
           [](auto& all) { return known_if(!all.estimate, all.doubt); });
  return table;
}

std::string overlap_cost_text(const OverlapCost& cost) {
  if (cost.overlapped_calls == 0) return "";
  if (!cost.estimate) return fmt::format("too little evidence: {}.", cost.doubt);
  return fmt::format(
      "kernels take {:.2f}x as long (quartiles {:.2f}x, {:.2f}x; covers {:.0f}% of {}).",
      cost.estimate->slowdown, cost.estimate->low, cost.estimate->high, cost.coverage_pct(),
      cost.examined_ns < cost.overlapped_ns ? "a sample" : "overlapped time");
}

Table classes_table(const analysis::Analysis& analysis) {
  using analysis::Verdict;
  const model::Run& run = analysis.run();
  Table table;
  const auto names = rows_of(table, list_classes(analysis));
  const auto verdicts = names.part(&analysis::ClassedName::verdict);
  add_name(run, names, "name");
  names.add({"category", kWord, "As in the trace", kData},
            [&run](auto& one) { return run.labels[one.label].category; });
  verdicts.add({"work", kWord, "What it counts as", kEverywhere, "class"},
               [](auto& one) { return work_name(one.work); });
  verdicts.add({"rule", kWord, "What decided that"}, &Verdict::rule);
  verdicts.spell([](auto& one) { return (one.by_user ? "yours: " : "") + one.rule; });
  verdicts.add({"by_user", kFlag, "The rule is one of the user's", kData}, &Verdict::by_user);
  add_totals(names);
  return table;
}

}  // namespace weft::tables
