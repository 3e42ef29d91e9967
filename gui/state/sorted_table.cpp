#include "gui/state/sorted_table.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "storage/model/text.h"

namespace weft::gui {
namespace {

std::int64_t nearest_integer(double value) { return std::llround(std::clamp(value, -9e18, 9e18)); }

template <typename KeyOf>
void sort_rows(std::vector<std::uint32_t>& order, bool descending, const KeyOf& key_of) {
  std::vector<decltype(key_of(0))> keys;
  keys.reserve(order.size());
  for (std::size_t row = 0; row < order.size(); ++row) keys.push_back(key_of(row));
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(), [&](std::uint32_t a, std::uint32_t b) {
    if (!keys[a] || !keys[b]) return keys[a] && !keys[b];
    return descending ? *keys[b] < *keys[a] : *keys[a] < *keys[b];
  });
}

}  // namespace

Column text_column(std::string title, float width, std::function<std::string(std::size_t)> text) {
  return {std::move(title), width, std::move(text), {}};
}

Column figure_column(std::string title, float width, const Figure& value,
                     const std::function<std::string(double)>& format) {
  const auto text = [value, format](std::size_t row) {
    const std::optional<double> figure = value(row);
    return figure ? format(*figure) : "-";
  };
  return {std::move(title), width, text, value};
}

Column duration_column(std::string title, const Figure& ns) {
  return figure_column(std::move(title), 72, ns, duration_text);
}

Column bytes_column(std::string title, const Figure& bytes) {
  return figure_column(std::move(title), 72, bytes,
                       [](double value) { return model::format_bytes(nearest_integer(value)); });
}

Column count_column(std::string title, const Figure& count) {
  return figure_column(std::move(title), 56, count,
                       [](double value) { return model::format_count(nearest_integer(value)); });
}

std::string duration_text(double ns) { return model::format_duration(nearest_integer(ns)); }

std::string bandwidth_text(double gbps) {
  if (gbps < 0.001) return fmt::format("{:.0f} kB/s", gbps * 1e6);
  if (gbps < 0.9995) return fmt::format("{:.3g} MB/s", gbps * 1e3);
  return gbps < 100 ? fmt::format("{:.3g} GB/s", gbps) : fmt::format("{:.0f} GB/s", gbps);
}

SortedTable::SortedTable(std::vector<Column> columns, std::size_t rows)
    : columns_(std::move(columns)), order_(rows) {
  std::iota(order_.begin(), order_.end(), 0);
}

std::size_t SortedTable::place_of(std::size_t row) const {
  return static_cast<std::size_t>(std::find(order_.begin(), order_.end(), row) - order_.begin());
}

void SortedTable::sort(std::size_t column, bool descending) {
  if (sorted_column_ == column && is_descending_ == descending) return;
  sorted_column_ = column;
  is_descending_ = descending;
  const Column& by = columns_[column];
  if (by.value) return sort_rows(order_, descending, by.value);
  sort_rows(order_, descending, [&](std::size_t row) { return std::optional(by.text(row)); });
}

std::string SortedTable::text() const {
  std::string text;
  const auto add_line = [&](const auto& cell_of) {
    for (const Column& column : columns_) {
      text += cell_of(column) + (&column == &columns_.back() ? '\n' : '\t');
    }
  };
  add_line([](const Column& column) { return column.title; });
  for (const std::size_t row : order_) {
    add_line([&](const Column& column) { return column.text(row); });
  }
  return text;
}

}  // namespace weft::gui
