#include "profiler/import/spool/records.h"

#include <fmt/format.h>

#include <algorithm>
#include <cerrno>
#include <cmath>
#include <fstream>

#include "profiler/import/input_files.h"
#include "weft/error.h"

namespace weft::readers {
namespace {

/// Some 140 years. The sum of two such times still fits in 64 bits.
constexpr std::int64_t kSpoolTimeLimitNs = std::int64_t{1} << 62;

bool is_spool_time(std::int64_t ns) { return ns >= 0 && ns < kSpoolTimeLimitNs; }

std::string read_spool_bytes(std::ifstream& file, std::uint64_t offset, std::size_t count) {
  std::string bytes(count, '\0');
  file.seekg(static_cast<std::streamoff>(offset));
  file.read(bytes.data(), static_cast<std::streamsize>(count));
  bytes.resize(static_cast<std::size_t>(file.gcount()));
  file.clear();
  return bytes;
}

spool::FileHeader read_spool_header(std::ifstream& file, const std::filesystem::path& path) {
  const auto refusal = [&](std::string_view reason) {
    return Error(ErrorCode::kBadInput, about_file(path, reason));
  };
  if (!file) throw refusal(fmt::format("cannot open it ({}).", std::strerror(errno)));
  const std::string bytes = read_spool_bytes(file, 0, sizeof(spool::FileHeader));
  if (!bytes.starts_with(spool::kMagic))
    throw refusal("this is no spool, or a compressed one. Unpack it first.");
  ByteCursor cursor(bytes);
  const auto header = cursor.take<spool::FileHeader>();
  if (header.version > spool::kVersion) {
    throw refusal(fmt::format("the spool has version {}, and this weft reads {}. Upgrade weft.",
                              header.version, spool::kVersion));
  }
  if (cursor.overrun() || header.version == 0 || header.end_offset < spool::kHeaderBytes ||
      !is_spool_time(header.start.monotonic_ns) || !is_spool_time(header.exit_monotonic_ns) ||
      !is_spool_time(header.watched.alive_monotonic_ns) ||
      !is_spool_time(header.watched.stop_monotonic_ns) ||
      header.epoch_offset_ns <= -kSpoolTimeLimitNs || header.epoch_offset_ns >= kSpoolTimeLimitNs) {
    throw refusal("the spool's header is damaged. Copy the file again, or leave it out.");
  }
  return header;
}

std::size_t whole_record_bytes(std::string_view records) {
  std::size_t whole = 0;
  std::vector<std::uint16_t> sizes;
  while (true) {
    const std::string_view rest = records.substr(whole);
    if (const auto index = repeated_index(rest)) {
      if (*index >= sizes.size() || sizes[*index] > spool::Repeat::kMostBytes ||
          rest.size() < sizeof(spool::Repeat))
        return whole;
      whole += sizeof(spool::Repeat);
      continue;
    }
    const auto record = ByteCursor(rest).take<spool::Record>();
    if (record.size_bytes < sizeof(record) || record.size_bytes > rest.size()) return whole;
    if (record.type != spool::RecordType::kContext) sizes.push_back(record.size_bytes);
    whole += record.size_bytes;
  }
}

double nanoseconds_per_tick(const spool::ClockPoint& from, const spool::ClockPoint& to) {
  if (from.ticks == to.ticks) return 1;
  return static_cast<double>(to.monotonic_ns - from.monotonic_ns) /
         static_cast<double>(to.ticks - from.ticks);
}

}  // namespace

SpoolContents load_spool(const std::filesystem::path& path) {
  std::ifstream file;
  file.rdbuf()->pubsetbuf(nullptr, 0);  // Reading ahead would break the order a live spool needs.
  file.open(path, std::ios::binary);
  SpoolContents contents{.path = path, .header = read_spool_header(file, path)};
  for (std::uint64_t offset = spool::kHeaderBytes; offset < contents.header.end_offset;) {
    const std::string bytes = read_spool_bytes(file, offset, sizeof(spool::ChunkHeader));
    auto header = ByteCursor(bytes).take<spool::ChunkHeader>();
    if (header.size_bytes > spool::kMaxChunkBytes ||
        sizeof(header) + header.used_bytes > header.size_bytes) {
      ++contents.damaged_parts;
      break;
    }
    std::string records = read_spool_bytes(file, offset + sizeof(header), header.used_bytes);
    records.resize(whole_record_bytes(records));
    if (records.size() != header.used_bytes) ++contents.damaged_parts;
    header.used_bytes = static_cast<std::uint32_t>(records.size());
    contents.chunks.push_back({header, offset + sizeof(header), std::hash<std::string>()(records)});
    offset += header.size_bytes;
  }
  return contents;
}

ChunkReader::ChunkReader(const std::filesystem::path& path)
    : path_(path), file_(path, std::ios::binary) {}

std::string_view ChunkReader::records_of(const SpoolChunk& chunk) {
  records_ = read_spool_bytes(file_, chunk.offset, chunk.header.used_bytes);
  if (std::hash<std::string>()(records_) == chunk.hash) return records_;
  throw Error(ErrorCode::kBadInput,
              about_file(path_, "the spool was replaced or removed while it was read. Try again."));
}

SpoolClock::SpoolClock(const SpoolContents& contents) : points_{contents.header.start} {
  std::vector<spool::ClockPoint> found;
  contents.for_each_record([&](const SpoolRecord& record, ByteCursor body) {
    if (record.type != spool::RecordType::kClock) return;
    found.push_back({record.ticks, body.take<std::int64_t>()});
  });
  std::sort(found.begin(), found.end(),
            [](const auto& left, const auto& right) { return left.ticks < right.ticks; });
  for (const spool::ClockPoint& point : found) {
    // Points that two threads took at once may disagree on which came first.
    if (point.ticks > points_.back().ticks && point.monotonic_ns > points_.back().monotonic_ns &&
        is_spool_time(point.monotonic_ns)) {
      points_.push_back(point);
    }
  }
}

std::optional<std::int64_t> SpoolClock::monotonic_ns(std::uint64_t ticks) const {
  const auto after = std::partition_point(points_.begin(), points_.end(),
                                          [&](const auto& point) { return point.ticks <= ticks; });
  if (after == points_.begin()) return std::nullopt;
  const spool::ClockPoint& before = *(after - 1);
  const double rate = after == points_.end() ? nanoseconds_per_tick(points_.front(), before)
                                             : nanoseconds_per_tick(before, *after);
  const double elapsed_ns = static_cast<double>(ticks - before.ticks) * rate;
  if (elapsed_ns >= static_cast<double>(kSpoolTimeLimitNs)) return std::nullopt;
  const std::int64_t ns = before.monotonic_ns + std::llround(elapsed_ns);
  return is_spool_time(ns) ? std::optional(ns) : std::nullopt;
}

}  // namespace weft::readers
