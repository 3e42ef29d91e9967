#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace weft::gui {

/// Cells are made when they are shown, so a table of a million rows costs one index each.
struct Column {
  std::string title;
  /// In logical pixels. The columns with 0 share what is left.
  float width = 0;
  std::function<std::string(std::size_t row)> text;  ///< Printable.
  /// Set for a column of figures. Unknown ones sort last either way.
  std::function<std::optional<double>(std::size_t row)> value;
};

using Figure = std::function<std::optional<double>(std::size_t row)>;

Column text_column(std::string title, float width, std::function<std::string(std::size_t)> text);
/// Shows "-" for an unknown figure.
Column figure_column(std::string title, float width, const Figure& value,
                     const std::function<std::string(double)>& format);
Column duration_column(std::string title, const Figure& ns);
Column bytes_column(std::string title, const Figure& bytes);
Column count_column(std::string title, const Figure& count);

std::string duration_text(double ns);
std::string bandwidth_text(double gbps);

/// A row keeps its number however the table is sorted; its place is where it is shown.
class SortedTable {
 public:
  SortedTable() = default;
  SortedTable(std::vector<Column> columns, std::size_t rows);

  const std::vector<Column>& columns() const { return columns_; }
  std::size_t size() const { return order_.size(); }
  std::size_t row_at(std::size_t place) const { return order_[place]; }
  std::size_t place_of(std::size_t row) const;

  /// Ties stay in the order of their rows.
  void sort(std::size_t column, bool descending);
  std::optional<std::size_t> sorted_column() const { return sorted_column_; }
  bool is_descending() const { return is_descending_; }

  /// The headings and the rows as shown, with tabs between cells.
  std::string text() const;

 private:
  std::vector<Column> columns_;
  std::vector<std::uint32_t> order_;
  std::optional<std::size_t> sorted_column_;
  bool is_descending_ = false;
};

}  // namespace weft::gui
