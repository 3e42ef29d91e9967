#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace weft {

enum class DType : std::uint8_t {
  kFloat64,
  kFloat32,
  kFloat16,
  kBFloat16,
  kInt64,
  kInt32,
  kInt8,
  kUInt8,
  /// The 8-bit floats can be moved, and multiplied by the scaled ops, but not reduced.
  kFloat8E4M3,  ///< PyTorch's float8_e4m3fn.
  kFloat8E5M2,
  /// A byte of 0 or 1. Its sum and maximum are "any", its product and minimum "all". No average.
  kBool,
};

/// Inputs are combined in rank order, so every rank gets the same bits. 16-bit floats accumulate in
/// float32. Integers wrap, and their average rounds towards zero. A NaN wins kMin and kMax.
enum class ReduceOp : std::uint8_t {
  kSum,
  kAvg,
  kProd,
  kMin,
  kMax,
  /// These three are for integers and kBool. The back end "nccl" lacks them.
  kBitAnd,
  kBitOr,
  kBitXor,
};

/// Each of these types can be reduced in each of these ways.
inline constexpr std::array kAllDTypes = {DType::kFloat64,  DType::kFloat32, DType::kFloat16,
                                          DType::kBFloat16, DType::kInt64,   DType::kInt32,
                                          DType::kInt8,     DType::kUInt8};
inline constexpr std::array kAllReduceOps = {ReduceOp::kSum, ReduceOp::kAvg, ReduceOp::kProd,
                                             ReduceOp::kMin, ReduceOp::kMax};

/// Storage for the small floats; weft/half.h converts them.
struct Float16 {
  std::uint16_t bits;
};
struct BFloat16 {
  std::uint16_t bits;
};
struct Float8E4M3 {
  std::uint8_t bits;
};
struct Float8E5M2 {
  std::uint8_t bits;
};

constexpr std::size_t size_of(DType dtype) {
  // In the order of DType. A switch would cost a jump, and this is on every call's path.
  constexpr std::array<std::uint8_t, 11> kBytes = {8, 4, 2, 2, 8, 4, 1, 1, 1, 1, 1};
  return kBytes[static_cast<std::size_t>(dtype)];
}

constexpr bool is_float8(DType dtype) {
  return dtype == DType::kFloat8E4M3 || dtype == DType::kFloat8E5M2;
}
constexpr bool is_floating(DType dtype) { return dtype <= DType::kBFloat16 || is_float8(dtype); }
constexpr bool is_bitwise(ReduceOp op) { return op >= ReduceOp::kBitAnd; }

constexpr const char* name_of(DType dtype) {
  constexpr std::array kNames = {"float64",       "float32",     "float16", "bfloat16",
                                 "int64",         "int32",       "int8",    "uint8",
                                 "float8_e4m3fn", "float8_e5m2", "bool"};
  return kNames.at(static_cast<std::size_t>(dtype));
}

constexpr const char* name_of(ReduceOp op) {
  constexpr std::array kNames = {"sum", "avg", "prod", "min", "max", "band", "bor", "bxor"};
  return kNames.at(static_cast<std::size_t>(op));
}

constexpr DType dtype_of(double /*element*/) { return DType::kFloat64; }
constexpr DType dtype_of(float /*element*/) { return DType::kFloat32; }
constexpr DType dtype_of(Float16 /*element*/) { return DType::kFloat16; }
constexpr DType dtype_of(BFloat16 /*element*/) { return DType::kBFloat16; }
constexpr DType dtype_of(std::int64_t /*element*/) { return DType::kInt64; }
constexpr DType dtype_of(std::int32_t /*element*/) { return DType::kInt32; }
constexpr DType dtype_of(std::int8_t /*element*/) { return DType::kInt8; }
constexpr DType dtype_of(std::uint8_t /*element*/) { return DType::kUInt8; }
constexpr DType dtype_of(Float8E4M3 /*element*/) { return DType::kFloat8E4M3; }
constexpr DType dtype_of(Float8E5M2 /*element*/) { return DType::kFloat8E5M2; }
constexpr DType dtype_of(bool /*element*/) { return DType::kBool; }
/// Other types would be promoted to one of the wrong size.
template <typename T>
DType dtype_of(T element) = delete;

/// Calls `visitor` with a zero of the C++ type that `dtype` names. kBool, and the 8-bit floats,
/// which have no arithmetic, come as bytes.
template <typename Visitor>
constexpr decltype(auto) visit_dtype(DType dtype, Visitor&& visitor) {
  switch (dtype) {
    case DType::kFloat64:
      return visitor(double{});
    case DType::kFloat32:
      return visitor(float{});
    case DType::kFloat16:
      return visitor(Float16{});
    case DType::kBFloat16:
      return visitor(BFloat16{});
    case DType::kInt64:
      return visitor(std::int64_t{});
    case DType::kInt32:
      return visitor(std::int32_t{});
    case DType::kInt8:
      return visitor(std::int8_t{});
    case DType::kUInt8:
    case DType::kFloat8E4M3:
    case DType::kFloat8E5M2:
    case DType::kBool:
      break;
  }
  return visitor(std::uint8_t{});
}

/// The same, with the 8-bit floats as their own types.
template <typename Visitor>
constexpr decltype(auto) visit_any_dtype(DType dtype, Visitor&& visitor) {
  if (dtype == DType::kFloat8E4M3) return visitor(Float8E4M3{});
  if (dtype == DType::kFloat8E5M2) return visitor(Float8E5M2{});
  return visit_dtype(dtype, visitor);
}

}  // namespace weft
