#pragma once

#include <optional>
#include <string>
#include <vector>

#include "profiler/analysis/figures/breakdown.h"
#include "profiler/timeline/counters.h"
#include "profiler/timeline/coverage.h"
#include "profiler/timeline/lane.h"
#include "storage/model/progress.h"

namespace weft::timeline {

/// What a slice is drawn as. A rank's tracks are listed in this order too.
enum class Kind : std::uint8_t {
  kCall,
  kCompute,
  kUnknown,
  kCommunication,
  kCopy,
  kIdle,
  kCounter,
  kHost
};

const char* kind_name(Kind kind);

constexpr bool is_work(Kind kind) {
  return kind == Kind::kCompute || kind == Kind::kCommunication || kind == Kind::kCopy ||
         kind == Kind::kUnknown;
}

/// Part of one stream or thread. Its work is kept apart from the ranges around the work, so that
/// GEMMs and transfers sit side by side however deep the calls nest.
struct TrackLanes {
  std::string name;
  Kind kind = Kind::kHost;  ///< What it spends most time on.
  std::vector<Lane> lanes;
  std::optional<Counter> counter{};  ///< Drawn in place of the lanes, which hold its samples.
};

/// Where an event is among a rank's tracks.
struct Place {
  std::size_t track = 0;
  std::size_t depth = 0;
  std::size_t slice = 0;
};

/// "rank 3", or "rank ?" where the source states no number.
std::string rank_name(const model::Rank& rank);

/// By the source's sort hints, then by id, with "7" before "20".
std::vector<model::TrackId> source_order(const std::vector<model::Track>& tracks);

struct RankLanes {
  const analysis::RankView* view = nullptr;
  const model::Rank* source = nullptr;
  std::string name;
  std::vector<TrackLanes> tracks;
  Coverage compute;
  Coverage communication;
  Coverage exposed;
  std::optional<analysis::Interval> extent;  ///< Like all its times, on its own clock.
  std::optional<analysis::Interval> work_extent;
  unsigned kinds_present = 0;

  Kind kind_of(model::EventId event) const;
  /// Empty for an event that is not drawn, such as a flow.
  std::optional<Place> locate(model::EventId event) const;

  /// The compute, communication and overlap within `window`; other fields are not filled.
  analysis::RankFigures overlap_in(analysis::Interval window) const;
  bool is_shown() const { return view->is_shown; }
};

struct LabelLook {
  std::string name;  ///< Shortened and printable.
  float tint = 0;    ///< Tells neighbours apart. Names that differ only in digits share it.
};

/// A run, indexed for drawing. The analysis must outlive it.
struct Timeline {
  explicit Timeline(const analysis::Analysis& source, const model::Progress& progress = {});
  explicit Timeline(analysis::Analysis&& source) = delete;

  bool has(Kind kind) const { return ((kinds_present_ >> static_cast<int>(kind)) & 1U) != 0; }
  /// What the index takes on top of the run.
  std::size_t memory_bytes() const;

  const model::Run* run;
  std::vector<RankLanes> ranks;
  std::vector<LabelLook> labels;
  analysis::Interval extent;       ///< Of all that is drawn.
  analysis::Interval work_extent;  ///< Of the work that the figures count; `extent` if none.

 private:
  unsigned kinds_present_ = 0;
};

}  // namespace weft::timeline
