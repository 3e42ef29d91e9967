#include "profiler/export/html_timelines.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <set>
#include <sstream>

#include "profiler/export/html_markup.h"
#include "profiler/export/svg.h"
#include "profiler/timeline/axis.h"
#include "profiler/timeline/overlay.h"
#include "storage/model/text.h"

namespace weft::writers::html {
namespace {

constexpr float kTimelineWidth = 1100;
constexpr std::size_t kRanksInWholeRun = 12;
constexpr std::size_t kRanksInEvidence = 4;
constexpr std::size_t kMostTracks = 6;
constexpr std::size_t kMostLanes = 4;
constexpr std::size_t kMostOutlines = 64;
constexpr float kOutlineWidth = 2;
/// A busier picture is drawn again with wider pixels.
constexpr std::size_t kMostBoxes = 6000;
constexpr float kWidestPixel = 32;

bool has_slice_in(const timeline::Lane& lane, analysis::Interval window) {
  const std::size_t slice = lane.first_reaching(window.start_ns);
  return slice < lane.size() && lane.start_ns(slice) < window.end_ns;
}

/// The lanes of one track that a picture shows, and the events to outline in them.
struct TrackPart {
  std::size_t first_lane = 0;
  std::size_t end_lane = 0;
  std::vector<std::pair<std::size_t, model::EventId>> outlines;
};

TrackPart part_to_show(const timeline::RankLanes& rank, std::size_t track,
                       const std::vector<model::EventId>& evidence, analysis::Interval window) {
  const std::vector<timeline::Lane>& lanes = rank.tracks[track].lanes;
  TrackPart part;
  for (std::size_t lane = 0; lane < lanes.size(); ++lane) {
    if (has_slice_in(lanes[lane], window)) part.end_lane = lane + 1;
  }
  for (const model::EventId event : evidence) {
    const std::optional<timeline::Place> place = rank.locate(event);
    if (place && place->track == track) part.outlines.emplace_back(place->depth, event);
  }
  std::sort(part.outlines.begin(), part.outlines.end());
  if (!part.outlines.empty()) {
    part.first_lane = std::max(part.outlines.front().first + 1, kMostLanes) - kMostLanes;
  }
  part.end_lane = std::min(part.end_lane, part.first_lane + kMostLanes);
  std::erase_if(part.outlines, [&](const auto& one) { return one.first >= part.end_lane; });
  return part;
}

std::string timeline_legend(const timeline::Timeline& lanes, bool has_evidence) {
  const bool has_copies = lanes.has(timeline::Kind::kCopy);
  const bool has_unknown = lanes.has(timeline::Kind::kUnknown);
  return fmt::format(R"(<p class="legend"><span><i class="compute"></i>compute</span>)"
                     R"(<span><i class="comm"></i>communication</span>)"
                     R"(<span><i class="exposed"></i>exposed: no compute beside it</span>)"
                     "{}{}{}</p>",
                     has_copies ? R"(<span><i class="copy"></i>local copy</span>)" : "",
                     has_unknown ? R"(<span><i class="unknown"></i>unknown</span>)" : "",
                     has_evidence ? R"(<span><i class="evidence"></i>the evidence</span>)" : "");
}

}  // namespace

Timelines::Timelines(const analysis::Analysis& analysis, const analysis::Report& report,
                     const ExportOptions& options)
    : report_(&report),
      options_(&options),
      lanes_(analysis),
      origin_ns_(analysis.origin_ns()),
      by_exposure_(report.ranks.size()) {
  std::iota(by_exposure_.begin(), by_exposure_.end(), 0);
  std::erase_if(by_exposure_, [&](std::size_t rank) { return !report.ranks[rank].is_shown; });
  std::stable_sort(by_exposure_.begin(), by_exposure_.end(), [&](std::size_t a, std::size_t b) {
    return report.ranks[a].time.exposed_comm_ns > report.ranks[b].time.exposed_comm_ns;
  });
}

std::int64_t Timelines::offset_ns(std::size_t rank) const {
  const std::vector<analysis::RankCalls>& ranks = report_->collectives->ranks;
  return rank < ranks.size() ? ranks[rank].clock_offset_ns : 0;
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

// Each row has a frame of its own, which shifts its rank's clock and cuts a deep stack short.
float Timelines::add_rank(const View& view, std::size_t rank, timeline::Frame frame,
                          timeline::Scene& scene) const {
  const timeline::RankLanes& own = lanes_.ranks[rank];
  frame.viewport.origin_ns -= offset_ns(rank);
  const auto add_row = [&](timeline::Row row, float skipped) {
    frame.scroll_y = skipped;
    frame.area.top = frame.area.bottom;
    frame.area.bottom += row.bottom - skipped;
    timeline::lay_out_rows(lanes_, std::span(&row, 1), frame, scene);
  };
  add_row({.rank = rank, .bottom = timeline::kStripHeight}, 0);

  std::vector<model::EventId> evidence;
  for (const analysis::EvidenceEvent& one : view.evidence) {
    if (one.rank == rank && evidence.size() < kMostOutlines) evidence.push_back(one.event);
  }
  const bool is_open = rank == view.opened || lanes_.ranks.size() <= 2;
  const bool has_only_host = timeline::opened(own) == timeline::Detail::kAll;
  std::size_t plain_tracks = 0;
  std::size_t marked_tracks = 0;
  for (std::size_t track = 0; track < own.tracks.size(); ++track) {
    const TrackPart part = part_to_show(own, track, evidence, frame.viewport.window());
    const bool is_work = has_only_host || own.tracks[track].kind != timeline::Kind::kHost;
    if (part.end_lane <= part.first_lane) continue;
    if (part.outlines.empty() && !(is_open && is_work)) continue;
    if (++(part.outlines.empty() ? plain_tracks : marked_tracks) > kMostTracks) continue;
    const auto y_of = [](std::size_t lane) {
      return static_cast<float>(lane) * timeline::kLaneHeight;
    };
    add_row({timeline::RowKind::kTrack, rank, track, false, 0, y_of(part.end_lane)},
            y_of(part.first_lane));
    for (const auto& [lane, event] : part.outlines) {
      const analysis::Interval time = analysis::interval_of(own.source->events, event);
      if (!time.touches(frame.viewport.window())) continue;
      timeline::Rect rect = frame.rect_of(time, frame.y_of(y_of(lane)), frame.y_of(y_of(lane + 1)));
      rect.right = std::max(rect.right, rect.left + kOutlineWidth);
      timeline::add_outline(rect, kOutlineWidth, frame.theme.text, scene);
    }
  }
  return frame.area.bottom + (plain_tracks + marked_tracks > 0 ? 6.0F : 0.0F);
}

std::string Timelines::draw(const View& view) const {
  timeline::Frame frame = {
      .viewport = timeline::Viewport::showing(view.window, origin_ns_),
      .theme = options_->theme == "dark" ? timeline::kDarkTheme : timeline::kLightTheme,
      .medium = timeline::Medium::kPicture,
      .measure = estimate_width};
  timeline::Scene scene;
  do {
    scene = {};
    const float top = timeline::axis_height(frame);
    frame.area = {0, top, kTimelineWidth, top};
    timeline::lay_out_axis(frame, scene);
    for (const std::size_t rank : view.ranks)
      frame.area.bottom = add_rank(view, rank, frame, scene);
    frame.pixel *= 2;
  } while (scene.boxes.size() > kMostBoxes && frame.pixel <= kWidestPixel);

  std::ostringstream out;
  out << timeline_legend(lanes_, !view.evidence.empty());
  out << fmt::format(R"(<div class="scroll"><svg viewBox="0 0 {:g} {:g}" role="img" )"
                     R"(aria-label="Compute and communication by rank, {}">)",
                     kTimelineWidth, frame.area.bottom, describe(view.window));
  write_scene(scene, out);
  out << "</svg></div>\n";
  if (view.ranks.size() < by_exposure_.size()) {
    out << note(
        fmt::format("{} of {}: those that stand out, and others from most to least exposed.",
                    view.ranks.size(), count_of(by_exposure_.size(), "rank")));
  }
  return out.str();
}

std::string Timelines::describe(analysis::Interval window) const {
  return fmt::format("{} to {}", model::format_duration(window.start_ns - origin_ns_),
                     model::format_duration(window.end_ns - origin_ns_));
}

std::string Timelines::whole_run() const {
  if (lanes_.run->event_count() == 0) return "";
  std::optional<analysis::Interval> work;
  bool is_shifted = false;
  for (std::size_t rank = 0; rank < lanes_.ranks.size(); ++rank) {
    const analysis::Interval span = report_->ranks[rank].time.span;
    if (span.length_ns() == 0) continue;
    analysis::extend(work, {span.start_ns + offset_ns(rank), span.end_ns + offset_ns(rank)});
    is_shifted |= offset_ns(rank) != 0;
  }
  View view{.window = work.value_or(lanes_.extent).clipped_to(options_->window),
            .opened = by_exposure_.front()};
  if (view.window.length_ns() == 0) return "";
  std::vector<std::size_t> named;
  for (const analysis::Finding& finding : report_->findings) {
    if (!finding.ranks.empty()) named.push_back(finding.ranks.front());
  }
  view.ranks = choose_ranks(named, kRanksInWholeRun);
  return draw(view) + (is_shifted ? note("Clocks are aligned by the ends of collectives.") : "");
}

std::string Timelines::evidence_of(const analysis::Finding& finding) const {
  const std::int64_t margin_ns = finding.window.length_ns() / 10;
  if (finding.window.length_ns() <= 0 || by_exposure_.empty()) return "";
  std::vector<std::size_t> named;
  if (finding.ranks.size() == 1) named.push_back(finding.ranks.front());
  for (const analysis::EvidenceEvent& one : finding.evidence) named.push_back(one.rank);
  if (named.empty()) named.push_back(by_exposure_.front());
  return draw({{finding.window.start_ns - margin_ns, finding.window.end_ns + margin_ns},
               choose_ranks(named, kRanksInEvidence),
               named.front(),
               finding.evidence});
}

}  // namespace weft::writers::html
