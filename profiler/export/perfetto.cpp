#include "profiler/export/perfetto.h"

#include <simdjson.h>

#include <algorithm>
#include <map>
#include <ostream>
#include <span>

#include "profiler/export/arrangement.h"
#include "profiler/export/perfetto_fields.h"
#include "storage/model/text.h"

namespace weft::writers {
namespace {

using proto::Message;
using EventType = proto::event::Type;

void add_text(Message& message, proto::Field field, std::string_view text) {
  message.add_string(field, model::valid_utf8(text));
}

void add_annotation(Message& event, std::string_view name, simdjson::dom::element value) {
  namespace field = proto::annotation;
  Message annotation(event, proto::event::kAnnotations);
  add_text(annotation, field::kName, name);
  if (value.is_bool()) return annotation.add_varint(field::kBool, value.get_bool().value());
  if (value.is_int64()) return annotation.add_varint(field::kInteger, value.get_int64().value());
  if (value.is_uint64()) return annotation.add_varint(field::kUnsigned, value.get_uint64().value());
  if (value.is_double()) return annotation.add_double(field::kDouble, value.get_double().value());
  if (value.is_string()) return add_text(annotation, field::kString, value.get_string().value());
  add_text(annotation, field::kString, simdjson::minify(value));
}

/// The args of a rank's events, lane after lane. Lanes interleave in the compressed blocks, so each
/// batch unpacks them all, and there are only a few batches.
class LaneArgs {
 public:
  LaneArgs(const model::Events& events, const std::vector<ViewerLane>& lanes)
      : reader_(events.args) {
    for (const ViewerLane& lane : lanes)
      ids_.insert(ids_.end(), lane.events.begin(), lane.events.end());
    batch_size_ = std::max(kLeastBatch, ids_.size() / kMostBatches + 1);
  }

  const std::string& next() {
    if (taken_ % batch_size_ == 0) gather(std::span(ids_).subspan(taken_));
    return batch_[taken_++ % batch_size_];
  }

 private:
  static constexpr std::size_t kLeastBatch = 1 << 16;
  static constexpr std::size_t kMostBatches = 8;

  void gather(std::span<const model::EventId> rest) {
    std::vector<std::pair<model::EventId, std::size_t>> order;
    for (const model::EventId id : rest.first(std::min(rest.size(), batch_size_))) {
      order.emplace_back(id, order.size());
    }
    std::sort(order.begin(), order.end());
    batch_.resize(order.size());
    for (const auto& [id, place] : order) batch_[place] = reader_.at(id);
  }

  model::ArgsReader reader_;
  std::vector<model::EventId> ids_;
  std::vector<std::string> batch_;
  std::size_t batch_size_ = 0;
  std::size_t taken_ = 0;
};

/// An end closes the latest begin of its track, and packets of one time keep their order. So each
/// lane is written in time order.
class PacketWriter {
 public:
  PacketWriter(const model::Run& run, std::int64_t first_ns, std::ostream& out)
      : run_(&run),
        base_ns_(std::min<std::int64_t>(first_ns, 0)),  // Times are unsigned.
        out_(&out),
        interned_(run.labels.size() + 1) {
    write_packet(proto::packet::kStateCleared, [](Message&) {});
  }

  void write_rank(const RankPart& part) {
    const Arrangement arranged = arrange(part, last_id_);
    for (const ViewerProcess& process : arranged.processes) {
      const bool is_first = process.id == arranged.exposed_lane.process;
      describe_process(process, is_first ? describe_caveats(*run_) : "");
    }
    write_exposed(arranged);
    flow_ends_.clear();
    for (const ViewerFlow& flow : arranged.flows) {
      flow_ends_.push_back({flow.from, proto::event::kFlowIds, flow.id});
      flow_ends_.push_back({flow.to, proto::event::kTerminatingFlowIds, flow.id});
    }
    std::sort(flow_ends_.begin(), flow_ends_.end());
    LaneArgs reader(part.view.events, arranged.lanes);
    for (const ViewerLane& lane : arranged.lanes) write_lane(part, reader, lane);
  }

