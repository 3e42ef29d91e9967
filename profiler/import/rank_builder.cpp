#include "profiler/import/rank_builder.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <limits>
#include <map>
#include <string>
#include <tuple>
#include <utility>

#include "profiler/import/decimal.h"
#include "profiler/import/input_error.h"

namespace weft::readers {
namespace {

constexpr std::string_view kTimeBaseKey = "baseTimeNanoseconds";
constexpr std::string_view kDistributedKey = "distributedInfo";

struct KeptHeader {
  std::string_view key;
  const char* attribute;
};

constexpr std::array<KeptHeader, 10> kKeptHeaders = {{
    {kTimeBaseKey, "base_time_ns"},
    {kDistributedKey, "distributed_info"},
    {"deviceProperties", "device_properties"},
    {"host_name", model::attribute::kHost},
    {"trace_id", "trace_id"},
    {"cupti_version", "cupti_version"},
    {"cuda_runtime_version", "cuda_runtime_version"},
    {"cuda_driver_version", "cuda_driver_version"},
    {"hip_runtime_version", "hip_runtime_version"},
    {"hip_driver_version", "hip_driver_version"},
}};

const char* attribute_of_header(std::string_view key) {
  for (const KeptHeader& header : kKeptHeaders) {
    if (header.key == key) return header.attribute;
  }
  return nullptr;
}

template <typename T>
void append_column(std::vector<T>& column, const std::vector<T>& more) {
  column.insert(column.end(), more.begin(), more.end());
}

}  // namespace

std::vector<model::LabelId> merge_labels(const model::LabelTable& from, model::LabelTable& into) {
  std::vector<model::LabelId> ids;
  ids.reserve(from.size());
  for (const model::Label& label : from) {
    ids.push_back(into.intern(label.name, label.category, label.phase));
  }
  return ids;
}

bool RankBuilder::wants_header(std::string_view key) { return attribute_of_header(key) != nullptr; }

void RankBuilder::set_header(std::string_view key, const HeaderValue& value) {
  if (value.text.empty()) return;
  rank_.attributes[attribute_of_header(key)] = value.text;
  if (key == kDistributedKey) set_distributed_info(value);
  if (key == kTimeBaseKey) {
    const auto base_ns = scaled_integer(value.text);
    if (!base_ns) throw BadFile("baseTimeNanoseconds is not a time. Correct or remove that key.");
    base_ns_ = *base_ns;
  }
}

void RankBuilder::set_distributed_info(const HeaderValue& info) {
  for (const auto& [key, text] : info.members) {
    if (key == "backend" || key == "nccl_version") rank_.attributes[key] = text;
    const auto number = scaled_integer(text);
    if (!number || *number < 0 || *number > std::numeric_limits<int>::max()) continue;
    if (key == "rank") rank_.number = static_cast<int>(*number);
    if (key == "world_size") {
      rank_.attributes[model::attribute::kWorldSize] = std::to_string(*number);
    }
  }
}

void RankBuilder::append(const EventBatch& batch) {
  model::Events& events = rank_.events;
  const model::Events& more = batch.events();
  if (events.size() + more.size() > std::numeric_limits<model::EventId>::max()) {
    throw BadFile("holds more than 4 billion events. Profile fewer steps.");
  }
  const auto labels = merge_labels(batch.labels(), run_.labels);
  const auto tracks = merge_labels(batch.tracks(), tracks_);
  for (const model::LabelId label : more.label) events.label.push_back(labels[label]);
  for (const model::TrackId track : more.track) events.track.push_back(tracks[track]);
  append_column(events.start_ns, more.start_ns);
  append_column(events.duration_ns, more.duration_ns);
  append_column(events.link, more.link);
  for (const auto& block : more.args.blocks()) events.args.append_block(block);
  append_column(notes_, batch.notes());
  for (const model::Warning& warning : batch.warnings()) {
    run_.warn(warning.code, warning.message, warning.count);
  }
}

model::Run RankBuilder::finish() && {
  name_tracks();
  check_time_origin();
  add_time_base();
  run_.kind = "kineto";
  run_.ranks.push_back(std::move(rank_));
  return std::move(run_);
}

void RankBuilder::name_tracks() {
  using Subject = std::tuple<std::string_view, std::string_view, std::string_view>;
  std::map<Subject, std::string_view> values;
  for (const TrackNote& note : notes_) {
    const bool of_thread = note.subject.starts_with("thread_");
    values[{note.subject, note.process_id, of_thread ? note.thread_id : std::string_view()}] =
        note.value;
  }
  for (const model::Label& ids : tracks_) {
    model::Track track{.process_id = ids.name, .thread_id = ids.category};
    track.process_name = values[{"process_name", ids.name, ""}];
    track.thread_name = values[{"thread_name", ids.name, ids.category}];
    track.process_order = scaled_integer(values[{"process_sort_index", ids.name, ""}]).value_or(0);
    track.thread_order =
        scaled_integer(values[{"thread_sort_index", ids.name, ids.category}]).value_or(0);
    // Kineto names every process after the program, and tells them apart by label: "GPU 0".
    if (const auto label = values[{"process_labels", ids.name, ""}]; !label.empty()) {
      track.process_name = track.process_name.empty()
                               ? std::string(label)
                               : fmt::format("{} ({})", track.process_name, label);
    }
    rank_.tracks.push_back(std::move(track));
  }
}

/// CUPTI leaves 0 where it lost a timestamp.
void RankBuilder::check_time_origin() {
  constexpr std::int64_t kYear2001Ns = 1'000'000'000'000'000'000;
  const auto& starts = rank_.events.start_ns;
  const auto zeros = std::count(starts.begin(), starts.end(), 0);
  if (zeros == 0 || *std::max_element(starts.begin(), starts.end()) < kYear2001Ns) return;
  run_.warn("zero_time", "an event starts at time 0 among epoch times, which stretches the span",
            zeros);
}

void RankBuilder::add_time_base() {
  // Within these bounds, the distance between any two times fits in 64 bits as well.
  constexpr std::int64_t kLimitNs = std::numeric_limits<std::int64_t>::max() / 2;
  model::Events& events = rank_.events;
  for (std::size_t event = 0; event < events.size(); ++event) {
    std::int64_t& start_ns = events.start_ns[event];
    if (__builtin_add_overflow(start_ns, base_ns_, &start_ns) || start_ns < -kLimitNs ||
        events.duration_ns[event] > kLimitNs - start_ns) {
      throw BadFile(fmt::format(
          "event {} lies more than a century from 1970. Check that ts and dur are microseconds.",
          event + 1));
    }
  }
}

}  // namespace weft::readers
