#include "profiler/tables/text/report.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "profiler/analysis/words.h"
#include "profiler/tables/caveats.h"
#include "profiler/tables/formats.h"
#include "profiler/tables/summary.h"
#include "storage/model/text.h"

namespace weft::tables {
namespace {

using analysis::Report;
using model::counted;
using model::format_duration;

// These keep a report to one screen.
constexpr std::int64_t kScreenLines = 36;
constexpr std::size_t kRanksShown = 8;
constexpr std::size_t kRanksShownIfTight = 4;
constexpr std::size_t kFindingsShown = 3;
constexpr std::size_t kNotesShown = 2;
constexpr std::size_t kRowsShown = 3;
constexpr std::size_t kRangesShown = 8;
constexpr std::size_t kPredictionsShown = 2;  // Beside the bounds.

/// Some idle time is usual, so the report tells only of more than this share of the span.
constexpr double kNotableIdleShare = 1.0 / 3;

constexpr const char* kWholeSpan = "whole span";
constexpr const char* kStepTime = "step time";

std::string share_text(std::int64_t part, std::int64_t whole) {
  return analysis::percent_text(static_cast<double>(part), static_cast<double>(whole));
}

std::string opening_text(Results results, bool all) {
  const std::string step = step_text(results);
  if (step.empty()) return "";
  return paragraph("", step) + terminal_text(path_summary_table(results.path(), all), false);
}

std::string finding_text(Results results, const analysis::Finding& finding, std::size_t number) {
  const Report& report = results.report;
  const std::string ranks =
      results.run.ranks.size() > 1 ? analysis::ranks_text(results.run, finding.ranks) + ", " : "";
  const std::string window = analysis::window_text(
      {finding.window.start_ns - report.origin_ns, finding.window.end_ns - report.origin_ns});
  return paragraph(
             fmt::format("{}. ", number),
             finding.message + (finding.is_repeat ? " Another finding has the same cause." : "")) +
         paragraph("   Try: ", finding.advice) +
         paragraph(
             "   Gain: ",
             fmt::format("{}, {} of {} ({}). See {}--window {}", format_duration(finding.gain_ns),
                         gain_share_text(results, finding), period_text(results.path()),
                         certainty_text(finding), ranks, window));
}

/// Unlike the path, these figures are of the mean rank's own timeline, from its first work to last.
std::string exposure_text(const Report& report) {
  if (report.counted_ranks == 0) return "";
  double unknown_ns = 0;
  double comm_ns = 0;
  double exposed_ns = 0;
  for (const analysis::RankReport& rank : report.ranks) {
    if (!rank.counts()) continue;
    unknown_ns += static_cast<double>(rank.time.unknown_ns);
    comm_ns += static_cast<double>(rank.figures.comm_ns);
    exposed_ns += static_cast<double>(rank.figures.exposed_comm_ns());
  }
  const auto ranks = static_cast<double>(report.counted_ranks);
  std::string text;
  if (unknown_ns > 0) {
    text = fmt::format(
        "{} of the span is unknown, in CUDA graphs whose kernels were not recorded. Outside them: ",
        analysis::percent_text(unknown_ns / ranks, static_cast<double>(report.mean_span_ns)));
  }
  if (comm_ns == 0) return paragraph("", text + "No communication was found.");
  if (exposed_ns == 0) return paragraph("", text + "All communication is hidden behind compute.");
  const auto mean_ns = static_cast<std::int64_t>(exposed_ns / ranks);
  text += fmt::format("{:.1f}% of communication is exposed: {}, {} of the {}whole span.",
                      100 * exposed_ns / comm_ns, format_duration(mean_ns),
                      share_text(mean_ns, report.mean_span_ns),
                      report.counted_ranks > 1 ? "mean rank's " : "");
  const auto notable_ns =
      static_cast<std::int64_t>(kNotableIdleShare * static_cast<double>(report.mean_span_ns));
  const bool is_idle = report.mean_idle_ns > std::max(mean_ns, notable_ns);
  if (is_idle) {
    text +=
        fmt::format(" Another {} is idle.", share_text(report.mean_idle_ns, report.mean_span_ns));
  }
  // Or the two would seem to disagree.
  const std::int64_t waiting_ns =
      report.causes[static_cast<std::size_t>(analysis::Cause::kPeerWait)].ns;
  if (is_idle || waiting_ns > mean_ns / 2)
    text += " On the critical path, a wait counts as what it waits for.";
  return paragraph("", text);
}

std::string causes_text(const Report& report) {
  std::int64_t exposed_ns = 0;
  for (const analysis::CauseTotal& total : report.causes) exposed_ns += total.ns;
  std::string text;
  for (const analysis::Cause cause : analysis::kCauses) {
    const analysis::CauseTotal& total = report.causes[static_cast<std::size_t>(cause)];
    if (total.ns <= exposed_ns / 200) continue;  // It would round to 0%.
    text += fmt::format("{}{} {}", text.empty() ? "" : ", ", share_text(total.ns, exposed_ns),
                        analysis::cause_text(cause));
    if (cause == analysis::Cause::kUnknown) continue;
    text += total.observed_ns > total.ns / 2 ? " (observed)" : " (inferred)";
  }
  return text.empty() ? "" : paragraph("Why exposed: ", text + '.');
}

std::string waiting_text(const Report& report) {
  const analysis::Collectives& all = *report.collectives;
  const std::optional<double> wait_pct = all.wait_pct();
  if (!wait_pct) return "";
  std::string text = fmt::format(
      "{:.1f}% of matched communication, hidden or not, is waiting for peers", *wait_pct);
  if (all.bubble_ns > 0) {
    text += fmt::format(" in collectives, and {} in send and recv",
                        share_text(all.bubble_ns, all.compared_ns));
  }
  text += '.';
  std::int64_t moved_ns = 0;
  std::int64_t error_ns = 0;
  for (const analysis::RankCalls& rank : all.ranks) {
    moved_ns = std::max(moved_ns, std::abs(rank.clock_offset_ns));
    error_ns = std::max(error_ns, rank.clock_error_ns.value_or(0));
  }
  if (moved_ns > 0) {
    text += fmt::format(" Clocks were moved by up to {}, and agree within {}.",
                        format_duration(moved_ns), format_duration(error_ns));
  } else if (error_ns > 0) {
    text += fmt::format(" Clocks agree within {}.", format_duration(error_ns));
  }
  return paragraph("Across ranks: ", text);
}

std::string notes_text(const Report& report, bool all) {
  const std::vector<model::Warning>& notes = report.collectives->notes;
  std::string text;
  for (std::size_t i = 0; i < notes.size(); ++i) {
    if (i == kNotesShown && !all) {
      return text + fmt::format("And {} (--all).\n",
                                counted(static_cast<std::int64_t>(notes.size() - i), "more note"));
    }
    text += paragraph("Note: ", model::printable(notes[i].message) + '.');
  }
  return text;
}

std::string predictions_text(Results results, bool all) {
  const Report& report = results.report;
  if (report.predictions.empty()) return "";
  const analysis::Prediction& first = report.predictions.front();
  Table table = predictions_table(results).where([&](std::size_t row) {
    return all || row < kPredictionsShown || report.predictions[row].is_bound;
  });
  table["what"].title += fmt::format(" ({} takes {} now)", period_text(results.path()),
                                     format_duration(first.before_ns));
  std::string text = terminal_text(table, all);
  if (all) {
    std::set<std::string> told;
    for (const analysis::Prediction& one : report.predictions) {
      if (told.insert(one.caveat).second) text += paragraph("", model::printable(one.caveat));
    }
  } else if (std::ranges::any_of(results.analysis.ranks(), &analysis::RankView::on_device)) {
    text += "No GPU run has validated these predictions.\n";
  }
  return text;
}

/// Ranks or steps, each with a bar. The headings are its legend.
std::string time_table(Table table, const char* span_title) {
  constexpr double kBarWidth = 20;
  constexpr auto kParts = std::to_array<std::pair<const char*, char>>({{"compute_only_ns", '='},
                                                                       {"overlapped_ns", '+'},
                                                                       {"exposed_comm_ns", '#'},
                                                                       {"copy_ns", '.'},
                                                                       {"unknown_ns", '?'},
                                                                       {"idle_ns", '.'}});
  const auto ns_of = [&](const char* part, std::size_t row) {
    return table[part].number(row).value_or(0);
  };
  double longest_ns = 1;
  for (std::size_t row = 0; row < table.size; ++row)
    longest_ns = std::max(longest_ns, ns_of("span_ns", row));
  for (const auto& part : kParts) table[part.first].title += part.second;
  table["compute_ns"].title += "=+";
  table["span_ns"].title = span_title;
  if (table.where("unknown_ns", 0).size == table.size) table["unknown_ns"].places = kData;
  row_numbers(table).add({"", Unit::kWord, "The span by kind"}, [&](std::size_t row) {
    std::string bar;
    double until_ns = 0;
    // Each part ends where its running total does, so that rounding never adds up.
    for (const auto& part : kParts) {
      until_ns += ns_of(part.first, row);
      bar.resize(static_cast<std::size_t>(std::lround(kBarWidth * until_ns / longest_ns)),
                 part.second);
    }
    return bar;
  });
  return terminal_text(table, true);
}

/// The largest, the median and the smallest.
Table spread_of(const Table& table, std::string_view column) {
  const std::vector<std::uint32_t> order = table.order_by(table[column], true);
  return table.with_rows({order.front(), order[(order.size() - 1) / 2], order.back()});
}

std::string ranks_text(Results results, std::size_t most_rows) {
  if (results.report.kernels.empty()) return "";
  Table table = ranks_table(results).where("recorded", 1);
  table["rank"].spelling = [rank = table["rank"], basis = table["basis"]](std::size_t row) {
    return rank.text(row) + (basis.text(row) == "host" ? "*" : "");
  };
  const char* footnote = table.where("basis", "host").size > 0
                             ? "* Measured on the host, since the rank has no device work.\n"
                             : "";
  if (table.size <= most_rows) return time_table(table, kWholeSpan) + footnote;
  return fmt::format("{}The most exposed, the median and the least exposed of {}.\n{}",
                     time_table(spread_of(table, "exposed_comm_ns"), kWholeSpan),
                     counted(results.report.counted_ranks, "rank"), footnote);
}

std::string steps_text(Results results, bool all) {
  Table table = slowest_steps_table(results);
  if (!all) table = table.where("whole", 1);
  if (!all && table.size < 2) return "";  // The ranks' table has said it.
  if (all || table.size <= kRowsShown) return time_table(table, kStepTime);
  return fmt::format("{}The slowest, the median and the fastest of {}{}.\n",
                     time_table(spread_of(table, "span_ns"), kStepTime),
                     counted(static_cast<std::int64_t>(table.size), "step"),
                     results.run.ranks.size() > 1 ? ", each on its slowest rank" : "");
}

std::string totals_text(Results results, bool all) {
  Table table = collective_totals_table(results);
  if (all || table.size <= kRowsShown) return terminal_text(table, all);
  table["op"].title = fmt::format("top {} of {}", kRowsShown, table.size);
  return terminal_text(table.first(kRowsShown), false);
}

std::string kernels_text(Results results, analysis::Work work, bool all) {
  Table table = kernels_table(results.run, results.report.kernels).where("work", work_name(work));
  table["name"].title = fmt::format("{}{}", work_name(work),
                                    results.run.ranks.size() > 1 ? ", summed over the ranks" : "");
  return terminal_text(all ? table : table.first(kRowsShown), all);
}

std::string clocks_text(Results results) {
  const Table table = ranks_table(results).only({"rank", "clock_offset_ns", "clock_error_ns"});
  return table.where("clock_offset_ns", 0).size == table.size ? "" : as_text(table, true);
}

/// Sections with blank lines between them. One that is not needed is left out if it does not fit.
class Screen {
 public:
  explicit Screen(bool is_endless) : is_endless_(is_endless) {}

