#pragma once

#include "core/fused/operand.h"
#include "core/runtime/arguments.h"

/// Checks of the fused ops' arguments. Each throws Error(kInvalidArgument).
namespace weft::core {

/// The product of extents [first, end).
std::int64_t extent_product(const Shape& shape, std::size_t first, std::size_t end);

/// `operand` has two dimensions or more, of which `dim` is one, and a floating type. Its row scales
/// may also be those of `copies` times its rows.
void check_left_operand(Op op, const char* name, const Operand& operand, const char* dim_name,
                        int dim, int copies = 1);

/// `b` can multiply rows of `k` elements of `a`.
void check_right_operand(Op op, const Operand& a, const Operand& b, std::int64_t k);

/// `out` has this shape, and can hold a product of `a` and `b`. It overlaps neither.
void check_product(Op op, const Operand& a, const Operand& b, const Tensor& out,
                   const Shape& shape);

/// `written` overlaps neither the values nor the scales.
void require_apart(Op op, const Argument& written, const char* name, const Operand& input);

/// `tensor` has this shape, and the type and device of `a`.
void check_shape(Op op, const ConstTensor& a, const char* name, const ConstTensor& tensor,
                 const Shape& shape);

void check_fusion(Op op, const FusedOptions& options);

std::uint64_t hash_shape(std::uint64_t hash, const Shape& shape);

}  // namespace weft::core
