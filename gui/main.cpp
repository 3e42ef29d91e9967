#include <cstdio>
#include <cstdlib>

#include "gui/frame_stats.h"
#include "gui/options.h"
#include "gui/platform/offscreen.h"
#include "gui/platform/window.h"
#include "profiler/export/output_file.h"
#include "storage/model/text.h"
#include "weft/error.h"

namespace weft::gui {
namespace {

// A SOURCE that fails this soon is refused in the terminal, and no window opens.
constexpr std::chrono::milliseconds kPatienceBeforeWindow(300);

void open_first_run(App& app, const std::string& source) {
  if (!source.empty()) return app.open(source);
  if (!app.store_error().empty()) throw Error(ErrorCode::kBadInput, app.store_error());
  if (!app.runs().empty()) app.open(app.runs().front().name);
}

// Both runs load before any window opens, so that a bad one is refused in the terminal.
void arrange_as_asked(App& app, const Options& options) {
  if (options.compare.empty() && !options.tab && !options.window) return;
  app.finish_loading();
  if (options.compare == options.source && app.can_compare_forms()) {
    app.compare_forms();
  } else if (!options.compare.empty()) {
    app.compare_with(options.compare);
  }
  app.finish_comparing();
  if (options.tab) app.show_tab(*options.tab);
  if (options.window) app.view()->zoom_to_offsets(*options.window);
}

void run_headless(App& app, const Options& options) {
  if (!options.screenshot.empty()) writers::check_output_place(options.screenshot);
  const auto start = std::chrono::steady_clock::now();
  open_first_run(app, options.source);
  app.finish_loading();
  const std::chrono::duration<double, std::milli> open = std::chrono::steady_clock::now() - start;
  if (options.frame_stats && app.view() == nullptr) {
    throw Error(ErrorCode::kInvalidArgument, "--frame-stats needs a run. Name a SOURCE.");
  }
  const Size usual = options.frame_stats ? Size{1920, 1080} : Size();
  const Offscreen offscreen(options.size.value_or(usual), options.scale.value_or(1));
  if (app.view() != nullptr) app.view()->document().wait_for_analysis();
  arrange_as_asked(app, options);
  if (!options.screenshot.empty()) offscreen.save_png(app, options.screenshot);
  if (options.frame_stats) std::puts(measure_frames(app, open.count()).c_str());
}

void run_viewer(const Options& options) {
  if (options.help) {
    std::printf("Usage: %s\n`weft view --help` explains the options.\n", kUsage);
    return;
  }
  App app(source::store_path(options.db));
  app.rules = options.rules;
  const bool is_headless = !options.screenshot.empty() || options.frame_stats;
  // A screenshot is the same whoever takes it.
  Settings settings = is_headless ? Settings() : read_settings(settings_path());
  settings.dark = options.dark.value_or(settings.dark);
  app.use(settings);
  if (is_headless) return run_headless(app, options);
  if (!options.state_file.empty()) writers::check_output_place(options.state_file);
  open_first_run(app, options.source);
  if (!options.source.empty() && app.loader()->ends_within(kPatienceBeforeWindow)) {
    app.finish_loading();
  }
  arrange_as_asked(app, options);
  run_window(app, options);
}

int report_failure(const std::exception& error, bool is_bad_input) {
  std::fprintf(stderr, "weft: %s\n", model::printable(error.what()).c_str());
  return is_bad_input ? 2 : 3;  // As weft itself does.
}

int exit_code_of(const std::vector<std::string>& words) {
  try {
    run_viewer(parse_options(words));
    return 0;
  } catch (const Error& error) {
    return report_failure(
        error, error.code() == ErrorCode::kInvalidArgument || error.code() == ErrorCode::kBadInput);
  } catch (const std::exception& error) {
    return report_failure(error, false);
  }
}

}  // namespace
}  // namespace weft::gui

int main(int argc, char** argv) {
  const int code = weft::gui::exit_code_of({argv + 1, argv + argc});
  std::fflush(nullptr);
  std::quick_exit(code);  // A closed run's analysis may still be running, and reading statics.
}
