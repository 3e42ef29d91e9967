#pragma once

#include <filesystem>
#include <functional>
#include <iosfwd>

namespace weft::writers {

/// Throws Error(kInvalidArgument) if `output` is a folder, or its folder does not exist.
void check_output_place(const std::filesystem::path& output);

/// Writes beside `output` and then renames, so that a failure leaves what was there.
void write_whole_file(const std::filesystem::path& output,
                      const std::function<void(std::ostream&)>& write);

}  // namespace weft::writers
