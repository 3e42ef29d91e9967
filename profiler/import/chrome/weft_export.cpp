
#include <fmt/format.h>
#include <simdjson.h>

#include <algorithm>
#include <limits>
#include <map>
#include <utility>

#include "profiler/import/chrome/dialects.h"
#include "profiler/import/input_error.h"
#include "profiler/import/ranks/building.h"

namespace weft::readers {
namespace {

using Described = simdjson::dom::element;

struct TrackHome {
  std::size_t rank = 0;
  model::TrackId track = 0;
};

/// By the file's thread id, which is unique across its processes.
using TrackHomes = std::map<std::string, TrackHome>;

std::string described_text(Described object, const char* key) {
  return std::string(object[key].get_string().value());
}

std::int64_t described_number(Described object, const char* key, std::int64_t least,
                              std::int64_t most) {
  const std::int64_t number = object[key].get_int64();
  if (number < least || number > most)
    throw simdjson::simdjson_error(simdjson::NUMBER_OUT_OF_RANGE);
  return number;
}

model::Attributes described_attributes(Described owner) {
  model::Attributes attributes;
  for (const auto member : simdjson::dom::object(owner["attributes"])) {
    attributes[std::string(member.key)] = member.value.get_string().value();
  }
  return attributes;
}

void restore_rank(Described described, model::Run& run, TrackHomes& homes) {
  model::Rank& rank = run.ranks.emplace_back();
  if (!described["rank"].value().is_null()) {
    rank.number =
        static_cast<int>(described_number(described, "rank", 0, std::numeric_limits<int>::max()));
  }
  rank.attributes = described_attributes(described);
  std::map<std::int64_t, model::TrackId> tracks;  // The lanes of a track become one again.
  for (const Described thread : simdjson::dom::array(described["threads"])) {
    const auto [track, is_new] = tracks.try_emplace(thread["track"].get_int64(), tracks.size());
    homes[std::to_string(thread["tid"].get_int64().value())] = {run.ranks.size() - 1,
                                                                track->second};
    if (!is_new) continue;
    rank.tracks.push_back({.process_id = described_text(thread, "process_id"),
                           .thread_id = described_text(thread, "thread_id"),
                           .process_name = described_text(thread, "process_name"),
                           .thread_name = described_text(thread, "thread_name"),
                           .process_order = thread["process_order"].get_int64(),
                           .thread_order = thread["thread_order"].get_int64()});
  }
}

void restore_warnings(Described described, model::Run& run) {
  const std::vector<model::Warning> of_this_file = std::exchange(run.warnings, {});
  for (const Described warning : simdjson::dom::array(described["warnings"])) {
    run.warn({std::string(described_text(warning, "code")),
              described_number(warning, "count", 0, kMaxStatedCount),
              std::string(described_text(warning, "message"))});
  }
  for (const model::Warning& warning : of_this_file) {
    // These are about the events themselves, and were counted when they were first read.
    if (warning.is("unknown_category") || warning.is("missing_name")) continue;
    run.warn(warning);
  }
}

void restore_events(const model::Rank& merged, const TrackHomes& homes,
                    std::string_view derived_category, model::Run& run) {
  std::vector<const TrackHome*> home_of_track;
  for (const model::Track& track : merged.tracks) {
    const auto found = homes.find(track.thread_id);
    home_of_track.push_back(found == homes.end() ? nullptr : &found->second);
  }
  deal_events(merged.events, [&](model::Event& event, std::string_view /*args*/) -> model::Rank* {
    if (const TrackHome* home = home_of_track[event.track]) {
      event.track = home->track;
      return &run.ranks[home->rank];
    }
    if (run.labels[event.label].category != derived_category) {
      run.warn("unknown_thread",
               "an event is on a thread that the key \"weft\" gives to no rank, and was left out");
    }
    return nullptr;
  });
}

}  // namespace

bool split_merged_ranks(model::Run& run) {
  if (run.ranks.size() != 1 || !run.ranks[0].attributes.contains(kMergedRanksKey)) return false;
  const model::Rank merged = std::move(run.ranks[0]);
  run.ranks.clear();
  try {
    simdjson::dom::parser parser;
    const Described described = parser.parse(merged.attributes.at(kMergedRanksKey));
    if (described["version"].get_int64().value() != 1) {
      throw BadFile("was exported by a newer weft. Open it with that one.");
    }
    run.kind = described_text(described, "kind");
    run.attributes = described_attributes(described);
    restore_warnings(described, run);
    TrackHomes homes;
    for (const Described rank : simdjson::dom::array(described["ranks"])) {
      restore_rank(rank, run, homes);
    }
    restore_events(merged, homes, described_text(described["derived"], "cat"), run);
  } catch (const simdjson::simdjson_error&) {
    throw BadFile(
        fmt::format("has a damaged key \"{}\", so its ranks cannot be told apart. Export "
                    "it again.",
                    kMergedRanksKey));
  }
  return true;
}

}  // namespace weft::readers
