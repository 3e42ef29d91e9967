#pragma once

#include <functional>
#include <map>
#include <mutex>

#include "core/hang/dump_folder.h"
#include "core/hang/dump_json.h"

namespace weft::core {

/// The one dump that a rank may leave, of all its groups in a job. Any thread may call it.
class RankDump {
 public:
  using Source = std::function<GroupCalls()>;

  /// The job, not yet failed, in which this process last joined as `global_rank`. Communicators
  /// that connect on their own use this to find that they belong together.
  static std::optional<JobId> find_job(const std::string& job_name, int global_rank);
  static std::shared_ptr<RankDump> join(const std::string& job_name, int global_rank,
                                        const JobId& job);
  RankDump(std::string job_name, int global_rank, const JobId& job);

  void add_group(std::uint64_t number, Source source);
  void remove_group(std::uint64_t number);

  /// Threads that race may get the same number, which costs less than keeping them apart.
  std::uint64_t next_order() {
    const std::uint64_t order = calls_.load(std::memory_order_relaxed);
    calls_.store(order + 1, std::memory_order_relaxed);
    return order;
  }

  /// For a timeout, a mismatch or a lost peer. Returns what to add to the error's message.
  std::string write_after(ErrorCode failure);

  /// For a wait that has lasted `waited`. A launcher ends all ranks once one has failed, so those
  /// that are stuck in other groups write their dumps as soon as the job's folder appears.
  static void write_if_asked(std::chrono::nanoseconds waited, std::chrono::nanoseconds timeout);

 private:
  void write_once();

  std::string job_name_;
  int global_rank_;
  JobId job_;
  DumpFolder folder_;
  std::atomic<std::uint64_t> calls_ = 0;
  std::atomic<bool> is_written_ = false;

  std::mutex mutex_;
  std::map<std::uint64_t, Source> groups_;
  bool has_failed_ = false;
};

}  // namespace weft::core
