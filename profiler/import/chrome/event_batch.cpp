#include "profiler/import/chrome/event_batch.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <functional>
#include <optional>

#include "profiler/import/json/decimal.h"

namespace weft::readers {
namespace {

constexpr int kMicrosecondDigits = 3;

// Of slices whose args name a device and a stream: its work, and what is known to be none.
constexpr auto kStreamCategories = std::to_array<std::string_view>(
    {"kernel", "gpu_memcpy", "gpu_memset", "Kernel", "Memcpy", "Memset", "cuda_sync",
     "gpu_user_annotation", "cuda_runtime", "cuda_driver", "Runtime", "cpu_op", "Operator",
     "user_annotation", "mtia_ccp_events", "mtia_runtime"});

std::optional<model::Phase> phase_named(std::string_view name) {
  switch (name.size() == 1 ? name[0] : '?') {
    case 'X':
    case 'B':
    case 'E':
    case 'b':
    case 'e':
    case 'S':
    case 'F':
      return model::Phase::kSlice;
    case 'i':
    case 'I':
    case 'n':
    case 'R':
      return model::Phase::kInstant;
    case 's':
      return model::Phase::kFlowStart;
    case 't':
      return model::Phase::kFlowStep;
    case 'f':
      return model::Phase::kFlowEnd;
    case 'C':
      return model::Phase::kCounter;
    default:
      return std::nullopt;
  }
}

/// Links are only compared, so a hash can stand for an id that is text or too large.
std::int64_t link_of(const EventFields& fields, model::Phase phase) {
  const bool is_flow = phase == model::Phase::kFlowStart || phase == model::Phase::kFlowStep ||
                       phase == model::Phase::kFlowEnd;
  const std::string_view id = is_flow ? fields.id : fields.correlation;
  if (id.empty()) return model::kNoLink;
  if (const auto number = scaled_integer(id)) return *number;
  return static_cast<std::int64_t>(std::hash<std::string_view>{}(id) >> 1U);
}

}  // namespace

std::string about_event(std::uint64_t offset, std::string_view problem) {
  return fmt::format("the event at byte {} {}", offset, problem);
}

void EventBatch::add(const EventFields& fields) {
  if (fields.phase == "M") return add_note(fields);
  // JAX ends its list with {}.
  if (fields.phase.empty() && fields.name.empty() && fields.time_us.empty()) return;
  const auto phase = phase_named(fields.phase);
  if (!phase) {
    return warn("unknown_phase", fields.offset,
                fields.phase.empty() ? "has no \"ph\" and was left out"
                                     : "is of a kind (\"ph\") that weft does not read, and was "
                                       "left out");
  }
  const auto start_ns = scaled_integer(fields.time_us, kMicrosecondDigits);
  std::optional<std::int64_t> duration_ns = 0;
  const bool is_complete = fields.phase == "X";
  if (is_complete && !fields.duration_us.empty()) {
    duration_ns = scaled_integer(fields.duration_us, kMicrosecondDigits);
  }
  std::int64_t end_ns = 0;
  if (!start_ns || !duration_ns || __builtin_add_overflow(*start_ns, *duration_ns, &end_ns)) {
    return warn("impossible_time", fields.offset, "has no usable time and was left out");
  }
  if (*duration_ns < 0) {
    warn("negative_duration", fields.offset, "has a negative duration, taken as 0");
    duration_ns = 0;
  } else if (is_complete && fields.duration_us.empty()) {
    warn("missing_duration", fields.offset, "has no duration, taken as 0");
  }
  if (is_complete || fields.phase == "B") {
    // The profiler before Kineto timed operators on the GPU, and no kernels.
    if ((fields.has_device && fields.has_stream) || fields.process == "CUDA functions") {
      check_device_slice(fields);
    }
  }
  if (*phase == model::Phase::kSlice && !is_complete) add_edge(fields);
  offsets.push_back(fields.offset);
  events.append({.label = label_of(fields, *phase),
                 .track = track_of(fields),
                 .start_ns = *start_ns,
                 .duration_ns = *duration_ns,
                 .link = link_of(fields, *phase)},
                fields.args);
}

void EventBatch::add_edge(const EventFields& fields) {
  RangeEdge edge{.event = events.size(),
                 .is_begin = fields.phase == "B" || fields.phase == "b" || fields.phase == "S"};
  if (fields.phase != "B" && fields.phase != "E") {
    const std::string key = fmt::format("{}\n{}\n{}", fields.category, fields.id, fields.name);
    edge.async_id = std::hash<std::string>{}(key) | 1U;
  }
  edges.push_back(edge);
}

void EventBatch::add_note(const EventFields& fields) {
  std::string_view value = fields.arg_name;
  if (fields.name.ends_with("_labels")) value = fields.arg_labels;
  if (fields.name.ends_with("_sort_index")) value = fields.arg_sort_index;
  const std::string thread(fields.name.starts_with("thread_") ? fields.thread : "");
  notes[{std::string(fields.name), std::string(fields.process), thread}] = value;
}

/// The figures go by category and name, so device work that lacks either would skew them unseen.
void EventBatch::check_device_slice(const EventFields& fields) {
  if (std::find(kStreamCategories.begin(), kStreamCategories.end(), fields.category) ==
      kStreamCategories.end()) {
    warn("unknown_category", fields.offset,
         "is on a device stream, but weft does not know its category (\"cat\"): no figure counts "
         "it");
  } else if (fields.name.empty()) {
    warn("missing_name", fields.offset,
         "is on a device stream and has no name, so it cannot count as communication");
  }
}

/// Kernels' names are long to hash, so a guess from the length and two letters is tried first.
model::LabelId EventBatch::label_of(const EventFields& fields, model::Phase phase) {
  const std::string_view name = fields.name;
  std::size_t slot = name.size() * 8 + static_cast<std::size_t>(phase);
  if (!name.empty()) slot = (slot * 131 + name.back()) * 131 + name[name.size() / 2];
  model::LabelId& guess = recent_labels_[slot % recent_labels_.size()];
  if (guess < labels.size()) {
    const model::Label& label = labels[guess];
    if (label.name == name && label.category == fields.category && label.phase == phase)
      return guess;
  }
  return guess = labels.intern(name, fields.category, phase);
}

model::TrackId EventBatch::track_of(const EventFields& fields) {
  if (!events.track.empty()) {
    const model::Label& last = tracks[events.track.back()];
    if (last.name == fields.process && last.category == fields.thread) return events.track.back();
  }
  return tracks.intern(fields.process, fields.thread);
}

void EventBatch::warn(model::WarningCode code, std::uint64_t offset, std::string_view problem) {
  for (model::Warning& warning : warnings) {
    if (!warning.is(code)) continue;
    ++warning.count;
    return;
  }
  warnings.push_back({std::string(code.text), 1, about_event(offset, problem)});
}

}  // namespace weft::readers
