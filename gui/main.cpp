#include <cstdio>

#include "gui/frame_stats.h"
#include "gui/options.h"
#include "gui/platform/offscreen.h"
#include "gui/platform/window.h"
#include "gui/state/places.h"
#include "profiler/export/output_file.h"

namespace weft::gui {
namespace {

// A SOURCE that fails this soon is refused in the terminal, and no window opens.
constexpr std::chrono::milliseconds kWaitBeforeWindow(300);

void open_first_run(App& app, const std::string& source) {
  if (!source.empty()) return app.open(source);
  if (!app.runs.error.empty()) throw Error(ErrorCode::kBadInput, app.runs.error);
  if (!app.runs.all.empty()) app.open(app.runs.all.front().name);
}

void show_finding(App& app, Size window, std::size_t number) {
  Session& session = app.session;
  const Document& document = session.view()->document();
  document.wait_for_analysis();
  Inspector& inspector = session.inspector();
  const auto listed =
      document.report() != nullptr ? inspector.listed_findings() : std::vector<std::size_t>();
  if (number > listed.size()) {
    throw Error(ErrorCode::kInvalidArgument,
                "--finding: the run has " + model::counted(std::ssize(listed), "finding") + ".");
  }
  // No frame has said yet how much room the rows have, and opening one fixes their heights.
  constexpr float kAboveRows = 112;
  const Places places =
      place_panels(app, static_cast<float>(window.width), static_cast<float>(window.height));
  session.view()->set_height(places.middle.height() - kAboveRows);
  inspector.show_finding(listed[number - 1]);
}

// Both runs load before any window opens, so that a bad one is refused in the terminal.
void arrange_as_asked(App& app, const Options& options) {
  app.session.lights_path = options.words.highlight == "path";
  if (options.words.compare.empty() && !options.tab && !options.window && !options.finding &&
      !options.what_if) {
    return;
  }
  app.session.finish_loading();
  if (options.what_if) {
    app.session.what_if().levers.set(*options.what_if);
    app.session.show_tab(Tab::kWhatIf);
  }
  if (!options.words.compare.empty() && options.words.compare == options.words.source &&
      app.session.can_compare_forms()) {
    app.session.compare_forms();
  } else if (!options.words.compare.empty()) {
    app.session.compare_with(options.words.compare);
  }
  app.session.finish_comparing();
  if (options.what_if && !app.session.what_if().error().empty())
    throw Error(ErrorCode::kInvalidArgument, app.session.what_if().error());
  if (options.finding)
    show_finding(app, options.size.value_or(app.settings.window), *options.finding);
  if (options.words.highlight == "why") {
    app.view()->document().wait_for_replay();
    app.session.ask_why(1);
  }
  if (options.tab) app.session.show_tab(*options.tab);
  if (options.window) app.view()->zoom_to_offsets(*options.window);
}

void run_headless(App& app, const Options& options) {
  if (!options.words.screenshot.empty()) writers::check_output_place(options.words.screenshot);
  const auto start = std::chrono::steady_clock::now();
  open_first_run(app, options.words.source);
  app.session.finish_loading();
  const std::chrono::duration<double, std::milli> open = std::chrono::steady_clock::now() - start;
  if (options.words.frame_stats && app.view() == nullptr) {
    throw Error(ErrorCode::kInvalidArgument, "--frame-stats needs a run. Name a SOURCE.");
  }
  const Size usual = options.words.frame_stats ? Size{1920, 1080} : Size();
  const Offscreen offscreen(options.size.value_or(usual), options.scale.value_or(1));
  if (app.view() != nullptr) app.view()->document().wait_for_analysis();
  arrange_as_asked(app, options);
  if (!options.words.screenshot.empty()) offscreen.save_png(app, options.words.screenshot);
  if (options.words.frame_stats) std::puts(measure_frames(app, open.count()).c_str());
}

void run_viewer(const Options& options) {
  App app(source::store_path(options.db));
  app.session.rules = options.rules;
  const bool is_headless = !options.words.screenshot.empty() || options.words.frame_stats;
  // A screenshot is the same whoever takes it.
  if (!is_headless) app.settings = read_settings(settings_path());
  app.set_dark(options.words.theme.empty() ? app.settings.dark : options.words.theme == "dark");
  if (is_headless) return run_headless(app, options);
  if (!options.state_file.empty()) writers::check_output_place(options.state_file);
  open_first_run(app, options.words.source);
  if (!options.words.source.empty() && app.session.loader()->is_done(kWaitBeforeWindow)) {
    app.session.finish_loading();
  }
  arrange_as_asked(app, options);
  run_window(app, options);
}

}  // namespace
}  // namespace weft::gui

int main(int argc, char** argv) {
  using weft::ErrorCode;
  try {
    if (const auto options = weft::gui::parse_options(argc, argv)) weft::gui::run_viewer(*options);
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "weft: %s\n", weft::model::printable(error.what()).c_str());
    const auto* own = dynamic_cast<const weft::Error*>(&error);
    const ErrorCode code = own != nullptr ? own->code() : ErrorCode::kSystem;
    return code == ErrorCode::kInvalidArgument || code == ErrorCode::kBadInput ? 2 : 3;  // As weft.
  }
}
