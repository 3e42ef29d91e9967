#include "profiler/job/memory.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <fstream>

#include "profiler/job/backends.h"
#include "profiler/job/patterns.h"
#include "storage/model/text.h"
#include "weft/error.h"
#include "weft/gpu.h"
#include "weft/symmetric.h"

namespace weft::job {

double spare_host_bytes() {
  auto bytes = static_cast<double>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
  std::ifstream meminfo("/proc/meminfo");
  for (std::string word; meminfo >> word;) {
    if (double kib = 0; word == "MemAvailable:" && meminfo >> kib) bytes = kib * 1024;
  }
  for (const char* container_limit :
       {"/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"}) {
    if (double limit = 0; std::ifstream(container_limit) >> limit) bytes = std::min(bytes, limit);
  }
  return bytes;
}

Region Memory::allocate(std::size_t bytes) {
  bytes = std::max<std::size_t>(bytes, 1);
  if (symmetric_) {
    const auto shared =
        std::make_shared<SymmetricBuffer>(comm_, bytes, DType::kUInt8, device_of(comm_));
    owners_.push_back(shared);
    return {shared->local()};
  }
  if (device_of(comm_) == Device::kCuda) {
    const auto owner = std::make_shared<GpuBuffer>(comm_, bytes, DType::kUInt8);
    owners_.push_back(owner);
    write(owner->view(), [](Buffer host) { std::memset(host.data, 0, host.bytes()); });
    return {owner->view()};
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

void Memory::write(Buffer buffer, const std::function<void(Buffer)>& fill) {
  if (buffer.device == Device::kHost) return fill(buffer);
  std::vector<std::byte> staging(buffer.bytes());
  const Buffer host(staging.data(), buffer.count, buffer.dtype);
  fill(host);
  if (buffer.count > 0) copy(comm_, buffer, host);
}

void Memory::spoil(Buffer buffer) { write(buffer, job::spoil); }

std::int64_t Memory::inspect(ConstBuffer buffer,
                             const std::function<std::int64_t(ConstBuffer)>& count) const {
  if (buffer.device == Device::kHost) return count(buffer);
  std::vector<std::byte> staging(buffer.bytes());
  const Buffer host(staging.data(), buffer.count, buffer.dtype);
  if (buffer.count > 0) copy(comm_, host, buffer);
  return count(host);
}

}  // namespace weft::job
