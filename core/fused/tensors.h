#pragma once

#include "core/arguments.h"
#include "weft/fused.h"

/// Checks of the fused ops' arguments. Each throws Error(kInvalidArgument).
namespace weft::core {

/// The product of extents [first, end).
std::int64_t extent_product(const Shape& shape, std::size_t first, std::size_t end);

/// `a` has two dimensions or more, of which `dim` is one, and a floating type.
void check_left_operand(Op op, const char* name, const ConstTensor& a, const char* dim_name,
                        int dim);

/// `b` is a matrix of `rows` rows.
void check_right_operand(Op op, const ConstTensor& a, const ConstTensor& b, std::int64_t rows);

/// `tensor` has this shape, and the type and device of `a`.
void check_shape(Op op, const ConstTensor& a, const char* name, const ConstTensor& tensor,
                 const Shape& shape);

void check_fusion(Op op, const FusedOptions& options);

std::uint64_t hash_shape(std::uint64_t hash, const Shape& shape);

}  // namespace weft::core
