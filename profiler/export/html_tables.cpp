#include "profiler/export/html_tables.h"

#include <fmt/format.h>

#include <algorithm>

#include "profiler/export/html_markup.h"
#include "profiler/timeline/labels.h"
#include "profiler/timeline/timeline.h"
#include "storage/model/text.h"

namespace weft::writers::html {
namespace {

using Cells = std::vector<std::vector<std::string>>;
using model::format_duration;

constexpr std::size_t kMostTableRows = 12;
constexpr std::size_t kMostLateRanks = 5;

std::string left_out(std::size_t count, std::size_t shown, std::string_view noun) {
  if (count <= shown) return "";
  return note(fmt::format("The first {} of {}.", shown, count_of(count, noun)));
}

/// The exposed part of `all_ns`, then the rest.
std::string exposure_bar(std::int64_t exposed_ns, std::int64_t all_ns, std::int64_t longest_ns,
                         const char* rest_style = "comm") {
  const auto scale = static_cast<double>(longest_ns);
  return "<div class=\"bar\">" + bar(static_cast<double>(exposed_ns), scale, "exposed") +
         bar(static_cast<double>(all_ns - exposed_ns), scale, rest_style) + "</div>";
}

/// Short, with the whole name on hover.
std::string code_name(std::string_view name) {
  return fmt::format(R"(<span title="{}">{}</span>)", text(name, 600),
                     text(timeline::short_name(name), 100));
}

/// With the start of its template arguments, which is all that tells many kernels apart.
std::string kernel_name(std::string_view name) {
  const std::size_t arguments = name.find('<');
  if (arguments == std::string_view::npos) return code_name(name);
  return fmt::format("{}<small>{}</small>", code_name(name), text(name.substr(arguments), 64));
}

std::string group_name(const analysis::Collectives& collectives, std::uint32_t index) {
  if (index == analysis::kNoIndex) return "–";
  const analysis::ProcessGroup& group = collectives.groups[index];
  std::string name = text(group.description.empty() ? group.name : group.description, 24);
  if (group.is_inferred && !name.starts_with("inferred")) name += " (inferred)";
  return group.size ? fmt::format("{} <small>{} ranks</small>", name, *group.size) : name;
}

std::string describe_overlap_cost(const analysis::OverlapCost& cost) {
  if (cost.overlapped_calls == 0) return "";
  if (!cost.estimate) {
    return note("What overlap cost the kernels: too little evidence (" + text(cost.doubt) + ").");
  }
  return note(fmt::format(
      "Beside communication, kernels took {:.2f}× their time alone (quartiles {:.2f}× to {:.2f}×). "
      "The comparison covers {:.0f}% of the overlapped kernel time.",
      cost.estimate->slowdown, cost.estimate->low, cost.estimate->high, cost.coverage_pct()));
}

}  // namespace

std::string collective_table(const analysis::Report& report) {
  const std::vector<analysis::CollectiveTotal>& totals = report.collectives->totals;
  if (totals.empty()) return "";
  const std::size_t shown = std::min(totals.size(), kMostTableRows);
  std::int64_t longest_ns = 0;
  for (std::size_t i = 0; i < shown; ++i) longest_ns = std::max(longest_ns, totals[i].busy_ns);
  Cells rows = {{"op", "size", "group", "calls", "", "exposed", "total", "waiting", "busbw GB/s",
                 "issued by"}};
  for (std::size_t i = 0; i < shown; ++i) {
    const analysis::CollectiveTotal& total = totals[i];
    rows.push_back({op_name(total.op), total.bytes ? model::format_bytes(*total.bytes) : "–",
                    group_name(*report.collectives, total.group),
                    model::format_count(std::ssize(total.collectives)),
                    exposure_bar(total.exposed_ns, total.busy_ns, longest_ns),
                    format_duration(total.exposed_ns), format_duration(total.busy_ns),
                    total.wait_ns ? share_of(*total.wait_ns, total.busy_ns) : "–",
                    figure(total.busbw_gbps), code_name(total.issuer)});
  }
  return note(
             "Times are means over the ranks. Bandwidth leaves out the waiting for peers, where "
             "their calls are in the trace. A dash is a figure that the trace does not tell.") +
         table("lrlrlrrrrw", rows) + left_out(totals.size(), shown, "kind");
}

std::string late_rank_table(const model::Run& run, const analysis::Report& report) {
  const std::vector<analysis::LateRank>& late_ranks = report.collectives->late_ranks;
  if (late_ranks.empty()) return "";
  Cells rows = {{"", "last in", "late by", "before its capture", "what it did instead"}};
  for (const analysis::LateRank& late : late_ranks) {
    if (rows.size() > kMostLateRanks) break;
    std::string instead;
    for (std::size_t i = 0; i < std::min<std::size_t>(late.instead.size(), 2); ++i) {
      instead +=
          fmt::format("{}{} <small>{}</small>", i == 0 ? "" : ", ", code_name(late.instead[i].name),
                      format_duration(late.instead[i].total_ns));
    }
    rows.push_back({timeline::rank_name(run.ranks[late.rank_index]),
                    count_of(late.collectives.size(), "call"), format_duration(late.late_ns),
                    format_duration(late.brought_in_ns), instead});
  }
  return "<h3>Who the others waited for</h3>" + table("lrrrw", rows) +
         left_out(late_ranks.size(), kMostLateRanks, "late rank");
}

std::string cause_table(const analysis::Report& report) {
  std::int64_t all_ns = 0;
  for (const analysis::CauseTotal& cause : report.causes) all_ns += cause.ns;
  if (all_ns == 0) return "";
  Cells rows = {{"cause", "", "mean per rank", "share", "of it observed, not inferred"}};
  for (std::size_t i = 0; i < report.causes.size(); ++i) {
    const analysis::CauseTotal& cause = report.causes[i];
    if (cause.ns == 0) continue;
    rows.push_back({analysis::cause_text(analysis::kCauses[i]),
                    exposure_bar(cause.ns, cause.ns, all_ns), format_duration(cause.ns),
                    share_of(cause.ns, all_ns), share_of(cause.observed_ns, cause.ns)});
  }
  return "<h3>Why it was exposed</h3>" + table("lwrrr", rows);
}

std::string prediction_table(const analysis::Report& report) {
  if (report.predictions.empty()) return "";
  Cells rows = {{"change", "of", "as traced", "predicted", "range"}};
  for (const analysis::Prediction& one : report.predictions) {
    if (rows.size() > kMostTableRows) break;
    rows.push_back(
        {fmt::format("{}{}<br><small>{}</small>", text(one.what),
                     one.is_bound ? " <span class=\"tag\">at best</span>" : "", text(one.caveat)),
         one.steps > 0 ? "a step" : "the trace", format_duration(one.before_ns),
         "<b>" + format_duration(one.after.ns) + "</b>",
         format_duration(one.after.low_ns) + " to " + format_duration(one.after.high_ns)});
  }
  return note("These are predictions, not measurements, and their savings do not add up.") +
         table("wlrrr", rows) + left_out(report.predictions.size(), kMostTableRows, "prediction");
}

std::string kernel_table(const model::Run& run, const analysis::Report& report) {
  std::vector<analysis::KernelTotal> kernels = report.kernels;
  std::erase_if(kernels,
                [](const auto& one) { return one.work == analysis::Work::kCommunication; });
  if (kernels.empty()) return "";
  Cells rows = {{"kernel", "calls", "", "summed over the ranks"}};
  for (const analysis::KernelTotal& kernel : kernels) {
    if (rows.size() > kMostTableRows) break;
    rows.push_back({kernel_name(run.labels[kernel.label].name), model::format_count(kernel.calls),
                    exposure_bar(0, kernel.total_ns, kernels.front().total_ns,
                                 kernel.work == analysis::Work::kCompute ? "compute" : "copy"),
                    format_duration(kernel.total_ns)});
  }
  return table("wrlr", rows) + left_out(kernels.size(), kMostTableRows, "kernel") +
         describe_overlap_cost(report.overlap_cost);
}

}  // namespace weft::writers::html
