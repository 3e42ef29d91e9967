#include "profiler/import/chrome/rank_builder.h"

#include <fmt/format.h>
#include <malloc.h>

#include <algorithm>
#include <limits>
#include <map>
#include <string>
#include <utility>

#include "profiler/import/chrome/dialects.h"
#include "profiler/import/chrome/event_times.h"
#include "profiler/import/input_error.h"
#include "profiler/import/json/decimal.h"
#include "profiler/import/json/loose.h"
#include "profiler/import/ranks/building.h"
#include "storage/model/columns.h"

namespace weft::readers {
namespace {

constexpr std::string_view kTimeBaseKey = "baseTimeNanoseconds";
constexpr std::string_view kDistributedKey = "distributedInfo";
constexpr std::string_view kPacedLinkKey = "weftPacedLink";  // From weft.torch.

/// The top-level keys that become attributes of the rank, and the names of those.
const std::map<std::string_view, const char*> kKeptHeaders = {
    {kTimeBaseKey, kTimeBaseAttribute},
    {kDistributedKey, kDistributedAttribute},
    {"deviceProperties", "device_properties"},
    {"host_name", model::attribute::kHost},
    {kMergedRanksKey, kMergedRanksKey},
    {"trace_id", "trace_id"},
    {"cupti_version", "cupti_version"},
    {"cuda_runtime_version", "cuda_runtime_version"},
    {"cuda_driver_version", "cuda_driver_version"},
    {"hip_runtime_version", "hip_runtime_version"},
    {"hip_driver_version", "hip_driver_version"},
};

/// malloc keeps what growing columns leave behind, which for a large file is a fifth of the peak.
void return_freed_memory(const model::Events& events) {
  constexpr std::size_t kLargeEvents = 1 << 21;  // 64 MiB of columns.
  if (events.size() >= kLargeEvents) malloc_trim(0);
}

}  // namespace

void read_distributed_info(model::Rank& rank) {
  const LooseJson info = parse_loose_json(model::rank_attribute(rank, kDistributedAttribute));
  for (const LooseJson& member : info.items) {
    const std::string& key = member.key;
    if (member.text.empty() || member.text == "null") continue;
    if (key == "backend" || key == "nccl_version") rank.attributes[key] = member.text;
    const auto number = scaled_integer(member.text);
    if (!number || *number < 0 || *number > std::numeric_limits<int>::max()) continue;
    if (key == "rank") rank.number = static_cast<int>(*number);
    if (key == "world_size")
      rank.attributes[model::attribute::kWorldSize] = std::to_string(*number);
  }
}

void OffsetColumn::append(std::uint64_t offset) {
  while (wraps_.size() < offset >> 32U) wraps_.push_back(low_halves_.size());
  low_halves_.push_back(static_cast<std::uint32_t>(offset));
}

std::uint64_t OffsetColumn::operator[](std::size_t event) const {
  const std::uint64_t high = std::upper_bound(wraps_.begin(), wraps_.end(), event) - wraps_.begin();
  return high << 32U | low_halves_[event];
}

void RankBuilder::set_header(std::string_view key, std::string_view json) {
  if (key == kPacedLinkKey)
    run_.attributes[model::attribute::kPacedLink] = parse_loose_json(json).text;
  const auto kept = kKeptHeaders.find(key);
  if (kept == kKeptHeaders.end() || json == "null" || json == R"("")") return;
  const std::string text = json.starts_with('"') ? parse_loose_json(json).text : std::string(json);
  if (key == kTimeBaseKey) {
    const auto base_ns = scaled_integer(text);
    if (!base_ns)
      return warn("damaged_header", "baseTimeNanoseconds is no time, and was set aside");
    base_ns_ = *base_ns;
  }
  rank_.attributes[kept->second] = text;
  if (key == kDistributedKey) read_distributed_info(rank_);
}

/// Growing by doubling would copy each column and touch its memory twice. So the rest of the file
/// is taken to be as dense as its start, and room that stays empty is never touched.
void RankBuilder::make_room(const EventBatch& batch) {
  constexpr std::size_t kSampleEvents = 1 << 14;  // Until then, copying costs little.
  constexpr std::uint64_t kLeastEventBytes = 32;  // A phase, a time and a name take this much.
  model::Events& events = rank_.events;
  const std::size_t count = events.size() + batch.events.size();
  if (count < kSampleEvents || count <= events.label.capacity()) return;
  const std::uint64_t event_bytes =
      std::max<std::uint64_t>(batch.offsets.back() / count, kLeastEventBytes);
  const std::size_t room = std::max<std::size_t>(2 * count, 2 * expected_bytes_ / event_bytes);
  for (auto* ids : {&events.label, &events.track}) model::reserve_column(*ids, room);
  for (auto* numbers : {&events.start_ns, &events.duration_ns, &events.link}) {
    model::reserve_column(*numbers, room);
  }
}

void RankBuilder::append(const EventBatch& batch) {
  model::Events& events = rank_.events;
  const model::Events& more = batch.events;
  if (events.size() + more.size() > std::numeric_limits<model::EventId>::max()) {
    throw BadFile("holds more than 4 billion events. Profile fewer steps.");
  }
  for (RangeEdge edge : batch.edges) {
    edge.event += events.size();
    edges_.push_back(edge);
  }
  for (const std::uint64_t offset : batch.offsets) offsets_.append(offset);
  const std::size_t capacity = events.start_ns.capacity();
  make_room(batch);
  const auto labels = merge_labels(batch.labels, run_.labels);
  append_events(events, more, merge_labels(batch.tracks, tracks_));
  for (model::LabelId& label : std::span(events.label).last(more.size())) label = labels[label];
  if (events.start_ns.capacity() != capacity) return_freed_memory(events);
  for (const auto& [subject, value] : batch.notes) notes_[subject] = value;
  for (const model::Warning& warning : batch.warnings) {
    run_.warn(warning);
  }
}

void RankBuilder::append_dated(const EventBatch& batch) {
  for (std::size_t i = 0; i < batch.events.size(); ++i) {
    dated_events_.push_back(rank_.events.size() + i);
  }
  append(batch);
}

void RankBuilder::mark_cut_off(std::uint64_t offset) {
  rank_.attributes[kCutOffAttribute] = std::to_string(offset);
  warn("cut_off", fmt::format("the file is cut off; it was read up to byte {}. Later events, and "
                              "perhaps its rank and time base, are missing",
                              offset));
}

model::Run RankBuilder::finish() && {
  name_tracks();
  for (const std::size_t event : dated_events_) {
    // One that overflows is absurd either way, and is left out below.
    std::int64_t& start_ns = rank_.events.start_ns[event];
    if (std::int64_t from_base_ns = 0; !__builtin_sub_overflow(start_ns, base_ns_, &from_base_ns)) {
      start_ns = from_base_ns;
    }
  }
  settle_times(
      rank_.events, std::move(edges_), base_ns_,
      [this](std::size_t event) { return offsets_[event]; }, run_);
  offsets_ = {};
  return_freed_memory(rank_.events);
  run_.ranks.push_back(std::move(rank_));
  return std::move(run_);
}

void RankBuilder::name_tracks() {
  for (const model::Label& ids : tracks_) {
    model::Track track{.process_id = ids.name, .thread_id = ids.category};
    track.process_name = notes_[{"process_name", ids.name, ""}];
    track.thread_name = notes_[{"thread_name", ids.name, ids.category}];
    track.process_order = scaled_integer(notes_[{"process_sort_index", ids.name, ""}]).value_or(0);
    track.thread_order =
        scaled_integer(notes_[{"thread_sort_index", ids.name, ids.category}]).value_or(0);
    // Kineto names every process after the program, and tells them apart by label: "GPU 0".
    if (const std::string& label = notes_[{"process_labels", ids.name, ""}]; !label.empty()) {
      track.process_name =
          track.process_name.empty() ? label : fmt::format("{} ({})", track.process_name, label);
    }
    rank_.tracks.push_back(std::move(track));
  }
}

}  // namespace weft::readers