  void flush() {
    *out_ << bytes_;
    bytes_.clear();
  }

 private:
  static constexpr std::size_t kFlushBytes = 1 << 20;

  struct FlowEnd {
    model::EventId event = 0;
    proto::Field field = 0;
    ViewerId flow = 0;
    bool operator<(const FlowEnd& other) const { return event < other.event; }
  };

  template <typename Fill>
  void write_packet(std::uint32_t flags, const Fill& fill) {
    if (bytes_.size() >= kFlushBytes) flush();
    Message trace(bytes_);
    Message packet(trace, proto::trace::kPacket);
    packet.add_varint(proto::packet::kSequenceId, 1);
    if (flags != 0) packet.add_varint(proto::packet::kSequenceFlags, flags);
    fill(packet);
  }

  template <typename Fill>
  void write_event(EventType type, ViewerId track, std::int64_t time_ns, const Fill& fill) {
    write_packet(proto::packet::kNeedsState, [&](Message& packet) {
      packet.add_varint(proto::packet::kTimestamp, time_ns - base_ns_);
      Message event(packet, proto::packet::kTrackEvent);
      event.add_varint(proto::event::kType, type);
      event.add_varint(proto::event::kTrackUuid, track);
      fill(event);
    });
  }

  void write_end(ViewerId track, std::int64_t time_ns) {
    write_event(EventType::kEnd, track, time_ns, [](Message&) {});
  }

  void describe_process(const ViewerProcess& process, const std::string& caveats) {
    write_packet(0, [&](Message& packet) {
      Message track(packet, proto::packet::kTrackDescriptor);
      track.add_varint(proto::track::kUuid, process.id);
      track.add_varint(proto::track::kChildOrdering, proto::track::kExplicitOrder);
      Message details(track, proto::track::kProcess);
      details.add_varint(proto::process::kPid, ++last_pid_);
      add_text(details, proto::process::kName, process.name);
      if (!caveats.empty()) add_text(details, proto::process::kLabels, caveats);
    });
  }

  void describe_track(ViewerId id, ViewerId process, std::string_view name, bool is_counter) {
    write_packet(0, [&](Message& packet) {
      Message track(packet, proto::packet::kTrackDescriptor);
      track.add_varint(proto::track::kUuid, id);
      track.add_varint(proto::track::kParentUuid, process);
      add_text(track, proto::track::kName, name);
      track.add_varint(proto::track::kSiblingOrder, ++last_order_);
      if (is_counter) track.add_string(proto::track::kCounter, "");  // An empty message.
    });
  }

  /// Returns the id of the label's name and category, having sent them if they are new.
  std::uint64_t intern(std::size_t index, const model::Label& label) {
    if (interned_[index]) return index + 1;
    interned_[index] = true;
    write_packet(proto::packet::kNeedsState, [&](Message& packet) {
      Message data(packet, proto::packet::kInternedData);
      for (const proto::Field field : {proto::interned::kCategories, proto::interned::kNames}) {
        Message entry(data, field);
        entry.add_varint(proto::interned::kId, index + 1);
        add_text(entry, proto::interned::kText,
                 field == proto::interned::kNames ? label.name : label.category);
      }
    });
    return index + 1;
  }

  static void add_label(Message& event, std::uint64_t id) {
    event.add_varint(proto::event::kCategoryIds, id);
    event.add_varint(proto::event::kNameId, id);
  }

  void write_exposed(const Arrangement& arranged) {
    const ViewerLane& lane = arranged.exposed_lane;
    describe_track(lane.id, lane.process, lane.name, false);
    const std::uint64_t label = intern(run_->labels.size(), {kExposedName, kExposedCategory});
    for (const analysis::Interval interval : arranged.exposed) {
      write_event(EventType::kBegin, lane.id, interval.start_ns,
                  [&](Message& event) { add_label(event, label); });
      write_end(lane.id, interval.end_ns);
    }
  }

