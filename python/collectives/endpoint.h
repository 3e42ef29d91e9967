#pragma once

#include <nanobind/nanobind.h>

#include <map>
#include <stdexcept>
#include <tuple>

#include "weft/weft.h"

namespace weft::python {

/// The address, the count and the DType. The caller keeps the memory alive, so no tensor library
/// is linked, and the module serves every release of one.
using RawBuffer = std::tuple<std::uintptr_t, std::size_t, std::uint8_t>;

/// Python's `Error`: a failure that has aborted the communicator, or kept it from connecting.
class CallFailure : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Runs `work` without the GIL. A refused call becomes a ValueError.
template <typename Work>
auto without_gil(const Work& work) {
  try {
    const nanobind::gil_scoped_release released;
    return work();
  } catch (const Error& error) {
    if (error.code() == ErrorCode::kInvalidArgument) throw nanobind::value_error(error.what());
    throw CallFailure(error.what());
  }
}

/// Python's `Communicator`: one that serves a single device. Host calls block, and GPU calls are
/// queued on `stream`.
struct Endpoint {
  Endpoint(Communicator connected, Device place) : comm(std::move(connected)), device(place) {}
  Endpoint(const Endpoint&) = delete;
  Endpoint& operator=(const Endpoint&) = delete;

  Buffer buffer(const RawBuffer& raw) const {
    const auto [address, count, dtype] = raw;
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    return {reinterpret_cast<void*>(address), count, static_cast<DType>(dtype), device};
  }

  Communicator comm;
  Device device;
  Stream* stream = nullptr;
  /// By cudaStream_t. They are kept, since destroying one waits for its work.
  std::map<std::uintptr_t, Stream> borrowed;
};

void bind_calls(nanobind::class_<Endpoint>& endpoint);
void bind_fused_ops(nanobind::class_<Endpoint>& endpoint);
void bind_ranges(nanobind::class_<Endpoint>& endpoint);

}  // namespace weft::python
