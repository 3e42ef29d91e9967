#include "gui/platform/frame_stats.h"

#include <unistd.h>

#include <algorithm>
#include <fstream>

#include "gui/frame.h"
#include "storage/model/json_writer.h"

namespace weft::gui {

namespace {

std::int64_t resident_bytes() {
  std::int64_t pages = 0;
  std::int64_t resident_pages = 0;
  std::ifstream("/proc/self/statm") >> pages >> resident_pages;
  return resident_pages * sysconf(_SC_PAGESIZE);
}

}  // namespace

std::string measure_frames(App& app, double open_ms) {
  constexpr int kFramesPerMove = 100;
  constexpr double kZoomPerFrame = 1.1;
  for (int i = 0; i < kFramesToSettle; ++i) build_frame(app);  // These also rasterise the fonts.

  std::vector<double> frames_ms;
  const auto time_frames = [&](const auto& move) {
    for (int i = 0; i < kFramesPerMove; ++i) {
      const auto start = std::chrono::steady_clock::now();
      move();
      build_frame(app);
      const auto took = std::chrono::steady_clock::now() - start;
      frames_ms.push_back(std::chrono::duration<double, std::milli>(took).count());
    }
  };
  View* view = app.view();
  if (view != nullptr) {
    time_frames([&] { view->zoom(kZoomPerFrame, 0.5); });
    time_frames([&] { view->pan(0.1); });
    time_frames([&] { view->zoom(1 / kZoomPerFrame, 0.5); });
    view->fit();
  } else {
    time_frames([] {});  // A map neither zooms nor pans.
  }
  std::sort(frames_ms.begin(), frames_ms.end());

  model::JsonWriter json;
  json.begin_object()
      .field("events", view != nullptr
                           ? view->document().run.event_count()
                           : static_cast<std::size_t>(app.session.map()->map().run.event_count))
      .field("open_ms", open_ms)
      .field("frames", frames_ms.size())
      .field("frame_ms_p50", frames_ms[frames_ms.size() / 2])
      .field("frame_ms_p99", frames_ms[frames_ms.size() * 99 / 100])
      .field("index_bytes", view != nullptr ? view->document().timeline.memory_bytes() : 0)
      .field("resident_bytes", resident_bytes())
      .end_object();
  return json.take();
}

}  // namespace weft::gui
