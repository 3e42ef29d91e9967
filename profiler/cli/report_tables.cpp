#include "profiler/cli/report_tables.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "profiler/analysis/words.h"
#include "profiler/cli/table.h"
#include "storage/model/text.h"

namespace weft::cli {
namespace {

using analysis::Breakdown;
using analysis::rank_text;
using model::format_duration;

constexpr std::size_t kRowsShown = 3;
constexpr std::size_t kKernelNameWidth = 68;
constexpr std::size_t kLeastIssuerWidth = 13;
constexpr double kBarWidth = 20;

// Each part ends where its running total does, so that rounding never adds up.
std::string span_bar(const Breakdown& time, std::int64_t longest_span_ns) {
  std::string bar;
  std::int64_t until_ns = 0;
  const auto extend = [&](std::int64_t ns, char letter) {
    until_ns += ns;
    const double share = static_cast<double>(until_ns) /
                         static_cast<double>(std::max<std::int64_t>(longest_span_ns, 1));
    bar.resize(static_cast<std::size_t>(std::lround(kBarWidth * share)), letter);
  };
  extend(time.exposed_comm_ns, '#');
  extend(time.overlapped_ns, '+');
  extend(time.compute_only_ns, '=');
  extend(time.copy_ns + time.idle_ns, '.');
  extend(time.unknown_ns, '?');
  return bar;
}

struct TimeRow {
  std::string name;
  Breakdown time;
};

std::string time_table(const std::string& heading, const std::vector<TimeRow>& rows) {
  if (rows.empty()) return "";
  std::int64_t longest_ns = 0;
  for (const TimeRow& row : rows) longest_ns = std::max(longest_ns, row.time.span_ns());
  const auto cell = [](std::int64_t ns) {
    return fmt::format("{:>7}", ns == 0 ? "-" : format_duration(ns));
  };
  Table table("rrrrrrrrl", {heading, "span", "exposed#", "hidden+", "compute=", "copies.", "idle.",
                            "overlap", ""});
  for (const TimeRow& row : rows) {
    const Breakdown& time = row.time;
    const auto comm_ns = static_cast<double>(time.overlapped_ns + time.exposed_comm_ns);
    table.add_row(
        {row.name, cell(time.span_ns()), cell(time.exposed_comm_ns), cell(time.overlapped_ns),
         cell(time.compute_only_ns), cell(time.copy_ns), cell(time.idle_ns),
         comm_ns == 0
             ? "-"
             : fmt::format("{:.1f}%", 100 * static_cast<double>(time.overlapped_ns) / comm_ns),
         span_bar(time, longest_ns)});
  }
  return table.text();
}

/// The largest, the smallest, and some evenly between.
void keep_a_spread(std::vector<TimeRow>& rows, std::size_t count,
                   std::int64_t (*size_of)(const Breakdown&)) {
  std::stable_sort(rows.begin(), rows.end(), [&](const TimeRow& a, const TimeRow& b) {
    return size_of(a.time) > size_of(b.time);
  });
  for (std::size_t i = 1; i < count; ++i) rows[i] = rows[i * (rows.size() - 1) / (count - 1)];
  rows.resize(count);
}

std::string group_text(const analysis::Collectives& all, std::uint32_t index) {
  if (index == analysis::kNoIndex) return "?";
  const analysis::ProcessGroup& group = all.groups[index];
  return shortened(group.name, 10) + (group.size ? fmt::format(" ({})", *group.size) : "");
}

std::string bytes_text(std::optional<std::int64_t> bytes) {
  return bytes ? model::format_bytes(*bytes) : "?";
}

std::string rate_text(std::optional<double> gbps) {
  if (!gbps) return "?";
  return *gbps < 0.001 ? "<0.001" : fmt::format("{:.{}f}", *gbps, *gbps < 1 ? 3 : 1);
}

std::string totals_table(const analysis::Report& report, bool all, std::size_t issuer_width) {
  const std::vector<analysis::CollectiveTotal>& totals = report.collectives->totals;
  const bool is_cut = !all && totals.size() > kRowsShown;
  Table table("lrlrrrrrl",
              {is_cut ? fmt::format("top {} of {}", kRowsShown, totals.size()) : "op", "size",
               "group", "calls", "exposed", "waiting", "algbw", "busbw", "(GB/s) issuer"});
  for (std::size_t i = 0; i < (is_cut ? kRowsShown : totals.size()); ++i) {
    const analysis::CollectiveTotal& total = totals[i];
    table.add_row(
        {op_name(total.op), bytes_text(total.bytes), group_text(*report.collectives, total.group),
         model::format_count(std::ssize(total.collectives)), format_duration(total.exposed_ns),
         total.wait_ns ? format_duration(*total.wait_ns) : "?", rate_text(total.algbw_gbps),
         rate_text(total.busbw_gbps),
         all ? total.issuer : shortened(analysis::brief_name(total.issuer), issuer_width)});
  }
  return table.text();
}

}  // namespace

std::string ranks_table(const model::Run& run, const analysis::Report& report,
                        std::size_t most_rows) {
  if (report.kernels.empty()) return "";
  std::vector<TimeRow> rows;
  bool any_on_host = false;
  for (std::uint32_t i = 0; i < report.ranks.size(); ++i) {
    if (!report.ranks[i].counts()) continue;
    const bool on_host = report.ranks[i].figures.basis == analysis::Basis::kHost;
    any_on_host = any_on_host || on_host;
    rows.push_back({rank_text(run, i) + (on_host ? "*" : ""), report.ranks[i].time});
  }
  std::string notes;
  if (rows.size() > most_rows) {
    keep_a_spread(rows, kRowsShown, [](const Breakdown& time) { return time.exposed_comm_ns; });
    notes = fmt::format("The most exposed, the median and the least exposed of {}.\n",
                        counted(report.counted_ranks, "rank"));
  }
  if (any_on_host) notes += "* Measured on the host, since the rank has no device work.\n";
  return time_table("rank", rows) + notes;
}

std::string steps_table(const model::Run& run, const analysis::Report& report, bool all) {
  std::vector<TimeRow> rows;
  const bool has_peers = run.ranks.size() > 1;
  for (const analysis::StepSummary& step : report.steps) {
    if (!all && !step.is_whole) continue;
    const std::string rank = has_peers ? " on " + rank_text(run, step.slowest) : "";
    rows.push_back(
        {std::to_string(step.number) + rank + (step.is_whole ? "" : " (cut)"), step.time});
  }
  if (!all && rows.size() < 2) return "";  // The ranks' table has said it.
  std::string notes;
  if (!all && rows.size() > kRowsShown) {
    notes = fmt::format("The slowest, the median and the fastest of {}{}.\n",
                        counted(std::ssize(rows), "step"),
                        has_peers ? ", each on its slowest rank" : "");
    keep_a_spread(rows, kRowsShown, [](const Breakdown& time) { return time.span_ns(); });
  }
  return time_table(has_peers ? "step on rank" : "step", rows) + notes;
}

std::string rank_steps_table(const model::Run& run, const analysis::Report& report) {
  std::vector<std::pair<std::int64_t, TimeRow>> numbered;
  for (std::uint32_t i = 0; i < report.ranks.size(); ++i) {
    if (!report.ranks[i].is_shown) continue;
    for (const analysis::StepBreakdown& step : report.ranks[i].steps) {
      numbered.emplace_back(step.number,
                            TimeRow{fmt::format("{} on {}{}", step.number, rank_text(run, i),
                                                step.is_whole ? "" : " (cut)"),
                                    step.time});
    }
  }
  if (numbered.empty()) return "No steps: name the range that marks one with --step-name.\n";
  std::stable_sort(numbered.begin(), numbered.end(),
                   [](const auto& a, const auto& b) { return a.first < b.first; });
  std::vector<TimeRow> rows;
  rows.reserve(numbered.size());
  for (auto& entry : numbered) rows.push_back(std::move(entry.second));
  return time_table("step on rank", rows);
}

std::string ranges_table(const model::Run& run, const analysis::Report& report, bool all) {
  constexpr std::size_t kRangesShown = 8;
  if (report.ranges.empty()) return "";
  Table table("rrrl", {"total", "calls", "mean", "host range"});
  for (std::size_t i = 0; i < report.ranges.size() && (all || i < kRangesShown); ++i) {
    const analysis::RangeTotal& range = report.ranges[i];
    const std::string& name = run.labels[range.label].name;
    table.add_row({format_duration(range.total_ns), model::format_count(range.calls),
                   format_duration(range.total_ns / range.calls),
                   all ? name : shortened(name, kKernelNameWidth)});
  }
  return table.text();
}

std::string kernels_table(const model::Run& run, const analysis::Report& report,
                          analysis::Work work, bool all) {
  const bool communicates = work == analysis::Work::kCommunication;
  const std::string heading = fmt::format("{}{}", analysis::work_name(work),
                                          run.ranks.size() > 1 ? ", summed over the ranks" : "");
  Table table = communicates ? Table("rrrl", {"exposed", "total", "calls", heading})
                             : Table("rrl", {"total", "calls", heading});
  std::size_t count = 0;
  for (const analysis::KernelTotal& kernel : report.kernels) {
    if (kernel.work != work || (++count > kRowsShown && !all)) continue;
    std::string_view name = run.labels[kernel.label].name;
    if (name.starts_with("void ")) name.remove_prefix(5);
    std::vector<std::string> cells = {format_duration(kernel.total_ns),
                                      model::format_count(kernel.calls),
                                      all ? std::string(name) : shortened(name, kKernelNameWidth)};
    if (communicates) cells.insert(cells.begin(), format_duration(kernel.exposed_ns));
    table.add_row(std::move(cells));
  }
  return count == 0 ? "" : table.text();
}

std::string slowdown_table(const model::Run& run, const analysis::Report& report) {
  Table table("rrrrrl", {"slowdown", "overlapped", "if alone", "calls", "twins", "kernel"});
  for (const analysis::KernelSlowdown& kernel : report.overlap_cost.kernels) {
    table.add_row({fmt::format("{:.2f}x", static_cast<double>(kernel.overlapped_ns) /
                                              static_cast<double>(kernel.solo_ns)),
                   format_duration(kernel.overlapped_ns), format_duration(kernel.solo_ns),
                   model::format_count(kernel.overlapped_calls),
                   model::format_count(kernel.solo_calls), run.labels[kernel.label].name});
  }
  return report.overlap_cost.kernels.empty() ? "" : table.text();
}

std::string collective_totals_table(const analysis::Report& report, bool all) {
  if (report.collectives->totals.empty()) return "";
  // The issuer comes last, and gets what the other columns leave of the screen.
  const std::size_t used = totals_table(report, all, kLeastIssuerWidth).find("(GB/s)");
  return totals_table(report, all, std::max(used + kLeastIssuerWidth, kScreenColumns) - used);
}

std::string collectives_table(const model::Run& run, const analysis::Report& report,
                              std::int64_t origin_ns) {
  const analysis::Collectives& all = *report.collectives;
  Table table("rlrlrrrrrrl", {"start ms", "op", "size", "group", "ranks", "last", "late by",
                              "transfer", "algbw", "busbw", "(GB/s) issuer"});
  for (const analysis::Collective& one : all.matched) {
    const std::optional<std::uint32_t> last = one.last_rank_index;
    table.add_row({fmt::format("{:.3f}", static_cast<double>(one.time.start_ns - origin_ns) / 1e6),
                   op_name(one.op), bytes_text(one.bytes), group_text(all, one.group),
                   model::format_count(std::ssize(one.calls)), last ? rank_text(run, *last) : "?",
                   last ? format_duration(one.late_ns) : "?", format_duration(one.transfer_ns),
                   rate_text(one.algbw_gbps), rate_text(one.busbw_gbps),
                   all.call(one.calls.front()).issuer});
  }
  return all.matched.empty() ? "" : table.text();
}

std::string clocks_table(const model::Run& run, const analysis::Report& report) {
  Table table("rrr", {"rank", "clock moved by", "error"});
  bool any_moved = false;
  for (std::uint32_t i = 0; i < report.collectives->ranks.size(); ++i) {
    const analysis::RankCalls& rank = report.collectives->ranks[i];
    any_moved = any_moved || rank.clock_offset_ns != 0;
    table.add_row({rank_text(run, i), format_duration(rank.clock_offset_ns),
                   rank.clock_error_ns ? format_duration(*rank.clock_error_ns) : "?"});
  }
  return any_moved ? table.text() : "";
}

}  // namespace weft::cli
