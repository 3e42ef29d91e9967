#pragma once

#include <span>

#include "profiler/tables/table.h"

/// Tables whose cells lie in memory as Arrow lays them out, for data frame libraries.
namespace weft::tables {

/// What an array's `values` are.
enum class CellType : std::uint8_t {
  kInt64,
  kFloat64,
  kBool,       ///< Bits.
  kText,       ///< int64 offsets into `text`, one more than there are cells.
  kCodedText,  ///< int32 indices into `child`, which is of kText and has each text once.
  kInt64List,  ///< int64 offsets into `child`, which is of kInt64.
};

/// A column's cells in one batch of rows.
struct CellArray {
  CellType type = CellType::kInt64;
  std::size_t size = 0;
  const void* values = nullptr;
  std::shared_ptr<const void> owner{};  ///< Keeps `values` alive.
  std::size_t null_count = 0;
  std::vector<std::uint8_t> validity{};  ///< A bit for each cell, 0 for null. Empty if none is.
  std::string text{};
  std::shared_ptr<const CellArray> child{};

  template <typename Number>
  void keep(std::vector<Number> numbers) {
    const auto kept = std::make_shared<const std::vector<Number>>(std::move(numbers));
    values = kept->data();
    owner = kept;
  }
  template <typename Number>
  Number at(std::size_t index) const {
    return static_cast<const Number*>(values)[index];
  }
  void set_null(std::size_t row);
  bool is_null(std::size_t row) const;
  /// As a Table has it, so a list is JSON.
  Value value(std::size_t row) const;
};

struct FrameColumn {
  std::string name;
  Unit unit = Unit::kWord;
  CellType type = CellType::kText;
  std::string description;
  std::vector<CellArray> batches{};
};

/// It has a column, and all its columns have batches of the same sizes.
struct Frame {
  std::vector<FrameColumn> columns;

  std::size_t size() const;
};

/// A copy, which needs neither the table nor what that was made from.
Frame frame_of(const Table& table);

/// An array of kText.
CellArray text_array(std::span<const Value> cells);

}  // namespace weft::tables
