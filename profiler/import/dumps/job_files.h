#pragma once

#include <filesystem>

#include "profiler/import/dumps/dump_file.h"

namespace weft::readers {

/// A file that may be a dump.
struct FoundFile {
  std::filesystem::path path;
  std::optional<DumpFile> content;
  bool looks_like_dump = false;
  std::string problem;  ///< Why it could not be read, if so.
};

/// Gives the dumps their ranks, by the files' names, and moves those of one job into `evidence`,
/// which has the tables that they refer to. At least one must have content. Throws
/// Error(kBadInput).
void assemble_job(std::vector<FoundFile> files, calls::Evidence& evidence);

}  // namespace weft::readers