  void write_lane(const RankPart& part, LaneArgs& reader, const ViewerLane& lane) {
    const model::Events& events = part.view.events;
    describe_track(lane.id, lane.process, lane.name, false);
    std::vector<std::int64_t> open_ends;
    const auto close_until = [&](std::int64_t time_ns) {
      for (; !open_ends.empty() && open_ends.back() <= time_ns; open_ends.pop_back()) {
        write_end(lane.id, open_ends.back());
      }
    };
    for (const model::EventId id : lane.events) {
      const std::string& args = reader.next();
      const analysis::Interval interval = part.time_of(id);
      const model::Label& label = run_->labels[events.label[id]];
      close_until(interval.start_ns);
      if (label.phase == model::Phase::kCounter) {
        write_counters(lane.process, label.name, interval.start_ns, args);
        continue;
      }
      const std::uint64_t label_id = intern(events.label[id], label);
      const bool is_slice = model::is_slice(label.phase);
      write_event(is_slice ? EventType::kBegin : EventType::kInstant, lane.id, interval.start_ns,
                  [&](Message& event) {
                    add_label(event, label_id);
                    add_flows(event, id);
                    add_args(event, args);
                  });
      if (is_slice) open_ends.push_back(interval.end_ns);
    }
    close_until(part.window.end_ns);
  }

  void add_flows(Message& event, model::EventId id) const {
    auto end = std::lower_bound(flow_ends_.begin(), flow_ends_.end(), FlowEnd{id});
    for (; end != flow_ends_.end() && end->event == id; ++end) {
      event.add_fixed64(end->field, end->flow);
    }
  }

  void add_args(Message& event, const std::string& json) {
    if (json.empty()) return;
    simdjson::dom::object args;
    if (parser_.parse(json).get(args) == simdjson::SUCCESS) {
      for (const auto member : args) add_annotation(event, member.key, member.value);
      return;
    }
    // Valid JSON can hold a number that no type does.
    Message annotation(event, proto::event::kAnnotations);
    add_text(annotation, proto::annotation::kName, "args");
    add_text(annotation, proto::annotation::kString, json);
  }

  /// Each number among the args has a track of its own.
  void write_counters(ViewerId process, const std::string& name, std::int64_t time_ns,
                      const std::string& json) {
    simdjson::dom::object args;
    if (parser_.parse(json).get(args) != simdjson::SUCCESS) return;
    for (const auto member : args) {
      double value = 0;
      if (member.value.get(value) != simdjson::SUCCESS) continue;
      const std::string title = name + " " + std::string(member.key);
      ViewerId& track = counter_tracks_[{process, title}];
      if (track == 0) {
        track = ++last_id_;
        describe_track(track, process, title, true);
      }
      write_event(EventType::kCounter, track, time_ns,
                  [&](Message& event) { event.add_double(proto::event::kCounterValue, value); });
    }
  }

  const model::Run* run_;
  std::int64_t base_ns_;
  std::ostream* out_;
  std::vector<bool> interned_;  // By label, and then the exposed track's.
  std::vector<FlowEnd> flow_ends_;
  std::map<std::pair<ViewerId, std::string>, ViewerId> counter_tracks_;
  simdjson::dom::parser parser_;
  std::string bytes_;
  ViewerId last_id_ = 0;
  std::int32_t last_pid_ = 0;
  std::int32_t last_order_ = 0;
};

}  // namespace

void write_perfetto(const analysis::Analysis& analysis, const ExportOptions& options,
                    std::ostream& out) {
  const std::vector<RankPart> parts = parts_of(analysis, options.window);
  PacketWriter writer(analysis.run(), first_time_ns(parts), out);
  for (std::size_t i = 0; i < parts.size() && out; ++i) writer.write_rank(parts[i]);
  writer.flush();
}

}  // namespace weft::writers
