#pragma once

#include <span>

#include "profiler/tables/table.h"
#include "storage/model/json_writer.h"

/// Tables as text, CSV and JSON.
namespace weft::tables {

inline constexpr std::size_t kScreenColumns = 100;

/// Text in aligned columns.
class TextGrid {
 public:
  /// `alignments` has 'l' or 'r' for each column.
  TextGrid(std::string alignments, std::vector<std::string> headings);

  void add_row(std::vector<std::string> cells);
  /// Printable. The last column is cut to keep lines within `width`.
  std::string text(std::size_t width = std::string::npos) const;

 private:
  std::string alignments_;
  std::vector<std::vector<std::string>> rows_;
};

/// `lead` and `text` as lines that fit the screen. Those after the first start with `indent`.
std::string wrapped(std::string_view lead, std::string_view text, std::string_view indent);

/// With long text last. Unless `is_whole`, that is shortened to fit the screen.
std::string as_text(const Table& table, bool is_whole);
/// The terminal's columns, less those of which nothing is known. Empty if there is no row.
std::string terminal_text(const Table& table, bool is_whole);

/// Exact, as programs read it. Empty for null.
std::string plain_text(const Value& value);
std::string csv_line(std::span<const Value> values);
std::string as_csv(const Table& table);

/// Rows that JSON has within those of another table. Both are in one order, and have `joined_by`.
struct Nested {
  const char* key;
  Table table;
  const char* joined_by;
};

/// The members of one row's object.
void write_fields(model::JsonWriter& json, const Table& table, std::size_t row,
                  Places place = kJson);
/// An array of objects.
void write_rows(model::JsonWriter& json, const Table& table, const std::vector<Nested>& nested = {},
                Places place = kJson);

}  // namespace weft::tables
