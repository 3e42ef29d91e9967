#include "profiler/timeline/selection.h"

#include <algorithm>
#include <map>
#include <tuple>

#include "profiler/analysis/args.h"
#include "profiler/analysis/ranks/launches.h"

namespace weft::timeline {
namespace {

constexpr std::size_t kMostLaunchLinks = 256;  // A graph's launch has thousands.

std::vector<Link> launch_links(const Timeline& timeline, std::uint32_t index,
                               std::vector<std::int64_t> ids) {
  std::erase(ids, model::kNoLink);
  if (ids.empty()) return {};
  std::vector<Link> links;
  for (const auto launch : find_launches_of(*timeline.ranks[index].view, std::move(ids))) {
    links.push_back({{index, launch.call}, {index, launch.work}});
  }
  return links;
}

bool is_piece_role(const analysis::Role& role) {
  return role.category == analysis::Category::kWeftComm ||
         role.category == analysis::Category::kWeftCompute;
}

/// Calls `visit` for each slice of the event's thread that touches it, itself included.
template <typename Visit>
void for_each_beside(const IndexedRank& rank, model::EventId event, const Visit& visit) {
  const model::Events& events = rank.view->events;
  for (const IndexedTrack& track : rank.tracks) {
    if (events.track[track.lanes.front().event(0)] != events.track[event]) continue;
    for (const Lane& lane : track.lanes) {
      for (std::size_t i = lane.first_reaching(events.start_ns[event] + 1);
           i < lane.size() && lane.start_ns(i) < events.end_ns(event); ++i) {
        visit(lane.event(i));
      }
    }
  }
}

/// The range of weft's that a host event is, or lies in.
std::optional<model::EventId> piece_around(const Timeline& timeline, EventRef event) {
  const model::Events& events = timeline.ranks[event.rank].view->events;
  const auto is_piece = [&](model::EventId id) {
    return is_piece_role(timeline.ranks[event.rank].view->role_of(id));
  };
  if (is_piece(event.event)) return event.event;
  std::optional<model::EventId> piece;
  for_each_beside(timeline.ranks[event.rank], event.event, [&](model::EventId id) {
    if (is_piece(id) && events.duration_ns[id] >= events.duration_ns[event.event]) piece = id;
  });
  return piece;
}

/// On a device a range only queues its work, so arrows go to the longest work that it launched.
EventRef work_of(const Timeline& timeline, EventRef piece) {
  const IndexedRank& rank = timeline.ranks[piece.rank];
  if (rank.view->basis == analysis::Basis::kHost) return piece;
  const model::Events& events = rank.view->events;
  std::vector<std::int64_t> ids;
  for_each_beside(rank, piece.event, [&](model::EventId id) { ids.push_back(events.link[id]); });
  std::optional<EventRef> longest;
  for (const Link& link : launch_links(timeline, piece.rank, std::move(ids))) {
    if (!longest || events.duration_ns[link.to.event] > events.duration_ns[longest->event]) {
      longest = link.to;
    }
  }
  return longest.value_or(piece);
}

std::string call_named_in(std::string_view args) {
  return std::string(analysis::arg_text(args, R"("communicator")")) + " " +
         std::string(analysis::arg_text(args, R"("sequence")"));
}

/// A chunk's transfer and its GEMM name the same chunk and the same two ranks.
struct ChunkEnds {
  std::optional<EventRef> transfer;
  std::optional<EventRef> compute;
};
using Chunks = std::map<std::tuple<std::string, std::string, std::string>, ChunkEnds>;

void gather_chunks(const Timeline& timeline, std::uint32_t rank, const std::string& call,
                   Chunks& chunks) {
  const analysis::RankView& view = *timeline.ranks[rank].view;
  const model::Events& events = timeline.ranks[rank].view->events;
  model::ArgsReader reader(events.args);
  for (model::EventId id = 0; id < events.size(); ++id) {
    if (!is_piece_role(view.role_of(id)) || !view.is_chosen(id)) continue;
    const std::string_view args = reader.at(id);
    const std::string chunk(analysis::arg_text(args, R"("chunk")"));
    if (chunk.empty() || call_named_in(args) != call) continue;
    const std::string own(analysis::arg_text(args, R"("rank")"));
    const std::string peer(analysis::arg_text(args, R"("peer")"));
    ChunkEnds& ends = chunks[{chunk, std::min(own, peer), std::max(own, peer)}];
    const bool is_transfer = view.role_of(id).category == analysis::Category::kWeftComm;
    (is_transfer ? ends.transfer : ends.compute) = EventRef{rank, id};
  }
}

/// A gathered chunk is multiplied where it arrives; a scattered one, on the rank that it leaves.
std::vector<Link> chunk_links(const Timeline& timeline, EventRef on_host) {
  const auto piece = piece_around(timeline, on_host);
  if (!piece) return {};
  model::ArgsReader reader(timeline.ranks[on_host.rank].view->events.args);
  const std::string call = call_named_in(reader.at(*piece));
  Chunks chunks;
  gather_chunks(timeline, on_host.rank, call, chunks);
  if (chunks.empty()) return {};
  for (std::uint32_t rank = 0; rank < timeline.ranks.size(); ++rank) {
    if (rank != on_host.rank) gather_chunks(timeline, rank, call, chunks);
  }
  std::vector<Link> links;
  for (const auto& entry : chunks) {
    const ChunkEnds& ends = entry.second;
    if (!ends.transfer || !ends.compute) continue;
    if (ends.transfer->rank != on_host.rank && ends.compute->rank != on_host.rank) continue;
    const EventRef transfer = work_of(timeline, *ends.transfer);
    const EventRef compute = work_of(timeline, *ends.compute);
    links.push_back(transfer.rank == compute.rank ? Link{transfer, compute}
                                                  : Link{compute, transfer});
  }
  return links;
}

std::vector<Link> own_launch_links(const Timeline& timeline, EventRef event) {
  const std::int64_t id = timeline.ranks[event.rank].view->events.link[event.event];
  std::vector<Link> links = launch_links(timeline, event.rank, {id});
  std::erase_if(links, [&](const Link& link) { return link.from != event && link.to != event; });
  if (links.size() > kMostLaunchLinks) links.resize(kMostLaunchLinks);
  return links;
}

}  // namespace

Matches::Matches(const Timeline& timeline, std::span<const EventRef> events) {
  if (events.empty()) return;
  ranks.resize(timeline.ranks.size());
  std::vector<std::vector<analysis::Interval>> times(ranks.size());
  for (const EventRef match : events) {
    const model::Events& all = timeline.ranks[match.rank].view->events;
    ranks[match.rank].events.resize(all.size());
    ranks[match.rank].events[match.event] = true;
    analysis::Interval time = analysis::interval_of(all, match.event);
    if (time.length_ns() == 0) ++time.end_ns;
    times[match.rank].push_back(time);
  }
  for (std::size_t rank = 0; rank < ranks.size(); ++rank) {
    ranks[rank].time = Coverage(analysis::IntervalSet(std::move(times[rank])));
  }
}

Selection select_event(const Landmarks& landmarks, EventRef event) {
  const Timeline& timeline = *landmarks.timeline;
  const std::vector<Link> launches = own_launch_links(timeline, event);
  Selection selection = {
      .event = event, .links = chunk_links(timeline, launches.empty() ? event : launches[0].from)};
  selection.links.insert(selection.links.end(), launches.begin(), launches.end());
  if (landmarks.collectives == nullptr || timeline.kind_of(event) != Kind::kCommunication)
    return selection;
  for (const analysis::Call& call : landmarks.collectives->ranks[event.rank].calls) {
    if (std::ranges::count(call.events, event.event) == 0) continue;
    selection.collective = call.collective;
    break;
  }
  return selection;
}

Selection select_collective(const Landmarks& landmarks, std::uint32_t collective) {
  const analysis::CallRef first = landmarks.collectives->matched[collective].calls.front();
  const EventRef event = {first.rank_index, landmarks.collectives->call(first).events.back()};
  const std::vector<Link> launches = own_launch_links(*landmarks.timeline, event);
  return {.collective = collective,
          .links = chunk_links(*landmarks.timeline, launches.empty() ? event : launches[0].from)};
}

}  // namespace weft::timeline
