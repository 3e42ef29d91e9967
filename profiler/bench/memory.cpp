#include "profiler/bench/memory.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "profiler/bench/patterns.h"
#include "storage/model/text.h"
#include "weft/error.h"
#include "weft/symmetric.h"

namespace weft::bench {

Region Memory::allocate(std::size_t bytes) {
  bytes = std::max<std::size_t>(bytes, 1);
  if (symmetric_) {
    const auto shared = std::make_shared<SymmetricBuffer>(comm_, bytes, DType::kUInt8);
    owners_.push_back(shared);
    return {shared->local()};
  }
  constexpr std::size_t kPageBytes = 4096;
  void* data = nullptr;
  if (posix_memalign(&data, kPageBytes, bytes) != 0) {
    throw Error(ErrorCode::kSystem,
                fmt::format("rank {} has no memory for a buffer of {}. Ask for a smaller size, or "
                            "check `ulimit -v`.",
                            comm_.rank(), model::format_bytes(std::int64_t(bytes))));
  }
  owners_.emplace_back(data, std::free);
  std::memset(data, 0, bytes);
  return {{data, bytes, DType::kUInt8}};
}

// NOLINTBEGIN(readability-convert-member-functions-to-static): host memory needs no staging.
void Memory::write(Buffer buffer, const std::function<void(Buffer)>& fill) { fill(buffer); }

void Memory::spoil(Buffer buffer) { write(buffer, bench::spoil); }

std::int64_t Memory::inspect(ConstBuffer buffer,
                             const std::function<std::int64_t(ConstBuffer)>& count) const {
  return count(buffer);
}
// NOLINTEND(readability-convert-member-functions-to-static)

}  // namespace weft::bench
