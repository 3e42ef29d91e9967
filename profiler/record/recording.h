#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "profiler/record/processes.h"
#include "profiler/source/source.h"

namespace weft::record {

/// As the user spelled it. Empty means not given.
struct Request {
  std::vector<std::string> command;
  std::string name;
  /// These three say which part of the program is captured. It always runs to its end.
  std::string delay;
  std::string duration;
  std::string range;         ///< An NVTX range's name.
  std::string spool_folder;  ///< The spools are kept under it.
  bool no_save = false;
};

struct Recording {
  system::Exit exit;
  std::optional<source::RunInfo> saved;
  std::string hang;  ///< If the saved run shows that the job hung, the verdict in a sentence.
  std::vector<std::string> notes;  ///< For the user: why something is missing, where the rest is.
};

/// Runs the command under capture and saves what it recorded, if anything. What can be checked is
/// checked before the command starts. If saving fails, the spools stay, and the Error says where.
Recording record_command(const Request& request, const std::filesystem::path& store);

}  // namespace weft::record
