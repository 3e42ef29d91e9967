#include "profiler/export/chrome_json.h"

#include <fmt/format.h>

#include <ostream>

#include "profiler/analysis/steps/step_times.h"
#include "profiler/export/arrangement.h"
#include "storage/model/json_writer.h"

namespace weft::writers {
namespace {

std::string json_string(std::string_view text) { return model::JsonWriter().value(text).take(); }

void write_attributes(model::JsonWriter& json, const model::Attributes& attributes) {
  json.key("attributes").begin_object();
  for (const auto& [key, value] : attributes) json.field(key, value);
  json.end_object();
}

/// With what reading it back needs to give the same figures, though events are missing or moved.
model::Attributes attributes_of(const analysis::Analysis& analysis, const RankPart& part) {
  const analysis::RankView& view = part.view;
  model::Attributes attributes = view.rank.attributes;
  const bool has_steps = !analysis.selection().steps.empty();
  const bool has_window = part.window != analysis::kAllTime;
  if ((has_steps || has_window) && view.on_device()) {
    attributes[model::attribute::kHadDeviceWork] = "true";
  }
  if (has_steps) {
    pin_steps(attributes, analysis.selection().step_name, analysis.steps().ranks[view.index].steps);
  }
  if (has_window) analysis::unpin_steps(attributes);
  std::vector<std::int64_t> starts_ns = view.capture_starts_ns;
  for (std::int64_t& ns : starts_ns) ns = part.aligned({ns, ns}).start_ns;
  if (has_steps || starts_ns.size() > 1) model::set_capture_starts(attributes, starts_ns);
  if (part.clock != nullptr && part.clock->clock_error_ns) {
    attributes[model::attribute::kClockError] = std::to_string(*part.clock->clock_error_ns);
  }
  return attributes;
}

void describe_rank(model::JsonWriter& json, const model::Rank& rank, const Arrangement& arranged,
                   const model::Attributes& attributes) {
  json.begin_object().field("rank", rank.number);
  write_attributes(json, attributes);
  json.key("threads").begin_array();
  for (const ViewerLane& lane : arranged.lanes) {
    const model::Track& track = rank.tracks[lane.track];
    json.begin_object().field("tid", lane.id).field("track", lane.track);
    json.field("process_id", track.process_id).field("thread_id", track.thread_id);
    json.field("process_name", track.process_name).field("thread_name", track.thread_name);
    json.field("process_order", track.process_order).field("thread_order", track.thread_order);
    json.end_object();
  }
  json.end_array().end_object();
}

/// The value of the key "weft". It precedes the events, so that a file that is cut off still has
/// its ranks; the price is that each rank is arranged twice.
std::string describe_run(const analysis::Analysis& analysis, const std::vector<RankPart>& parts) {
  const model::Run& run = analysis.run();
  model::JsonWriter json;
  json.begin_object().field("version", 1).field("name", run.name).field("kind", run.kind);
  json.key("derived").begin_object().field("cat", kExposedCategory).end_object();
  write_attributes(json, run.attributes);
  json.key("warnings").begin_array();
  for (const model::Warning& warning : run.warnings) {
    json.begin_object().field("code", warning.code).field("count", warning.count);
    json.field("message", warning.message).end_object();
  }
  json.end_array().key("ranks").begin_array();
  ViewerId last_id = 0;
  for (const RankPart& part : parts) {
    describe_rank(json, part.view.rank, arrange(part, last_id), attributes_of(analysis, part));
  }
  return json.end_array().end_object().take();
}

std::string opening_of(const model::Label& label) {
  const char* phase = R"("X")";
  if (label.phase == model::Phase::kInstant) phase = R"("i","s":"t")";
  if (label.phase == model::Phase::kCounter) phase = R"("C")";
  return fmt::format(R"({{"ph":{},"cat":{},"name":{})", phase, json_string(label.category),
                     json_string(label.name));
}

/// The members of traceEvents, one to a line.
class EventListWriter {
 public:
  EventListWriter(const model::Run& run, std::int64_t base_ns, std::ostream& out)
      : run_(&run), base_ns_(base_ns), out_(&out) {
    for (const model::Label& label : run.labels) openings_.push_back(opening_of(label));
  }

  void write_rank(const RankPart& part, const Arrangement& arranged) {
    write_names(arranged);
    const std::string exposed = opening_of({kExposedName, kExposedCategory});
    for (const analysis::Interval interval : arranged.exposed) {
      begin_event(exposed, arranged.exposed_lane, interval.start_ns);
      put_time("dur", interval.length_ns());
      text_ += '}';
    }
    model::ArgsReader args(part.view.events.args);
    for (model::EventId event = 0; event < part.view.events.size(); ++event) {
      if (arranged.lane_ids[event] == 0) continue;
      write_event(part, event, arranged.lane_of(event), args.at(event));
    }
    for (const ViewerFlow& flow : arranged.flows) write_flow(part, arranged, flow);
    flush();
  }

