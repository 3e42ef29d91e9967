#pragma once

#include <filesystem>
#include <span>
#include <string_view>

#include "profiler/import/files/byte_source.h"
#include "profiler/import/input_files.h"
#include "storage/model/run.h"

namespace weft::readers {

/// How much of a file's content the formats get to know it by.
inline constexpr std::size_t kHeadBytes = 64 << 10;

/// Where several formats match a file, the earliest of these wins.
enum class Priority : std::uint8_t {
  kSpecialCase,  ///< Files that another format would take, such as JSON with certain keys.
  kSignature,    ///< Known by their first bytes.
  kFallback,     ///< Takes whatever may be its own, and leaves the last word to its reader.
};

/// A kind of file. It has one of the two readers, or else a refusal. Readers throw NotATrace for a
/// file of another kind after all, and BadFile for one beyond repair.
struct Format {
  std::string_view name;  ///< The Run::kind, unless the reader sets one.
  Priority priority = Priority::kSignature;
  bool (*matches)(std::string_view head) = nullptr;
  /// `source` is the unread content of `file`, decompressed. It may work on `threads` threads.
  model::Run (*read)(ByteSource& source, const InputFile& file, std::size_t threads) = nullptr;
  /// For files that make sense only together.
  model::Run (*read_together)(std::span<const std::filesystem::path> files) = nullptr;
  std::string_view refusal;  ///< Follows the file's name, and holds the cure.
};

/// Makes a format known. Define one as a constant beside the format's reader: no list names them.
struct RegisteredFormat {
  explicit RegisteredFormat(const Format& format);
};

/// Looks at the content without consuming it. Throws NotATrace if no reader takes it.
const Format& detect_format(ByteSource& source);

}  // namespace weft::readers
