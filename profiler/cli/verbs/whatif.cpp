#include "profiler/tables/text/whatif.h"

#include "profiler/cli/common.h"
#include "profiler/cli/progress_line.h"
#include "profiler/cli/verbs.h"
#include "profiler/export/export.h"
#include "profiler/export/prediction.h"

namespace weft::cli {
namespace {

struct WhatIfOptions {
  SourceOptions source;
  tables::ChangeTexts changes;
  std::string output;
  std::string name;
  bool json = false;
};

int run_what_if(const WhatIfOptions& options, const Context& context) {
  const analysis::Changes changes = options.changes.read();
  if (!options.output.empty()) writers::check_export(options.output, {});
  if (!options.name.empty()) source::check_can_save(context.store, options.name);
  const auto opened = options.source.open(context, model::Loading::kOnDemand);
  const tables::WhatIf what_if(opened->analysis, changes);
  what_if.check_has_work(options.source.source);
  print_warnings(what_if.outcome.warnings);
  std::optional<source::RunInfo> saved;
  if (!options.output.empty() || !options.name.empty()) {
    model::Run run = labelled_prediction(what_if);
    if (!options.output.empty()) writers::export_prediction(what_if, run, options.output);
    if (!options.name.empty())
      saved = source::save_as(run, options.name, context.store, ProgressLine().callback());
  }
  if (options.json) {
    tables::PredictionCopies copies{.output = options.output};
    if (saved) copies = {options.output, saved->id, saved->name};
    fmt::print("{}", what_if_as_json(what_if, copies));
    return kExitDone;
  }
  fmt::print("{}", what_if_as_text(what_if));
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

--like-peers gives each kernel and host range the median time of the ranks that share its
collectives. --bucket-mb takes gradients to come evenly. It and --bandwidth need each call's
latency, which is fitted to the calls of its op and group, or else assumed, with a warning. A change
that finds nothing to change is shown as NOT APPLIED. docs/limits.md says what a replay cannot know.

JSON: name to origin_ns as in a report, caveat, before_ns, predicted_ns, change_pct, step_count,
critical_path and before_critical_path (as in a report), output, saved_id, saved_name, and changes:
scales[] (what, factor, ranks), like_peers, no_host_syncs, fuse, bucket_mb, bandwidth.

Examples:
  weft whatif traces/ --scale communication=0
  weft whatif traces/ --scale data_loading=0@2 --scale 'flash*=0.5'
  weft whatif baseline --like-peers 5 --steps 3-5
  weft whatif baseline --bucket-mb 100 --bandwidth 2 -o predicted.html
  weft whatif baseline --no-host-syncs --name no-syncs && weft diff baseline no-syncs)",
      .options =
          options->source.before({{"--scale", &options->changes.scales, kScaleValue,
                                   "Multiply a kind of time, on all ranks or on these"},
                                  {"--like-peers", &options->changes.plain.like_peers, "RANKS",
                                   "Give these ranks the times of their peers"},
                                  {"--no-host-syncs", &options->changes.plain.no_host_syncs, "",
                                   "Let the host go on where it waits for the GPU"},
                                  {"--fuse", &options->changes.plain.fuse, "",
                                   "Fuse each exposed collective with the GEMM beside it"},
                                  {"--bucket-mb", &options->changes.bucket_mb, "N",
                                   "Merge or split DDP's gradient buckets to this size"},
                                  {"--bandwidth", &options->changes.bandwidth, "FACTOR",
                                   "Multiply the link's bandwidth; latency stays"},
                                  {"-o,--output", &options->output, "FILE",
                                   "Export the predicted timeline, in a format of `weft export`"},
                                  {"--name", &options->name, "RUN",
                                   "Save the predicted run, for `weft view` and `weft diff`"},
                                  json_option(options->json)}),
      .run = [options](const Context& context) { return run_what_if(*options, context); }};
}

}  // namespace weft::cli
