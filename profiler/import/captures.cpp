#include "profiler/import/captures.h"

#include <fmt/format.h>

#include <algorithm>
#include <limits>
#include <set>
#include <span>
#include <string>
#include <unordered_set>

#include "profiler/import/decimal.h"
#include "profiler/import/input_files.h"
#include "profiler/import/rank_builder.h"
#include "storage/model/jobs.h"

namespace weft::readers {
namespace {

model::TrackId find_or_add_track(std::vector<model::Track>& tracks, const model::Track& track) {
  const auto found = std::find_if(tracks.begin(), tracks.end(), [&](const model::Track& known) {
    return known.process_id == track.process_id && known.thread_id == track.thread_id;
  });
  const auto id = static_cast<model::TrackId>(found - tracks.begin());
  if (found == tracks.end()) tracks.push_back(track);
  return id;
}

void append_capture(model::Rank& rank, const model::Rank& later) {
  // Some ids start over in each capture. Moving those out of the way keeps their pairs apart.
  constexpr std::uint64_t kLinkStride = std::uint64_t{1} << 40;
  std::vector<std::int64_t>& links = rank.events.link;
  const std::unordered_set<std::int64_t> taken(links.begin(), links.end());
  append_events(rank, later);
  for (std::int64_t& link : std::span(links).last(later.events.size())) {
    while (link != model::kNoLink && taken.contains(link)) {
      link = static_cast<std::int64_t>(static_cast<std::uint64_t>(link) + kLinkStride);
    }
  }
}

}  // namespace

std::filesystem::path file_of(const model::Rank& rank) {
  return model::rank_attribute(rank, model::attribute::kFile);
}

std::optional<int> likely_number(const model::Rank& rank) {
  if (rank.number || rank.attributes.contains("device")) return rank.number;
  return rank_in_file_name(file_of(rank).filename().string());
}

bool is_cut_off(const model::Rank& rank) { return rank.attributes.contains(kCutOffAttribute); }

CaptureExtent extent_of_capture(const model::Rank& rank, const model::LabelTable& labels) {
  CaptureExtent extent;
  const model::Events& events = rank.events;
  for (std::size_t event = 0; event < events.size(); ++event) {
    extent.start_ns = std::min(extent.start_ns, events.start_ns[event]);
    extent.end_ns = std::max(extent.end_ns, events.end_ns(event));
    if (!extent.process_id.empty()) continue;
    const std::string& category = labels[events.label[event]].category;
    if (category == "cpu_op" || category == "cuda_runtime" || category == "Operator" ||
        category == "Runtime") {
      extent.process_id = rank.tracks[events.track[event]].process_id;
    }
  }
  return extent;
}

void append_events(model::Rank& rank, const model::Rank& other) {
  model::Events& events = rank.events;
  const model::Events& more = other.events;
  std::vector<model::TrackId> tracks;
  tracks.reserve(other.tracks.size());
  for (const auto& track : other.tracks) tracks.push_back(find_or_add_track(rank.tracks, track));
  for (const model::TrackId track : more.track) events.track.push_back(tracks[track]);
  append_column(events.label, more.label);
  append_column(events.start_ns, more.start_ns);
  append_column(events.duration_ns, more.duration_ns);
  append_column(events.link, more.link);
  for (const auto& block : more.args.blocks()) events.args.append_block(block);
}

bool join_capture(model::Rank& rank, const model::Rank& later, const model::LabelTable& labels) {
  std::size_t sealed = 0;
  for (const auto& block : later.events.args.blocks()) sealed += block.count;
  if (sealed != later.events.size() ||
      rank.events.size() + sealed > std::numeric_limits<model::EventId>::max()) {
    return false;
  }
  for (const char* key : {model::attribute::kHost, model::attribute::kWorldSize}) {
    if (model::rank_attribute(rank, key) != model::rank_attribute(later, key)) return false;
  }
  const CaptureExtent first = extent_of_capture(rank, labels);
  const CaptureExtent second = extent_of_capture(later, labels);
  if (first.process_id != second.process_id) return false;
  // By name, step 10 comes before step 2: a capture can belong between two that are joined.
  for (std::size_t event = 0; event < rank.events.size(); ++event) {
    if (rank.events.start_ns[event] <= second.end_ns &&
        rank.events.end_ns(event) >= second.start_ns) {
      return false;
    }
  }
  append_capture(rank, later);
  std::string& starts = rank.attributes[model::attribute::kCaptureStarts];
  if (starts.empty()) starts = fmt::format("[{}]", first.start_ns);
  starts.insert(starts.size() - 1, fmt::format(",{}", second.start_ns));
  return true;
}

void lend_time_base(model::Run& run) {
  // Kineto rounds the base down to a quarter of a year.
  constexpr std::int64_t kLatestRelativeNs = 2 * 7'889'238'000'000'000;
  std::set<std::string> bases;
  for (const model::Rank& rank : run.ranks) {
    if (rank.attributes.contains(kTimeBaseAttribute)) {
      bases.emplace(model::rank_attribute(rank, kTimeBaseAttribute));
    }
  }
  const std::int64_t base_ns = bases.size() == 1 ? scaled_integer(*bases.begin()).value_or(0) : 0;
  if (base_ns <= 0 || base_ns > std::numeric_limits<std::int64_t>::max() / 4) return;
  for (model::Rank& rank : run.ranks) {
    if (!rank.attributes.contains(kCutOffAttribute) ||
        rank.attributes.contains(kTimeBaseAttribute) ||
        extent_of_capture(rank, run.labels).end_ns > kLatestRelativeNs) {
      continue;
    }
    for (std::int64_t& start_ns : rank.events.start_ns) start_ns += base_ns;
    rank.attributes[kTimeBaseAttribute] = *bases.begin();
    run.warn("time_base_guessed",
             about_file(model::rank_attribute(rank, model::attribute::kFile),
                        "is cut off before its time base, so that of the other files is used"));
  }
}

void check_for_missing_ranks(model::Run& run) {
  const std::int64_t world_size = model::stated_rank_count(run);
  const std::int64_t ranks = std::ssize(run.ranks);
  // One file alone is plainly one rank, and nothing is compared across ranks.
  if (ranks < 2 || ranks >= world_size) return;
  // A run that weft exported brings the warning with it.
  const auto is_told = [](const model::Warning& told) { return told.code == "missing_ranks"; };
  if (std::any_of(run.warnings.begin(), run.warnings.end(), is_told)) return;
  run.warn("missing_ranks",
           fmt::format("only {} of the job's {} ranks are here, so the one that came last to a "
                       "collective may be among the others",
                       ranks, world_size),
           world_size - ranks);
}

}  // namespace weft::readers
