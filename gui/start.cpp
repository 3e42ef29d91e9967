#include "gui/start.h"

#include <cstdio>

#include "gui/state/places.h"

namespace weft::gui {
namespace {

// A SOURCE that fails this soon is refused in the terminal, and no window opens.
constexpr std::chrono::milliseconds kWaitBeforeWindow(300);

void check_finding(std::size_t number, std::size_t count) {
  if (number <= count) return;
  throw Error(ErrorCode::kInvalidArgument,
              "--finding: the run has " +
                  model::counted(static_cast<std::int64_t>(count), "finding") + ".");
}

void show_finding(App& app, Size window, std::size_t number) {
  Session& session = app.session;
  const Document& document = session.view()->document();
  document.wait_for_analysis();
  Inspector& inspector = session.inspector();
  const auto listed =
      document.report() != nullptr ? inspector.listed_findings() : std::vector<std::size_t>();
  check_finding(number, listed.size());
  // No frame has said yet how much room the rows have, and opening one fixes their heights.
  constexpr float kAboveRows = 112;
  const Places places =
      place_panels(app, static_cast<float>(window.width), static_cast<float>(window.height));
  session.view()->set_height(places.middle.height() - kAboveRows);
  inspector.show_finding(listed[number - 1]);
}

/// The flags are about a timeline, so it opens the finding's ranks, or else a few that stand for
/// all.
void leave_map(Session& session, std::optional<std::size_t> finding) {
  MapChoice choice;
  if (finding) {
    const std::vector<source::RunMap::Finding>& findings = session.map()->map().findings;
    check_finding(*finding, findings.size());
    choice = {.ranks = findings[*finding - 1].ranks, .finding = *finding - 1};
  }
  session.open_from_map(choice);
  session.finish_loading();
}

}  // namespace

void open_first_run(App& app, const Options& options) {
  const source::ViewerArguments& words = options.words;
  if (!words.source.empty()) return app.session.open(words.source, words.ranks);
  if (!app.runs.error.empty()) throw Error(ErrorCode::kBadInput, app.runs.error);
  if (!app.runs.all.empty()) app.session.open(app.runs.all.front().name, words.ranks);
}

void arrange_as_asked(App& app, const Options& options) {
  app.session.lights_path = options.words.highlight == "path";
  if (options.words.compare.empty() && !options.tab && !options.window && !options.finding &&
      !options.what_if) {
    return;
  }
  app.session.finish_loading();
  if (app.view() == nullptr && app.session.hang() != nullptr) {
    if (options.tab == Tab::kHang) return;
    throw Error(ErrorCode::kInvalidArgument,
                "a hang's dumps have no timeline. Drop --compare, --window, --finding, --what-if "
                "and --tab.");
  }
  const bool had_map = app.session.map() != nullptr;
  if (had_map) leave_map(app.session, options.finding);
  if (options.finding) app.session.tab = Tab::kFindings;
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
  if (options.finding && !had_map)
    show_finding(app, options.size.value_or(app.settings.window), *options.finding);
  if (options.words.highlight == "why") {
    app.view()->document().wait_for_replay();
    app.session.ask_why(1);
  }
  if (options.tab) app.session.show_tab(*options.tab);
  if (options.window) app.view()->zoom_to_offsets(*options.window);
}

void start_as_asked(App& app, const Options& options) {
  open_first_run(app, options);
  if (!options.words.source.empty() && app.session.loader()->is_done(kWaitBeforeWindow)) {
    app.session.finish_loading();
  }
  arrange_as_asked(app, options);
}

int run_program(int argc, const char* const* argv, void (*run)(const Options&)) {
  try {
    if (const auto options = parse_options(argc, argv)) run(*options);
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "weft: %s\n", model::printable(error.what()).c_str());
    const auto* own = dynamic_cast<const Error*>(&error);
    const ErrorCode code = own != nullptr ? own->code() : ErrorCode::kSystem;
    return code == ErrorCode::kInvalidArgument || code == ErrorCode::kBadInput ? 2 : 3;  // As weft.
  }
}

}  // namespace weft::gui
