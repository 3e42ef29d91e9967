#pragma once

#include <functional>

#include "profiler/import/input_files.h"
#include "storage/model/warnings.h"

namespace weft::readers {

bool is_archive(std::string_view head);

/// For one that with_unpacked() has left.
inline constexpr std::string_view kArchiveRefusal =
    "is an archive that is cut off, in a pipe, three archives deep or under another name. Copy it "
    "again, name it as a file, or unpack it";

/// Puts each archive's name where a text has its temporary folder.
using NameArchives = std::function<std::string(const std::string& text)>;
using ReadUnpacked = std::function<std::vector<model::Warning>(const std::vector<InputFile>& files,
                                                               const NameArchives& named)>;

/// Calls `read` on `files`, with each archive replaced by what it holds, and returns its warnings
/// and the archives'. Those, and any Error, name the archive. Throws Error(kBadInput).
std::vector<model::Warning> with_unpacked(const std::vector<InputFile>& files,
                                          const ReadUnpacked& read);

}  // namespace weft::readers
