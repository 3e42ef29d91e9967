#include "profiler/tables/whatif.h"

#include <charconv>

#include "profiler/analysis/words.h"
#include "profiler/cli/common.h"
#include "profiler/cli/progress_line.h"
#include "profiler/cli/report_text.h"
#include "profiler/cli/verbs.h"
#include "profiler/export/export.h"
#include "profiler/tables/summary.h"

namespace weft::cli {
namespace {

struct WhatIfOptions {
  SourceOptions source;
  analysis::Changes changes;  ///< Without those that are still text.
  std::vector<std::string> scales;
  std::string bucket_mb;
  std::string bandwidth;
  std::string output;
  std::string name;
  bool json = false;
};

// Far beyond any real change. They keep the predicted times within int64.
constexpr double kLeastAmount = 1e-3;
constexpr double kMostAmount = 1e6;

double parse_amount(const char* option, const std::string& text, const char* cure) {
  double amount = 0;
  const char* end = text.data() + text.size();
  const auto [rest, error] = std::from_chars(text.data(), end, amount);
  if (error == std::errc() && rest == end && amount >= kLeastAmount && amount <= kMostAmount)
    return amount;
  throw Error(ErrorCode::kInvalidArgument,
              fmt::format("{} {}: give a number from {} to {:.0f}, {}.", option, text, kLeastAmount,
                          kMostAmount, cure));
}

analysis::Changes read_changes(const WhatIfOptions& options) {
  analysis::Changes changes = options.changes;
  for (const std::string& text : options.scales)
    changes.scales.push_back(analysis::parse_scale(text));
  if (!options.bucket_mb.empty()) {
    changes.bucket_bytes = tables::kBytesPerMb * parse_amount("--bucket-mb", options.bucket_mb,
                                                              "as for DDP's bucket_cap_mb");
  }
  if (!options.bandwidth.empty()) {
    changes.bandwidth_factor =
        parse_amount("--bandwidth", options.bandwidth, "such as 2 for a link twice as fast");
  }
  double slowdown = 1 / std::min(changes.bandwidth_factor.value_or(1), 1.0);
  for (const analysis::Scale& scale : changes.scales) slowdown *= std::max(scale.factor, 1.0);
  if (slowdown > kMostAmount) {
    throw Error(
        ErrorCode::kInvalidArgument,
        fmt::format("these factors multiply to over {:.0f}: give smaller ones.", kMostAmount));
  }
  return changes;
}

std::string what_if_text(const tables::WhatIf& what_if) {
  const analysis::Replayed& outcome = what_if.outcome;
  const std::string changes = tables::changes_text(what_if.changes);
  std::string text = heading_text(what_if.analysis);
  text += paragraph("What if: ", changes.empty()
                                     ? "nothing changes. `weft whatif --help` lists the changes."
                                     : changes);
  for (const model::Warning& warning : outcome.warnings) {
    text += paragraph(warning.code == "nothing_changed" ? "NOT APPLIED: " : "Note: ",
                      model::printable(warning.message) + '.');
  }
  const std::uint32_t rank = what_if.clock.traced().rank;
  const std::int64_t change_ns = outcome.predicted.mean_ns - outcome.before_ns;
  text += fmt::format("\nTraced:    {:>7}  {} ({})\n", model::format_duration(outcome.before_ns),
                      what_if.clock.has_steps() ? "the mean step" : "the span",
                      measured_text(what_if.traced(), rank));
  text += fmt::format("Predicted: {:>7}  {}\n", model::format_duration(outcome.predicted.mean_ns),
                      change_ns == 0
                          ? "no change"
                          : fmt::format("{}, {:+.1f}%", spell(tables::Unit::kNsChange, change_ns),
                                        what_if.change_pct()));
  text += '\n' + terminal_text(path_change_table(what_if), false) + '\n';
  if (what_if.predicted().step_count() < what_if.traced().step_count()) {
    text += "The predicted path leaves out the first step, which starts from the traced queues.\n";
  }
  return text + prediction_caveat(what_if) + '\n';
}

/// The predicted run, with what is needed to tell it from a measured one later.
model::Run labelled_prediction(const tables::WhatIf& what_if) {
  model::Run run = predicted_run(what_if.analysis, what_if.outcome);
  const std::string changes = tables::changes_text(what_if.changes);
  for (model::Warning& warning : run.warnings) {
    if (warning.code == "predicted" && !changes.empty()) warning.message += " What if: " + changes;
  }
  for (const model::Warning& warning : what_if.outcome.warnings) run.warn(warning);
  return run;
}

void export_prediction(const tables::WhatIf& what_if, const model::Run& run,
                       const std::string& file) {
  // The run has only the chosen steps, and the chosen window has moved with its work.
  const analysis::Selection& chosen = what_if.analysis.selection();
  const std::vector<analysis::Period>& periods = what_if.outcome.predicted.periods;
  writers::ExportOptions options;
  if (!chosen.window.empty())
    options.window = {periods.front().time.start_ns, periods.back().time.end_ns};
  writers::export_run(
      analysis::Analysis(run, {.ranks = chosen.ranks, .step_name = chosen.step_name}), file,
      options);
}

int run_what_if(const WhatIfOptions& options, const Context& context) {
  const analysis::Changes changes = read_changes(options);
  if (!options.output.empty()) writers::check_export(options.output, {});
  if (!options.name.empty()) source::check_can_save(context.store, options.name);
  const auto opened = options.source.open(context);
  const tables::WhatIf what_if(opened->analysis, changes);
  if (what_if.traced_path.length_ns == 0) {
    throw Error(
        ErrorCode::kBadInput,
        fmt::format("{} has no work to replay. Give a run with kernels or operators, choose "
                    "another part of it, or name its work with --compute and --comm.",
                    options.source.source));
  }
  print_warnings(what_if.outcome.warnings);
  std::optional<source::RunInfo> saved;
  if (!options.output.empty() || !options.name.empty()) {
    model::Run run = labelled_prediction(what_if);
    if (!options.output.empty()) export_prediction(what_if, run, options.output);
    if (!options.name.empty())
      saved = source::save_as(run, options.name, context.store, ProgressLine().callback());
  }
  if (options.json) {
    model::JsonWriter json;
    write_what_if(json.begin_object(), what_if);
    json.field("output", tables::unless_empty(options.output));
    json.field("saved_id", saved ? std::optional(saved->id) : std::nullopt);
    json.field("saved_name", saved ? std::optional(saved->name) : std::nullopt);
    fmt::print("{}\n", json.end_object().text());
    return kExitDone;
  }
  fmt::print("{}", what_if_text(what_if));
  if (!options.output.empty()) fmt::print("Wrote {}\n", model::printable(options.output));
  if (saved) print_saved(stdout, *saved, context);
  return kExitDone;
}

}  // namespace

Verb whatif_verb() {
  const auto options = std::make_shared<WhatIfOptions>();
  return {
      .name = "whatif",
      .summary = "Predict the step time after a change, by replaying the trace",
      .details =
          R"(WHAT is communication, compute, host, data_loading, or a pattern for names, as in --comm.
FACTOR multiplies durations, and 0 removes them. Changes may be combined, and --scale repeated.
--ranks chooses whose steps are measured; @RANKS chooses where a change is made.

Examples:
  weft whatif traces/ --scale communication=0
  weft whatif traces/ --scale data_loading=0@2 --scale 'flash*=0.5'
  weft whatif baseline --like-peers 5 --steps 3-5
  weft whatif baseline --bucket-mb 100 --bandwidth 2 -o predicted.html
  weft whatif baseline --no-host-syncs --name no-syncs && weft diff baseline no-syncs)",
      .options =
          options->source.before({{"--scale", &options->scales, kScaleValue,
                                   "Multiply a kind of time, on all ranks or on these"},
                                  {"--like-peers", &options->changes.like_peers, "RANKS",
                                   "Give these ranks the times of their peers"},
                                  {"--no-host-syncs", &options->changes.no_host_syncs, "",
                                   "Let the host go on where it waits for the GPU"},
                                  {"--fuse", &options->changes.fuse, "",
                                   "Fuse each exposed collective with the GEMM beside it"},
                                  {"--bucket-mb", &options->bucket_mb, "N",
                                   "Merge or split DDP's gradient buckets to this size"},
                                  {"--bandwidth", &options->bandwidth, "FACTOR",
                                   "Multiply the link's bandwidth; latency stays"},
                                  {"-o,--output", &options->output, "FILE",
                                   "Export the predicted timeline, in a format of `weft export`"},
                                  {"--name", &options->name, "RUN",
                                   "Save the predicted run, for `weft view` and `weft diff`"},
                                  json_option(options->json)}),
      .run = [options](const Context& context) { return run_what_if(*options, context); }};
}

}  // namespace weft::cli
