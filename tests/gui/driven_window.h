#pragma once

#include <functional>

#include "profiler/system/process.h"
#include "tests/support/files.h"

namespace weft::test {

/// weft-view on an X server of its own, worked by xdotool and watched through --state-file.
class DrivenWindow {
 public:
  /// Reports a skip if Xvfb or xdotool is missing.
  static bool is_possible();

  /// Runs in `folder`, which also holds its settings. Returns once it has drawn and is not busy.
  DrivenWindow(const TempDir& folder, const std::string& arguments, int scale = 1);

  void xdotool(const std::string& commands) const;
  /// At a logical offset from the top left of a panel: "runs", "middle" or "page".
  void point_at(const std::string& panel, int x, int y) const;
  void click(const std::string& panel, int x, int y) const;

  /// A field of the state, or empty if it is absent.
  std::string text(const std::string& field) const;
  std::int64_t number(const std::string& field) const;
  /// These fail the test after a minute.
  void await(const std::string& field, const std::string& value) const;
  void await(const std::function<bool()>& condition) const;

 private:
  std::filesystem::path folder_;
  int scale_;
  std::string display_;
  std::optional<system::Process> server_;
  std::optional<system::Process> viewer_;
};

}  // namespace weft::test