  void add(const std::string& section) {
    if (!section.empty()) text_ += text_.empty() ? section : '\n' + section;
  }
  bool has_room_for(const std::string& section) const {
    constexpr std::int64_t kSpareLines = 2;  // A blank one and the last.
    return is_endless_ || lines_in(text_) + lines_in(section) + kSpareLines <= kScreenLines;
  }
  void add_if_room(const char* name, const std::string& section) {
    if (section.empty()) return;
    if (has_room_for(section)) {
      add(section);
    } else {
      leave_out(name);
    }
  }
  void leave_out(const std::string& name) { left_out_ += left_out_.empty() ? name : ", " + name; }
  const std::string& left_out() const { return left_out_; }
  const std::string& text() const { return text_; }

 private:
  static std::int64_t lines_in(const std::string& text) {
    return std::count(text.begin(), text.end(), '\n');
  }

  bool is_endless_;
  std::string text_;
  std::string left_out_;
};

/// The first finding always, and the next ones if they leave room for `after`.
void add_findings(Screen& screen, Results results, bool all, const std::string& after) {
  std::vector<const analysis::Finding*> findings = distinct_findings(results.report);
  if (all) {
    findings.clear();
    for (const analysis::Finding& finding : results.report.findings) findings.push_back(&finding);
  }
  if (const std::string text = no_finding_text(results); findings.empty() && !text.empty())
    screen.add(paragraph("", text));
  for (std::size_t i = 0; i < findings.size(); ++i) {
    const std::string text = finding_text(results, *findings[i], i + 1);
    if (!all && i > 0 && (i == kFindingsShown || !screen.has_room_for(text + '\n' + after))) {
      return screen.leave_out(counted(static_cast<std::int64_t>(findings.size() - i), "finding"));
    }
    screen.add(text);
  }
}

}  // namespace

std::string paragraph(std::string_view lead, std::string_view text) {
  return tables::wrapped(lead, text, "   ");
}

std::string heading_text(const analysis::Analysis& analysis) {
  const model::Run& run = analysis.run();
  std::string text = fmt::format(
      "{}: {}, {} ({})\n", model::printable(run.name), counted(std::ssize(run.ranks), "rank"),
      counted(static_cast<std::int64_t>(analysis.event_count()), "event"),
      model::printable(run.kind));
  for (const Caveat& caveat : caveats_of(run.attributes)) {
    text += caveat.sentence + '\n';
  }
  if (!analysis.selection().ranks.empty())
    text += fmt::format("Ranks: {}\n", analysis.selection().ranks);
  if (!analysis.selection().steps.empty())
    text += fmt::format("Steps: {}\n", analysis.selection().steps);
  if (const auto offsets = analysis.selection().offsets()) {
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

std::string report_as_text(Results results, ReportDetail detail) {
  const Report& report = results.report;
  const bool all = detail.all;
  const bool is_endless = all || detail.collectives || detail.per_step;
  Screen screen(is_endless);
  screen.add(heading_text(results.analysis) + opening_text(results, all));
  const std::string overlap_cost = overlap_cost_text(report.overlap_cost);
  const std::string exposure =
      exposure_text(report) + causes_text(report) + waiting_text(report) +
      (overlap_cost.empty() ? "" : paragraph("Overlap cost: ", overlap_cost)) +
      notes_text(report, all || detail.collectives);
  add_findings(screen, results, all, exposure);
  screen.add(exposure);
  const std::string totals = detail.collectives ? "" : totals_text(results, all);
  std::string ranks = ranks_text(results, all ? report.ranks.size() : kRanksShown);
  if (!screen.has_room_for(ranks + '\n' + totals)) ranks = ranks_text(results, kRanksShownIfTight);
  screen.add_if_room("ranks", ranks);
  screen.add_if_room("collectives", totals);
  screen.add_if_room("what if", predictions_text(results, all));
  if (!detail.per_step) screen.add_if_room("steps", steps_text(results, all));
  screen.add_if_room("kernels", kernels_text(results, analysis::Work::kCompute, all));
  const Table ranges = ranges_table(results);
  screen.add_if_room("ranges", terminal_text(all ? ranges : ranges.first(kRangesShown), all));
  if (all) {
    Table names = path_names_table(results.path());
    names["name"].title = "critical path, by name";
    screen.add(terminal_text(names, all));
    screen.add(kernels_text(results, analysis::Work::kCommunication, all));
    screen.add(kernels_text(results, analysis::Work::kLocalCopy, all));
    screen.add(terminal_text(slowdowns_table(results), all));
  }
  if (detail.per_step) {
    const Table each = steps_table(results);
    const std::string steps =
        time_table(each.with_rows(each.order_by(each["step"], false)), kStepTime);
    screen.add(steps.empty() ? "No steps: name the range that marks one with --step-name.\n"
                             : steps);
  }
  if (detail.collectives) {
    screen.add(totals_text(results, true));
    screen.add(terminal_text(collectives_table(results), true));
    screen.add(clocks_text(results));
  }
  if (is_endless) return screen.text();
  return fmt::format("{}More: --all ({}), --collectives, --per-step\n", screen.text(),
                     screen.left_out().empty() ? "every row" : screen.left_out());
}

}  // namespace weft::tables
