#include "profiler/capture/spool_file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <new>

#include "profiler/capture/gate.h"

namespace weft::capture {
namespace {

/// Mappings start on a page, which may be larger than a chunk.
std::size_t offset_in_page(std::uint64_t position) {
  return position % static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
}

/// Returns 0 or an errno value.
int reserve_space(int file, std::uint64_t offset, std::size_t bytes) {
  rlimit limit{};
  // Growing past the limit would end the program with SIGXFSZ.
  if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && offset + bytes > limit.rlim_cur) return EFBIG;
  int error = EINTR;
  while (error == EINTR) {
    error = posix_fallocate(file, static_cast<off_t>(offset), static_cast<off_t>(bytes));
  }
  return error;
}

/// A write fills the page cache in large pieces where the file system can, and a fault page by
/// page, at three times the cost. If it fails, the faults do the work.
void write_zeros(int file, std::uint64_t offset, std::size_t bytes) {
  static std::array<char, spool::kMaxChunkBytes> zeros;  // Never written, so it takes no memory.
  [[maybe_unused]] const ssize_t written =
      pwrite(file, zeros.data(), std::min(bytes, zeros.size()), static_cast<off_t>(offset));
}

}  // namespace

void* map_new_part(const std::string& path, int flags, std::uint64_t offset, std::size_t bytes) {
  const int file = open(path.c_str(), O_RDWR | O_CLOEXEC | flags, 0600);
  if (file < 0) return nullptr;
  const std::size_t lead = offset_in_page(offset);
  void* pages = MAP_FAILED;
  int error = reserve_space(file, offset, bytes);
  if (error == 0) {
    if ((flags & O_CREAT) == 0) write_zeros(file, offset, bytes);
    pages = mmap(nullptr, lead + bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file,
                 static_cast<off_t>(offset - lead));
    error = errno;
  }
  close(file);
  errno = error;
  if (pages == MAP_FAILED) return nullptr;
#ifdef MADV_POPULATE_WRITE
  // One call is cheaper than a fault per page. Kernels before 5.14 refuse it, which does no harm.
  madvise(pages, lead + bytes, MADV_POPULATE_WRITE);
#endif
  return static_cast<char*>(pages) + lead;
}

SpoolFile::SpoolFile(const std::string& folder, const TickClock& clock)
    : unmapped_header_(describe_process()) {
  header_->epoch_offset_ns = epoch_offset_ns();
  header_->start = sample(clock);
  header_->is_bounded = capture_is_bounded ? 1 : 0;
  // The time sets apart programs that exec() runs under one process id.
  const std::string stem = folder + "/" + header_->host.data() + "-" +
                           std::to_string(header_->process_id) + "-" +
                           std::to_string(header_->start.monotonic_ns);
  if (!create(stem)) {
    std::fprintf(stderr,
                 "weft: process %u is not captured: cannot write to %s (%s). Make room there, or "
                 "choose another folder.\n",
                 header_->process_id, folder.c_str(), std::strerror(errno));
  }
}

/// The file gets its real name only once it has a header.
bool SpoolFile::create(const std::string& stem) {
  const std::string draft = stem + ".tmp";
  const std::string path = stem + spool::kExtension;
  if (void* page = map_new_part(draft, O_CREAT | O_EXCL, 0, spool::kHeaderBytes)) {
    header_ = new (page) spool::FileHeader(unmapped_header_);
    if (std::rename(draft.c_str(), path.c_str()) == 0) {
      path_ = path;
      return true;
    }
  }
  const int error = errno;
  unlink(draft.c_str());
  errno = error;
  return false;
}

spool::ChunkHeader* SpoolFile::add_chunk(const spool::ChunkHeader& header) {
  const std::lock_guard lock(mutex_);
  if (path_.empty()) return nullptr;
  const std::uint64_t offset = header_->end_offset;
  const int callers_errno = errno;
  void* part = map_new_part(path_, 0, offset, header.size_bytes);
  errno = callers_errno;
  if (part == nullptr) return nullptr;
  auto* chunk = new (part) spool::ChunkHeader(header);
  std::atomic_ref(header_->end_offset).store(offset + header.size_bytes, std::memory_order_release);
  return chunk;
}

void SpoolFile::unmap_chunk(spool::ChunkHeader* chunk) {
  const std::size_t lead = offset_in_page(reinterpret_cast<std::uintptr_t>(chunk));
  munmap(reinterpret_cast<char*>(chunk) - lead, lead + chunk->size_bytes);
}

void SpoolFile::count_lost_record() {
  std::atomic_ref(header_->lost_records).fetch_add(1, std::memory_order_relaxed);
}

void SpoolFile::mark_exit() {
  std::atomic_ref(header_->exit_monotonic_ns).store(read_clock_ns(CLOCK_MONOTONIC));
}

}  // namespace weft::capture
