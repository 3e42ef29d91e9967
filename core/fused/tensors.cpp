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

void check_scales(Op op, const char* name, const ScaledTensor& input, int copies) {
  const ConstBuffer& values = input.values.buffer;
  const ConstBuffer& scales = input.scales;
  if (!is_float8(values.dtype) || scales.dtype != DType::kFloat32 ||
      scales.device != values.device || !is_addressable(scales) || !is_addressable(values)) {
    refuse(op,
           fmt::format("`{}` is {} with {} scales in {} memory, but must be an 8-bit float with "
                       "float32 scales on its own device.",
                       name, name_of(values.dtype), name_of(scales.dtype), name_of(scales.device)));
  }
  const Shape& shape = input.values.shape;
  const auto rows = static_cast<std::size_t>(extent_product(shape, 0, shape.size() - 1));
  const bool per_row = input.scaling == Scaling::kRow;
  if (per_row ? scales.count == rows || scales.count == rows * copies : scales.count == 1) return;
  refuse(op, fmt::format("`{}` has {} scales, but needs {}.", name, scales.count,
                         per_row ? fmt::format("one for each of its {} rows", rows)
                                 : "1, or else Scaling::kRow"));
}

void check_for_cublas(Op op, const ScaledTensor& a, const ScaledTensor& b, const Tensor& out) {
  if (a.values.buffer.dtype == DType::kFloat8E5M2 && b.values.buffer.dtype == DType::kFloat8E5M2) {
    refuse(op, "a GPU cannot multiply float8_e5m2 by float8_e5m2. Make one float8_e4m3fn.");
  }
  const auto address = [](ConstBuffer buffer) {
    return reinterpret_cast<std::intptr_t>(buffer.data);
  };
  const std::int64_t k = a.values.shape.back();
  const std::int64_t n = out.shape.back();
  const std::int64_t all =
      n | k | address(a.values.buffer) | address(b.values.buffer) | address(out.buffer);
  if (all % kFloat8Alignment == 0) return;
  refuse(op, fmt::format("on a GPU, 8-bit floats need n, k and addresses that are multiples of {}, "
                         "but this rank's part has n = {} and k = {}. Pad the tensors.",
                         kFloat8Alignment, n, k));
}

}  // namespace

std::int64_t extent_product(const Shape& shape, std::size_t first, std::size_t end) {
  std::int64_t product = 1;
  for (std::size_t dim = first; dim < end; ++dim) product *= shape[dim];
  return product;
}

void check_left_operand(Op op, const char* name, const Operand& operand, const char* dim_name,
                        int dim, int copies) {
  const ConstTensor& a = *operand.tensor;
  if (a.shape.size() < 2) {
    refuse(op, fmt::format("`{}` has the shape {}, but needs two dimensions or more.", name,
                           shape_text(a.shape)));
  }
  check_filled(op, name, a);
  if (operand.scaled != nullptr) {
    check_scales(op, name, *operand.scaled, copies);
  } else if (!is_floating(a.buffer.dtype) || is_float8(a.buffer.dtype)) {
    refuse(op,
           fmt::format("`{}` is {}, but a GEMM needs a floating type, and scales if it has 8 bits.",
                       name, name_of(a.buffer.dtype)));
  }
  if (dim < 0 || dim >= std::ssize(a.shape)) {
    refuse(op, fmt::format("`{}` is {}, but the dimensions are 0 to {}.", dim_name, dim,
                           a.shape.size() - 1));
  }
}

void check_right_operand(Op op, const Operand& a, const Operand& b, std::int64_t k) {
  const Shape& shape = b.tensor->shape;
  const bool is_scaled = b.scaled != nullptr;
  if (shape.size() != 2 || shape[is_scaled ? 1 : 0] != k) {
    refuse(op, fmt::format("`{}` has the shape {}, but must be {} to multiply an A of {}.",
                           is_scaled ? "weight" : "b", shape_text(shape),
                           is_scaled ? fmt::format("[n, {}]", k) : fmt::format("[{}, n]", k),
                           shape_text(a.tensor->shape)));
  }
  if (!is_scaled) return check_shape(op, *a.tensor, "b", *b.tensor, shape);
  check_filled(op, "weight", *b.tensor);
  check_scales(op, "weight", *b.scaled, 1);
  require_alike(op, {"a.scales", a.scaled->scales}, {"weight.scales", b.scaled->scales});
}

void check_product(Op op, const Operand& a, const Operand& b, const Tensor& out,
                   const Shape& shape) {
  check_shape(op, a.scaled != nullptr ? out : *a.tensor, "out", out, shape);
  require_apart(op, {"out", out.buffer}, "a", a);
  require_apart(op, {"out", out.buffer}, "b", b);
  if (a.scaled == nullptr) return;
  const DType dtype = out.buffer.dtype;
  const Device device = a.tensor->buffer.device;
  if ((dtype != DType::kFloat32 && size_of(dtype) != 2) || out.buffer.device != device) {
    refuse(op, fmt::format("`out` is {} in {} memory, but must be float32, float16 or bfloat16 in "
                           "{} memory.",
                           name_of(dtype), name_of(out.buffer.device), name_of(device)));
  }
  if (device == Device::kCuda) check_for_cublas(op, *a.scaled, *b.scaled, out);
}

void require_apart(Op op, const Argument& written, const char* name, const Operand& input) {
  require_apart(op, written, {name, input.tensor->buffer});
  if (input.scaled != nullptr) require_apart(op, written, {"scales", input.scaled->scales});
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
