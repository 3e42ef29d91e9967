#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "profiler/cli/report_format.h"
#include "profiler/cli/table.h"
#include "storage/model/text.h"

namespace weft::cli {
namespace {

using analysis::RankFigures;
using model::format_duration;

constexpr std::size_t kRanksShown = 16;
constexpr std::size_t kKernelsShown = 5;
constexpr std::size_t kKernelNameWidth = 68;
constexpr double kBarWidth = 32;

double share_of(std::int64_t part, std::int64_t whole) {
  return whole == 0 ? 0 : static_cast<double>(part) / static_cast<double>(whole);
}

bool more_exposed(const RankFigures& a, const RankFigures& b) {
  return a.exposed_comm_ns() > b.exposed_comm_ns();
}

std::string rank_label(const RankFigures& rank) {
  return rank.rank ? std::to_string(*rank.rank) : "?";
}

std::string heading_text(const Selected& selected) {
  const model::Run& run = selected.run;
  std::string text = fmt::format(
      "{}: {}, {} ({})\n", model::printable(run.name), counted(std::ssize(run.ranks), "rank"),
      counted(static_cast<std::int64_t>(run.event_count()), "event"), model::printable(run.kind));
  if (const auto link = paced_link(run.attributes)) {
    text += fmt::format("Link paced to {}: transfers were slowed on purpose.\n",
                        model::printable(*link));
  }
  if (run.attributes.contains(model::attribute::kSimulatedGpu)) {
    text += "Simulated GPU: a CPU stood in for it, so the times say nothing about hardware.\n";
  }
  if (!selected.steps.empty()) text += fmt::format("Steps: {}\n", selected.steps);
  if (const auto& offsets = selected.offsets) {
    const auto spell = [](std::int64_t offset_ns, std::int64_t open_ns, const char* open) {
      return offset_ns == open_ns ? std::string(open) : format_duration(offset_ns);
    };
    text += fmt::format("Window: {} to {}\n",
                        spell(offsets->start_ns, analysis::kAllTime.start_ns, "the start"),
                        spell(offsets->end_ns, analysis::kAllTime.end_ns, "the end"));
  }
  // The messages go to stderr; this line stays with a report that is redirected.
  for (const model::Warning& warning : run.warnings) {
    text += &warning == &run.warnings.front() ? "Warnings: " : ", ";
    text += fmt::format("{} ({})", model::printable(warning.code), warning.count);
  }
  return run.warnings.empty() ? text : text + '\n';
}

std::string verdict_text(const std::vector<RankFigures>& ranks) {
  double comm_ns = 0;
  double exposed_ns = 0;
  for (const RankFigures& rank : ranks) {
    comm_ns += static_cast<double>(rank.comm_ns);
    exposed_ns += static_cast<double>(rank.exposed_comm_ns());
  }
  if (comm_ns == 0) return "No communication was found.\n";
  if (exposed_ns == 0) return "All communication is hidden behind compute.\n";
  const RankFigures& worst = *std::min_element(ranks.begin(), ranks.end(), more_exposed);
  return fmt::format(
      "{:.1f}% of communication is exposed{}: {}, {:.0f}% of its span.\n",
      100 * exposed_ns / comm_ns,
      ranks.size() > 1 ? fmt::format(". Rank {} has the most", rank_label(worst)) : "",
      format_duration(worst.exposed_comm_ns()),
      100 * share_of(worst.exposed_comm_ns(), worst.span_ns));
}

// Each part ends where its running total does, so that rounding never adds up.
std::string span_bar(const RankFigures& rank, std::int64_t longest_span_ns) {
  std::string bar;
  const auto extend = [&](std::int64_t until_ns, char letter) {
    const auto cells = std::lround(kBarWidth * share_of(until_ns, longest_span_ns));
    bar.resize(static_cast<std::size_t>(cells), letter);
  };
  extend(rank.exposed_comm_ns(), '#');
  extend(rank.comm_ns, '+');
  extend(rank.exposed_comm_ns() + rank.compute_ns, '=');
  extend(rank.span_ns, '.');
  return bar;
}

std::string ranks_text(std::vector<RankFigures> ranks, bool all) {
  std::string notes;
  if (!all && ranks.size() > kRanksShown) {
    notes = fmt::format("These are the {} most exposed of {}; --all lists every one.\n",
                        kRanksShown, counted(std::ssize(ranks), "rank"));
    std::stable_sort(ranks.begin(), ranks.end(), more_exposed);
    ranks.resize(kRanksShown);
  }
  std::int64_t longest_span_ns = 0;
  for (const RankFigures& rank : ranks) longest_span_ns = std::max(longest_span_ns, rank.span_ns);

  Table table("rrrrrrrl", {"rank", "span", "compute", "comm", "hidden", "exposed", "overlap",
                           "#exposed +hidden =compute .other"});
  bool any_on_host = false;
  for (const RankFigures& rank : ranks) {
    const bool on_host = rank.basis == analysis::Basis::kHost;
    any_on_host = any_on_host || on_host;
    const std::optional<double> overlap = rank.overlap_pct();
    table.add_row({rank_label(rank) + (on_host ? "*" : ""), format_duration(rank.span_ns),
                   format_duration(rank.compute_ns), format_duration(rank.comm_ns),
                   format_duration(rank.overlapped_ns), format_duration(rank.exposed_comm_ns()),
                   overlap ? fmt::format("{:.1f}%", *overlap) : "-",
                   span_bar(rank, longest_span_ns)});
  }
  if (any_on_host) notes += "* Measured on the host, since the rank has no device work.\n";
  return table.text() + notes;
}

std::string kernels_text(const model::Run& run, const analysis::Report& report, analysis::Work work,
                         bool all) {
  const bool communicates = work == analysis::Work::kCommunication;
  Table table("rrrl", {communicates ? "exposed" : "", "total", "calls",
                       fmt::format("{}{}", analysis::work_name(work),
                                   run.ranks.size() > 1 ? ", summed over the ranks" : "")});
  std::size_t count = 0;
  for (const analysis::KernelTotal& kernel : report.kernels) {
    if (kernel.work != work || (++count > kKernelsShown && !all)) continue;
    std::string_view name = run.labels[kernel.label].name;
    if (name.starts_with("void ")) name.remove_prefix(5);
    table.add_row({communicates ? format_duration(kernel.exposed_ns) : "       ",
                   format_duration(kernel.total_ns), model::format_count(kernel.calls),
                   all ? std::string(name) : shortened(name, kKernelNameWidth)});
  }
  if (count > kKernelsShown && !all) {
    table.add_row({"", "", "", fmt::format("and {} more (--all)", count - kKernelsShown)});
  }
  return count == 0 ? "" : '\n' + table.text();
}

}  // namespace

std::string report_as_text(const Selected& selected, const analysis::Report& report, bool all) {
  std::vector<RankFigures> ranks;
  ranks.reserve(report.ranks.size());
  for (const analysis::RankReport& rank : report.ranks) ranks.push_back(rank.figures);
  std::string text = fmt::format("{}\n{}\n{}", heading_text(selected), verdict_text(ranks),
                                 ranks_text(ranks, all));
  text += kernels_text(selected.run, report, analysis::Work::kCommunication, all);
  text += kernels_text(selected.run, report, analysis::Work::kCompute, all);
  if (all) text += kernels_text(selected.run, report, analysis::Work::kLocalCopy, all);
  return text;
}

}  // namespace weft::cli
