#include "profiler/export/html_timelines.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <numeric>
#include <set>

#include "profiler/export/html_markup.h"
#include "profiler/export/svg.h"
#include "profiler/timeline/layout/heading.h"
#include "profiler/timeline/layout/overlay.h"
#include "storage/model/text.h"

namespace weft::writers::html {
namespace {

// These bound the page's size.
constexpr std::size_t kRanksInWholeRun = 12;
constexpr std::size_t kRanksInEvidence = 4;
constexpr std::size_t kMostTracks = 6;
constexpr std::size_t kMostLanes = 4;
constexpr std::size_t kMostOutlines = 64;
constexpr std::size_t kMostRanksAllOpen = 2;
/// A busier picture is drawn again with wider pixels.
constexpr std::size_t kMostBoxes = 6000;
constexpr float kWidestPixel = 32;

constexpr float kGapAfterRank = 6;

bool has_slice_in(const timeline::Lane& lane, analysis::Interval window) {
  const std::size_t slice = lane.first_reaching(window.start_ns);
  return slice < lane.size() && lane.start_ns(slice) < window.end_ns;
}

}  // namespace

Timelines::Timelines(const analysis::Analysis& analysis, const analysis::Report& report,
                     const ExportOptions& options)
    : report_(&report),
      options_(&options),
      timeline_(analysis),
      landmarks_(timeline_, report),
      by_exposure_(report.ranks.size()) {
  std::iota(by_exposure_.begin(), by_exposure_.end(), 0);
  std::erase_if(by_exposure_, [&](std::size_t rank) { return !report.ranks[rank].is_shown; });
  std::stable_sort(by_exposure_.begin(), by_exposure_.end(), [&](std::size_t a, std::size_t b) {
    return report.ranks[a].time.exposed_comm_ns > report.ranks[b].time.exposed_comm_ns;
  });
}

// After `first`, an even spread from the most exposed rank to the least.
std::vector<std::size_t> Timelines::choose_ranks(const std::vector<std::size_t>& first,
                                                 std::size_t most) const {
  if (by_exposure_.size() <= most) {
    std::vector<std::size_t> all = by_exposure_;
    std::sort(all.begin(), all.end());
    return all;
  }
  std::set<std::size_t> chosen;
  for (const std::size_t rank : first) {
    if (chosen.size() + 1 < most) chosen.insert(rank);
  }
  std::vector<std::size_t> others = by_exposure_;
  std::erase_if(others, [&](std::size_t rank) { return chosen.contains(rank); });
  const std::size_t spare = most - chosen.size();
  for (std::size_t i = 0; i < spare; ++i) {
    chosen.insert(others[i * (others.size() - 1) / std::max<std::size_t>(spare - 1, 1)]);
  }
  return {chosen.begin(), chosen.end()};
}

// A rank's strip, its tracks with evidence, and its streams if it is open. Of a deep track it is
// the lanes down to the outermost evidence.
void Timelines::add_rows(const View& view, std::size_t rank,
                         std::vector<timeline::Row>& rows) const {
  const timeline::IndexedRank& own = timeline_.ranks[rank];
  const auto add = [&](timeline::Row row, float gap, float height) {
    row.top = timeline::height_of(rows) + gap;
    row.bottom = row.top + height;
    rows.push_back(row);
  };
  const bool follows_track = !rows.empty() && rows.back().kind == timeline::RowKind::kTrack;
  add({.rank = rank}, follows_track ? kGapAfterRank : 0, timeline::kStripHeight);

  std::map<std::size_t, std::size_t> evidence_depths;  // By track.
  for (const timeline::EventRef event : view.evidence) {
    const auto place = event.rank == rank ? own.locate(event.event) : std::nullopt;
    if (!place) continue;
    std::size_t& depth = evidence_depths.try_emplace(place->track, place->depth).first->second;
    depth = std::min(depth, place->depth);
  }
  const analysis::Interval window = landmarks_.on_own_clock(rank, view.window);
  const bool is_open = rank == view.opened || timeline_.ranks.size() <= kMostRanksAllOpen;
  const bool has_only_host = timeline::opened(own) == timeline::Detail::kAll;
  std::size_t plain_tracks = 0;
  std::size_t marked_tracks = 0;
  for (std::size_t track = 0; track < own.tracks.size(); ++track) {
    const bool is_marked = evidence_depths.contains(track);
    const bool is_work = has_only_host || own.tracks[track].kind != timeline::Kind::kHost;
    if (!is_marked && !(is_open && is_work)) continue;
    const std::vector<timeline::Lane>& lanes = own.tracks[track].lanes;
    const std::size_t first =
        is_marked ? std::max(evidence_depths[track] + 1, kMostLanes) - kMostLanes : 0;
    std::size_t end = lanes.size();
    while (end > first && !has_slice_in(lanes[end - 1], window)) --end;
    if (end == first || ++(is_marked ? marked_tracks : plain_tracks) > kMostTracks) continue;
    add({.kind = timeline::RowKind::kTrack, .rank = rank, .track = track, .first_lane = first}, 0,
        static_cast<float>(std::min(end - first, kMostLanes)) * timeline::kLaneHeight);
  }
}

std::string Timelines::draw(const View& view) const {
  std::vector<timeline::Row> rows;
  for (const std::size_t rank : view.ranks) add_rows(view, rank, rows);
  timeline::Frame frame = {
      .viewport = timeline::Viewport::showing(view.window, landmarks_.origin_ns),
      .theme = theme(),
      .medium = timeline::Medium::kPicture,
      .measure = estimate_width,
      .landmarks = &landmarks_};
  timeline::Scene scene;
  for (;; frame.pixel *= 2) {
    scene = {};
    frame.area = {.right = kInlineWidth};
    timeline::lay_out_figure(rows, frame, scene);
    if (scene.boxes.size() <= kMostBoxes || frame.pixel >= kWidestPixel) break;
  }
  for (const timeline::EventRef event : view.evidence) {
    timeline::lay_out_selection(rows, {.event = event}, frame, scene);
  }
  std::string markup = inline_svg(scene, kInlineWidth, frame.area.bottom + kGapAfterRank,
                                  "Compute and communication by rank, " + describe(view.window));
  if (!view.evidence.empty()) markup += note("The evidence is outlined.");
  if (view.ranks.size() < by_exposure_.size()) {
    markup +=
        note(fmt::format("{} of {}: those that stand out, and others from most to least exposed.",
                         view.ranks.size(), count_of(by_exposure_.size(), "rank")));
  }
  return markup;
}

std::string Timelines::describe(analysis::Interval window) const {
  return fmt::format("{} to {}", model::format_duration(window.start_ns - landmarks_.origin_ns),
                     model::format_duration(window.end_ns - landmarks_.origin_ns));
}

std::string Timelines::whole_run() const {
  if (timeline_.run->event_count() == 0) return "";
  View view{.window = landmarks_.work_extent.clipped_to(options_->window),
            .opened = by_exposure_.front()};
  if (view.window.length_ns() == 0) return "";
  std::vector<std::size_t> named;
  for (const analysis::Finding& finding : report_->findings) {
    if (!finding.ranks.empty()) named.push_back(finding.ranks.front());
  }
  view.ranks = choose_ranks(named, kRanksInWholeRun);
  const bool is_shifted =
      std::ranges::any_of(landmarks_.offsets_ns, [](std::int64_t ns) { return ns != 0; });
  return draw(view) + (is_shifted ? note("Clocks are aligned by the ends of collectives.") : "");
}

std::string Timelines::evidence_of(const analysis::Finding& finding) const {
  const std::int64_t margin_ns = finding.window.length_ns() / 10;
  if (finding.window.length_ns() <= 0 || by_exposure_.empty()) return "";
  std::vector<std::size_t> named;
  if (finding.ranks.size() == 1) named.push_back(finding.ranks.front());
  for (const analysis::EvidenceEvent& one : finding.evidence) named.push_back(one.rank);
  if (named.empty()) named.push_back(by_exposure_.front());
  View view = {{finding.window.start_ns - margin_ns, finding.window.end_ns + margin_ns},
               choose_ranks(named, kRanksInEvidence),
               named.front()};
  std::map<std::uint32_t, std::size_t> outlines;  // By rank.
  for (const analysis::EvidenceEvent& one : finding.evidence) {
    if (++outlines[one.rank] <= kMostOutlines) view.evidence.push_back({one.rank, one.event});
  }
  return draw(view);
}

}  // namespace weft::writers::html
