#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace weft::cli {

/// Text in aligned columns. Cells are made printable.
class Table {
 public:
  /// `alignments` has 'l' or 'r' for each column.
  Table(std::string alignments, std::vector<std::string> headings);

  void add_row(std::vector<std::string> cells);
  std::string text() const;

 private:
  std::string alignments_;
  std::vector<std::vector<std::string>> rows_;
};

/// Printable, and at most `width` characters, ending in "..." if cut.
std::string shortened(std::string_view text, std::size_t width);

/// "1 rank", "1,024 ranks".
std::string counted(std::int64_t count, std::string_view noun);

}  // namespace weft::cli
