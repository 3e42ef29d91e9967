#pragma once

#include <filesystem>
#include <span>
#include <string_view>

#include "profiler/import/byte_source.h"
#include "profiler/import/input_files.h"
#include "profiler/import/kineto_reader.h"
#include "storage/model/run.h"

namespace weft::readers {

/// A kind of file. It has one of the readers, or else a refusal.
struct Format {
  bool (*matches)(std::string_view first_bytes) = nullptr;
  /// For files that stand alone.
  model::Run (*read_one)(ByteSource& source, const ReadOptions& options) = nullptr;
  /// The same, for a reader that needs the path.
  model::Run (*read_file)(ByteSource& source, const InputFile& file) = nullptr;
  /// For files that make sense only together.
  model::Run (*read_all)(std::span<const std::filesystem::path> files) = nullptr;
  std::string_view refusal;
};

/// Looks at the content without consuming it. Throws NotATrace if no reader takes it.
const Format& detect_format(ByteSource& source);

}  // namespace weft::readers
