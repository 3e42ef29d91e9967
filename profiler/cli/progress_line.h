#pragma once

#include <chrono>
#include <string_view>

#include "storage/model/progress.h"

namespace weft::cli {

/// Shows long work on stderr: one line that rewrites itself on a terminal, a line every few
/// seconds in a log, and nothing for quick work. Let it go out of scope before printing results.
class ProgressLine {
 public:
  ProgressLine();
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;
  ~ProgressLine();

  /// Valid while this object lives.
  model::Progress callback();

 private:
  void show(std::string_view activity, double fraction);

  bool on_terminal_;
  bool needs_erasing_ = false;
  std::chrono::steady_clock::time_point next_show_;
};

}  // namespace weft::cli
