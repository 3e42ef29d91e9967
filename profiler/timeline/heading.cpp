#include "profiler/timeline/heading.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "profiler/timeline/labels.h"
#include "profiler/timeline/strip.h"
#include "storage/model/text.h"

namespace weft::timeline {
namespace {

std::string caveat_of(const model::Run& run) {
  if (run.attributes.contains(model::attribute::kSimulatedGpu)) return "simulated GPU";
  const auto rate = run.attributes.find(model::attribute::kPacedLink);
  return rate != run.attributes.end() ? "paced link: " + model::printable(rate->second) : "";
}

/// Returns where it ends.
float add_title(const model::Run& run, const Frame& frame, float width, Font font, Scene& scene) {
  const std::string caveat = elide(caveat_of(run), width - 16, Font::kBold, frame.measure);
  const float caveat_width = caveat.empty() ? 0 : frame.measure(caveat, Font::kBold) + 16;
  const std::string title =
      elide(model::printable(run.name), width - caveat_width - 14, font, frame.measure);
  const float y = frame.area.top + 12;
  scene.texts.push_back({frame.area.left, y, title, frame.theme.text, font});
  const float left = frame.area.left + frame.measure(title, font) + 14;
  if (caveat.empty()) return left;
  scene.boxes.push_back({{left, y - 11, left + caveat_width, y + 11}, kPacedColor});
  scene.texts.push_back({left + caveat_width / 2, y, caveat, text_color_on(kPacedColor),
                         Font::kBold, Align::kCenter});
  return left + caveat_width + 14;
}

/// Phrases that follow one another, each worth less than the one before.
std::vector<std::string> totals(const Timeline& timeline, analysis::Interval window,
                                const Landmarks& landmarks) {
  const auto count = std::ranges::count_if(timeline.ranks, &RankLanes::is_shown);
  std::vector<std::string> parts = {
      fmt::format("{} rank{} · {}", count, count == 1 ? "" : "s",
                  model::format_duration(landmarks.work_extent.clipped_to(window).length_ns()))};
  double comm_ns = 0;
  double exposed_ns = 0;
  std::size_t worst = 0;
  std::int64_t worst_ns = 0;
  for (std::size_t i = 0; i < timeline.ranks.size(); ++i) {
    if (!timeline.ranks[i].is_shown()) continue;
    const auto figures = timeline.ranks[i].overlap_in(landmarks.on_own_clock(i, window));
    comm_ns += static_cast<double>(figures.comm_ns);
    exposed_ns += static_cast<double>(figures.exposed_comm_ns());
    if (figures.exposed_comm_ns() <= worst_ns) continue;
    worst = i;
    worst_ns = figures.exposed_comm_ns();
  }
  parts.push_back(comm_ns == 0 ? " · no communication"
                               : fmt::format(" · {} of communication is exposed",
                                             describe_share(100 * (exposed_ns / comm_ns))));
  if (count > 1 && worst_ns > 0) {
    parts.push_back(fmt::format(", most on {} ({})", timeline.ranks[worst].name,
                                model::format_duration(worst_ns)));
  }
  return parts;
}

void add_totals(const Timeline& timeline, analysis::Interval window, float left, float y,
                const Frame& frame, Scene& scene) {
  std::string line;
  for (const std::string& part : frame.landmarks != nullptr
                                     ? totals(timeline, window, *frame.landmarks)
                                     : totals(timeline, window, Landmarks(timeline))) {
    if (left + frame.measure(line + part, Font::kBody) > frame.area.right) break;
    line += part;
  }
  scene.texts.push_back({left, y, line, frame.theme.muted_text, Font::kBody});
}

bool shows_waiting(const Frame& frame) {
  return frame.landmarks != nullptr && frame.landmarks->has_waiting;
}

void add_legend(const Timeline& timeline, const Frame& frame, Scene& scene) {
  float x = frame.area.left;
  const float y = frame.area.top + 61;
  const auto add = [&](const char* name, Color color, bool hatched = false) {
    const float width = 24 + frame.measure(name, Font::kSmall);
    if (x + width > frame.area.right) return;
    scene.boxes.push_back({{x, y - 6, x + 18, y + 6}, color, hatched});
    scene.texts.push_back({x + 24, y, name, frame.theme.text});
    x += static_cast<float>(static_cast<int>(width)) + 18;
  };
  add(kind_name(Kind::kCompute), kComputeColor);
  add(kind_name(Kind::kCommunication), kCommunicationColor);
  const bool is_wide = frame.area.width() > 720;
  add(is_wide ? "exposed: communication with no compute beside it" : "exposed", kExposedColor,
      true);
  if (shows_waiting(frame)) add("waiting for a peer", frame.theme.waiting);
  if (timeline.has(Kind::kCopy)) add(kind_name(Kind::kCopy), kCopyColor);
  if (timeline.has(Kind::kUnknown)) add(kind_name(Kind::kUnknown), kUnknownColor);
  if (timeline.has(Kind::kCall)) add(kind_name(Kind::kCall), frame.theme.host);
  if (timeline.has(Kind::kIdle)) add(kind_name(Kind::kIdle), frame.theme.idle);
}

}  // namespace

void lay_out_heading(const Timeline& timeline, analysis::Interval window, const Frame& frame,
                     Scene& scene) {
  add_title(*timeline.run, frame, frame.area.width(), Font::kTitle, scene);
  add_totals(timeline, window, frame.area.left, frame.area.top + 37, frame, scene);
  add_legend(timeline, frame, scene);
}

void lay_out_headline(const Timeline& timeline, const Frame& frame, Scene& scene) {
  const float left = add_title(*timeline.run, frame, frame.area.width() * 0.6F, Font::kBold, scene);
  add_totals(timeline, analysis::kAllTime, left, frame.area.top + 12, frame, scene);
}

void lay_out_key(const Rect& area, int lines, const Frame& frame, Scene& scene) {
  const auto add = [&](float column, float pair, const char* name, Color color) {
    const float x = area.left + (lines == 1 ? column * 80 + pair * 196 : column * 84);
    const float y = std::round(area.top + area.height() * (lines == 1 ? 0.5F : 0.25F + pair / 2));
    scene.boxes.push_back({{x, y - 5, x + 14, y + 5}, color, color == kExposedColor});
    scene.texts.push_back({x + 19, y, name, frame.theme.muted_text});
  };
  add(0, 0, "compute", kComputeColor);
  add(1, 0, "communication", kCommunicationColor);
  add(0, 1, "exposed", kExposedColor);
  if (shows_waiting(frame)) add(1, 1, "waiting for a peer", frame.theme.waiting);
}

std::string describe_warning(const model::Warning& warning) {
  std::string text = "Warning: " + model::printable(warning.message);
  if (warning.count < 2) return text;
  return fmt::format("{} ({} times)", text, model::format_count(warning.count));
}

}  // namespace weft::timeline
