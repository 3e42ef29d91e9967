#include "python/analysis/frames.h"

#include <nanobind/stl/string.h>

#include <algorithm>
#include <array>

#include "profiler/tables/frames/arrow.h"

namespace weft::python {
namespace {

namespace nb = nanobind;
using tables::CellArray;
using tables::CellType;

/// A reader moves the struct out and marks it released. If none did, the capsule releases it.
template <typename Struct>
nb::capsule arrow_capsule(const Struct& made, const char* name) {
  return {new Struct(made), name, [](void* pointer) noexcept {
            const std::unique_ptr<Struct> held(static_cast<Struct*>(pointer));
            if (held->release != nullptr) held->release(held.get());
          }};
}

nb::object cell_object(const CellArray& cells, std::size_t row) {
  if (cells.is_null(row)) return nb::none();
  if (cells.type == CellType::kInt64List) {
    nb::list items;
    for (auto item = cells.at<std::uint64_t>(row); item < cells.at<std::uint64_t>(row + 1);
         ++item) {
      items.append(cell_object(*cells.child, item));
    }
    return items;
  }
  const model::Value value = cells.value(row);
  if (const auto* text = std::get_if<std::string>(&value)) return nb::cast(*text);
  if (const auto* real = std::get_if<double>(&value)) return nb::cast(*real);
  const std::int64_t whole = std::get<std::int64_t>(value);
  return cells.type == CellType::kBool ? nb::cast(whole != 0) : nb::cast(whole);
}

nb::list column_descriptions(const SharedFrame& self) {
  constexpr auto kTypeNames =
      std::to_array({"int64", "float64", "bool", "text", "coded_text", "int64_list"});
  nb::list columns;
  for (const tables::FrameColumn& column : self.frame->columns) {
    columns.append(nb::make_tuple(column.name, kTypeNames.at(static_cast<std::size_t>(column.type)),
                                  column.description));
  }
  return columns;
}

nb::list column_cells(const SharedFrame& self, std::size_t column) {
  nb::list cells;
  for (const CellArray& batch : self.frame->columns.at(column).batches) {
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
    for (std::size_t row = 0; row < batch.size; ++row) cells.append(cell_object(batch, row));
  }
  return cells;
}

nb::list column_dictionary(const SharedFrame& self, std::size_t column) {
  nb::list texts;
  const std::vector<CellArray>& batches = self.frame->columns.at(column).batches;
  if (batches.empty() || batches[0].type != CellType::kCodedText) return texts;
  const CellArray& dictionary = *batches[0].child;
  for (std::size_t i = 0; i < dictionary.size; ++i) texts.append(cell_object(dictionary, i));
  return texts;
}

nb::tuple column_numbers(const SharedFrame& self, std::size_t index) {
  const tables::FrameColumn& column = self.frame->columns.at(index);
  const bool is_coded = column.type == CellType::kCodedText;
  if (!is_coded && column.type != CellType::kInt64 && column.type != CellType::kFloat64) {
    throw nb::type_error("this column holds no numbers");
  }
  const std::size_t width = is_coded ? sizeof(std::int32_t) : sizeof(std::int64_t);
  const bool has_nulls = std::ranges::any_of(column.batches, &CellArray::null_count);
  nb::bytearray values(nullptr, self.frame->size() * width);
  nb::bytearray nulls(nullptr, has_nulls ? self.frame->size() : 0);
  auto* value = static_cast<char*>(values.data());
  auto* is_null = static_cast<bool*>(nulls.data());
  {
    const nb::gil_scoped_release released;
    for (const CellArray& batch : column.batches) {
      value = std::copy_n(static_cast<const char*>(batch.values), batch.size * width, value);
      for (std::size_t row = 0; has_nulls && row < batch.size; ++row) {
        *is_null++ = batch.is_null(row);
      }
    }
  }
  return nb::make_tuple(values, nulls);
}

nb::list spelled_cells(const SharedFrame& self, std::size_t index, std::size_t most_rows) {
  const tables::FrameColumn& column = self.frame->columns.at(index);
  nb::list texts;
  for (const CellArray& batch : column.batches) {
    const tables::Column shown{.unit = column.unit,
                               .value = [&](std::size_t row) { return batch.value(row); }};
    for (std::size_t row = 0; row < batch.size && texts.size() < most_rows; ++row) {
      texts.append(shown.text(row));
    }
  }
  return texts;
}

}  // namespace

void define_frame(nb::module_& module) {
  nb::class_<SharedFrame>(module, "Frame")
      .def("__len__", [](const SharedFrame& self) { return self.frame->size(); })
      .def("columns", column_descriptions)
      .def("cells", column_cells)
      .def("dictionary", column_dictionary)
      .def("numbers", column_numbers)
      .def("spelled", spelled_cells)
      .def("arrow_schema",
           [](const SharedFrame& self) {
             return arrow_capsule(arrow_schema(*self.frame), "arrow_schema");
           })
      .def("arrow_stream", [](const SharedFrame& self) {
        return arrow_capsule(arrow_stream(self.frame), "arrow_array_stream");
      });
}

}  // namespace weft::python
