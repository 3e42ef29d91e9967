#include "core/fused/tensors.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <climits>

namespace weft::core {
namespace {

std::string shape_text(const Shape& shape) { return fmt::format("[{}]", fmt::join(shape, ", ")); }

void check_filled(Op op, const char* name, const ConstTensor& tensor) {
  std::int64_t rows = 1;
  for (std::size_t dim = 0; dim < tensor.shape.size(); ++dim) {
    const std::int64_t extent = tensor.shape[dim];
    const bool counts_rows = dim + 1 < tensor.shape.size();
    if (extent < 0 || extent > INT_MAX || (counts_rows && (rows *= extent) > INT_MAX)) {
      refuse(op, fmt::format("`{}` has the shape {}, but rows and columns must number 0 to {}.",
                             name, shape_text(tensor.shape), INT_MAX));
    }
  }
  const auto count = static_cast<std::size_t>(extent_product(tensor.shape, 0, tensor.shape.size()));
  if (count != tensor.buffer.count) {
    refuse(op, fmt::format("`{}` has the shape {}, but its buffer has {} elements, not {}.", name,
                           shape_text(tensor.shape), tensor.buffer.count, count));
  }
}

}  // namespace

std::int64_t extent_product(const Shape& shape, std::size_t first, std::size_t end) {
  std::int64_t product = 1;
  for (std::size_t dim = first; dim < end; ++dim) product *= shape[dim];
  return product;
}

void check_left_operand(Op op, const char* name, const ConstTensor& a, const char* dim_name,
                        int dim) {
  if (a.shape.size() < 2) {
    refuse(op, fmt::format("`{}` has the shape {}, but needs two dimensions or more.", name,
                           shape_text(a.shape)));
  }
  check_filled(op, name, a);
  if (!is_floating(a.buffer.dtype)) {
    refuse(op, fmt::format("`{}` is {}, but a GEMM needs a floating type.", name,
                           name_of(a.buffer.dtype)));
  }
  if (dim < 0 || dim >= std::ssize(a.shape)) {
    refuse(op, fmt::format("`{}` is {}, but the dimensions are 0 to {}.", dim_name, dim,
                           a.shape.size() - 1));
  }
}

void check_right_operand(Op op, const ConstTensor& a, const ConstTensor& b, std::int64_t rows) {
  if (b.shape.size() != 2 || b.shape[0] != rows) {
    refuse(op, fmt::format("`b` has the shape {}, but must be [{}, n] to multiply an A of {}.",
                           shape_text(b.shape), rows, shape_text(a.shape)));
  }
  check_shape(op, a, "b", b, b.shape);
}

void check_shape(Op op, const ConstTensor& a, const char* name, const ConstTensor& tensor,
                 const Shape& shape) {
  if (tensor.shape != shape) {
    refuse(op, fmt::format("`{}` has the shape {}, but must be {}.", name, shape_text(tensor.shape),
                           shape_text(shape)));
  }
  check_filled(op, name, tensor);
  require_alike(op, {"a", a.buffer}, {name, tensor.buffer});
}

void check_fusion(Op op, const FusedOptions& options) {
  if (options.chunks < 0 || options.chunks > kMaxChunks) {
    refuse(op, fmt::format("`chunks` is {}, but must be 1 to {}, or 0 to let the library choose.",
                           options.chunks, kMaxChunks));
  }
}

std::uint64_t hash_shape(std::uint64_t hash, const Shape& shape) {
  for (const std::int64_t extent : shape) hash = hash_combine(hash, extent);
  return hash_combine(hash, shape.size());
}

}  // namespace weft::core
