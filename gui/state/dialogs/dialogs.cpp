#include "gui/state/dialogs/dialogs.h"

#include <cctype>

#include "gui/state/app.h"
#include "profiler/export/export.h"
#include "storage/sqlite/store.h"

namespace weft::gui {
namespace {

void rename_stored_run(App& app) {
  const std::string& name = app.dialogs.run;
  const bool is_open = app.session.is_current(store::find_run(app.runs.store, name));
  const source::RunInfo renamed = store::rename_run(app.runs.store, name, app.dialogs.new_name);
  app.runs.refresh();
  if (is_open) app.open(renamed.name);
  app.message = {model::printable("Renamed " + name + " to " + renamed.name)};
}

void remove_stored_run(App& app) {
  const std::string& name = app.dialogs.run;
  const bool is_open = app.session.is_current(store::find_run(app.runs.store, name));
  app.jobs.start_writing("Removing " + name, [file = app.runs.store, name] {
    store::remove_runs(file, std::span(&name, 1));
    return "Removed " + name;
  });
  if (is_open) app.session.close();
}

void download_view(App& app, const View& view, const writers::ExportOptions& options) {
  const std::string name = std::filesystem::path(app.dialogs.export_form.file).filename();
  const auto write = writers::format_of(name).write;
  app.jobs.start_download(name, [write, document = view.shared_document(), options](auto& out) {
    write(document->analysis(), options, out);
  });
}

void export_view(App& app, const View& view) {
  const ExportForm& form = app.dialogs.export_form;
  if (view.document().lacks_ranks && form.suffix() == ".html") {
    throw Error(ErrorCode::kInvalidArgument,
                "A report's findings need every rank. Load them all, or choose another format.");
  }
  writers::ExportOptions options = {.theme = app.settings.dark ? "dark" : "light"};
  if (!form.whole_run) options.window = view.viewport().window();
  if (app.is_served()) return download_view(app, view, options);
  const std::filesystem::path file = typed_path(form.file);
  writers::check_export(file, options);
  app.jobs.start_writing("Writing " + file.string(),
                         [document = view.shared_document(), file, options] {
                           writers::export_run(document->analysis(), file, options);
                           return "Wrote " + absolute(file).string();
                         });
}

}  // namespace

bool BenchForm::takes_sizes() const {
  const model::Op chosen = model::op_named(op);
  return !takes_shape() && chosen != model::Op::kBarrier && chosen != model::Op::kPassQDecode;
}

std::vector<std::string> BenchForm::words() const {
  std::vector<std::string> words = {"bench", op};
  const auto add = [&](const char* flag, const std::string& value) {
    if (!value.empty()) words.insert(words.end(), {flag, value});
  };
  add("--ranks", ranks);
  add("--backend", backend);
  if (takes_shape()) add("--shape", shape);
  if (takes_sizes()) {
    add("-b", min_bytes);
    add("-e", max_bytes);
    add("-f", "2");
  }
  add("--link", link);
  add("--name", name);
  return words;
}

std::string BenchForm::command_line() const {
  std::string line = "weft";
  for (const std::string& word : words()) {
    line += word.find(' ') == std::string::npos ? " " + word : " '" + word + "'";
  }
  return line;
}

void ExportForm::name_after(const std::string& run) {
  std::string stem = run;
  for (char& letter : stem) {
    if (std::isalnum(static_cast<unsigned char>(letter)) == 0 && letter != '_') letter = '-';
  }
  const std::string ending = suffix().empty() ? writers::formats().front().suffix : suffix();
  file = std::filesystem::path(file).replace_filename(stem + ending).string();
}

void ExportForm::set_suffix(const std::string& suffix) {
  file = file.substr(0, file.size() - this->suffix().size()) + suffix;
}

std::string ExportForm::suffix() const {
  const writers::Format* format = writers::find_format(file);
  return format != nullptr ? format->suffix : "";
}

bool ExportForm::replaces_a_file() const {
  std::error_code unknown;
  return exists(typed_path(file), unknown);
}

bool offers_dialog(const App& app, Dialog dialog) {
  return !app.is_served() || dialog == Dialog::kNone || dialog == Dialog::kExport ||
         dialog == Dialog::kHelp;
}

void show_dialog(App& app, Dialog dialog, const std::string& run) {
  if (!offers_dialog(app, dialog)) {
    app.message = {kOnlyShowsRuns, true};
    return;
  }
  Dialogs& dialogs = app.dialogs;
  dialogs.shown = dialog;
  dialogs.error.clear();
  dialogs.run = dialogs.new_name = run;
  FileBrowser& browser = dialogs.browser;
  if (dialog == Dialog::kOpen) browser.enter(browser.folder().empty() ? "." : browser.folder());
  if (dialog == Dialog::kExport) dialogs.export_form.name_after(app.view()->document().run.name);
}

void confirm_dialog(App& app) {
  Dialogs& dialogs = app.dialogs;
  try {
    if (!offers_dialog(app, dialogs.shown)) throw Error(ErrorCode::kUnavailable, kOnlyShowsRuns);
    if (dialogs.shown == Dialog::kOpen) {
      if (const auto path = dialogs.browser.choose()) app.open(*path);
      return;
    }
    if (dialogs.shown == Dialog::kBenchmark) {
      app.jobs.start_command("Running " + dialogs.bench_form.op, dialogs.bench_form.words());
    }
    if (dialogs.shown == Dialog::kExport && app.view() != nullptr) export_view(app, *app.view());
    if (dialogs.shown == Dialog::kRename) rename_stored_run(app);
    if (dialogs.shown == Dialog::kRemove) remove_stored_run(app);
    dialogs.shown = Dialog::kNone;
  } catch (const Error& error) {
    dialogs.error = model::printable(error.what());
  }
}

}  // namespace weft::gui
