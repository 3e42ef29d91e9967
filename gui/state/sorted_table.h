#pragma once

#include "profiler/tables/table.h"

namespace weft::gui {

using tables::bandwidth_text;
using tables::duration_text;

/// The viewer's columns of a table. A row keeps its number however the table is sorted; its place
/// is where it is shown.
class SortedTable {
 public:
  SortedTable() = default;
  /// With the largest of the column `sorted_by` first, if one is named.
  explicit SortedTable(const tables::Table& table, std::string_view sorted_by = {});

  const std::vector<tables::Column>& columns() const { return table_.columns; }
  std::size_t size() const { return order_.size(); }
  std::size_t row_at(std::size_t place) const { return order_[place]; }
  std::size_t place_of(std::size_t row) const;

  void sort(std::size_t column, bool descending);
  std::optional<std::size_t> sorted_column() const { return sorted_column_; }
  bool is_descending() const { return is_descending_; }

  /// The headings and the rows as shown, with tabs between cells.
  std::string text() const;

 private:
  tables::Table table_;
  std::vector<std::uint32_t> order_;
  std::optional<std::size_t> sorted_column_;
  bool is_descending_ = false;
};

}  // namespace weft::gui
