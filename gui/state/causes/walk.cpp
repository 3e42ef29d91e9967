#include "gui/state/causes/walk.h"

#include <fmt/format.h>

#include <map>

#include "profiler/analysis/findings/findings.h"
#include "profiler/tables/critical_path.h"
#include "storage/model/text.h"

namespace weft::gui {
namespace {

using analysis::Edge;
using analysis::EdgeKind;
using analysis::kNoEvent;
using analysis::Node;
using analysis::NodeId;
using analysis::NodeKind;
using analysis::PathSegment;
using analysis::TimeKind;
using model::format_duration;

constexpr std::size_t kMostWalkLines =
    200;  // Nobody reads on, and the last one can be asked again.

bool is_pause(TimeKind kind) {
  return kind == TimeKind::kDataLoading || kind == TimeKind::kGarbageCollection;
}

bool is_order(EdgeKind kind) {
  return kind == EdgeKind::kThreadOrder || kind == EdgeKind::kStreamOrder;
}

class Walker {
 public:
  Walker(const Document& document, const analysis::StepClock& clock, timeline::EventRef from)
      : document_(document),
        clock_(clock),
        from_(from),
        step_ns_(document.report()->step_ns),
        notable_ns_(
            static_cast<std::int64_t>(analysis::kLeastGain * static_cast<double>(step_ns_))),
        now_ns_(document.landmarks().span_of(from).start_ns) {}

  Walk walk() && {
    go_to(from_.rank);
    NodeId id = first_node();
    const std::int64_t earliest_ns = now_ns_ - step_ns_;
    while (id != analysis::kNoNode && add_node(id) && now_ns_ > earliest_ns &&
           walk_.lines.size() < kMostWalkLines) {
      id = follow_edge(id);
    }
    for (WalkLine& line : walk_.lines) {
      if (line.text.empty()) line.text = describe(line);
    }
    walk_.summary = summarise();
    std::ranges::reverse(walk_.segments);
    return std::move(walk_);
  }

 private:
  const analysis::RankGraph& graph() const { return *own_->graph; }

  void go_to(std::uint32_t rank) {
    own_ = &ranks_.try_emplace(rank, document_.analysis(), clock_.unchanged(), rank).first->second;
  }

  /// Work has a node. A range on a stream takes its first work's, and the rest the host's.
  NodeId first_node() {
    const analysis::RankView& view = *document_.timeline.ranks[from_.rank].view;
    const model::TrackId track = view.events.track[from_.event];
    NodeId inner = analysis::kNoNode;
    for (NodeId id = graph().first_host; id-- > 0;) {
      const Node& node = graph().nodes[id];
      if (node.event == from_.event) {
        now_ns_ = node.time.start_ns;
        return id;
      }
      if (node.time.start_ns >= now_ns_ && view.events.track[node.event] == track) inner = id;
    }
    if (view.device_tracks()[track] && inner != analysis::kNoNode) return inner;
    return graph().host_node_at(now_ns_);
  }

  /// Takes the walk back to `from_ns`, as part of the last line if `joins`.
  void add(PathSegment part, std::int64_t from_ns, bool joins) {
    part.time = {std::min(from_ns, now_ns_), now_ns_};
    now_ns_ = part.time.start_ns;
    if (!joins || walk_.lines.empty()) {
      walk_.lines.push_back({edge_, is_observed_, part.time, part});
      counted_ = kNoEvent;
    }
    WalkLine& line = walk_.lines.back();
    line.time.start_ns = now_ns_;
    if (part.time.length_ns() > 0) walk_.segments.push_back(part);
    if (part.kind == TimeKind::kLaunchLatency) return;
    line.is_observed = line.is_observed && is_observed_;
    if (part.event != kNoEvent && std::exchange(counted_, part.event) != part.event) ++line.events;
    const auto weight = [](const PathSegment& one) {
      return std::pair(one.event != kNoEvent, one.time.length_ns());
    };
    if (weight(part) > weight(line.longest)) line.longest = part;
  }

  bool continues_line() const {
    return !walk_.lines.empty() && edge_ && is_order(*edge_) && walk_.lines.back().edge &&
           !stands_alone_;
  }

  /// Returns whether to go on.
  bool add_host(NodeId id) {
    const Node& node = graph().nodes[id];
    std::vector<std::pair<std::uint32_t, analysis::Interval>> parts;
    graph().visit_pieces(node, {analysis::kAllTime.start_ns, now_ns_},
                         [&](std::size_t piece, auto time) { parts.emplace_back(piece, time); });
    std::ranges::reverse(parts);
    for (const auto& [index, time] : parts) {
      const analysis::HostPiece& piece = graph().pieces[index];
      const bool is_long = time.length_ns() > notable_ns_;
      add({{}, graph().rank(), piece.event, piece.kind, true}, time.start_ns,
          continues_line() && !is_long);
      if (is_long && is_pause(piece.kind)) return false;
      stands_alone_ = is_long;
      edge_ = EdgeKind::kThreadOrder;
      is_observed_ = true;
    }
    return true;
  }

  bool add_node(NodeId id) {
    const Node& node = graph().nodes[id];
    if (node.kind == NodeKind::kHost) return add_host(id);
    if (node.kind == NodeKind::kJoin || (graph().rank() == from_.rank && node.event == from_.event))
      return true;
    const TimeKind kind =
        node.kind == NodeKind::kHostWait ? TimeKind::kHost : analysis::time_kind_of(node.work);
    const bool is_late_peer = node.kind == NodeKind::kArrival && graph().rank() != waiting_rank_;
    if (node.kind == NodeKind::kArrival && !is_late_peer) return true;
    add({{}, graph().rank(), node.event, kind}, node.time.start_ns, continues_line());
    stands_alone_ = is_late_peer;
    if (!is_late_peer) return true;
    walk_.lines.back().text =
        fmt::format("{} arrives last, {} after {}", name_of(walk_.lines.back().longest),
                    format_duration(node.time.start_ns - waiting_since_ns_),
                    document_.timeline.ranks[waiting_rank_].name);
    return true;
  }

