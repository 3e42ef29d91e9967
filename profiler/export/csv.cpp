#include "profiler/export/csv.h"

#include <fmt/format.h>

#include <ostream>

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

void write_csv_rows(const RankPart& rank_part, const analysis::RankSteps& steps,
                    const SharedCells& shared, std::ostream& out) {
  const analysis::RankView& view = rank_part.view;
  const model::Rank& rank = view.rank;
  std::vector<std::string> tracks;
  for (const model::Track& track : rank.tracks) {
    tracks.push_back(fmt::format(
        "{},{},{}", rank.number ? std::to_string(*rank.number) : "",
        model::csv_cell(track.process_name.empty() ? track.process_id : track.process_name),
        model::csv_cell(track.thread_name.empty() ? track.thread_id : track.thread_name)));
  }
  const model::Events& events = rank.events;
  model::ArgsReader args(events.args);
  const auto owners = analysis::find_all_owners(view, steps);
  for (model::EventId event = 0; event < events.size() && out; ++event) {
    if (is_flow(view.label_of(event).phase) || !rank_part.holds(event)) continue;
    const analysis::Interval part = rank_part.time_of(event);
    const analysis::StepIndex step = owners[event];
    out << fmt::format(
        "{},{},{},{},{},{},{},{},{}\n", tracks[events.track[event]],
        shared.labels[events.label[event]], analysis::work_name(view.work[event]),
        step == analysis::kNoStep ? "" : std::to_string(steps.steps[step].number),
        part.start_ns - shared.origin_ns, part.length_ns(),
        events.link[event] == model::kNoLink ? "" : std::to_string(events.link[event]),
        model::csv_cell(args.at(event)), shared.caveats);
  }
}

}  // namespace

void write_csv(const analysis::Analysis& analysis, const ExportOptions& options,
               std::ostream& out) {
  const model::Run& run = analysis.run();
  // Spreadsheets keep 15 digits, too few for epoch times.
  SharedCells shared{.caveats = model::csv_cell(describe_caveats(run)),
                     .origin_ns = analysis.origin_ns()};
  for (const model::Label& label : run.labels) {
    shared.labels.push_back(model::csv_cell(label.category) + ',' + model::csv_cell(label.name));
  }
  out << "rank,process,thread,category,name,work,step,start_ns,duration_ns,correlation,args,"
         "caveats\n";
  for (const RankPart& part : parts_of(analysis, options.window)) {
    write_csv_rows(part, analysis.steps().ranks[part.view.index], shared, out);
  }
}

}  // namespace weft::writers
