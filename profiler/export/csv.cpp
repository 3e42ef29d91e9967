#include "profiler/export/csv.h"

#include <fmt/format.h>

#include <ostream>

#include "profiler/analysis/selection.h"
#include "profiler/analysis/steps.h"
#include "profiler/export/arrangement.h"
#include "profiler/export/flows.h"
#include "storage/model/text.h"

namespace weft::writers {
namespace {

/// The cells that many rows share.
struct SharedCells {
  std::vector<std::string> labels;
  std::string caveats;
  std::int64_t origin_ns = 0;
};

void write_csv_rows(const model::Run& run, const model::Rank& rank, const analysis::RankWork& work,
                    const analysis::RankSteps& steps, const SharedCells& shared,
                    analysis::Interval window, std::ostream& out) {
  std::vector<std::string> tracks;
  for (const model::Track& track : rank.tracks) {
    tracks.push_back(fmt::format(
        "{},{},{}", rank.number ? std::to_string(*rank.number) : "",
        model::csv_cell(track.process_name.empty() ? track.process_id : track.process_name),
        model::csv_cell(track.thread_name.empty() ? track.thread_id : track.thread_name)));
  }
  const model::Events& events = rank.events;
  model::ArgsReader args(events.args);
  const auto owners = analysis::find_all_owners(rank, run.labels, work, steps);
  for (std::size_t event = 0; event < events.size() && out; ++event) {
    const analysis::Interval whole = analysis::interval_of(events, event);
    if (is_flow(run.labels[events.label[event]].phase) || !whole.touches(window)) continue;
    const analysis::Interval part = whole.clipped_to(window);
    const analysis::StepIndex step = owners[event];
    out << fmt::format(
        "{},{},{},{},{},{},{},{},{}\n", tracks[events.track[event]],
        shared.labels[events.label[event]], analysis::work_name(work.events[event]),
        step == analysis::kNoStep ? "" : std::to_string(steps.steps[step].number),
        part.start_ns - shared.origin_ns, part.length_ns(),
        events.link[event] == model::kNoLink ? "" : std::to_string(events.link[event]),
        model::csv_cell(args.at(event)), shared.caveats);
  }
}

}  // namespace

void write_csv(const model::Run& run, const ExportOptions& options, std::ostream& out) {
  // Spreadsheets keep 15 digits, too few for epoch times.
  SharedCells shared{
      .caveats = model::csv_cell(describe_caveats(run)),
      .origin_ns = options.origin_ns ? *options.origin_ns : analysis::time_origin_ns(run)};
  for (const model::Label& label : run.labels) {
    shared.labels.push_back(model::csv_cell(label.category) + ',' + model::csv_cell(label.name));
  }
  const std::vector<analysis::RankWork> work = analysis::classify(run);
  const std::vector<analysis::RankSteps> steps = analysis::find_steps(run, work, options.step_name);
  out << "rank,process,thread,category,name,work,step,start_ns,duration_ns,correlation,args,"
         "caveats\n";
  for (std::size_t i = 0; i < work.size(); ++i) {
    write_csv_rows(run, run.ranks[i], work[i], steps[i], shared, options.window, out);
  }
}

}  // namespace weft::writers
