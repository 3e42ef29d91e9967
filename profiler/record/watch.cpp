#include "profiler/record/watch.h"

#include <fmt/format.h>

#include <algorithm>
#include <fstream>
#include <utility>

#include "profiler/spool/format.h"
#include "profiler/spool/tick_clock.h"

namespace weft::record {
namespace {

/// The folder may be on a file system that thousands of ranks share, so it is visited ever more
/// seldom: after this share of the time so far, up to a limit. Only a SIGKILL for weft itself loses
/// what was seen in between.
constexpr std::int64_t kVisitsPerAge = 16;
constexpr std::int64_t kLongestBetweenVisitsNs = 5'000'000'000;

std::int64_t monotonic_now_ns() { return spool::read_clock_ns(CLOCK_MONOTONIC); }

/// One that has ended stays listed, in state Z, until its launcher asks for it.
bool is_running(std::uint32_t process_id) {
  const std::string status = spool::first_line(fmt::format("/proc/{}/stat", process_id).c_str());
  const std::size_t name_end = status.rfind(") ");
  return name_end != std::string::npos && status[name_end + 2] != 'Z';
}

/// Empty if the spool is from another host or a container, whose process ids mean nothing here.
std::optional<spool::FileHeader> local_header_of(const std::filesystem::path& file) {
  spool::FileHeader header;
  std::ifstream(file, std::ios::binary).read(reinterpret_cast<char*>(&header), sizeof(header));
  decltype(header.host) host{};
  gethostname(host.data(), host.size() - 1);
  const bool is_local =
      host == header.host && header.process_namespace == spool::namespace_id("pid");
  return is_local ? std::optional(header) : std::nullopt;
}

}  // namespace

ProcessWatch::ProcessWatch(const Session& session)
    : session_(session), start_ns_(monotonic_now_ns()) {}

void ProcessWatch::look() {
  const std::int64_t now_ns = monotonic_now_ns();
  if (now_ns < next_write_ns_) return check_processes();
  finish();
  next_write_ns_ = now_ns + std::min((now_ns - start_ns_) / kVisitsPerAge, kLongestBetweenVisitsNs);
}

void ProcessWatch::note_stop() {
  if (stop_ns_ != 0) return;
  stop_ns_ = monotonic_now_ns();
  finish();
}

void ProcessWatch::finish() {
  find_spools();
  check_processes();
  write_notes();
}

void ProcessWatch::find_spools() try {
  for (const std::filesystem::path& file : session_.spools()) {
    const auto [entry, is_new] = spools_.try_emplace(file);
    if (const auto header = is_new ? local_header_of(file) : std::nullopt)
      entry->second = {header->process_id, header->start.monotonic_ns};
  }
} catch (const std::exception&) {  // NOLINT(bugprone-empty-catch)
  // Saving the run meets the same fault, and reports it.
}

void ProcessWatch::check_processes() {
  for (auto& [file, watched] : spools_) {
    if (watched.process_id == 0) continue;
    const std::int64_t now_ns = monotonic_now_ns();
    if (is_running(watched.process_id)) {
      watched.seen_ns = now_ns;
    } else {
      watched.process_id = 0;
    }
    watched.is_written = false;
  }
}

void ProcessWatch::write_notes() {
  for (auto& [file, watched] : spools_) {
    if (std::exchange(watched.is_written, true) || watched.seen_ns == 0) continue;
    const spool::WatchNotes notes = {watched.seen_ns, stop_ns_, watched.process_id == 0 ? 1U : 0U};
    std::fstream(file, std::ios::binary | std::ios::in | std::ios::out)
        .seekp(offsetof(spool::FileHeader, watched))
        .write(reinterpret_cast<const char*>(&notes), sizeof(notes));
  }
}

}  // namespace weft::record
