#pragma once

#include "gui/state/served/download.h"
#include "gui/state/session/session.h"
#include "profiler/source/own_files.h"
#include "profiler/system/process.h"

namespace weft::gui {

/// What a served page is told when it asks for more.
inline constexpr const char* kOnlyShowsRuns =
    "A page only shows and exports runs. Use `weft` in a terminal for this.";

/// What runs beside the window: one `weft` command, and one export or removal. When this goes, the
/// first is stopped, and the second is finished.
class Jobs {
 public:
  /// How the command ended. It is empty if none just did.
  struct Outcome {
    std::string saved_run;  ///< The newest that it stored.
    std::string failure;
    bool is_benchmark = false;
  };

  Jobs(RunList& runs, Message& message, bool is_served)
      : runs_(runs), message_(message), is_served_(is_served) {}
  Jobs(const Jobs&) = delete;
  Jobs& operator=(const Jobs&) = delete;
  ~Jobs() { cancel_download(); }

  /// `words` follow "weft". These two throw Error if one is under way, cannot start, or is served.
  void start_command(std::string title, std::vector<std::string> words);
  /// `work` returns its message.
  void start_writing(const std::string& activity, const std::function<std::string()>& work);
  /// A served page's export, which is to be taken from download().
  void start_download(const std::string& name, const std::function<void(std::ostream&)>& write);
  /// Null unless one is under way.
  Download* download() { return download_.get(); }
  void cancel_download();
  void run_demo();
  void stop_command();

  bool has_command() const { return process_.has_value(); }
  const std::string& title() const { return title_; }
  /// Of the command's standard error, printable: progress, or why it failed.
  std::string last_line() const;

  bool is_busy() const { return process_ || writing_; }
  Outcome poll();

  std::filesystem::path weft_program = source::weft_program();

 private:
  void start_task(const std::string& activity, const std::function<std::string()>& work);

  RunList& runs_;
  Message& message_;
  bool is_served_;
  std::shared_ptr<Download> download_;
  std::optional<Task<std::string>> writing_;
  std::optional<system::Process> process_;
  std::string title_;
  bool is_benchmark_ = false;
  std::int64_t newest_id_before_ = 0;
};

}  // namespace weft::gui
