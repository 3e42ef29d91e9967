#pragma once

#include <cstddef>
#include <cstdint>

/// Past these a file is refused. Each is far above what real traces need.
namespace weft::readers {

inline constexpr int kMaxJsonDepth = 128;
inline constexpr std::size_t kMaxJsonStringBytes = 16 << 20;
/// An event, a header value, or a stretch of damage.
inline constexpr std::size_t kMaxJsonValueBytes = 64 << 20;

/// Compressed data may grow to any size up to the first, and beyond it by the second factor.
inline constexpr std::uint64_t kFreeExpansionBytes = 256 << 20;
inline constexpr std::uint64_t kMaxExpansion = 500;

}  // namespace weft::readers
