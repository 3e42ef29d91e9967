#include "profiler/import/ranks/building.h"

#include <algorithm>
#include <unordered_map>
#include <utility>

#include "profiler/import/input_files.h"

namespace weft::readers {

std::filesystem::path file_of(const model::Rank& rank) {
  return model::rank_attribute(rank, model::attribute::kFile);
}

std::optional<int> likely_number(const model::Rank& rank) {
  if (rank.number || rank.attributes.contains(kDeviceAttribute)) return rank.number;
  return rank_in_file_name(file_of(rank).filename().string());
}

void leave_to_place(model::Rank& rank) {
  rank.number.reset();
  rank.attributes[kPlacedAttribute] = "";
}

std::vector<char> test_labels(const model::LabelTable& labels, bool (*test)(const model::Label&)) {
  std::vector<char> results(labels.size());
  std::ranges::transform(labels, results.begin(), test);
  return results;
}

void recategorise(model::Rank& rank, model::LabelTable& labels,
                  const std::function<std::string_view(std::size_t event)>& category_of) {
  for (std::size_t event = 0; event < rank.events.size(); ++event) {
    const std::string_view category = category_of(event);
    model::LabelId& id = rank.events.label[event];
    if (!category.empty()) id = labels.intern(labels[id].name, category, labels[id].phase);
  }
}

std::vector<model::LabelId> merge_labels(const model::LabelTable& from, model::LabelTable& into) {
  std::vector<model::LabelId> ids;
  ids.reserve(from.size());
  for (const model::Label& label : from) {
    ids.push_back(into.intern(label.name, label.category, label.phase));
  }
  return ids;
}

void merge_runs(model::Run part, model::Run& into, const std::function<void(model::Rank&)>& added) {
  if (into.kind.empty()) into.kind = part.kind;
  into.attributes.merge(part.attributes);
  for (const model::Warning& warning : part.warnings) {
    into.warn(warning);
  }
  const auto labels = merge_labels(part.labels, into.labels);
  for (model::Rank& rank : part.ranks) {
    rank.bring_into_memory();
    for (model::LabelId& label : rank.events.label) label = labels[label];
    into.ranks.push_back(std::move(rank));
    if (added) added(into.ranks.back());
  }
}

std::vector<model::Rank> take_ranks(model::Run& run, const std::vector<bool>& flags) {
  std::vector<model::Rank> taken;
  std::size_t index = 0;
  for (model::Rank& rank : std::exchange(run.ranks, {})) {
    (flags[index++] ? taken : run.ranks).push_back(std::move(rank));
  }
  return taken;
}

void append_events(model::Events& events, const model::Events& more,
                   std::span<const model::TrackId> tracks) {
  for (const model::TrackId track : more.track) events.track.push_back(tracks[track]);
  events.label.insert(events.label.end(), more.label.begin(), more.label.end());
  using model::Events;
  for (const auto column : {&Events::start_ns, &Events::duration_ns, &Events::link}) {
    (events.*column).insert((events.*column).end(), (more.*column).begin(), (more.*column).end());
  }
  for (const auto& block : more.args.blocks()) events.args.append_block(block);
}

void append_events(model::Rank& rank, const model::Rank& other) {
  std::vector<model::TrackId> tracks;
  for (const model::Track& track : other.tracks) {
    const auto same = std::ranges::find_if(rank.tracks, [&](const model::Track& known) {
      return known.process_id == track.process_id && known.thread_id == track.thread_id;
    });
    tracks.push_back(static_cast<model::TrackId>(same - rank.tracks.begin()));
    if (same == rank.tracks.end()) rank.tracks.push_back(track);
  }
  append_events(rank.events, other.events, tracks);
}

void deal_events(const model::Events& events,
                 const std::function<model::Rank*(model::Event&, std::string_view args)>& place) {
  model::ArgsReader args(events.args);
  for (std::size_t i = 0; i < events.size(); ++i) {
    model::Event event{events.label[i], events.track[i], events.start_ns[i], events.duration_ns[i],
                       events.link[i]};
    const std::string_view json = args.at(i);
    if (model::Rank* rank = place(event, json)) rank->events.append(event, json);
  }
}

std::vector<model::Rank> split_rank(
    const model::Rank& whole, std::size_t count, const std::vector<std::size_t>& part_of_track,
    const std::function<void(model::Event&, std::string_view args)>& adjust) {
  const model::Events& events = whole.events;
  std::unordered_map<std::int64_t, std::size_t> part_of_link;
  for (std::size_t event = 0; event < events.size(); ++event) {
    const std::size_t part = part_of_track[events.track[event]];
    if (events.link[event] != model::kNoLink && part != kAnyPart) {
      part_of_link.emplace(events.link[event], part);
    }
  }
  std::vector<model::Rank> parts(count);
  std::vector<std::map<std::size_t, model::TrackId>> ids(whole.tracks.size());  // Then by part.
  deal_events(events, [&](model::Event& event, std::string_view args) {
    if (adjust) adjust(event, args);
    std::size_t part = part_of_track[event.track];
    if (part == kAnyPart) {
      const auto work = part_of_link.find(event.link);
      part = work == part_of_link.end() ? 0 : work->second;
    }
    model::Rank& rank = parts[part];
    const auto [track, is_new] = ids[event.track].try_emplace(part, rank.tracks.size());
    if (is_new) rank.tracks.push_back(whole.tracks[event.track]);
    event.track = track->second;
    return &rank;
  });
  for (model::Rank& rank : parts) {
    rank.events.args.seal();
    rank.attributes = whole.attributes;
    rank.attributes.erase(kDistributedAttribute);  // It lists the groups of one rank alone.
    leave_to_place(rank);
  }
  return parts;
}

}  // namespace weft::readers
