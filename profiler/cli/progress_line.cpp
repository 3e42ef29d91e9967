#include "profiler/cli/progress_line.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>

#include "storage/model/text.h"

namespace weft::cli {
namespace {

constexpr std::chrono::milliseconds kTerminalPause{200};
constexpr std::chrono::milliseconds kLogPause{3000};
constexpr const char* kEraseLine = "\r\033[K";

}  // namespace

ProgressLine::ProgressLine()
    : on_terminal_(isatty(STDERR_FILENO) == 1),
      next_show_(std::chrono::steady_clock::now() + (on_terminal_ ? kTerminalPause : kLogPause)) {}

ProgressLine::~ProgressLine() {
  if (needs_erasing_) std::fputs(kEraseLine, stderr);
}

model::Progress ProgressLine::callback() {
  return [this](std::string_view activity, double fraction) { show(activity, fraction); };
}

void ProgressLine::show(std::string_view activity, double fraction) {
  const auto now = std::chrono::steady_clock::now();
  if (now < next_show_) return;
  next_show_ = now + (on_terminal_ ? kTerminalPause : kLogPause);
  const std::string line = fmt::format("{:3.0f}% {}", 100 * std::clamp(fraction, 0.0, 1.0),
                                       model::shortened(activity, 70));
  std::fputs((on_terminal_ ? kEraseLine + line : line + '\n').c_str(), stderr);
  needs_erasing_ = on_terminal_;
}

}  // namespace weft::cli
