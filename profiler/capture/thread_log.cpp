#include "profiler/capture/thread_log.h"

#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>

namespace weft::capture {
namespace {

/// Chunks double in size: a short-lived thread takes one page, and a busy one rarely stops. The
/// limit keeps each stop short enough not to distort the program's timeline.
constexpr std::uint32_t kFirstChunkBytes = 4096;
constexpr std::uint32_t kFullChunkBytes = 512 * 1024;
static_assert(kFullChunkBytes <= spool::kMaxChunkBytes);

std::atomic<std::uint32_t> writers_made{0};

}  // namespace

ChunkWriter::ChunkWriter(SpoolFile& file, std::uint32_t thread_id)
    : file_(&file),
      next_header_{
          .size_bytes = kFirstChunkBytes, .thread_id = thread_id, .writer = ++writers_made} {}

ChunkWriter::~ChunkWriter() {
  if (chunk_ != nullptr) SpoolFile::unmap_chunk(chunk_);
}

bool ChunkWriter::next_chunk(std::size_t record_bytes) {
  if (!out_of_space_) {
    if (chunk_ != nullptr) SpoolFile::unmap_chunk(chunk_);
    std::uint32_t& size_bytes = next_header_.size_bytes;
    while (size_bytes < sizeof(spool::ChunkHeader) + record_bytes) size_bytes *= 2;
    chunk_ = file_->add_chunk(next_header_);
    out_of_space_ = chunk_ == nullptr;
    next_ = out_of_space_ ? nullptr : reinterpret_cast<char*>(chunk_ + 1);
    end_ = out_of_space_ ? nullptr : reinterpret_cast<char*>(chunk_) + size_bytes;
    context_ = {};
    records_ = 0;
    written_ = {};
    size_bytes = std::min(2 * size_bytes, kFullChunkBytes);
  }
  if (out_of_space_) file_->count_lost_record();
  return !out_of_space_;
}

ThreadLog::ThreadLog(SpoolFile& file, const TickClock& clock)
    : writer_(file, static_cast<std::uint32_t>(syscall(SYS_gettid))),
      clock_(clock),
      start_ticks_(file.start_ticks()) {}

void ThreadLog::inherit_ranges(const ThreadLog& parent) {
  for (const Stack& open : parent.stacks_) stack(open.domain).resize(open.ranges.size());
}

/// The process may die at any time, so the last records can lie after the last point. The gaps
/// between points double, so that a reader never extrapolates further than it has measured. Their
/// limit, some 20 ms, follows a clock that NTP is steering.
void ThreadLog::write_clock_point() {
  constexpr std::uint64_t kLongestGapTicks = std::uint64_t{1} << 26;
  const spool::ClockPoint point = sample(clock_);
  // With no room for it, it would count as a lost event.
  if (!writer_.out_of_space()) {
    writer_.write(spool::RecordType::kClock, 0, point.ticks, point.monotonic_ns);
  }
  next_clock_point_ticks_ = point.ticks + std::min(point.ticks - start_ticks_, kLongestGapTicks);
}

}  // namespace weft::capture
