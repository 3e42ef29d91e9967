#include "profiler/timeline/timeline.h"

#include <algorithm>
#include <array>
#include <mutex>
#include <numeric>
#include <optional>
#include <tuple>

#include "profiler/system/threads.h"
#include "profiler/timeline/labels.h"
#include "storage/model/text.h"

namespace weft::timeline {
namespace {

constexpr std::size_t kKindCount = static_cast<std::size_t>(Kind::kHost) + 1;

LabelLook label_look(const model::Label& label) {
  std::string name = short_name(label.name);
  std::uint32_t hash = 2166136261U;  // FNV-1a, which is the same on every platform.
  for (const char c : name) {
    if (c < '0' || c > '9') hash = (hash ^ static_cast<unsigned char>(c)) * 16777619U;
  }
  constexpr std::uint32_t kTints = 4;
  constexpr float kTintStep = 0.05F;  // Slight, since the hue must still tell the kind.
  return {std::move(name), static_cast<float>((hash >> 8) % kTints) * kTintStep};
}

std::string track_name(const model::Track& track) {
  std::string name = track.thread_name.empty() ? track.thread_id : track.thread_name;
  name.erase(name.find_last_not_of(' ') + 1);
  if (name.empty()) name = track.process_name.empty() ? track.process_id : track.process_name;
  const bool is_bare_number = name.find_first_not_of("0123456789") == std::string::npos;
  return model::printable(is_bare_number ? "track " + name : name);
}

Kind busiest_kind(const IndexedRank& rank, const std::vector<model::EventId>& ids) {
  std::array<double, kKindCount> busy_ns{};
  for (const model::EventId id : ids) {
    busy_ns[static_cast<std::size_t>(rank.kind_of(id))] +=
        static_cast<double>(rank.view->events.duration_ns[id]) + 1;
  }
  // Idling names a track only if it does nothing else.
  double& idle_ns = busy_ns[static_cast<std::size_t>(Kind::kIdle)];
  idle_ns = std::min(idle_ns, 0.5);
  return static_cast<Kind>(std::max_element(busy_ns.begin(), busy_ns.end()) - busy_ns.begin());
}

void add_tracks(IndexedRank& rank) {
  struct Parts {
    std::vector<model::EventId> calls, work, host;
  };
  const model::Events& events = rank.view->events;
  std::vector<std::uint8_t> is_drawn;
  for (const model::Label& label : rank.view->run.labels) {
    is_drawn.push_back(model::is_slice(label.phase) || label.phase == model::Phase::kInstant);
  }
  std::vector<Parts> parts(rank.view->rank.tracks.size());
  for (model::EventId id = 0; id < events.size(); ++id) {
    if (is_drawn[events.label[id]] == 0 || !rank.view->is_chosen(id)) continue;
    const Kind kind = rank.kind_of(id);
    rank.kinds_present |= 1U << static_cast<int>(kind);
    analysis::extend(rank.extent, analysis::interval_of(events, id));
    if (is_work(kind)) analysis::extend(rank.work_extent, analysis::interval_of(events, id));
    Parts& part = parts[events.track[id]];
    auto& others = kind == Kind::kCall ? part.calls : part.host;
    (is_work(kind) || kind == Kind::kIdle ? part.work : others).push_back(id);
  }
  for (const model::TrackId track : source_order(rank.view->rank.tracks)) {
    for (auto* ids : {&parts[track].calls, &parts[track].work, &parts[track].host}) {
      if (ids->empty()) continue;
      const Kind kind = busiest_kind(rank, *ids);
      const std::string name = track_name(rank.view->rank.tracks[track]);
      rank.tracks.push_back({kind == Kind::kCall ? "calls: " + name : name, kind,
                             pack_lanes(events, std::move(*ids))});
    }
  }
  for (Counter& counter : find_counters(*rank.view)) {
    std::vector<model::EventId> ids;
    for (const Counter::Sample& sample : counter.samples()) ids.push_back(sample.event);
    std::vector<Lane> lanes = pack_lanes(events, std::move(ids));
    lanes.erase(lanes.begin() + 1, lanes.end());
    rank.tracks.push_back({counter.name(), Kind::kCounter, std::move(lanes), std::move(counter)});
  }
  std::stable_sort(rank.tracks.begin(), rank.tracks.end(),
                   [](const IndexedTrack& a, const IndexedTrack& b) { return a.kind < b.kind; });
}

IndexedRank index_rank(const analysis::RankView& view) {
  IndexedRank rank = {.view = &view, .name = rank_name(view.rank)};
  add_tracks(rank);
  rank.compute = Coverage(view.activity().compute);
  rank.communication = Coverage(view.activity().communication);
  rank.exposed = Coverage(view.activity().exposed);
  return rank;
}

}  // namespace

std::string rank_name(const model::Rank& rank) {
  return "rank " + (rank.number ? std::to_string(*rank.number) : "?");
}

std::vector<model::TrackId> source_order(const std::vector<model::Track>& tracks) {
  const auto key = [&](model::TrackId id) {
    const model::Track& t = tracks[id];
    return std::make_tuple(t.process_order, t.process_id.size(), std::string_view(t.process_id),
                           t.thread_order, t.thread_id.size(), std::string_view(t.thread_id), id);
  };
  std::vector<model::TrackId> order(tracks.size());
  std::iota(order.begin(), order.end(), 0);
  std::sort(order.begin(), order.end(), [&](auto a, auto b) { return key(a) < key(b); });
  return order;
}

const char* kind_name(Kind kind) {
  constexpr std::array<const char*, kKindCount> kNames = {
      "call", "compute", "unknown", "communication", "local copy", "idle", "counter", "other"};
  return kNames[static_cast<std::size_t>(kind)];
}

analysis::RankFigures IndexedRank::overlap_in(analysis::Interval window) const {
  const std::int64_t comm_ns = communication.covered_ns(window);
  return {.compute_ns = compute.covered_ns(window),
          .comm_ns = comm_ns,
          .overlapped_ns = comm_ns - exposed.covered_ns(window)};
}

std::optional<Place> IndexedRank::locate(model::EventId event) const {
  const std::int64_t start_ns = view->events.start_ns[event];
  for (std::size_t track = 0; track < tracks.size(); ++track) {
    const std::vector<Lane>& lanes = tracks[track].lanes;
    if (view->events.track[lanes.front().event(0)] != view->events.track[event]) continue;
    for (std::size_t depth = 0; depth < lanes.size(); ++depth) {
      const Lane& lane = lanes[depth];
      for (std::size_t slice = lane.first_starting(start_ns, 0);
           slice < lane.size() && lane.start_ns(slice) == start_ns; ++slice) {
        if (lane.event(slice) == event) return Place{track, depth, slice};
      }
    }
  }
  return std::nullopt;
}

Timeline::Timeline(const analysis::Analysis& source, const model::Progress& progress)
    : run(&source.run()), ranks(run->ranks.size()) {
  for (const model::Label& label : run->labels) labels.push_back(label_look(label));
  const analysis::RankViews& views = source.ranks().views();
  std::mutex progress_mutex;
  double begun = 0;
  system::for_each_index(ranks.size(), [&](std::size_t i) {
    if (progress) {
      const std::lock_guard lock(progress_mutex);
      progress("Laying out", begun++ / static_cast<double>(ranks.size()));
    }
    ranks[i] = index_rank(views[i]);
  });
  for (const IndexedRank& rank : ranks) kinds_present_ |= rank.kinds_present;
}

std::size_t Timeline::memory_bytes() const {
  std::size_t bytes = 0;
  for (const LabelLook& label : labels) bytes += sizeof(label) + label.name.size();
  for (const IndexedRank& rank : ranks) {
    bytes += rank.view->work.size() + rank.compute.memory_bytes() +
             rank.communication.memory_bytes() + rank.exposed.memory_bytes();
    for (const IndexedTrack& track : rank.tracks) {
      for (const Lane& lane : track.lanes) bytes += lane.memory_bytes();
    }
  }
  return bytes;
}

}  // namespace weft::timeline
