#include "gui/state/sorted_table.h"

#include <algorithm>
#include <cctype>
#include <numeric>

namespace weft::gui {

SortedTable::SortedTable(const tables::Table& table, std::string_view sorted_by)
    : table_(table.in(tables::kViewer)), order_(table.size) {
  std::iota(order_.begin(), order_.end(), 0);
  for (std::size_t i = 0; i < table_.columns.size(); ++i) {
    tables::Column& column = table_.columns[i];
    column.title[0] = static_cast<char>(std::toupper(column.title[0]));
    if (column.name == sorted_by) sort(i, true);
  }
}

std::size_t SortedTable::place_of(std::size_t row) const {
  return static_cast<std::size_t>(std::find(order_.begin(), order_.end(), row) - order_.begin());
}

void SortedTable::sort(std::size_t column, bool descending) {
  sorted_column_ = column;
  is_descending_ = descending;
  order_ = table_.order_by(table_.columns[column], descending);
}

std::string SortedTable::text() const {
  std::string text;
  const auto add_line = [&](const auto& cell_of) {
    for (const tables::Column& column : columns()) {
      text += cell_of(column) + (&column == &columns().back() ? '\n' : '\t');
    }
  };
  add_line([](const tables::Column& column) { return column.title; });
  for (const std::size_t row : order_) {
    add_line([&](const tables::Column& column) { return column.text(row); });
  }
  return text;
}

}  // namespace weft::gui
