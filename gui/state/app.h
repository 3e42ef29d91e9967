#pragma once

#include <optional>

#include "gui/state/command.h"
#include "gui/state/compare.h"
#include "gui/state/file_browser.h"
#include "gui/state/forms.h"
#include "gui/state/job.h"
#include "gui/state/run_filter.h"
#include "gui/state/settings.h"
#include "gui/state/tab.h"
#include "gui/state/view.h"
#include "profiler/timeline/theme.h"

namespace weft::gui {

enum class Dialog : std::uint8_t { kNone, kOpen, kBenchmark, kExport, kRename, kRemove, kHelp };

/// Everything that the window shows, and all that can be done to it. It needs no window.
class App {
 public:
  /// How the last action ended, for the status bar.
  struct Message {
    std::string text;
    bool is_error = false;
  };

  explicit App(std::filesystem::path store);

  const std::filesystem::path& store() const { return store_; }
  /// Newest first.
  const std::vector<source::RunInfo>& runs() const { return runs_; }
  /// Why the store could not be listed, or empty.
  const std::string& store_error() const { return store_error_; }
  void refresh_runs();

  /// Starts to load, in place of whatever else is open or loading.
  void open(const std::string& source);
  /// Opens what was dropped on the window: one trace, or the folder that several files share.
  void open_dropped(const std::vector<std::filesystem::path>& paths);
  /// Waits for the load and shows its run. Throws what the load threw.
  void finish_loading();
  /// Takes in whatever has ended in the background. Call it for each frame while is_busy().
  void poll();
  bool is_busy() const;

  const std::string& source() const { return source_; }
  bool is_current(const source::RunInfo& run) const;
  /// At most one of these three is set.
  const Loader* loader() const { return loader_.get(); }
  View* view();  ///< In a comparison, the side with the focus.
  const std::string& error() const { return error_; }

  void perform(Command command);
  Tab tab() const { return tab_; }
  bool offers(Tab tab) const;
  /// Also opens the dock.
  void show_tab(Tab tab);
  void use(Settings remembered);

  /// These three need a view().
  Inspector& inspector();
  /// Call it when the user selects in a timeline: it turns to a tab that shows the selection.
  void notice_selection(const View& view);
  /// Those that have any points. In a comparison they hold both runs' sweeps.
  std::vector<SizePlot> size_plots();

  /// Starts to load a run to compare the open one with, which takes the other side.
  void compare_with(const std::string& source, Side side = Side::kAfter);
  /// Whether the open run holds both forms of a fused op, or the store has its other form.
  bool can_compare_forms() const;
  void compare_forms();
  /// Ends a comparison; or compares forms if it can, and otherwise offers the stored runs.
  void toggle_comparison();
  /// Waits for the other run and for the differences. Throws what its load threw.
  void finish_comparing();
  const Loader* other_loader() const { return other_loader_.get(); }
  Comparison* comparison() { return comparison_.get(); }

  Dialog dialog() const { return dialog_; }
  /// Why the dialog's last confirm() failed, or empty.
  const std::string& dialog_error() const { return dialog_error_; }
  /// `run` is the one to rename or remove.
  void show_dialog(Dialog dialog, const std::string& run = {});
  const std::string& dialog_run() const { return dialog_run_; }
  /// Does what the dialog is for, and closes it unless that fails.
  void confirm();

  /// The benchmark or the demo that is running, if any. Its newest run opens when it ends.
  const Job* job() const { return job_.get(); }
  void run_demo();
  void stop_job();
  const Message& message() const { return message_; }

  analysis::Rules rules;  ///< For every run that is opened from now on.
  timeline::Theme theme = timeline::kLightTheme;
  double zoom_anchor = 0.5;  ///< Where in the plot the keys zoom: at the pointer, if it is there.
  std::filesystem::path weft_program;  ///< Runs benchmarks. It starts as the one beside this one.
  Settings settings;
  RunFilter run_filter;
  FileBrowser browser;
  BenchForm bench_form;
  ExportForm export_form;
  std::string new_name;

 private:
  void close();
  void cancel();
  void perform_in_view(Command command);
  void stop_comparing();
  void take_other_run();
  void poll_comparison();
  void poll_job();
  void poll_chore();
  void start_job(std::string title, std::vector<std::string> words);
  void start_chore(const std::string& activity, std::function<std::string()> work);
  void export_view();
  void rename_run();
  void remove_run();

  std::filesystem::path store_;
  std::vector<source::RunInfo> runs_;
  std::string store_error_;
  std::string source_;
  std::unique_ptr<Loader> loader_;
  std::optional<View> view_;
  std::optional<Inspector> inspector_;
  std::unique_ptr<Loader> other_loader_;
  Side other_side_ = Side::kAfter;
  std::unique_ptr<Comparison> comparison_;  // After view_, which it points to.
  std::string error_;
  Tab tab_ = Tab::kFindings;
  Dialog dialog_ = Dialog::kNone;
  std::string dialog_error_;
  std::string dialog_run_;
  std::unique_ptr<Job> job_;
  bool job_is_benchmark_ = false;
  std::int64_t newest_id_before_job_ = 0;
  std::future<std::string> chore_;  // An export or a removal, which returns its message.
  Message message_;
};

}  // namespace weft::gui
