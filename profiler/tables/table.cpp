#include "profiler/tables/table.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <utility>

#include "profiler/analysis/words.h"
#include "storage/model/text.h"

namespace weft::tables {
namespace {

std::optional<double> number_in(const Value& value) {
  if (const auto* whole = std::get_if<std::int64_t>(&value)) return static_cast<double>(*whole);
  const auto* real = std::get_if<double>(&value);
  return real != nullptr ? std::optional(*real) : std::nullopt;
}

/// The brief name and the start of its template arguments, less their namespaces: many kernels
/// differ only in those.
std::string telling_name(std::string_view full) {
  constexpr std::size_t kMostArgumentBytes = 48;
  constexpr std::string_view kUnnamed = "(anonymous namespace)";
  // "enumerate(DataLoader)#..." is a range, whose brackets hold no parameters.
  if (full.find(")#") != std::string_view::npos) return std::string(full);
  std::string name = analysis::brief_name(full);
  // It was cut, and long names differ at their ends. Each output fits them to its own width.
  if (full.find(name) == std::string_view::npos) {
    return std::string(full.substr(full.starts_with("void ") ? 5 : 0));
  }
  const std::size_t at = full.find(name + "<");
  if (at == std::string_view::npos) return name;
  std::string arguments;
  for (const char letter : full.substr(at + name.size())) {
    if (arguments.size() == 2 * kMostArgumentBytes) break;
    if (letter != ':') {
      arguments += letter;
      continue;
    }
    if (arguments.ends_with(kUnnamed)) arguments.resize(arguments.size() - kUnnamed.size());
    // What ends in a bracket is a function, which tells what its lambda does.
    arguments.erase(arguments.find_last_of("<>(){}, ") + 1);
  }
  return name + model::shortened(arguments, kMostArgumentBytes);
}

template <typename KeyOf>
std::vector<std::uint32_t> order_by_key(std::size_t size, bool descending, const KeyOf& key_of) {
  std::vector<decltype(key_of(0))> keys(size);
  for (std::size_t row = 0; row < size; ++row) keys[row] = key_of(row);
  std::vector<std::uint32_t> order(size);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, [&](std::uint32_t a, std::uint32_t b) {
    if (!keys[a] || !keys[b]) return keys[a] && !keys[b];
    return descending ? *keys[b] < *keys[a] : *keys[a] < *keys[b];
  });
  return order;
}

}  // namespace

std::string spell(Unit unit, const Value& value) {
  if (const auto* text = std::get_if<std::string>(&value)) return *text;
  const std::optional<double> known = number_in(value);
  if (!known) return "-";
  const double number = *known;
  constexpr double kWithinInt64 = 9e18;
  const auto* exact = std::get_if<std::int64_t>(&value);
  const std::int64_t whole =
      exact != nullptr ? *exact : std::llround(std::clamp(number, -kWithinInt64, kWithinInt64));
  switch (unit) {
    case Unit::kFlag:
      return whole != 0 ? "yes" : "no";
    case Unit::kCount:
    case Unit::kMeanCount:
      return number < 100 ? fmt::format("{:.3g}", number) : model::format_count(whole);
    case Unit::kBytes:
      return model::format_bytes(whole);
    case Unit::kNs:
    case Unit::kNsChange:
      return (unit == Unit::kNsChange && whole > 0 ? "+" : "") + model::format_duration(whole);
    case Unit::kMomentNs:
      return fmt::format("{:.3f} ms", number / 1e6);
    case Unit::kPercent:
      return fmt::format("{:.1f}%", number);
    case Unit::kPercentChange:
      return fmt::format("{:+.1f}%", number);
    case Unit::kGbps:
      if (number < 0.001) return fmt::format("{:.0f} kB/s", number * 1e6);
      if (number < 0.9995) return fmt::format("{:.3g} MB/s", number * 1e3);
      return number < 100 ? fmt::format("{:.3g} GB/s", number) : fmt::format("{} GB/s", whole);
    case Unit::kFactor:
      return fmt::format("{:.2f}x", number);
    default:
      return std::to_string(whole);
  }
}

std::optional<double> Column::number(std::size_t row) const { return number_in(value(row)); }

std::string Column::whole_text(std::size_t row) const {
  return model::printable(spelling ? spelling(row) : spell(unit, value(row)));
}

std::string Column::text(std::size_t row) const {
  return unit == Unit::kName ? telling_name(whole_text(row)) : whole_text(row);
}

const Column& Table::operator[](std::string_view name) const {
  return columns.at(std::ranges::find(columns, name, &Column::name) - columns.begin());
}

Column& Table::operator[](std::string_view name) {
  return const_cast<Column&>(std::as_const(*this)[name]);
}

void Table::add(Column column) {
  if (column.title.empty()) {
    std::string_view words = column.name;
    for (const std::string_view unit : {"_ns", "_pct", "_gbps"}) {
      if (words.ends_with(unit)) words.remove_suffix(unit.size());
    }
    std::ranges::replace_copy(words, std::back_inserter(column.title), '_', ' ');
  }
  columns.push_back(std::move(column));
}

Table Table::in(Places place) const {
  Table part = *this;
  std::erase_if(part.columns, [&](const Column& column) { return (column.places & place) == 0; });
  return part;
}

Table Table::only(const std::vector<std::string_view>& names) const {
  Table part{size};
  for (const std::string_view name : names) part.columns.push_back((*this)[name]);
  return part;
}

Table Table::without_unknown_columns() const {
  Table part = *this;
  std::erase_if(part.columns, [&](const Column& column) {
    std::size_t row = 0;
    while (row < size && column.value(row) == Value()) ++row;
    return row == size && !column.spelling;
  });
  return part;
}

Table Table::with_rows(std::vector<std::uint32_t> rows) const {
  Table part = *this;
  const auto at = rows_of(part, std::move(rows)).at;
  const auto redirect = [&](auto& get) {
    if (get) get = [at, get](std::size_t row) { return get(at(row)); };
  };
  for (Column& column : part.columns) {
    redirect(column.value);
    redirect(column.spelling);
  }
  return part;
}

Table Table::first(std::size_t count) const { return {std::min(size, count), columns}; }

Table Table::where(const std::function<bool(std::size_t)>& is_wanted) const {
  std::vector<std::uint32_t> rows;
  for (std::uint32_t row = 0; row < size; ++row) {
    if (is_wanted(row)) rows.push_back(row);
  }
  return with_rows(std::move(rows));
}

Table Table::where(std::string_view name, const Value& value) const {
  const Column& column = (*this)[name];
  return where([&](std::size_t row) { return column.value(row) == value; });
}

std::vector<std::uint32_t> Table::order_by(const Column& column, bool descending) const {
  if (!column.is_text()) {
    return order_by_key(size, descending, [&](std::size_t row) { return column.number(row); });
  }
  return order_by_key(size, descending,
                      [&](std::size_t row) { return std::optional(column.text(row)); });
}

}  // namespace weft::tables
