#include <fmt/format.h>

#include <algorithm>

#include "profiler/analysis/words.h"
#include "profiler/cli/report_format.h"
#include "profiler/cli/report_tables.h"
#include "profiler/cli/table.h"
#include "storage/model/text.h"

namespace weft::cli {
namespace {

using analysis::Report;
using model::format_duration;

constexpr std::int64_t kScreenLines = 36;
constexpr std::size_t kRanksShown = 8;
constexpr std::size_t kRanksShownIfTight = 4;
constexpr std::size_t kFindingsShown = 3;
constexpr std::size_t kNotesShown = 2;

std::string share_text(std::int64_t part, std::int64_t whole) {
  return analysis::percent_text(static_cast<double>(part), static_cast<double>(whole));
}

/// `lead`, then `text` in lines that fit the screen, the later ones indented.
std::string paragraph(std::string_view lead, std::string_view text) {
  constexpr std::string_view kIndent = "   ";
  std::string lines(lead);
  for (std::size_t room = kScreenColumns - lead.size(); text.size() > room;) {
    std::size_t blank = text.rfind(' ', room);
    if (blank == std::string_view::npos) blank = text.find(' ');
    if (blank == std::string_view::npos) break;
    lines.append(text.substr(0, blank)).append("\n").append(kIndent);
    text.remove_prefix(blank + 1);
    room = kScreenColumns - kIndent.size();
  }
  return lines.append(text) + '\n';
}

std::string heading_text(const analysis::Analysis& analysis) {
  const model::Run& run = analysis.run();
  std::string text = fmt::format(
      "{}: {}, {} ({})\n", model::printable(run.name), counted(std::ssize(run.ranks), "rank"),
      counted(static_cast<std::int64_t>(analysis.event_count()), "event"),
      model::printable(run.kind));
  if (const auto link = paced_link(run.attributes)) {
    text += fmt::format("Link paced to {}: transfers were slowed on purpose.\n",
                        model::printable(*link));
  }
  if (run.attributes.contains(model::attribute::kSimulatedGpu)) {
    text += "Simulated GPU: a CPU stood in for it, so the times say nothing about hardware.\n";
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

std::string verdict_text(const Report& report) {
  double unknown_ns = 0;
  double comm_ns = 0;
  double exposed_ns = 0;
  for (const analysis::RankReport& rank : report.ranks) {
    if (!rank.counts()) continue;
    unknown_ns += static_cast<double>(rank.time.unknown_ns);
    comm_ns += static_cast<double>(rank.figures.comm_ns);
    exposed_ns += static_cast<double>(rank.figures.exposed_comm_ns());
  }
  std::string text;
  if (report.mean_step_ns > 0) {
    text = fmt::format("The mean step takes {}. ", format_duration(report.mean_step_ns));
  }
  if (unknown_ns > 0) {
    text += fmt::format(
        "{} of the span is unknown, in CUDA graphs whose kernels were not recorded. Outside them: ",
        analysis::percent_text(unknown_ns / static_cast<double>(report.counted_ranks),
                               static_cast<double>(report.mean_span_ns)));
  }
  if (comm_ns == 0) return paragraph("", text + "No communication was found.");
  if (exposed_ns == 0) return paragraph("", text + "All communication is hidden behind compute.");
  const auto mean_ns =
      static_cast<std::int64_t>(exposed_ns / static_cast<double>(report.counted_ranks));
  text += fmt::format("{:.1f}% of communication is exposed: {}{}, {} of the span.",
                      100 * exposed_ns / comm_ns, format_duration(mean_ns),
                      report.counted_ranks > 1 ? " a rank" : "",
                      share_text(mean_ns, report.mean_span_ns));
  if (report.findings.empty()) text += " No cause costs enough to be a finding.";
  if (report.mean_idle_ns > std::max(mean_ns, report.mean_span_ns / 3)) {
    text +=
        fmt::format(" Another {} is idle.", share_text(report.mean_idle_ns, report.mean_span_ns));
  }
  return paragraph("", text);
}

std::string findings_text(const model::Run& run, const Report& report, std::int64_t origin_ns,
                          bool all) {
  std::string text;
  const std::size_t count = report.findings.size();
  for (std::size_t i = 0; i < (all ? count : std::min(count, kFindingsShown)); ++i) {
    const analysis::Finding& finding = report.findings[i];
    const bool has_peers = run.ranks.size() > 1;
    text += '\n' + paragraph(fmt::format("{}. ", i + 1), finding.message);
    text += paragraph(
        "   ", fmt::format("{}: {}{}, {} of the span ({}). See {}--window {}",
                           finding.certainty == analysis::Certainty::kPredicted ? "Gain" : "Cost",
                           format_duration(finding.cost_ns), has_peers ? " a rank" : "",
                           share_text(finding.cost_ns, report.mean_span_ns),
                           analysis::certainty_name(finding.certainty),
                           has_peers ? analysis::ranks_text(run, finding.ranks) + ", " : "",
                           analysis::window_text({finding.window.start_ns - origin_ns,
                                                  finding.window.end_ns - origin_ns})));
    text += paragraph("   Try: ", finding.advice);
  }
  return text;
}

std::string causes_text(const Report& report) {
  std::int64_t exposed_ns = 0;
  for (const analysis::CauseTotal& total : report.causes) exposed_ns += total.ns;
  std::string text;
  for (const analysis::Cause cause : analysis::kCauses) {
    const analysis::CauseTotal& total = report.causes[static_cast<std::size_t>(cause)];
    if (total.ns <= exposed_ns / 200) continue;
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
  std::string text =
      fmt::format("{:.1f}% of matched communication is waiting for peers.", *wait_pct);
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

std::string overlap_cost_text(const analysis::OverlapCost& cost) {
  if (cost.overlapped_calls == 0) return "";
  if (!cost.estimate) {
    return paragraph("Overlap cost: ", fmt::format("too little evidence: {}.", cost.doubt));
  }
  return paragraph(
      "Overlap cost: ",
      fmt::format(
          "kernels take {:.2f}x as long (quartiles {:.2f}x, {:.2f}x; covers {:.0f}% of {}).",
          cost.estimate->slowdown, cost.estimate->low, cost.estimate->high, cost.coverage_pct(),
          cost.examined_ns < cost.overlapped_ns ? "a sample" : "overlapped time"));
}

std::string notes_text(const Report& report, bool all) {
  const std::vector<model::Warning>& notes = report.collectives->notes;
  std::string text;
  for (std::size_t i = 0; i < notes.size(); ++i) {
    if (i == kNotesShown && !all) {
      return text + fmt::format("And {} (--all).\n", counted(std::ssize(notes) - 2, "more note"));
    }
    text += paragraph("Note: ", model::printable(notes[i].message) + '.');
  }
  return text;
}

std::string predictions_text(const Report& report, bool all) {
  if (report.predictions.empty()) return "";
  const analysis::Prediction& first = report.predictions.front();
  Table table("rrll",
              {"predicted", "change", "range",
               fmt::format("what if ({} {} now{})", first.steps > 0 ? "a step takes" : "it takes",
                           format_duration(first.before_ns),
                           report.counted_ranks > 1 ? ", on the mean rank" : "")});
  std::vector<std::string> caveats;
  std::size_t changes = 0;
  for (const analysis::Prediction& one : report.predictions) {
    if (!one.is_bound && ++changes > 2 && !all) continue;
    const double ratio = static_cast<double>(one.after.ns) /
                         static_cast<double>(std::max<std::int64_t>(one.before_ns, 1));
    table.add_row({format_duration(one.after.ns), fmt::format("{:+.1f}%", 100 * (ratio - 1)),
                   format_duration(one.after.low_ns) + " to " + format_duration(one.after.high_ns),
                   all ? one.what : shortened(one.what, 60)});
    if (std::find(caveats.begin(), caveats.end(), one.caveat) == caveats.end()) {
      caveats.push_back(one.caveat);
    }
  }
  std::string text = table.text();
  if (all) {
    for (const std::string& caveat : caveats) text += paragraph("", model::printable(caveat));
  } else if (std::any_of(report.ranks.begin(), report.ranks.end(), [](const auto& rank) {
               return rank.figures.basis == analysis::Basis::kDevice;
             })) {
    text += "No GPU run has validated these predictions.\n";
  }
  return text;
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
  void leave_out(const std::string& name) { left_out_ += name + ", "; }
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

}  // namespace

std::string report_as_text(const analysis::Analysis& analysis, const Report& report,
                           ReportDetail detail) {
  const model::Run& run = analysis.run();
  const bool all = detail.all;
  const std::int64_t origin_ns = report.origin_ns;
  Screen screen(all || detail.collectives || detail.per_step);
  screen.add(heading_text(analysis) + verdict_text(report) +
             findings_text(run, report, origin_ns, all));
  if (!all && report.findings.size() > kFindingsShown) {
    screen.leave_out(
        counted(std::ssize(report.findings) - std::int64_t{kFindingsShown}, "finding"));
  }
  screen.add(causes_text(report) + waiting_text(report) + overlap_cost_text(report.overlap_cost) +
             notes_text(report, all || detail.collectives));
  const std::string totals = detail.collectives ? "" : collective_totals_table(report, all);
  std::string ranks = ranks_table(run, report, all ? run.ranks.size() : kRanksShown);
  if (!screen.has_room_for(ranks + '\n' + totals)) {
    ranks = ranks_table(run, report, kRanksShownIfTight);
  }
  screen.add_if_room("ranks", ranks);
  screen.add_if_room("collectives", totals);
  screen.add_if_room("what if", predictions_text(report, all));
  if (!detail.per_step) screen.add_if_room("steps", steps_table(run, report, all));
  screen.add_if_room("kernels", kernels_table(run, report, analysis::Work::kCompute, all));
  screen.add_if_room("ranges", ranges_table(run, report, all));
  if (all) {
    screen.add(kernels_table(run, report, analysis::Work::kCommunication, all));
    screen.add(kernels_table(run, report, analysis::Work::kLocalCopy, all));
    screen.add(slowdown_table(run, report));
  }
  if (detail.per_step) screen.add(rank_steps_table(run, report));
  if (detail.collectives) {
    screen.add(collective_totals_table(report, true));
    screen.add(collectives_table(run, report, origin_ns));
    screen.add(clocks_table(run, report));
  }
  if (all || detail.collectives || detail.per_step) return screen.text();
  return fmt::format("{}More: --all ({}every row), --collectives, --per-step\n", screen.text(),
                     screen.left_out());
}

}  // namespace weft::cli
