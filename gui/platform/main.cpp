#include <cstdio>

#include "gui/platform/frame_stats.h"
#include "gui/platform/offscreen.h"
#include "gui/platform/window.h"
#include "gui/start.h"
#include "profiler/export/output_file.h"

namespace weft::gui {
namespace {

void run_headless(App& app, const Options& options) {
  if (!options.words.screenshot.empty()) writers::check_output_place(options.words.screenshot);
  const auto start = std::chrono::steady_clock::now();
  open_first_run(app, options);
  app.session.finish_loading();
  const bool has_map = app.session.map() != nullptr;
  if (has_map) arrange_as_asked(app, options);  // The ranks that it loads count as opening.
  const std::chrono::duration<double, std::milli> open = std::chrono::steady_clock::now() - start;
  if (options.words.frame_stats && app.view() == nullptr && app.session.map() == nullptr) {
    throw Error(ErrorCode::kInvalidArgument, "--frame-stats needs a run. Name a SOURCE.");
  }
  const Size usual = options.words.frame_stats ? Size{1920, 1080} : Size();
  const Offscreen offscreen(options.size.value_or(usual), options.scale.value_or(1));
  if (app.view() != nullptr) app.view()->document().wait_for_analysis();
  if (!has_map) arrange_as_asked(app, options);
  if (!options.words.screenshot.empty()) offscreen.save_png(app, options.words.screenshot);
  if (options.words.frame_stats) std::puts(measure_frames(app, open.count()).c_str());
}

void run_viewer(const Options& options) {
  if (options.words.serves()) {
    throw Error(ErrorCode::kInvalidArgument,
                "weft-view only opens a window. Use `weft view --serve`.");
  }
  App app(source::store_path(options.db));
  app.session.rules = options.rules;
  const bool is_headless = options.words.is_headless();
  // A screenshot is the same whoever takes it.
  if (!is_headless) app.settings = read_settings(settings_path());
  app.set_dark(options.words.theme.empty() ? app.settings.dark : options.words.theme == "dark");
  if (is_headless) return run_headless(app, options);
  if (!options.state_file.empty()) writers::check_output_place(options.state_file);
  start_as_asked(app, options);
  run_window(app, options);
}

}  // namespace
}  // namespace weft::gui

int main(int argc, char** argv) {
  return weft::gui::run_program(argc, argv, weft::gui::run_viewer);
}
