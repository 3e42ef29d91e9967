#include "profiler/tables/formats.h"

#include <fmt/format.h>

#include <algorithm>

#include "storage/model/text.h"

namespace weft::tables {

TextGrid::TextGrid(std::string alignments, std::vector<std::string> headings)
    : alignments_(std::move(alignments)) {
  add_row(std::move(headings));
}

void TextGrid::add_row(std::vector<std::string> cells) {
  cells.resize(alignments_.size());
  for (std::string& cell : cells) cell = model::printable(cell);
  rows_.push_back(std::move(cells));
}

std::string TextGrid::text(std::size_t width) const {
  constexpr std::size_t kNarrowestCut = 10;  // Less would leave no word beside the dots.
  std::vector<std::size_t> widths(alignments_.size());
  for (const auto& row : rows_) {
    for (std::size_t i = 0; i < row.size(); ++i) {
      widths[i] = std::max(widths[i], model::character_count(row[i]));
    }
  }
  std::string text;
  for (const auto& row : rows_) {
    for (std::size_t i = 0, left = width; i < row.size(); ++i) {
      const bool is_cut = i + 1 == row.size() && widths[i] > left;
      const std::string padding(widths[i] - model::character_count(row[i]), ' ');
      if (alignments_[i] == 'r') text += padding;
      text += is_cut ? model::shortened(row[i], std::max(left, kNarrowestCut)) : row[i];
      text += alignments_[i] == 'r' ? "  " : padding + "  ";
      left -= std::min(left, widths[i] + 2);
    }
    text.erase(text.find_last_not_of(' ') + 1);
    text += '\n';
  }
  return text;
}

std::string wrapped(std::string_view lead, std::string_view text, std::string_view indent) {
  std::string lines(lead);
  for (std::size_t room = kScreenColumns - lead.size(); text.size() > room;) {
    std::size_t blank = text.rfind(' ', room);
    if (blank == std::string_view::npos) blank = text.find(' ');
    if (blank == std::string_view::npos) break;
    lines.append(text.substr(0, blank)).append("\n").append(indent);
    text.remove_prefix(blank + 1);
    room = kScreenColumns - indent.size();
  }
  return lines.append(text) + '\n';
}

std::string as_text(const Table& table, bool is_whole) {
  std::vector<Column> columns = table.columns;
  std::stable_partition(columns.begin(), columns.end(), std::not_fn(&Column::is_long_text));
  std::string alignments;
  std::vector<std::string> cells;
  for (const Column& column : columns) {
    alignments += column.is_text() ? 'l' : 'r';
    cells.push_back(column.title);
  }
  TextGrid grid(alignments, cells);
  for (std::size_t row = 0; row < table.size; ++row) {
    std::ranges::transform(columns, cells.begin(), [&](const Column& column) {
      return is_whole ? column.whole_text(row) : column.text(row);
    });
    grid.add_row(cells);
  }
  return is_whole ? grid.text() : grid.text(kScreenColumns);
}

std::string terminal_text(const Table& table, bool is_whole) {
  return table.size == 0 ? "" : as_text(table.in(kTerminal).without_unknown_columns(), is_whole);
}

std::string plain_text(const Value& value) {
  if (const auto* text = std::get_if<std::string>(&value)) return *text;
  if (const auto* whole = std::get_if<std::int64_t>(&value)) return std::to_string(*whole);
  const auto* real = std::get_if<double>(&value);
  return real != nullptr ? fmt::format("{}", *real) : "";
}

std::string csv_line(std::span<const Value> values) {
  std::string line;
  for (const Value& value : values) {
    if (&value != values.data()) line += ',';
    const auto* text = std::get_if<std::string>(&value);
    line += text != nullptr ? model::csv_cell(*text) : plain_text(value);
  }
  return line + '\n';
}

std::string as_csv(const Table& table) {
  std::vector<Value> cells(table.columns.size());
  std::ranges::transform(table.columns, cells.begin(), &Column::name);
  std::string text = csv_line(cells);
  for (std::size_t row = 0; row < table.size; ++row) {
    for (std::size_t i = 0; i < cells.size(); ++i) cells[i] = table.columns[i].value(row);
    text += csv_line(cells);
  }
  return text;
}

void write_fields(model::JsonWriter& json, const Table& table, std::size_t row, Places place) {
  for (const Column& column : table.columns) {
    if ((column.places & place) == 0) continue;
    const Value value = column.value(row);
    json.key(column.name);
    if (column.unit == Unit::kIds) {
      json.raw(plain_text(value));
    } else if (column.unit == Unit::kFlag && value != Value()) {
      json.value(value != Value(0));
    } else {
      std::visit([&](const auto& cell) { json.value(cell); }, value);
    }
  }
}

void write_rows(model::JsonWriter& json, const Table& table, const std::vector<Nested>& nested,
                Places place) {
  std::vector<std::size_t> next_rows(nested.size());
  json.begin_array();
  for (std::size_t row = 0; row < table.size; ++row) {
    write_fields(json.begin_object(), table, row, place);
    for (std::size_t i = 0; i < nested.size(); ++i) {
      const auto& [key, inner, joined_by] = nested[i];
      const Value own = table[joined_by].value(row);
      const Column& owner = inner[joined_by];
      json.key(key).begin_array();
      for (std::size_t& next = next_rows[i]; next < inner.size && owner.value(next) == own;) {
        write_fields(json.begin_object(), inner, next++, place);
        json.end_object();
      }
      json.end_array();
    }
    json.end_object();
  }
  json.end_array();
}

}  // namespace weft::tables
