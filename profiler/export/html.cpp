#include "profiler/export/html.h"

#include <fmt/format.h>

#include <algorithm>
#include <ostream>

#include "profiler/export/html_breakdown.h"
#include "profiler/export/html_markup.h"
#include "profiler/export/html_sweep.h"
#include "profiler/export/html_timelines.h"
#include "profiler/export/svg.h"
#include "profiler/tables/caveats.h"
#include "profiler/tables/summary.h"
#include "storage/model/text.h"

namespace weft::writers {
namespace html {
namespace {

// These bound the page's size.
constexpr std::size_t kMostTableRows = 12;
constexpr std::size_t kMostLateRanks = 5;
constexpr std::size_t kMostPathRanks = 6;
constexpr std::size_t kMostFindings = 10;
constexpr std::size_t kFindingsDrawn = 5;
constexpr std::size_t kFindingsOpen = 2;

std::string page_title(const analysis::Analysis& analysis, const analysis::Report& report,
                       std::string_view window) {
  const model::Run& run = analysis.run();
  std::string labels;
  for (const tables::Caveat& caveat : tables::caveats_of(run.attributes)) {
    labels += fmt::format(R"(<span class="label">{}</span>)", text(caveat.label, 80));
  }
  std::string facts = text(run.kind, 40);
  if (analysis.event_count() > 0) {
    facts += " · " + count_of(run.ranks.size(), "rank") + " · ";
    if (!report.steps.empty()) facts += count_of(report.steps.size(), "step") + " · ";
    facts += count_of(analysis.event_count(), "event");
  }
  const auto on_host = std::ranges::count_if(
      analysis.ranks(), [](auto& rank) { return rank.counts() && !rank.on_device(); });
  if (on_host > 0) facts += " · " + model::counted(on_host, "rank") + " measured on the host";
  if (!window.empty()) facts += fmt::format(" · only {}", window);
  return fmt::format("<h1>{}{}</h1>\n{}", text(run.name, 200), labels, note(facts));
}

std::string tile(std::string_view value, std::string_view caption) {
  return fmt::format("<div><b>{}</b><small>{}</small></div>", value, caption);
}

std::string tile_row(const std::string& tiles) {
  return "<div class=\"tiles\">" + tiles + "</div>\n";
}

std::string opening(tables::Results results) {
  const analysis::Report& report = results.report;
  if (report.path.length_ns == 0) return "";
  const tables::Table kinds = path_summary_table(results.path(), true);
  const char* period = period_text(results.path());
  std::string tiles =
      tile(model::format_duration(report.step_ns),
           results.path().step_count() > 0 ? "the mean step" : "the span, with no whole step");
  tiles += tile(kinds["share_pct"].text(0),
                fmt::format("in its largest part: {}", kinds["kind"].text(0)));
  if (!report.findings.empty()) {
    tiles += tile(gain_share_text(results, report.findings[0]),
                  fmt::format("of {} to gain by the first finding", period));
  }
  return tile_row(tiles) + "<p>" + text(step_text(results)) +
         " The critical path is the chain of work that decides this time. It puts each wait, and "
         "so idle time, down to what is waited for.</p>\n" +
         table(kinds, kinds.size);
}

std::string rank_tiles(const analysis::Report& report) {
  if (report.kernels.empty()) return "";
  const std::int64_t ranks = report.counted_ranks;
  const std::int64_t span_ns = report.mean_span_ns;
  std::int64_t comm_ns = 0;
  std::int64_t exposed_ns = 0;
  for (const analysis::RankReport& rank : report.ranks) {
    if (!rank.counts()) continue;
    comm_ns += rank.figures.comm_ns / ranks;
    exposed_ns += rank.figures.exposed_comm_ns() / ranks;
  }
  std::string tiles = tile(model::format_duration(span_ns), "the mean rank's whole span");
  tiles += tile(model::format_duration(exposed_ns),
                fmt::format("exposed communication ({})", share_of(exposed_ns, span_ns)));
  if (comm_ns > 0)
    tiles += tile(share_of(comm_ns - exposed_ns, comm_ns), "of communication is hidden");
  if (const analysis::Collectives& all = *report.collectives; all.compared_ns > 0) {
    tiles += tile(share_of(all.wait_ns + all.bubble_ns, all.compared_ns),
                  "of communication is waiting for peers");
  }
  return tile_row(tiles);
}

std::string finding_cards(tables::Results results, const Timelines& timelines) {
  if (results.report.path.length_ns == 0) return "";
  const auto findings = tables::distinct_findings(results.report);
  if (findings.empty()) return "<p>" + text(no_finding_text(results)) + "</p>\n";
  std::string cards = note(
      "The largest gain first. Each is predicted by a replay of the trace with that advice "
      "followed. Gains overlap, so they do not add up.");
  for (std::size_t i = 0; i < std::min(findings.size(), kMostFindings); ++i) {
    const analysis::Finding& finding = *findings[i];
    cards += fmt::format(
        R"(<article><div class="finding"><div class="gain"><b>{}</b><small>gain, {} of {}</small>)"
        R"( <span class="tag">{}</span></div><div><p class="message">{}</p><p>{}</p></div></div>)",
        model::format_duration(finding.gain_ns), gain_share_text(results, finding),
        period_text(results.path()), tables::certainty_text(finding), text(finding.message),
        text(finding.advice));
    const std::string picture = i < kFindingsDrawn ? timelines.evidence_of(finding) : "";
    if (!picture.empty()) {
      cards += fmt::format("<details{}><summary>The worst case, {}</summary>{}</details>",
                           i < kFindingsOpen ? " open" : "", timelines.describe(finding.window),
                           picture);
    }
    cards += "</article>\n";
  }
  if (findings.size() <= kMostFindings) return cards;
  return cards + note(fmt::format("And {} more.", findings.size() - kMostFindings));
}

/// Empty if `body` is.
std::string led_by(const std::string& lead, const std::string& body) {
  return body.empty() ? "" : lead + body;
}

std::string path_tables(tables::Results results) {
  std::string names = table(path_names_table(results.path()), kMostTableRows);
  if (results.run.ranks.size() < 2) return names;
  const tables::Table ranks = path_ranks_table(results.path());
  return names +
         led_by("<h3>By rank</h3>",
                table(ranks.with_rows(ranks.order_by(ranks["time_ns"], true)), kMostPathRanks));
}

std::string collective_tables(tables::Results results) {
  return led_by(
             note("Times are means over the ranks. Bandwidth leaves out the waiting for peers, "
                  "where "
                  "their calls are in the trace. A dash is a figure that the trace does not tell."),
             table(collective_totals_table(results), kMostTableRows)) +
         led_by("<h3>Why it was exposed, on the mean rank</h3>",
                table(mean_causes_table(results), kMostTableRows)) +
         led_by("<h3>Who the others waited for</h3>",
                table(late_ranks_table(results), kMostLateRanks)) +
         warning_box(results.collectives.notes, "Note");
}

std::string prediction_table(tables::Results results) {
  return led_by(
      note("These are predictions, not measurements, and their savings do not add up. Times are "
           "of the mean step on the rank where it is longest, or with 0 steps of its span."),
      table(predictions_table(results), kMostTableRows));
}

std::string kernel_table(tables::Results results) {
  std::vector<analysis::KernelTotal> kernels = results.report.kernels;
  std::erase_if(kernels, [](auto& one) { return one.work == analysis::Work::kCommunication; });
  const std::string cost = text(tables::overlap_cost_text(results.report.overlap_cost));
  return led_by(note("Summed over the ranks." + led_by(" Overlap cost: ", cost)),
                table(tables::kernels_table(results.run, kernels), kMostTableRows));
}

std::string describe_window(analysis::Interval window, const model::Run& run,
                            const Timelines& timelines) {
  if (window == analysis::kAllTime || run.ranks.empty()) return "";
  return timelines.describe(window.clipped_to(timelines.extent()));
}

}  // namespace
}  // namespace html

void write_html(const analysis::Analysis& analysis, const ExportOptions& options,
                std::ostream& out) {
  const model::Run& run = analysis.run();
  const analysis::Report report = analysis::make_report(analysis, options.window);
  const std::vector<analysis::SweepPoint> sweep = analysis::read_sweep(run);
  const html::Timelines timelines(analysis, report, options);
  out << html::page_head(html::text(run.name, 200) + ": weft report", options.theme == "dark")
      << html::page_title(analysis, report, html::describe_window(options.window, run, timelines))
      << html::warning_box(run.warnings, "Warning")
      << html::section("Benchmark", html::sweep_charts(sweep, timelines.theme()));
  // A benchmark's trace is of other calls than its times, so it stands apart from them.
  const tables::Results results = {analysis, report};
  out << (sweep.empty() ? html::opening(results)
                        : html::section("The traced calls", html::opening(results)));
  if (report.kernels.empty()) out << html::note("This run has no traced work to analyse.");
  out << html::section("Findings: what to do first", html::finding_cards(results, timelines))
      << html::section("Timeline", timelines.whole_run())
      << html::section("The critical path by name", html::path_tables(results))
      << html::section(
             "Each rank's own time",
             html::rank_tiles(report) + html::breakdown_charts(results, timelines.theme()))
      << html::section("Collectives", html::collective_tables(results))
      << html::section("What if", html::prediction_table(results))
      << html::section("Kernels", html::kernel_table(results))
      << "<footer>Made by weft. Communication is exposed while its rank computes nothing."
         "</footer>\n</body></html>\n";
}

}  // namespace weft::writers
