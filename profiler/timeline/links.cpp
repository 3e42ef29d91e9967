#include "profiler/timeline/links.h"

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
void for_each_beside(const RankLanes& rank, model::EventId event, const Visit& visit) {
  const model::Events& events = rank.source->events;
  for (const TrackLanes& track : rank.tracks) {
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
  const model::Events& events = timeline.ranks[event.rank].source->events;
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
  const RankLanes& rank = timeline.ranks[piece.rank];
  if (rank.view->basis == analysis::Basis::kHost) return piece;
  const model::Events& events = rank.source->events;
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
  const model::Events& events = timeline.ranks[rank].source->events;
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
  model::ArgsReader reader(timeline.ranks[on_host.rank].source->events.args);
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
  const std::int64_t id = timeline.ranks[event.rank].source->events.link[event.event];
  std::vector<Link> links = launch_links(timeline, event.rank, {id});
  std::erase_if(links, [&](const Link& link) { return link.from != event && link.to != event; });
  if (links.size() > kMostLaunchLinks) links.resize(kMostLaunchLinks);
  return links;
}

}  // namespace

std::vector<Link> find_links(const Timeline& timeline, EventRef event) {
  const std::vector<Link> launches = own_launch_links(timeline, event);
  std::vector<Link> links = chunk_links(timeline, launches.empty() ? event : launches[0].from);
  links.insert(links.end(), launches.begin(), launches.end());
  return links;
}

std::vector<Link> find_links(const Timeline& timeline, const analysis::Collectives& collectives,
                             const analysis::Collective& collective) {
  const analysis::CallRef first = collective.calls.front();
  const EventRef event = {first.rank_index, collectives.call(first).events.back()};
  const std::vector<Link> launches = own_launch_links(timeline, event);
  return chunk_links(timeline, launches.empty() ? event : launches[0].from);
}

}  // namespace weft::timeline
