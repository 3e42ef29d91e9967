#include "profiler/cli/table.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "storage/model/text.h"

namespace weft::cli {
namespace {

bool starts_character(char byte) { return (static_cast<unsigned char>(byte) & 0xC0U) != 0x80; }

std::size_t character_count(std::string_view text) {
  return static_cast<std::size_t>(std::count_if(text.begin(), text.end(), starts_character));
}

}  // namespace

Table::Table(std::string alignments, std::vector<std::string> headings)
    : alignments_(std::move(alignments)) {
  add_row(std::move(headings));
}

void Table::add_row(std::vector<std::string> cells) {
  cells.resize(alignments_.size());
  for (std::string& cell : cells) cell = model::printable(cell);
  rows_.push_back(std::move(cells));
}

std::string Table::text() const {
  std::vector<std::size_t> widths(alignments_.size());
  for (const auto& row : rows_) {
    for (std::size_t i = 0; i < row.size(); ++i) {
      widths[i] = std::max(widths[i], character_count(row[i]));
    }
  }
  std::string text;
  for (const auto& row : rows_) {
    for (std::size_t i = 0; i < row.size(); ++i) {
      const std::string padding(widths[i] - character_count(row[i]), ' ');
      text.append(alignments_[i] == 'r' ? padding + row[i] : row[i] + padding).append("  ");
    }
    text.erase(text.find_last_not_of(' ') + 1);
    text += '\n';
  }
  return text;
}

std::string shortened(std::string_view text, std::size_t width) {
  constexpr std::string_view kEllipsis = "...";
  std::string whole = model::printable(text);
  if (character_count(whole) <= width) return whole;
  std::size_t bytes = 0;
  for (std::size_t kept = 0; bytes < whole.size(); ++bytes) {
    if (starts_character(whole[bytes]) && ++kept + kEllipsis.size() > width) break;
  }
  return whole.substr(0, bytes).append(kEllipsis);
}

std::string counted(std::int64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", model::format_count(count), noun, count == 1 ? "" : "s");
}

}  // namespace weft::cli
