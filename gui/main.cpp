#include <cstdio>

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

void run_headless(App& app, const Options& options) {
  if (!options.screenshot.empty()) writers::check_output_place(options.screenshot);
  const auto start = std::chrono::steady_clock::now();
  open_first_run(app, options.source);
  app.finish_loading();
  const std::chrono::duration<double, std::milli> open = std::chrono::steady_clock::now() - start;
  if (options.frame_stats && app.view() == nullptr) {
    throw Error(ErrorCode::kInvalidArgument, "--frame-stats needs a run. Name a SOURCE.");
  }
  const Offscreen offscreen(options.size);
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
  if (!options.screenshot.empty() || options.frame_stats) return run_headless(app, options);
  open_first_run(app, options.source);
  if (!options.source.empty() && app.loader()->ends_within(kPatienceBeforeWindow)) {
    app.finish_loading();
  }
  run_window(app, options.size);
}

int report_failure(const std::exception& error, bool is_bad_input) {
  std::fprintf(stderr, "weft: %s\n", model::printable(error.what()).c_str());
  return is_bad_input ? 2 : 3;  // As weft itself does.
}

}  // namespace
}  // namespace weft::gui

int main(int argc, char** argv) {
  using weft::ErrorCode;
  try {
    weft::gui::run_viewer(weft::gui::parse_options({argv + 1, argv + argc}));
    return 0;
  } catch (const weft::Error& error) {
    return weft::gui::report_failure(
        error, error.code() == ErrorCode::kInvalidArgument || error.code() == ErrorCode::kBadInput);
  } catch (const std::exception& error) {
    return weft::gui::report_failure(error, false);
  }
}
