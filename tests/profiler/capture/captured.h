#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "storage/model/run.h"
#include "tests/support/files.h"

namespace weft::test {

/// Runs code in child processes whose NVTX loads the capture library. NVTX reads its variable at
/// the first call, so the test's own process must never make one.
class Capture {
 public:
  /// Returns the child's exit code as a shell gives it.
  int run(const std::function<void()>& program) const;

  std::vector<std::filesystem::path> spools() const;
  model::Run read() const;

 private:
  TempDir folder_;
};

struct CapturedEvent {
  model::Label label;
  model::Track track;
  std::int64_t start_ns = 0;
  std::int64_t end_ns = 0;
  std::string args;
};

std::vector<CapturedEvent> events_named(const model::Run& run, std::string_view name);
/// Fails the test unless there is exactly one.
CapturedEvent only_event(const model::Run& run, std::string_view name);

/// As in "cut_short=1 unfinished_range=2", sorted by code.
std::string warning_counts(const model::Run& run);

}  // namespace weft::test
