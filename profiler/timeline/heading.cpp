#include "profiler/timeline/heading.h"

#include <fmt/core.h>

#include <algorithm>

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

void add_title(const model::Run& run, const Frame& frame, Scene& scene) {
  const Rect& area = frame.area;
  const std::string caveat = elide(caveat_of(run), area.width() - 16, Font::kBold, frame.measure);
  const float caveat_width = caveat.empty() ? 0 : frame.measure(caveat, Font::kBold) + 16;
  const std::string title = elide(model::printable(run.name), area.width() - caveat_width - 14,
                                  Font::kTitle, frame.measure);
  const float y = area.top + 12;
  scene.texts.push_back({area.left, y, title, frame.theme.text, Font::kTitle});
  if (caveat.empty()) return;
  const float left = area.left + frame.measure(title, Font::kTitle) + 14;
  scene.boxes.push_back({{left, y - 11, left + caveat_width, y + 11}, kPacedColor});
  scene.texts.push_back({left + caveat_width / 2, y, caveat, text_color_on(kPacedColor),
                         Font::kBold, Align::kCenter});
}

std::string totals(const Timeline& timeline, analysis::Interval window) {
  const std::size_t count = timeline.ranks.size();
  const analysis::Interval work = {std::max(window.start_ns, timeline.work_extent.start_ns),
                                   std::min(window.end_ns, timeline.work_extent.end_ns)};
  std::string line =
      fmt::format("{} rank{} · {}", count, count == 1 ? "" : "s",
                  model::format_duration(std::max<std::int64_t>(work.length_ns(), 0)));
  double comm_ns = 0;
  double exposed_ns = 0;
  const RankLanes* worst = nullptr;
  for (const RankLanes& rank : timeline.ranks) {
    comm_ns += static_cast<double>(rank.communication.covered_ns(window));
    exposed_ns += static_cast<double>(rank.exposed.covered_ns(window));
    if (worst == nullptr || rank.exposed.covered_ns(window) > worst->exposed.covered_ns(window)) {
      worst = &rank;
    }
  }
  if (worst == nullptr || comm_ns == 0) return line + " · no communication";
  line += fmt::format(" · {} of communication is exposed",
                      describe_share(100 * (exposed_ns / comm_ns)));
  if (count < 2 || exposed_ns == 0) return line;
  return fmt::format("{}, most on {} ({})", line, worst->name,
                     model::format_duration(worst->exposed.covered_ns(window)));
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
  if (timeline.has(Kind::kCopy)) add(kind_name(Kind::kCopy), kCopyColor);
  if (timeline.has(Kind::kCall)) add(kind_name(Kind::kCall), frame.theme.host);
  if (timeline.has(Kind::kIdle)) add(kind_name(Kind::kIdle), frame.theme.idle);
}

}  // namespace

void lay_out_heading(const Timeline& timeline, analysis::Interval window, const Frame& frame,
                     Scene& scene) {
  add_title(*timeline.run, frame, scene);
  scene.texts.push_back(
      {frame.area.left, frame.area.top + 37,
       elide(totals(timeline, window), frame.area.width(), Font::kBody, frame.measure),
       frame.theme.muted_text, Font::kBody});
  add_legend(timeline, frame, scene);
}

std::string describe_warning(const model::Warning& warning) {
  std::string text = "Warning: " + model::printable(warning.message);
  if (warning.count < 2) return text;
  return fmt::format("{} ({} times)", text, model::format_count(warning.count));
}

}  // namespace weft::timeline
