#pragma once

#include "profiler/calls/evidence.h"

namespace weft::readers {

/// Gathers what PyTorch's NCCL watchdog printed, from logs in which the ranks' lines interleave.
class WatchdogLog {
 public:
  /// Takes the text in pieces of any size.
  void add(std::string_view text);
  void end_file();

  /// Whether some rank has reported a call that timed out.
  bool has_timeout() const;
  calls::Evidence evidence() const;

  /// One message of a rank's.
  struct Report {
    std::optional<int> rank;  ///< If a prefix tells.
    int position = 0;         ///< In the group.
    std::optional<std::string> group;
    std::string description;
    std::optional<std::int64_t> failed;  ///< The number of the call that timed out.
    std::string op;
    std::optional<std::int64_t> in_elems;
    std::optional<std::int64_t> out_elems;
    std::optional<std::int64_t> last_enqueued;
    std::optional<std::int64_t> last_completed;
  };

 private:
  void end_line();
  void read_messages(std::string_view text, std::optional<int> rank);

  std::string line_;
  /// A message that another rank's broke into. Its rest comes on a line without a prefix.
  std::optional<std::pair<std::string, std::optional<int>>> broken_;
  std::vector<Report> reports_;
  int rank_count_ = 0;
  bool has_prefixes_ = false;
};

/// Each rank's calls, from its reports. Without `has_prefixes`, positions are taken for ranks.
calls::Evidence evidence_of_reports(std::vector<WatchdogLog::Report> reports, bool has_prefixes,
                                    int rank_count);

}  // namespace weft::readers
