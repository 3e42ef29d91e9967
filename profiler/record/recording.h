#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "profiler/record/processes.h"
#include "profiler/source/source.h"

namespace weft::record {

/// Which part of a program is captured. The program itself always runs to its end.
struct Bounds {
  std::optional<std::int64_t> delay_ns;
  std::optional<std::int64_t> duration_ns;
  std::string range;  ///< An NVTX range's name, or empty.
};

/// "30", "1.5s" or "200ms"; nothing for an empty text. Throws Error(kInvalidArgument), which names
/// `option`.
std::optional<std::int64_t> parse_seconds_ns(std::string_view option, std::string_view text);

struct Request {
  std::vector<std::string> command;
  Bounds bounds;
  std::filesystem::path spool_folder;  ///< If not empty, the spools are kept under it.
  bool save = true;
  std::filesystem::path store;
  std::string name;  ///< Empty: after the program.
};

struct Recording {
  system::Exit exit;
  std::optional<source::RunInfo> saved;
  std::vector<std::string> notes;  ///< For the user: why something is missing, where the rest is.
};

/// Runs the command under capture and saves what it recorded, if anything. What can be checked is
/// checked before the command starts. If saving fails, the spools stay, and the Error says where.
Recording record_command(const Request& request);

}  // namespace weft::record
