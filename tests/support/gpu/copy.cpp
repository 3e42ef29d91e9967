// Copies, fills and the driver's stream memory operations. Each call blocks no more than CUDA's
// "API synchronization behavior" promises.

#include <cuda.h>

#include <atomic>
#include <cstring>
#include <string_view>

#include "tests/support/gpu/runtime.h"

namespace weft::sim {
namespace {

struct Copy {
  void* to;
  std::size_t to_pitch;
  const void* from;
  std::size_t from_pitch;
  std::size_t width;
  std::size_t height;

  void operator()() const {
    for (std::size_t row = 0; row < height; ++row) {
      std::memmove(static_cast<char*>(to) + row * to_pitch,
                   static_cast<const char*>(from) + row * from_pitch, width);
    }
  }
  std::size_t span(std::size_t pitch) const { return (height - 1) * pitch + width; }
};

int device_of_range(const void* address, std::size_t bytes) {
  require(address != nullptr, cudaErrorInvalidValue, "a null pointer");
  const int device = device_of(address);
  require(device == device_of(address, bytes), cudaErrorInvalidValue,
          "the range runs past its allocation");
  return device;
}

void queue_copy(Copy copy, cudaMemcpyKind kind, cudaStream_t stream, bool is_blocking = false) {
  require(copy.width <= copy.to_pitch && copy.width <= copy.from_pitch, cudaErrorInvalidPitchValue,
          "a row is wider than its pitch");
  if (copy.width == 0 || copy.height == 0) return;
  const int from = device_of_range(copy.from, copy.span(copy.from_pitch));
  const int to = device_of_range(copy.to, copy.span(copy.to_pitch));
  const cudaMemcpyKind kinds[2][2] = {{cudaMemcpyHostToHost, cudaMemcpyHostToDevice},
                                      {cudaMemcpyDeviceToHost, cudaMemcpyDeviceToDevice}};
  require(kind == cudaMemcpyDefault || kind == kinds[from != kHost][to != kHost],
          cudaErrorInvalidValue, "the pointers do not match the direction");
  const bool from_pageable = from == kHost && !is_accessible(0, copy.from);
  const bool to_pageable = to == kHost && !is_accessible(0, copy.to);
  const bool is_captured = is_capturing(stream);
  std::shared_ptr<std::string> staged;
  if (from_pageable && !is_captured) {
    if (is_blocking) synchronize_stream(stream);
    staged = std::make_shared<std::string>(static_cast<const char*>(copy.from),
                                           copy.span(copy.from_pitch));
    copy.from = staged->data();
  }
  submit(stream,
         {.kind = Activity::Kind::kCopy,
          .bytes = copy.width * copy.height,
          .from_device = from,
          .to_device = to},
         [copy, staged] { copy(); });
  const bool touches_host = to == kHost || (from == kHost && !from_pageable);
  if (!is_captured && (to_pageable || (is_blocking && touches_host))) synchronize_stream(stream);
}

void queue_fill(void* to, int value, std::size_t bytes, cudaStream_t stream) {
  if (bytes == 0) return;
  require(device_of(to, bytes) != kHost || is_accessible(0, to, bytes), cudaErrorInvalidValue,
          "the range is not within device memory");
  submit(stream,
         {.kind = Activity::Kind::kFill,
          .bytes = bytes,
          .to_device = device_of(to),
          .fill_value = value},
         [=] { std::memset(to, value, bytes); });
}

template <class Word>
Word* checked_word(CUstream stream, CUdeviceptr address) {
  auto* word = reinterpret_cast<Word*>(address);
  require(device_of_stream(stream) >= 0, cudaErrorInvalidResourceHandle, "no such stream");
  require(
      address % sizeof(Word) == 0 && is_accessible(device_of_stream(stream), word, sizeof(Word)),
      cudaErrorInvalidValue, "the word is misaligned, or out of the device's reach");
  return word;
}

// The runtime's error codes have the driver's numbers.
template <class Word>
CUresult write_value(CUstream stream, CUdeviceptr address, Word value, unsigned) {
  const char* name = sizeof(Word) == 4 ? "cuStreamWriteValue32_v2" : "cuStreamWriteValue64_v2";
  return static_cast<CUresult>(api(name, [&] {
    Word* word = checked_word<Word>(stream, address);
    submit(stream, {}, [=] { std::atomic_ref(*word).store(value); });
  }));
}

template <class Word>
CUresult wait_value(CUstream stream, CUdeviceptr address, Word value, unsigned flags) {
  const char* name = sizeof(Word) == 4 ? "cuStreamWaitValue32_v2" : "cuStreamWaitValue64_v2";
  return static_cast<CUresult>(api(name, [&] {
    Word* word = checked_word<Word>(stream, address);
    require(flags <= CU_STREAM_WAIT_VALUE_AND, cudaErrorNotSupported, "not on every device");
    submit(stream, {}, [=] {
      const auto is_met = [&](Word seen) {
        if (flags == CU_STREAM_WAIT_VALUE_EQ) return seen == value;
        if (flags == CU_STREAM_WAIT_VALUE_AND) return (seen & value) != 0;
        return static_cast<std::make_signed_t<Word>>(seen - value) >= 0;
      };
      while (!is_met(std::atomic_ref(*word).load())) pause();
    });
  }));
}

CUresult context_state(CUdevice device, unsigned* flags, int* is_active) {
  if (device < 0 || device >= device_count()) return CUDA_ERROR_INVALID_DEVICE;
  *flags = 0;
  *is_active = has_context(device) ? 1 : 0;
  return CUDA_SUCCESS;
}

void* driver_entry(std::string_view symbol) {
  if (symbol == "cuDevicePrimaryCtxGetState") return reinterpret_cast<void*>(context_state);
  if (symbol == "cuStreamWriteValue32") return reinterpret_cast<void*>(write_value<cuuint32_t>);
  if (symbol == "cuStreamWriteValue64") return reinterpret_cast<void*>(write_value<cuuint64_t>);
  if (symbol == "cuStreamWaitValue32") return reinterpret_cast<void*>(wait_value<cuuint32_t>);
  if (symbol == "cuStreamWaitValue64") return reinterpret_cast<void*>(wait_value<cuuint64_t>);
  return nullptr;
}

}  // namespace
}  // namespace weft::sim

