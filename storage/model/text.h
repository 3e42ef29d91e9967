#pragma once

#include <cstdint>
#include <string>
#include <string_view>

/// Text for people, spelled the same in the terminal, the window and pictures.
namespace weft::model {

/// Replaces each byte that is not part of valid UTF-8 with U+FFFD.
std::string valid_utf8(std::string_view text);

/// One line that cannot steer a terminal or break XML: control characters become escapes.
std::string printable(std::string_view text);

/// Of valid UTF-8.
std::size_t character_count(std::string_view text);

/// printable(), and at most `width` characters, ending in "..." if cut.
std::string shortened(std::string_view text, std::size_t width);

/// printable() as one quoted CSV cell, which no spreadsheet takes for a formula or overflows.
std::string csv_cell(std::string_view raw);

/// Three significant digits and a unit: "812 ns", "2.14 ms", "12.9 s".
std::string format_duration(std::int64_t ns);

/// "512 B", "4 KiB", "1.5 MiB".
std::string format_bytes(std::int64_t bytes);

/// "1,024".
std::string format_count(std::int64_t count);

/// "1 rank", "1,024 ranks".
std::string counted(std::int64_t count, std::string_view noun);

}  // namespace weft::model
