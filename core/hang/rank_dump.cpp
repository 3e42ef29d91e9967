#include "core/hang/rank_dump.h"

#include <fmt/format.h>

#include <algorithm>
#include <thread>

namespace weft::core {
namespace {

// How often a rank that seems stuck looks for the job's folder.
constexpr std::chrono::milliseconds kLookPeriod{100};
// After a timeout, which has taken far longer, the others get a few looks' time for their dumps.
constexpr auto kTimeForOthers = 3 * kLookPeriod;
// A group's latest finished calls show what led to the fault. More would only fill the disk.
constexpr std::ptrdiff_t kFinishedCallsKept = 128;

struct RankDumps {
  std::mutex mutex;
  std::vector<std::weak_ptr<RankDump>> all;
  std::atomic<std::chrono::steady_clock::time_point> last_look;
};

// Never destroyed: a group may fail while the process exits.
RankDumps& rank_dumps() {
  static auto* const dumps = new RankDumps;
  return *dumps;
}

std::vector<std::shared_ptr<RankDump>> live_dumps() {
  std::vector<std::shared_ptr<RankDump>> live;
  for (const auto& entry : rank_dumps().all) {
    if (auto dump = entry.lock()) live.push_back(std::move(dump));
  }
  return live;
}

void trim_calls(std::vector<LoggedCall>& calls, std::optional<std::int64_t> timeout_ns) {
  // A rank that comes after the deadline must still show as the one that was absent.
  std::erase_if(
      calls, [&](const LoggedCall& call) { return timeout_ns && call.created_ns > *timeout_ns; });
  const auto unfinished = std::ranges::find_if(
      calls, [](const LoggedCall& call) { return call.state != LoggedCall::State::kCompleted; });
  calls.erase(calls.begin(), unfinished - std::min(unfinished - calls.begin(), kFinishedCallsKept));
}

std::string shell_word(const std::string& text) {
  const auto is_plain = [](unsigned char letter) {
    return std::isalnum(letter) != 0 ||
           std::string_view("/._-").find(static_cast<char>(letter)) != std::string_view::npos;
  };
  if (std::ranges::all_of(text, is_plain)) return text;
  std::string word = "'";
  for (const char letter : text) word += letter == '\'' ? "'\\''" : std::string(1, letter);
  return word + "'";
}

}  // namespace

RankDump::RankDump(std::string job_name, int global_rank, const JobId& job)
    : job_name_(std::move(job_name)), global_rank_(global_rank), job_(job), folder_(job) {}

std::optional<JobId> RankDump::find_job(const std::string& job_name, int global_rank) {
  const std::lock_guard lock(rank_dumps().mutex);
  std::optional<JobId> job;
  for (const auto& dump : live_dumps()) {
    if (dump->job_name_ == job_name && dump->global_rank_ == global_rank && !dump->is_written_)
      job = dump->job_;
  }
  return job;
}

std::shared_ptr<RankDump> RankDump::join(const std::string& job_name, int global_rank,
                                         const JobId& job) {
  RankDumps& dumps = rank_dumps();
  const std::lock_guard lock(dumps.mutex);
  for (const auto& dump : live_dumps()) {
    if (dump->job_ == job && dump->global_rank_ == global_rank) return dump;
  }
  std::erase_if(dumps.all, [](const auto& entry) { return entry.expired(); });
  auto dump = std::make_shared<RankDump>(job_name, global_rank, job);
  dumps.all.push_back(dump);
  return dump;
}

void RankDump::add_group(std::uint64_t number, Source source) {
  const std::lock_guard lock(mutex_);
  groups_[number] = std::move(source);
}

void RankDump::remove_group(std::uint64_t number) {
  const std::lock_guard lock(mutex_);
  groups_.erase(number);
}

void RankDump::write_once() {
  if (is_written_) return;
  const std::optional<std::int64_t> timeout_ns = folder_.first_timeout_ns();
  std::vector<GroupCalls> groups;
  for (const auto& [number, source] : groups_) {
    trim_calls(groups.emplace_back(source()).calls, timeout_ns);
  }
  folder_.write_dump(global_rank_, dump_json(groups));
  is_written_ = true;
}

std::string RankDump::write_after(ErrorCode failure) {
  if (folder_.is_off()) return "";
  const std::string folder = shell_word(folder_.path());
  try {
    const std::lock_guard lock(mutex_);
    if (has_failed_)
      return fmt::format(" For this rank's first failure, run `weft hang {}`.", folder);
    folder_.make();
    if (failure == ErrorCode::kTimeout) {
      folder_.note_timeout(
          std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count());
    }
    write_once();
    has_failed_ = true;
  } catch (const std::system_error& error) {
    return fmt::format(
        " No hang dump could be written to {}: {}. Set WEFT_HANG_DIR to another folder.", folder,
        error.code().message());
  }
  if (failure == ErrorCode::kTimeout) std::this_thread::sleep_for(kTimeForOthers);
  return fmt::format(" To see which rank is at fault, run `weft hang {}`.", folder);
}

void RankDump::write_if_asked(std::chrono::nanoseconds waited, std::chrono::nanoseconds timeout) {
  // Ordinary waits, even for a checkpoint, must not keep a shared file system busy.
  if (waited < timeout / 2) return;
  RankDumps& dumps = rank_dumps();
  const auto now = std::chrono::steady_clock::now();
  if (now - dumps.last_look.load() < kLookPeriod) return;
  dumps.last_look = now;
  std::unique_lock list_lock(dumps.mutex);
  const auto live = live_dumps();
  list_lock.unlock();
  for (const auto& dump : live) {
    try {
      if (dump->is_written_ || !dump->folder_.exists()) continue;
      const std::lock_guard lock(dump->mutex_);
      dump->write_once();
    } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch)
      // If this rank fails too, its error will say so.
    }
  }
}

}  // namespace weft::core
