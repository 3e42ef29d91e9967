#pragma once

#include <cstdint>
#include <limits>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "storage/model/args.h"
#include "storage/model/labels.h"
#include "storage/model/warnings.h"

namespace weft::model {

/// A host thread or a device stream. Which of the two follows from its events' categories.
struct Track {
  std::string process_id;  ///< As the source spelled them: "0", "stream 7", "Spans".
  std::string thread_id;
  std::string process_name;  ///< Empty where the source names none.
  std::string thread_name;
  std::int64_t process_order = 0;  ///< The source's sort hints.
  std::int64_t thread_order = 0;
};

using TrackId = std::uint32_t;
using EventId = std::uint32_t;

inline constexpr std::int64_t kNoLink = std::numeric_limits<std::int64_t>::min();

/// One row of Events.
struct Event {
  LabelId label = 0;
  TrackId track = 0;
  std::int64_t start_ns = 0;     ///< Since the epoch, where the source tells that.
  std::int64_t duration_ns = 0;  ///< Never negative.
  /// For a flow, its id. Otherwise the correlation id that joins a launch to its device work.
  std::int64_t link = kNoLink;
};

/// A rank's events as columns of equal length, in the source's order: not sorted by time.
struct Events {
  std::vector<LabelId> label;
  std::vector<TrackId> track;
  std::vector<std::int64_t> start_ns;
  std::vector<std::int64_t> duration_ns;
  std::vector<std::int64_t> link;
  ArgsColumn args;

  std::size_t size() const { return label.size(); }
  std::int64_t end_ns(std::size_t event) const { return start_ns[event] + duration_ns[event]; }
  EventId append(const Event& event, std::string_view args_json = {});
};

/// Facts about a run or a rank, by name. The keys that weft reads are in namespace `attribute`.
using Attributes = std::map<std::string, std::string, std::less<>>;

namespace attribute {
inline constexpr const char* kPacedLink = "paced_link";        ///< Run: the rate, as in "500 MB/s".
inline constexpr const char* kSimulatedGpu = "simulated_gpu";  ///< Run: the stand-in's name.
inline constexpr const char* kBench = "bench";           ///< Run: `weft bench --json`'s object.
inline constexpr const char* kHost = "host";             ///< Rank.
inline constexpr const char* kWorldSize = "world_size";  ///< Rank.
inline constexpr const char* kFile = "file";             ///< Rank: where it was read from.
/// Rank: its times are on the first rank's clock already, within this error.
inline constexpr const char* kClockError = "clock_error_ns";
/// Rank: when each of the captures that were joined in it starts, as a JSON list.
inline constexpr const char* kCaptureStarts = "capture_starts_ns";
/// Rank: it was cut from one with device work, so its figures are the device's even if it has none.
inline constexpr const char* kHadDeviceWork = "had_device_work";
/// Rank: left out of the figures. It stays in the run as a peer of the others.
inline constexpr const char* kNotShown = "not_shown";
}  // namespace attribute

/// A rank's events on disk. Any thread may load them.
class StoredEvents {
 public:
  virtual ~StoredEvents() = default;

  virtual std::size_t size() const = 0;
  virtual Events load() const = 0;
};

/// Whether a large run may leave events on disk. Only the analysis and the store take such a run.
enum class Loading : std::uint8_t { kWhole, kOnDemand };

struct Rank {
  std::optional<int> number;  ///< Empty where the source states none.
  Attributes attributes;
  std::vector<Track> tracks;
  Events events;                               ///< Empty while they are `stored`.
  std::shared_ptr<const StoredEvents> stored;  ///< Only under Loading::kOnDemand.

  std::size_t event_count() const { return stored ? stored->size() : events.size(); }
  /// `events`, or else the stored ones for as long as the result is kept.
  std::shared_ptr<const Events> load_events() const;
  /// Makes `events` hold them.
  void bring_into_memory();
};

/// Whether a rank's events stay in memory under Loading::kOnDemand, given the ranks that do so far
/// and the events that they would then have.
bool stays_in_memory(std::size_t ranks_before, std::size_t events);

/// Empty if the rank has none.
std::string_view rank_attribute(const Rank& rank, std::string_view key);

void set_capture_starts(Attributes& rank_attributes, const std::vector<std::int64_t>& starts_ns);

/// What a run that keeps only some of its ranks needs, to show them at the times of the whole.
struct WholeClock {
  std::int64_t origin_ns = 0;
  std::vector<std::int64_t> offsets_ns;  ///< For each rank.
};

struct Run {
  std::string name;
  std::string kind;  ///< Where it came from: "kineto", "bench", ...
  Attributes attributes;
  std::vector<Warning> warnings;
  LabelTable labels;
  std::vector<Rank> ranks;                ///< By number; those without one come last.
  std::optional<WholeClock> whole_clock;  ///< Never stored.

  void warn(const Warning& warning) { add_warning(warnings, warning); }
  void warn(WarningCode code, std::string_view message, std::int64_t count = 1) {
    add_warning(warnings, code, message, count);
  }
  std::size_t event_count() const;
};

}  // namespace weft::model