 private:
  static constexpr std::size_t kFlushBytes = 1 << 20;

  void write_names(const Arrangement& arranged) {
    const std::string caveats = describe_caveats(*run_);
    for (const ViewerProcess& process : arranged.processes) {
      write_note("process_name", process.id, 0, "name", json_string(process.name));
      write_note("process_sort_index", process.id, 0, "sort_index", std::to_string(process.id));
      if (caveats.empty() || process.id != arranged.exposed_lane.process) continue;
      write_note("process_labels", process.id, 0, "labels", json_string(caveats));
    }
    write_lane_name(arranged.exposed_lane);
    for (const ViewerLane& lane : arranged.lanes) write_lane_name(lane);
  }

  void write_lane_name(const ViewerLane& lane) {
    write_note("thread_name", lane.process, lane.id, "name", json_string(lane.name));
    write_note("thread_sort_index", lane.process, lane.id, "sort_index", std::to_string(lane.id));
  }

  void write_note(std::string_view subject, ViewerId process, ViewerId thread, std::string_view key,
                  std::string_view json) {
    begin_line();
    text_ += fmt::format(R"({{"ph":"M","name":"{}","pid":{},"tid":{},"args":{{"{}":{}}}}})",
                         subject, process, thread, key, json);
  }

  void write_event(const RankPart& part, model::EventId event, const ViewerLane& lane,
                   std::string_view args) {
    const model::Events& events = part.view.events;
    const analysis::Interval interval = part.time_of(event);
    begin_event(openings_[events.label[event]], lane, interval.start_ns);
    const bool is_slice = model::is_slice(run_->labels[events.label[event]].phase);
    if (is_slice) put_time("dur", interval.length_ns());
    // Readers find the launch by this arg, and not every source has its link there.
    if (is_slice && events.link[event] != model::kNoLink &&
        args.find(R"("correlation":)") == std::string_view::npos) {
      text_ += fmt::format(R"(,"args":{{"correlation":{})", events.link[event]);
      text_ += args.size() > 2 ? "," + std::string(args.substr(1)) : "}";
    } else if (!args.empty()) {
      text_.append(R"(,"args":)").append(args);
    }
    text_ += '}';
  }

  void write_flow(const RankPart& part, const Arrangement& arranged, const ViewerFlow& flow) {
    const std::string rest =
        fmt::format(R"(,"cat":{0},"name":{0},"id":{1})", json_string(flow.category), flow.id);
    const auto write_end = [&](const char* opening, model::EventId event) {
      begin_event(opening, arranged.lane_of(event), part.time_of(event).start_ns);
      text_.append(rest).push_back('}');
    };
    write_end(R"({"ph":"s")", flow.from);
    write_end(R"({"ph":"f","bp":"e")", flow.to);
  }

  void begin_event(std::string_view opening, const ViewerLane& lane, std::int64_t start_ns) {
    begin_line();
    text_.append(opening).append(R"(,"pid":)").append(fmt::format_int(lane.process).c_str());
    text_.append(R"(,"tid":)").append(fmt::format_int(lane.id).c_str());
    put_time("ts", start_ns - base_ns_);
  }

  /// In microseconds, exactly. `ns` is not negative.
  void put_time(std::string_view key, std::int64_t ns) {
    text_.append(",\"").append(key).append("\":").append(fmt::format_int(ns / 1000).c_str());
    if (ns % 1000 != 0) text_.append(".").append(fmt::format_int(1000 + ns % 1000).c_str() + 1);
  }

  void begin_line() {
    if (text_.size() >= kFlushBytes) flush();
    text_ += is_first_ ? "\n" : ",\n";
    is_first_ = false;
  }

  void flush() {
    *out_ << text_;
    text_.clear();
  }

  const model::Run* run_;
  std::int64_t base_ns_;
  std::ostream* out_;
  std::vector<std::string> openings_;  // By label.
  std::string text_;
  bool is_first_ = true;
};

}  // namespace

void write_chrome_json(const analysis::Analysis& analysis, const ExportOptions& options,
                       std::ostream& out) {
  const std::vector<RankPart> parts = parts_of(analysis, options.window);
  // Viewers read times as doubles, which would blur epoch times. None is 0, the mark of a lost one.
  const std::int64_t base_ns = first_time_ns(parts) - 1000;
  out << R"({"weft":)" << describe_run(analysis, parts)
      << fmt::format(",\n\"baseTimeNanoseconds\":{},\"displayTimeUnit\":\"ms\",\"traceEvents\":[",
                     base_ns);
  EventListWriter writer(analysis.run(), base_ns, out);
  ViewerId last_id = 0;
  for (std::size_t i = 0; i < parts.size() && out; ++i) {
    writer.write_rank(parts[i], arrange(parts[i], last_id));
  }
  out << "\n]}\n";
}

}  // namespace weft::writers
