#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "profiler/import/spool/clock_offset.h"
#include "profiler/system/process.h"
#include "storage/model/run.h"
#include "storage/model/temporary.h"

namespace weft::record {

/// A private folder for the spools of processes under capture, removed at the end unless kept.
class Session {
 public:
  /// The folder is made in `parent`, or in $TMPDIR if that is empty.
  explicit Session(const std::filesystem::path& parent = {});

  const std::filesystem::path& folder() const { return folder_.path(); }
  void keep() { folder_.keep(); }

  /// What a process needs in its environment to be captured into folder().
  /// Throws Error(kUnavailable) if the capture library is missing.
  system::Environment environment() const;

  /// Captures this process too. Call it before the first NVTX call, and before any thread starts.
  void capture_this_process() const;

  std::vector<std::filesystem::path> spools() const;

  /// Reads the spools as one run. Processes may have crashed or may still be running.
  model::Run collect(const readers::ClockOffsets& offsets = {}) const;

 private:
  model::Temporary folder_;
};

}  // namespace weft::record
