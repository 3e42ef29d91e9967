#pragma once

#include <filesystem>
#include <future>
#include <optional>
#include <vector>

#include "profiler/analysis/report.h"
#include "storage/model/temporary.h"
#include "storage/sqlite/store.h"

namespace weft::source {

/// The store's tables for a run, which must outlive it. Its report is made on another thread, while
/// the caller saves the events.
class StoredFigures {
 public:
  explicit StoredFigures(model::Run& run);

  void wait() const { reports_.wait(); }
  /// Waits for the report. They are valid while this lives.
  store::DerivedTables tables() const;

 private:
  struct Reports {
    analysis::Report shown;
    analysis::Report of_all_ranks;  ///< SQL also has rows for a copy that reports leave out.
  };

  analysis::Analysis analysis_;
  std::shared_future<Reports> reports_;  // Last, so that it joins while the analysis lives.
};

/// Saves the run with only the figures that `ranks` must have, which take little memory.
std::int64_t save_unanalysed(model::Run& run, const std::filesystem::path& store);

/// A store whose tables have today's figures and columns. Those that another weft saved are derived
/// again: once, in the store itself, or if that is read-only each time, in a temporary copy.
class CurrentStore {
 public:
  explicit CurrentStore(const std::filesystem::path& store);

  const std::filesystem::path& file() const { return file_; }
  const std::vector<model::Warning>& warnings() const { return warnings_; }

 private:
  std::filesystem::path file_;
  std::optional<model::Temporary> folder_;
  std::vector<model::Warning> warnings_;
};

}  // namespace weft::source
