#include "profiler/import/import.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <memory>
#include <mutex>
#include <utility>

#include "profiler/import/dumps/read_evidence.h"
#include "profiler/import/files/archives.h"
#include "profiler/import/format.h"
#include "profiler/import/input_error.h"
#include "profiler/import/numbering.h"
#include "profiler/import/pipeline.h"
#include "profiler/import/ranks/building.h"
#include "profiler/system/threads.h"
#include "storage/model/text.h"

namespace weft::readers {
namespace {

/// What came of one file.
struct FileOutcome {
  const Format* format = nullptr;  ///< Null if it was passed over.
  std::string refusal;
  model::Run run;  ///< Unless its format reads its files together.
};

FileOutcome read_input_file(const InputFile& file, std::size_t threads, const OnRead& on_read) {
  try {
    const auto source = open_bytes(file.path, on_read);
    const Format& format = detect_format(*source);
    if (format.read == nullptr) return {&format};
    model::Run run = format.read(*source, file, threads);
    if (run.kind.empty()) run.kind = format.name;
    for (model::Warning& told : run.warnings) told.message = about_file(file.path, told.message);
    for (model::Rank& rank : run.ranks) {
      rank.events.args.seal();
      // The ranks of an export keep their own files, which tell whose clocks can differ.
      const bool is_export = rank.attributes.contains(model::attribute::kFile);
      rank.attributes[is_export ? kExportedIn : model::attribute::kFile] =
          model::valid_utf8(file.path.string());
    }
    return {.format = &format, .run = std::move(run)};
  } catch (const NotATrace& error) {
    if (file.is_named) throw NotATrace(about_file(file.path, error.what()));
    return {.refusal = about_file(file.path, error.what())};
  } catch (const BadFile& error) {
    throw Error(ErrorCode::kBadInput, about_file(file.path, error.what()));
  }
}

void add_ranks(model::Run part, model::Run& run, store::Spill& spill) {
  merge_runs(std::move(part), run, [&](model::Rank& rank) { spill.add(rank); });
}

/// Joins what the files hold into one run.
class RunAssembler {
 public:
  explicit RunAssembler(model::Loading loading) : spill_(loading) {}

  void add(const InputFile& file, FileOutcome outcome) {
    if (outcome.format == nullptr) {
      run_.warn("skipped_file", "passed over " + outcome.refusal);
      // Of all that is passed over, a hung job's dumps are what the user needs to hear of.
      if (outcome.refusal.find("`weft hang`") != std::string::npos)
        std::ranges::find(run_.warnings, "skipped_file", &model::Warning::code)->message =
            "passed over " + outcome.refusal;
      if (first_refusal_.empty()) first_refusal_ = outcome.refusal;
    } else if (outcome.format->read_together != nullptr) {
      file_sets_[outcome.format].push_back(file.path);
    } else {
      add_ranks(std::move(outcome.run), run_, spill_);
    }
  }

  model::Run finish(const std::filesystem::path& first_path) && {
    for (const auto& [format, files] : file_sets_)
      add_ranks(format->read_together(files), run_, spill_);
    if (run_.ranks.empty()) {
      const std::string reason = first_refusal_.empty() ? kTraceAdvice : first_refusal_;
      throw NotATrace(about_file(first_path, "holds no traces. " + reason));
    }
    if (run_.event_count() == 0) {
      const std::string reason = run_.warnings.empty()
                                     ? "Check that the profiler was active while the work ran."
                                     : run_.warnings.front().message;
      throw Error(ErrorCode::kBadInput, about_file(first_path, "holds no events. " + reason));
    }
    number_ranks(run_, spill_);
    run_.name = run_name_of(first_path);
    return std::move(run_);
  }

 private:
  model::Run run_;
  store::Spill spill_;
  std::string first_refusal_;
  std::map<const Format*, std::vector<std::filesystem::path>> file_sets_;
};

/// A file's threads follow its share of the bytes, so one huge rank among small ones gets them all.
std::size_t threads_for(const InputFile& file, std::uint64_t total_bytes, std::size_t cores) {
  if (file.bytes == 0) return file.is_named ? cores : 1;
  return (file.bytes * cores + total_bytes - 1) / total_bytes;
}

model::Run read_files(const std::vector<InputFile>& files, const std::filesystem::path& first_path,
                      const model::Progress& progress, model::Loading loading) {
  std::uint64_t total_bytes = 0;
  for (const InputFile& file : files) total_bytes += file.bytes;
  const std::size_t cores = system::worker_count();

  std::mutex progress_mutex;
  double read_bytes = 0;
  const OnRead on_read = [&](std::size_t bytes) {
    if (!progress) return;
    const std::lock_guard lock(progress_mutex);
    read_bytes += static_cast<double>(bytes);
    progress("Reading",
             total_bytes == 0 ? 0 : std::min(1.0, read_bytes / static_cast<double>(total_bytes)));
  };
  RunAssembler assembler(loading);
  auto next_file = files.begin();
  run_pipeline(std::min(cores, files.size()), [&]() -> ParallelStep {
    if (next_file == files.end()) return {};
    return [&, file = &*next_file++]() -> OrderedStep {
      const auto outcome = std::make_shared<FileOutcome>(
          read_input_file(*file, threads_for(*file, total_bytes, cores), on_read));
      return [&assembler, file, outcome] { assembler.add(*file, std::move(*outcome)); };
    };
  });
  model::Run run = std::move(assembler).finish(first_path);
  if (progress) progress("Reading", 1);
  return run;
}

}  // namespace

model::Run read_run(std::span<const std::filesystem::path> paths, const model::Progress& progress,
                    model::Loading loading) {
  if (paths.empty()) {
    throw Error(ErrorCode::kBadInput, fmt::format("no trace was named. {}", kTraceAdvice));
  }
  model::Run run;
  const auto read = [&](const std::vector<InputFile>& files, const NameArchives& named) {
    try {
      run = read_files(files, paths.front(), progress, loading);
    } catch (const NotATrace&) {
      if (!holds_hang_evidence(files)) throw;
      throw HangEvidence(about_file(
          paths.front(), "is what a hung job leaves, not a trace. Give it to `weft hang`."));
    }
    for (model::Rank& rank : run.ranks) {
      const auto file = rank.attributes.find(model::attribute::kFile);
      if (file != rank.attributes.end()) file->second = named(file->second);
    }
    return run.warnings;
  };
  run.warnings = with_unpacked(list_input_files(paths), read);
  return run;
}

model::Run join_parts(const std::vector<std::function<model::Run()>>& parts) {
  model::Run run;
  store::Spill spill(model::Loading::kOnDemand);
  for (const auto& load : parts) add_ranks(load(), run, spill);
  forget_numbering_of_parts(run);
  number_ranks(run, spill);
  return run;
}

}  // namespace weft::readers