  NodeId go_to_last_arrival(NodeId join) {
    const analysis::CallRef last = clock_.unchanged().joins[graph().collective_of(join)].last;
    if (last.rank_index == analysis::kNoIndex) return analysis::kNoNode;
    go_to(last.rank_index);
    return graph().call_nodes[last.call] - 1;
  }

  NodeId follow_edge(NodeId id) {
    const Node& node = graph().nodes[id];
    if (node.kind == NodeKind::kJoin) return go_to_last_arrival(id);
    const Edge* edge = own_->scenario.last_edge_to(id, own_->schedule);
    if (edge == nullptr) return analysis::kNoNode;
    const Node& source = graph().nodes[edge->from];
    waiting_rank_ = graph().rank();
    // A transfer's node follows that of its own arrival.
    if (source.kind == NodeKind::kJoin) waiting_since_ns_ = graph().nodes[id - 1].time.start_ns;
    PathSegment gap = {{}, graph().rank(), node.kind == NodeKind::kHost ? kNoEvent : node.event};
    if (node.delay_ns > notable_ns_) {
      edge_.reset();
      is_observed_ = false;
      add(gap, source.time.end_ns + edge->lag_ns, false);
    }
    gap.kind = TimeKind::kLaunchLatency;
    if (!walk_.lines.empty()) add(gap, source.time.end_ns, true);
    // A host node may have no time, and then the edge that led to it still names the next line.
    if (node.kind != NodeKind::kHost || !edge_ || is_order(*edge_)) {
      edge_ = edge->kind;
      is_observed_ = edge->is_observed;
    }
    return edge->from;
  }

  std::string name_of(const PathSegment& part) const {
    if (part.event == kNoEvent) return "nothing recorded";
    return document_.timeline.look_of({part.rank, part.event}).name;
  }

  std::string describe(const WalkLine& line) const {
    std::string name = name_of(line.longest);
    if (!line.edge) return "nothing in the trace explains this gap before " + name;
    if (is_pause(line.longest.kind) && line.events <= 1)
      return tables::kind_text(line.longest.kind) + ": " + name;
    if (line.events <= 1) return name;
    return fmt::format("{} events in a row; the longest: {}", model::format_count(line.events),
                       name);
  }

  std::string waited_for(const WalkLine& line) const {
    switch (line.edge.value_or(EdgeKind::kThreadOrder)) {
      case EdgeKind::kCollective:
      case EdgeKind::kMessage:
        return document_.timeline.ranks[line.longest.rank].name;
      case EdgeKind::kLaunch:
        return "its launch";
      case EdgeKind::kStreamOrder:
        return "earlier work on its stream";
      case EdgeKind::kStreamWait:
      case EdgeKind::kChunk:
        return "another stream";
      case EdgeKind::kHostSync:
      case EdgeKind::kQueueFull:
        return "the device";
      case EdgeKind::kResultWait:
        return "a collective";
      default:
        return "earlier work on the host";
    }
  }

  std::string summarise() const {
    const std::vector<WalkLine>& lines = walk_.lines;
    if (lines.empty()) return "Nothing that it waited for is in the trace.";
    std::string first = lines.front().edge ? "It waited for " + waited_for(lines.front()) + "."
                                           : "Nothing explains why it did not start earlier.";
    const PathSegment& last = lines.back().longest;
    if (is_pause(last.kind) && last.time.length_ns() > notable_ns_) {
      return fmt::format(
          "{} The source: the host of {} was in {} for {}.", first,
          document_.timeline.ranks[last.rank].name,
          last.kind == TimeKind::kDataLoading ? "the data loader" : "garbage collection",
          format_duration(last.time.length_ns()));
    }
    std::map<std::pair<std::uint32_t, TimeKind>, std::int64_t> totals_ns;
    for (const PathSegment& part : walk_.segments)
      totals_ns[{part.rank, part.kind}] += part.time.length_ns();
    if (totals_ns.empty()) return first;
    const auto& [most, most_ns] =
        *std::ranges::max_element(totals_ns, {}, [](auto& total) { return total.second; });
    return fmt::format("{} Of the {} before it, the largest part is {} of {} time on {}.", first,
                       format_duration(lines.front().time.end_ns - now_ns_),
                       format_duration(most_ns), tables::kind_text(most.second),
                       document_.timeline.ranks[most.first].name);
  }

  const Document& document_;
  const analysis::StepClock& clock_;
  std::map<std::uint32_t, analysis::RankReplay> ranks_;
  const analysis::RankReplay* own_ = nullptr;  // That which the walk is on.
  timeline::EventRef from_;
  std::int64_t step_ns_;
  std::int64_t notable_ns_;  // Longer pauses and gaps get a line of their own.
  std::int64_t now_ns_;      // Where the walk has got to.
  std::optional<EdgeKind> edge_ = EdgeKind::kThreadOrder;  // The last that it followed.
  bool is_observed_ = true;
  bool stands_alone_ = false;  // Nothing more joins the last line.
  model::EventId counted_ = kNoEvent;
  std::uint32_t waiting_rank_ = from_.rank;
  std::int64_t waiting_since_ns_ = 0;
  Walk walk_;
};

}  // namespace

Walk walk_back(const Document& document, const analysis::StepClock& clock,
               timeline::EventRef from) {
  return Walker(document, clock, from).walk();
}

}  // namespace weft::gui
