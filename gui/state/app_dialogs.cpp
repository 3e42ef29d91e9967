#include <fmt/format.h>

#include "gui/state/app.h"
#include "profiler/export/export.h"
#include "storage/model/text.h"
#include "storage/sqlite/store.h"
#include "weft/error.h"

// The half of App that acts on dialogs, and on the work that they start in the background.
namespace weft::gui {

void App::show_dialog(Dialog dialog, const std::string& run) {
  dialog_ = dialog;
  dialog_error_.clear();
  dialog_run_ = new_name = run;
  if (dialog == Dialog::kOpen) browser.enter(browser.folder().empty() ? "." : browser.folder());
  if (dialog == Dialog::kExport && view_) export_form.name_after(view()->document().run.name);
}

void App::confirm() {
  try {
    if (dialog_ == Dialog::kOpen) {
      if (const auto path = browser.choose()) open(*path);
      return;
    }
    if (dialog_ == Dialog::kBenchmark) start_job("Running " + bench_form.op, bench_form.words());
    if (dialog_ == Dialog::kExport) export_view();
    if (dialog_ == Dialog::kRename) rename_run();
    if (dialog_ == Dialog::kRemove) remove_run();
    dialog_ = Dialog::kNone;
  } catch (const Error& error) {
    dialog_error_ = model::printable(error.what());
  }
}

void App::rename_run() {
  const bool is_open = is_current(store::find_run(store_, dialog_run_));
  const source::RunInfo renamed = store::rename_run(store_, dialog_run_, new_name);
  refresh_runs();
  if (is_open) open(renamed.name);
  message_ = {model::printable(fmt::format("Renamed {} to {}", dialog_run_, renamed.name))};
}

void App::remove_run() {
  const bool is_open = is_current(store::find_run(store_, dialog_run_));
  start_chore("Removing " + dialog_run_, [file = store_, name = dialog_run_] {
    store::remove_runs(file, std::span(&name, 1));
    return "Removed " + name;
  });
  if (is_open) close();
}

void App::export_view() {
  if (!view_) return;
  writers::ExportOptions options;
  options.theme = settings.dark ? "dark" : "light";
  if (!export_form.whole_run) options.window = view()->viewport().window();
  const std::filesystem::path file = typed_path(export_form.file);
  writers::check_export(file, options);
  start_chore("Writing " + file.string(), [document = view()->shared_document(), file, options] {
    writers::export_run(document->analysis(), file, options);
    return "Wrote " + absolute(file).string();
  });
}

void App::start_chore(const std::string& activity, std::function<std::string()> work) {
  if (chore_.valid()) {
    throw Error(ErrorCode::kUnavailable, "An export or a removal is under way. Wait for it.");
  }
  chore_ = std::async(std::launch::async, std::move(work));
  message_ = {model::printable(activity) + "…"};
}

void App::poll_chore() {
  if (!chore_.valid() || chore_.wait_for(std::chrono::seconds(0)) != std::future_status::ready) {
    return;
  }
  try {
    message_ = {model::printable(chore_.get())};
  } catch (const std::exception& error) {
    message_ = {model::printable(error.what()), true};
  }
  refresh_runs();
}

void App::run_demo() {
  try {
    start_job("Running the demo",
              {"demo", "--no-view", "--output", (store_.parent_path() / "weft-demo").string()});
  } catch (const Error& error) {
    message_ = {model::printable(error.what()), true};
  }
}

void App::start_job(std::string title, std::vector<std::string> words) {
  if (job_) throw Error(ErrorCode::kUnavailable, job_->title() + " still. Wait, or stop it.");
  refresh_runs();
  newest_id_before_job_ = runs_.empty() ? 0 : runs_.front().id;
  job_is_benchmark_ = words.front() == "bench";
  words.insert(words.begin(), weft_program.string());
  words.insert(words.end(), {"--db", store_.string()});
  job_ = std::make_unique<Job>(std::move(title), std::move(words));
  message_ = {};
}

void App::stop_job() {
  job_.reset();
  refresh_runs();
  message_ = {"Stopped"};
}

void App::poll_job() {
  const std::optional<int> code = job_ ? job_->exit_code() : std::nullopt;
  if (!code) return;
  const std::unique_ptr<Job> job = std::move(job_);
  refresh_runs();
  const bool saved = !runs_.empty() && runs_.front().id > newest_id_before_job_;
  if (saved && (dialog_ == Dialog::kNone || dialog_ == Dialog::kHelp)) open(runs_.front().name);
  if (saved) message_ = {"Saved " + model::printable(runs_.front().name)};
  if (*code == 0) return;
  std::string reason = *code == 1 ? "Some results were wrong." : job->last_line();
  if (reason.empty() || *code > 128) reason = fmt::format("weft ended with code {}.", *code);
  message_ = {reason, true};
  if (job_is_benchmark_ && !saved && dialog_ == Dialog::kNone) {
    show_dialog(Dialog::kBenchmark);
    dialog_error_ = reason;
  }
}

}  // namespace weft::gui
