#pragma once

#include <concepts>
#include <cstdint>
#include <iterator>
#include <type_traits>
#include <utility>
#include <vector>

#include "weft/dtype.h"

namespace weft {

/// Where memory lives. It chooses the back end of a call.
enum class Device : std::uint8_t { kHost, kCuda };

constexpr const char* name_of(Device device) { return device == Device::kHost ? "host" : "cuda"; }

/// A view of `count` elements that the caller owns.
template <typename Void>
struct BasicBuffer {
  Void* data = nullptr;
  std::size_t count = 0;
  DType dtype = DType::kFloat32;
  Device device = Device::kHost;

  BasicBuffer() = default;
  BasicBuffer(Void* first, std::size_t elements, DType type, Device place = Device::kHost)
      : data(first), count(elements), dtype(type), device(place) {}

  /// From a vector, an array or a span on the host.
  template <typename Range>
  requires requires(Range& range) {
    { std::data(range) } -> std::convertible_to<Void*>;
    dtype_of(*std::data(range));
  }
  BasicBuffer(Range&& range)  // NOLINT(bugprone-forwarding-reference-overload)
      : data(std::data(range)),
        count(std::size(range)),
        dtype(dtype_of(std::remove_cvref_t<decltype(*std::data(range))>{})) {}

  template <std::same_as<void> Mutable>
  BasicBuffer(const BasicBuffer<Mutable>& other)
      : data(other.data), count(other.count), dtype(other.dtype), device(other.device) {}

  std::size_t bytes() const { return count * size_of(dtype); }

  BasicBuffer slice(std::size_t first, std::size_t elements) const {
    using Byte = std::conditional_t<std::is_const_v<Void>, const std::byte, std::byte>;
    return {static_cast<Byte*>(data) + first * size_of(dtype), elements, dtype, device};
  }
};

using Buffer = BasicBuffer<void>;
using ConstBuffer = BasicBuffer<const void>;

using Shape = std::vector<std::int64_t>;

/// A buffer seen as a contiguous row-major array. Calls check that the shape fills the buffer.
template <typename Void>
struct BasicTensor {
  BasicBuffer<Void> buffer;
  Shape shape;

  BasicTensor() = default;
  BasicTensor(BasicBuffer<Void> elements, Shape extents)
      : buffer(elements), shape(std::move(extents)) {}

  template <std::same_as<void> Mutable>
  BasicTensor(const BasicTensor<Mutable>& other) : buffer(other.buffer), shape(other.shape) {}
};

using Tensor = BasicTensor<void>;
using ConstTensor = BasicTensor<const void>;

}  // namespace weft
