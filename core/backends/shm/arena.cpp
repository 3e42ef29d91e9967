#include "core/backends/shm/arena.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <atomic>
#include <cerrno>
#include <cstring>
#include <fstream>
#include <limits>

namespace weft::core::shm {
namespace {

[[noreturn]] void fail_memory(const CallInfo& call, std::size_t bytes, const std::string& cause) {
  throw call_error(call, ErrorCode::kSystem,
                   fmt::format("cannot get {} bytes of shared memory: {}. Use smaller buffers or "
                               "fewer ranks, or raise the limit.",
                               bytes, cause));
}

std::uint64_t available_bytes() {
  std::ifstream facts("/proc/meminfo");
  std::string name;
  std::uint64_t kib = 0;
  while (facts >> name >> kib) {
    if (name == "MemAvailable:") return kib * 1024;
    facts.ignore(64, '\n');
  }
  return std::numeric_limits<std::uint64_t>::max();
}

struct flock byte_lock(int type, int world_rank) {
  struct flock lock {};
  lock.l_type = static_cast<decltype(lock.l_type)>(type);
  lock.l_start = world_rank;
  lock.l_len = 1;
  return lock;
}

}  // namespace

Arena::Arena(Descriptor file) : file_(file.get()) { descriptors_.push_back(std::move(file)); }

std::shared_ptr<Arena> Arena::create(const CallInfo& call) {
  Descriptor file(memfd_create("weft", MFD_CLOEXEC));
  if (!file) fail_memory(call, kPageBytes, std::strerror(errno));
  auto arena = adopt(call, std::move(file));
  arena->commit(call, 0, kPageBytes);
  return arena;
}

std::shared_ptr<Arena> Arena::adopt(const CallInfo& call, Descriptor file) {
  static std::mutex mutex;
  static std::map<ino_t, std::weak_ptr<Arena>> by_inode;
  struct stat facts {};
  if (fstat(file.get(), &facts) != 0) fail_memory(call, kPageBytes, std::strerror(errno));

  const std::lock_guard lock(mutex);
  std::erase_if(by_inode, [](const auto& entry) { return entry.second.expired(); });
  auto arena = by_inode[facts.st_ino].lock();
  if (arena) {
    const std::lock_guard arena_lock(arena->mutex_);
    arena->descriptors_.push_back(std::move(file));
  } else {
    arena = std::make_shared<Arena>(std::move(file));
    by_inode[facts.st_ino] = arena;
  }
  return arena;
}

std::uint64_t Arena::reserve(const CallInfo& call, std::size_t bytes) {
  const auto first_page = map(call, 0, kPageBytes);
  auto& reserved = *reinterpret_cast<std::atomic<std::uint64_t>*>(first_page.get());
  return kPageBytes + reserved.fetch_add(round_up(bytes, kPageBytes));
}

void Arena::commit(const CallInfo& call, std::uint64_t offset, std::size_t bytes) const {
  // Past either of these, the kernel would kill the process before it refused.
  rlimit limit{};
  if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && offset + bytes > limit.rlim_cur) {
    fail_memory(call, bytes, fmt::format("`ulimit -f` allows {} in all", limit.rlim_cur));
  }
  if (const std::uint64_t available = available_bytes(); bytes > available) {
    fail_memory(call, bytes, fmt::format("the host has {} to spare", available));
  }
  while (fallocate(file_, 0, static_cast<off_t>(offset), static_cast<off_t>(bytes)) != 0) {
    if (errno != EINTR) fail_memory(call, bytes, std::strerror(errno));
  }
}

void Arena::release(std::uint64_t offset, std::size_t bytes) const noexcept {
  fallocate(file_, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, static_cast<off_t>(offset),
            static_cast<off_t>(bytes));
}

std::shared_ptr<std::byte> Arena::map(const CallInfo& call, std::uint64_t offset,
                                      std::size_t bytes) {
  const std::lock_guard lock(mutex_);
  std::erase_if(mappings_, [](const auto& entry) { return entry.second.expired(); });
  if (auto known = mappings_[offset].lock()) return known;
  void* const address =
      mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file_, static_cast<off_t>(offset));
  if (address == MAP_FAILED) fail_memory(call, bytes, std::strerror(errno));
  std::shared_ptr<std::byte> mapping(static_cast<std::byte*>(address),
                                     [bytes](std::byte* first) { munmap(first, bytes); });
  mappings_[offset] = mapping;
  return mapping;
}

void Arena::announce(const CallInfo& call, int world_rank) {
  struct flock held = byte_lock(F_RDLCK, world_rank);
  if (fcntl(file_, F_SETLK, &held) != 0) {
    throw call_error(call, ErrorCode::kSystem,
                     fmt::format("cannot lock the shared memory: {}.", std::strerror(errno)));
  }
  const std::lock_guard lock(mutex_);
  own_ranks_.insert(world_rank);
}

bool Arena::is_alive(int world_rank) {
  const std::lock_guard lock(mutex_);
  struct flock probe = byte_lock(F_WRLCK, world_rank);
  return own_ranks_.contains(world_rank) || fcntl(file_, F_GETLK, &probe) != 0 ||
         probe.l_type != F_UNLCK;
}

}  // namespace weft::core::shm
