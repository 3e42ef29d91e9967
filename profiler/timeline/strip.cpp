#include "profiler/timeline/strip.h"

#include <fmt/core.h>

#include <cmath>

#include "storage/model/text.h"

namespace weft::timeline {
namespace {

constexpr float kBandHeight = 15;
constexpr int kShades = 6;

/// One box for each stretch of pixels that are about equally busy.
void add_band(const std::vector<std::int64_t>& busy_ns, const std::vector<std::int64_t>& edges_ns,
              const Box& band, Scene& scene) {
  const auto shade_of = [&](std::size_t i) -> std::int64_t {
    if (busy_ns[i] == 0) return 0;
    const auto pixel_ns = static_cast<double>(edges_ns[i + 1] - edges_ns[i]);
    return std::max(std::llround(kShades * static_cast<double>(busy_ns[i]) / pixel_ns), 1LL);
  };
  const float pixel = band.rect.width() / static_cast<float>(busy_ns.size());
  for (std::size_t first = 0, last = 0; first < busy_ns.size(); first = last) {
    const std::int64_t shade = shade_of(first);
    // Below a nanosecond a pixel, some pixels hold no time: they continue their neighbour.
    const auto continues = [&](std::size_t i) {
      return edges_ns[i] == edges_ns[i + 1] || shade_of(i) == shade;
    };
    while (last < busy_ns.size() && continues(last)) ++last;
    if (shade == 0) continue;
    Box box = band;
    box.rect.left = band.rect.left + static_cast<float>(first) * pixel;
    box.rect.right = band.rect.left + static_cast<float>(last) * pixel;
    box.color.alpha = static_cast<std::uint8_t>(255 * shade / kShades);
    scene.boxes.push_back(box);
  }
}

void add_bands(const RankLanes& rank, float top, const Frame& frame, Scene& scene) {
  const Rect plot = frame.plot();
  const auto pixels = static_cast<std::size_t>(std::ceil(plot.width() / frame.pixel));
  std::vector<std::int64_t> edges_ns(pixels + 1);
  for (std::size_t i = 0; i <= pixels; ++i) {
    edges_ns[i] = frame.viewport.time_at(static_cast<double>(i) / static_cast<double>(pixels));
  }
  const Rect upper = {plot.left, top, plot.right, top + kBandHeight};
  const Rect lower = {plot.left, upper.bottom + 1, plot.right, upper.bottom + 1 + kBandHeight};
  add_band(rank.compute.between(edges_ns), edges_ns, {upper, kComputeColor}, scene);
  add_band(rank.communication.between(edges_ns), edges_ns, {lower, kCommunicationColor}, scene);
  add_band(rank.exposed.between(edges_ns), edges_ns, {lower, kExposedColor, true}, scene);
}

void add_figures(const RankLanes& rank, float top, const Frame& frame, Scene& scene) {
  const analysis::RankFigures figures = rank.overlap_in(frame.viewport.window());
  const Theme& theme = frame.theme;
  const float left = frame.area.left + (frame.medium == Medium::kWindow ? 22.0F : 10.0F);
  const float right = frame.plot().left - 12;
  scene.texts.push_back({left, top + 14, rank.name, theme.text, Font::kBold});
  if (rank.basis == analysis::Basis::kHost) {
    scene.texts.push_back({left, top + 31, "host", theme.muted_text});
  }
  if (figures.comm_ns > 0) {
    const std::int64_t exposed_ns = figures.exposed_comm_ns();
    scene.texts.push_back({right, top + 14, model::format_duration(exposed_ns) + " exposed",
                           exposed_ns > 0 ? theme.alert_text : theme.muted_text, Font::kBody,
                           Align::kRight});
  }
  scene.texts.push_back(
      {right, top + 31, describe_overlap(figures), theme.muted_text, Font::kSmall, Align::kRight});
}

}  // namespace

std::string describe_share(double pct) {
  if (pct > 0 && pct < 1) return "<1%";
  return pct > 99 && pct < 100 ? ">99%" : fmt::format("{:.0f}%", pct);
}

std::string describe_overlap(const analysis::RankFigures& figures) {
  const std::optional<double> pct = figures.overlap_pct();
  if (!pct) return "no communication";
  return fmt::format("{} of {} hidden", describe_share(*pct),
                     model::format_duration(figures.comm_ns));
}

void lay_out_strip(const RankLanes& rank, const Row& row, const Frame& frame, Scene& scene) {
  const float top = frame.y_of(row.top);
  add_figures(rank, top, frame, scene);
  add_bands(rank, top + 7, frame, scene);
}

}  // namespace weft::timeline
