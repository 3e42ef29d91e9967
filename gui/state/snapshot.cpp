#include "gui/state/snapshot.h"

#include "profiler/tables/hang.h"
#include "storage/model/json_writer.h"

namespace weft::gui {
namespace {

void write_view_state(const View& view, model::JsonWriter& json) {
  const analysis::Interval window = view.viewport().window();
  const model::Run& run = view.document().run;
  json.field("run", run.name)
      .field("start_ns", window.start_ns - view.viewport().origin_ns)
      .field("span_ns", window.length_ns())
      .field("rows", view.stack().rows().size());
  const Selection& selection = view.selection();
  if (const auto event = selection.event) {
    json.field("event", run.labels[run.ranks[event->rank].events.label[event->event]].name);
  }
  if (selection.collective) json.field("collective", *selection.collective);
  if (selection.range) json.field("range_ns", selection.range->length_ns());
}

void write_session_state(Session& session, model::JsonWriter& json) {
  json.field("search", session.inspector().search.typed()).field("path", session.lights_path);
  if (const Walk* walk = session.inspector().why.walk()) json.field("why", walk->summary);
  if (const analysis::Replayed* outcome = session.what_if().outcome()) {
    json.field("predicted_ns", outcome->predicted.times.mean_ns)
        .field("what_if", session.what_if_command());
  }
}

void write_place(const std::string& name, const timeline::Rect& area, model::JsonWriter& json) {
  json.field(name + "_left", static_cast<int>(area.left))
      .field(name + "_top", static_cast<int>(area.top))
      .field(name + "_right", static_cast<int>(area.right))
      .field(name + "_bottom", static_cast<int>(area.bottom));
}

}  // namespace

std::string snapshot(App& app, const Places& places, std::int64_t frames) {
  constexpr std::array kDialogNames = {"none",   "open",   "benchmark", "export",
                                       "rename", "remove", "help"};
  model::JsonWriter json;
  json.begin_object()
      .field("frames", frames)
      .field("busy", app.is_busy())
      .field("runs", app.runs.shown().size())
      .field("error", app.session.error())
      .field("message", app.message.text)
      .field("dialog", kDialogNames.at(static_cast<std::size_t>(app.dialogs.shown)))
      .field("dialog_error", app.dialogs.error)
      .field("tab", kTabNames.at(static_cast<std::size_t>(app.session.tab)))
      .field("dark", app.settings.dark);
  if (const View* view = app.view()) write_view_state(*view, json);
  if (app.view() != nullptr) write_session_state(app.session, json);
  json.field("map", app.session.map() != nullptr).field("ranks", app.session.ranks());
  if (const HangView* hang = app.session.hang()) {
    json.field("hang", tables::hang_headline(hang->diagnosis()));
    if (const timeline::HangItem* item = hang->selected()) json.field("hang_item", item->title);
  }
  if (Comparison* comparison = app.session.comparison()) {
    json.field("compared_with", comparison->name(opposite(comparison->focus())));
  }
  write_place("runs", places.runs, json);
  write_place("middle", places.middle, json);
  write_place("page", places.page, json);
  return json.end_object().take();
}

}  // namespace weft::gui