using namespace weft::sim;

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
cudaError_t cudaMemcpy(void* to, const void* from, size_t bytes, cudaMemcpyKind kind) {
  return api(__func__, [&] {
    queue_copy({to, bytes, from, bytes, bytes, 1}, kind, nullptr, true);
  });
}

cudaError_t cudaMemcpyAsync(void* to, const void* from, size_t bytes, cudaMemcpyKind kind,
                            cudaStream_t stream) {
  return api(__func__, [&] { queue_copy({to, bytes, from, bytes, bytes, 1}, kind, stream); });
}

cudaError_t cudaMemcpy2DAsync(void* to, size_t to_pitch, const void* from, size_t from_pitch,
                              size_t width, size_t height, cudaMemcpyKind kind,
                              cudaStream_t stream) {
  return api(__func__, [&] {
    queue_copy({to, to_pitch, from, from_pitch, width, height}, kind, stream);
  });
}

cudaError_t cudaMemcpyPeerAsync(void* to, int to_device, const void* from, int from_device,
                                size_t bytes, cudaStream_t stream) {
  return api(__func__, [&] {
    require(bytes == 0 || (device_of(to) == to_device && device_of(from) == from_device),
            cudaErrorInvalidValue, "the pointers are not on the devices named");
    queue_copy({to, bytes, from, bytes, bytes, 1}, cudaMemcpyDeviceToDevice, stream);
  });
}

cudaError_t cudaMemset(void* to, int value, size_t bytes) {
  return api(__func__, [&] { queue_fill(to, value, bytes, nullptr); });
}

cudaError_t cudaMemsetAsync(void* to, int value, size_t bytes, cudaStream_t stream) {
  return api(__func__, [&] { queue_fill(to, value, bytes, stream); });
}

cudaError_t cudaGetDriverEntryPointByVersion(const char* symbol, void** function, unsigned version,
                                             unsigned long long,
                                             cudaDriverEntryPointQueryResult* status) {
  return api(__func__, [&] {
    require(version <= CUDART_VERSION, cudaErrorInvalidValue, "newer than the driver");
    *function = driver_entry(symbol);
    if (status == nullptr) return;
    *status =
        *function != nullptr ? cudaDriverEntryPointSuccess : cudaDriverEntryPointSymbolNotFound;
  });
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
