#pragma once

#include "gui/state/session/session.h"
#include "profiler/source/own_files.h"
#include "profiler/system/process.h"

namespace weft::gui {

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

  Jobs(RunList& runs, Message& message) : runs_(runs), message_(message) {}

  /// `words` follow "weft". These two throw Error if one is under way, or cannot start.
  void start_command(std::string title, std::vector<std::string> words);
  /// `work` returns its message.
  void start_writing(const std::string& activity, const std::function<std::string()>& work);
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
  RunList& runs_;
  Message& message_;
  std::optional<Task<std::string>> writing_;
  std::optional<system::Process> process_;
  std::string title_;
  bool is_benchmark_ = false;
  std::int64_t newest_id_before_ = 0;
};

}  // namespace weft::gui
