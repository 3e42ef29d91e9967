#include <fmt/format.h>

#include <memory>
#include <sstream>

#include "profiler/cli/report_format.h"
#include "profiler/cli/verbs.h"
#include "profiler/job/job.h"
#include "storage/model/text.h"

namespace weft::cli {
namespace {

struct ReportOptions {
  SourceOptions source;
  ReportDetail detail;
  bool json = false;
};

int run_report(const ReportOptions& options, const Context& context) {
  const auto opened = options.source.open(context);
  const model::Attributes& attributes = opened->run.attributes;
  const auto table = attributes.find(job::kTableAttribute);
  if (!options.json && opened->run.event_count() == 0 && table != attributes.end()) {
    std::istringstream lines(table->second);
    for (std::string line; std::getline(lines, line);) fmt::print("{}\n", model::printable(line));
    fmt::print("# This run has no timeline, so there is no overlap to report.\n");
    return kExitDone;
  }
  if (opened->run.event_count() == 0) {
    opened->run.warn("no_timeline", "This run has no events, so its figures of 0 mean nothing.");
    print_warnings({opened->run.warnings.back()});
  }
  const analysis::Report report =
      analysis::make_report(opened->analysis, opened->analysis.window());
  fmt::print("{}", options.json
                       ? report_as_json(opened->analysis, report, options.detail.collectives)
                       : report_as_text(opened->analysis, report, options.detail));
  return kExitDone;
}

}  // namespace

Verb report_verb() {
  const auto options = std::make_shared<ReportOptions>();
  return {
      .name = "report",
      .summary = "Say which communication is exposed, why, and what to try",
      .details =
          R"(Communication is exposed while its rank computes nothing. Traces are read without being saved.

Examples:
  weft report traces/
  weft report baseline --ranks 0,4-7 --window 2ms:10ms
  weft report baseline --steps 3-5 --per-step
  weft report 3 --collectives --json)",
      .options = options->source.before(
          {{"--collectives", &options->detail.collectives, "",
            "List every collective, and who came last"},
           {"--per-step", &options->detail.per_step, "", "List each step of each rank"},
           {"--all", &options->detail.all, "",
            "List every finding, rank, step and kernel, with whole names"},
           json_option(options->json)}),
      .run = [options](const Context& context) { return run_report(*options, context); }};
}

}  // namespace weft::cli
