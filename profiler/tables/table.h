#pragma once

#include <cmath>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "storage/model/value.h"

/// Results as typed columns, which every output renders. Cells are got when they are shown, so what
/// a table was made from must outlive it.
namespace weft::tables {

using model::Value;

/// What a column holds, and so how it is spelled for people. Any cell may be null.
enum class Unit : std::uint8_t {
  // Text.
  kWord,
  kPhrase,
  kName,  ///< Of a kernel, an operator or a range.
  kIds,   ///< A JSON array of whole numbers.
  // Whole numbers.
  kFlag,
  kId,
  kCount,
  kBytes,
  kNs,
  kNsChange,
  kMomentNs,
  // Real numbers.
  kMeanCount,
  kPercent,
  kPercentChange,
  kGbps,
  kFactor,
};

/// Where a column appears, if its table does. The first three have room for few columns.
using Places = unsigned;
inline constexpr Places kTerminal = 1, kPage = 2, kViewer = 4, kJson = 8, kSql = 16;
inline constexpr Places kListing = 32;  ///< `weft report --table`, in each of its forms.
inline constexpr Places kScreens = kTerminal | kPage | kViewer;
inline constexpr Places kFlat = kListing | kSql;  ///< For what JSON tells by nesting.
inline constexpr Places kData = kFlat | kJson;
inline constexpr Places kEverywhere = kScreens | kData;
inline constexpr Places kNotSql = kEverywhere & ~kSql;

struct Column {
  std::string name;  ///< Its key in JSON, and its name in CSV and SQL.
  Unit unit = Unit::kWord;
  std::string description;
  Places places = kEverywhere;
  std::string title{};  ///< For people. If none is declared, the name without its unit.
  std::function<Value(std::size_t row)> value{};
  std::function<std::string(std::size_t row)> spelling{};  ///< If set, in place of the unit's.

  bool is_text() const { return unit < Unit::kFlag; }
  bool is_whole_number() const { return !is_text() && unit < Unit::kMeanCount; }
  bool is_long_text() const { return unit == Unit::kPhrase || unit == Unit::kName; }
  std::optional<double> number(std::size_t row) const;
  /// For people, and printable.
  std::string whole_text(std::size_t row) const;
  /// The same, with a name shortened.
  std::string text(std::size_t row) const;
};

struct Table {
  std::size_t size = 0;
  std::vector<Column> columns{};

  /// The first of that name, which must exist.
  Column& operator[](std::string_view name);
  const Column& operator[](std::string_view name) const;
  void add(Column column);

  // Some of its columns.
  Table in(Places place) const;
  Table only(const std::vector<std::string_view>& names) const;
  Table without_unknown_columns() const;

  // Some of its rows.
  Table with_rows(std::vector<std::uint32_t> rows) const;
  Table first(std::size_t count) const;
  Table where(const std::function<bool(std::size_t row)>& is_wanted) const;
  Table where(std::string_view name, const Value& value) const;

  /// Its rows in the order of `column`. Ties stay in order, and unknown values come last.
  std::vector<std::uint32_t> order_by(const Column& column, bool descending) const;
};

/// For people: "2.14 ms", "+12.5%", or "-" for null.
std::string spell(Unit unit, const Value& value);
inline std::string duration_text(double ns) { return spell(Unit::kNs, ns); }
inline std::string bandwidth_text(double gbps) { return spell(Unit::kGbps, gbps); }

template <typename Cell>
Value to_value(const Cell& cell, bool is_whole_number = false) {
  if constexpr (requires { cell.has_value(); }) {
    return cell ? to_value(*cell, is_whole_number) : Value();
  } else if constexpr (std::is_floating_point_v<Cell>) {
    return is_whole_number ? Value(std::int64_t{std::llround(cell)}) : Value(cell);
  } else if constexpr (std::is_integral_v<Cell>) {
    return static_cast<std::int64_t>(cell);
  } else {
    return std::string(cell);
  }
}

template <typename Cell>
std::optional<Cell> known_if(bool is_known, Cell cell) {
  return is_known ? std::optional(std::move(cell)) : std::nullopt;
}

inline std::optional<std::string_view> unless_empty(std::string_view text) {
  return known_if(!text.empty(), text);
}

/// Declares a table's columns. Each `get` is a member of `Row`, or a function of one.
template <typename Row>
struct Rows {
  Table& table;
  std::function<Row(std::size_t)> at;

  template <typename Get>
  void add(Column column, Get get) const {
    column.value = [at = at, get = std::move(get), is_whole = column.is_whole_number()](
                       std::size_t row) { return to_value(std::invoke(get, at(row)), is_whole); };
    table.add(std::move(column));
  }

  /// Gives the last column a spelling of its own.
  template <typename Get>
  void spell(Get get) const {
    table.columns.back().spelling = [at = at, get](std::size_t row) { return get(at(row)); };
  }

  /// For columns that come from a part of each row.
  template <typename Get, typename Part = std::invoke_result_t<Get, Row>>
  Rows<Part> part(Get get) const {
    return {table, [at = at, get](std::size_t row) -> Part { return std::invoke(get, at(row)); }};
  }
};

/// Gives `table` a row for each item.
template <typename Item>
Rows<const Item&> rows_of(Table& table, const std::vector<Item>& items) {
  table.size = items.size();
  return {table, [&items](std::size_t row) -> const Item& { return items[row]; }};
}

/// The same, for items that the table keeps.
template <typename Item>
Rows<const Item&> rows_of(Table& table, std::vector<Item>&& items) {
  table.size = items.size();
  const auto kept = std::make_shared<const std::vector<Item>>(std::move(items));
  return {table, [kept](std::size_t row) -> const Item& { return (*kept)[row]; }};
}

inline Rows<std::size_t> row_numbers(Table& table) { return {table, std::identity()}; }

}  // namespace weft::tables
