#include "profiler/tables/frames/frame.h"

#include <charconv>

#include "profiler/tables/formats.h"
#include "storage/model/text.h"

namespace weft::tables {
namespace {

bool bit_at(const std::uint8_t* bits, std::size_t index) {
  return (bits[index / 8] >> (index % 8) & 1U) != 0;
}

CellType cell_type_of(const Column& column) {
  if (column.unit == Unit::kIds) return CellType::kInt64List;
  if (column.unit == Unit::kFlag) return CellType::kBool;
  if (column.is_text()) return CellType::kText;
  return column.is_whole_number() ? CellType::kInt64 : CellType::kFloat64;
}

/// With its nulls, and no values yet.
CellArray blank_array(CellType type, std::span<const Value> cells) {
  CellArray array{.type = type, .size = cells.size()};
  for (std::size_t row = 0; row < cells.size(); ++row) {
    if (std::holds_alternative<std::monostate>(cells[row])) array.set_null(row);
  }
  return array;
}

template <typename Number>
CellArray number_array(CellType type, std::span<const Value> cells) {
  std::vector<Number> numbers(cells.size());
  for (std::size_t row = 0; row < cells.size(); ++row) {
    if (const auto* whole = std::get_if<std::int64_t>(&cells[row])) {
      numbers[row] = static_cast<Number>(*whole);
    } else if (const auto* real = std::get_if<double>(&cells[row])) {
      numbers[row] = static_cast<Number>(*real);
    }
  }
  CellArray array = blank_array(type, cells);
  array.keep(std::move(numbers));
  return array;
}

CellArray bool_array(std::span<const Value> cells) {
  std::vector<std::uint8_t> bits((cells.size() + 7) / 8);
  for (std::size_t row = 0; row < cells.size(); ++row) {
    if (cells[row] != Value(0)) bits[row / 8] |= 1U << (row % 8);
  }
  CellArray array = blank_array(CellType::kBool, cells);
  array.keep(std::move(bits));
  return array;
}

/// From JSON such as "[0,1]", or "[null]" for a rank without a number.
CellArray list_array(std::span<const Value> cells) {
  std::vector<std::int64_t> offsets = {0};
  std::vector<Value> items;
  for (const Value& cell : cells) {
    const std::string json = plain_text(cell);
    for (std::size_t start = 1; start + 1 < json.size();) {
      const std::size_t end = json.find_first_of(",]", start);
      std::int64_t number = 0;
      const bool is_number = std::from_chars(&json[start], &json[end], number).ec == std::errc();
      Value& item = items.emplace_back();
      if (is_number) item = number;
      start = end + 1;
    }
    offsets.push_back(std::ssize(items));
  }
  CellArray array = blank_array(CellType::kInt64List, cells);
  array.keep(std::move(offsets));
  array.child = std::make_shared<CellArray>(number_array<std::int64_t>(CellType::kInt64, items));
  return array;
}

CellArray array_of(CellType type, std::span<const Value> cells) {
  if (type == CellType::kInt64) return number_array<std::int64_t>(type, cells);
  if (type == CellType::kFloat64) return number_array<double>(type, cells);
  if (type == CellType::kBool) return bool_array(cells);
  return type == CellType::kInt64List ? list_array(cells) : text_array(cells);
}

}  // namespace

void CellArray::set_null(std::size_t row) {
  if (validity.empty()) validity.assign((size + 7) / 8, 0xff);
  validity[row / 8] &= ~(1U << (row % 8));
  ++null_count;
}

bool CellArray::is_null(std::size_t row) const {
  return null_count > 0 && !bit_at(validity.data(), row);
}

Value CellArray::value(std::size_t row) const {
  if (is_null(row)) return {};
  switch (type) {
    case CellType::kInt64:
      return at<std::int64_t>(row);
    case CellType::kFloat64:
      return at<double>(row);
    case CellType::kBool:
      return to_value(bit_at(static_cast<const std::uint8_t*>(values), row));
    case CellType::kText:
      return text.substr(at<std::uint64_t>(row),
                         at<std::uint64_t>(row + 1) - at<std::uint64_t>(row));
    case CellType::kCodedText:
      return child->value(at<std::int32_t>(row));
    case CellType::kInt64List:
      break;
  }
  model::JsonWriter json;
  json.begin_array();
  for (auto item = at<std::uint64_t>(row); item < at<std::uint64_t>(row + 1); ++item) {
    json.value(known_if(!child->is_null(item), child->at<std::int64_t>(item)));
  }
  return json.end_array().take();
}

std::size_t Frame::size() const {
  std::size_t rows = 0;
  for (const CellArray& batch : columns.front().batches) rows += batch.size;
  return rows;
}

CellArray text_array(std::span<const Value> cells) {
  CellArray array = blank_array(CellType::kText, cells);
  std::vector<std::int64_t> offsets = {0};
  for (const Value& cell : cells) {
    array.text += model::valid_utf8(plain_text(cell));
    offsets.push_back(std::ssize(array.text));
  }
  array.keep(std::move(offsets));
  return array;
}

Frame frame_of(const Table& table) {
  Frame frame;
  std::vector<Value> cells(table.size);
  for (const Column& column : table.columns) {
    for (std::size_t row = 0; row < table.size; ++row) cells[row] = column.value(row);
    const CellType type = cell_type_of(column);
    frame.columns.push_back({column.name, column.unit, type, column.description});
    frame.columns.back().batches.push_back(array_of(type, cells));
  }
  return frame;
}

}  // namespace weft::tables
