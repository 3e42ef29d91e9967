#pragma once

#include <optional>
#include <string>
#include <vector>

#include "profiler/analysis/figures/breakdown.h"
#include "profiler/timeline/index/counters.h"
#include "profiler/timeline/index/coverage.h"
#include "profiler/timeline/index/lane.h"
#include "profiler/timeline/theme.h"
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

constexpr Color color_of(Kind kind, const Theme& theme) {
  if (kind == Kind::kCompute) return kComputeColor;
  if (kind == Kind::kCommunication) return kCommunicationColor;
  if (kind == Kind::kCopy) return kCopyColor;
  if (kind == Kind::kUnknown) return kUnknownColor;
  return kind == Kind::kIdle ? theme.idle : theme.host;
}

constexpr bool is_work(Kind kind) {
  return kind == Kind::kCompute || kind == Kind::kCommunication || kind == Kind::kCopy ||
         kind == Kind::kUnknown;
}

/// Part of one stream or thread. Its work is kept apart from the ranges around the work, so that
/// GEMMs and transfers sit side by side however deep the calls nest.
struct IndexedTrack {
  std::string name;
  Kind kind = Kind::kHost;  ///< What it spends most time on.
  std::vector<Lane> lanes;
  std::optional<Counter> counter{};  ///< Drawn in place of the lanes, which hold its samples.
};

struct EventRef {
  std::uint32_t rank = 0;  ///< An index into run.ranks.
  model::EventId event = 0;

  // NOLINTNEXTLINE(modernize-use-nullptr): clang-tidy 14 misreads a defaulted <=>.
  auto operator<=>(const EventRef&) const = default;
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

struct IndexedRank {
  const analysis::RankView* view = nullptr;
  std::string name;
  std::vector<IndexedTrack> tracks;
  Coverage compute;
  Coverage communication;
  Coverage exposed;
  std::optional<analysis::Interval> extent;  ///< Like all its times, on its own clock.
  std::optional<analysis::Interval> work_extent;
  unsigned kinds_present = 0;

  Kind kind_of(model::EventId event) const {
    // In the order of analysis::Work.
    constexpr std::array kKinds = {Kind::kHost, Kind::kCompute, Kind::kCommunication, Kind::kCopy,
                                   Kind::kUnknown};
    const Kind kind = kKinds[static_cast<std::size_t>(view->work[event])];
    if (kind != Kind::kHost) return kind;
    const analysis::Category category = view->role_of(event).category;
    if (category == analysis::Category::kWeftWait) return Kind::kIdle;
    return category == analysis::Category::kWeftCall ? Kind::kCall : kind;
  }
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
  Kind kind_of(EventRef ref) const { return ranks[ref.rank].kind_of(ref.event); }
  const LabelLook& look_of(EventRef ref) const {
    return labels[ranks[ref.rank].view->events.label[ref.event]];
  }
  /// What the index takes on top of the run.
  std::size_t memory_bytes() const;

  const model::Run* run;
  std::vector<IndexedRank> ranks;
  std::vector<LabelLook> labels;

 private:
  unsigned kinds_present_ = 0;
};

}  // namespace weft::timeline
