#pragma once

#include "profiler/calls/arguments.h"
#include "storage/model/warnings.h"

/// What the ranks of a job that hung have left: their latest calls, and how far each got.
namespace weft::calls {

/// Ranks are numbered below this. It is several times the largest jobs.
inline constexpr int kMostRanks = 1 << 20;

struct DumpedGroup {
  std::string name;
  std::string description;
  std::vector<int> members;  ///< In group order.
  /// Nothing lists its members. Those here were seen to use it, and there may be others.
  bool is_partial = false;
  bool has_messages = false;
  std::int64_t local_id = 0;  ///< A member's own number for it, which rises as groups are made.
};

/// What many calls have in common.
struct Signature {
  Arguments arguments;  ///< Without the group.
  std::string op;       ///< For people, as are the tensors.
  std::string tensors;
  std::optional<std::int64_t> own_position;  ///< In the group, for a send or a receive.
};

enum class EntryState : std::uint8_t {
  kFinished,
  kUnknown,  ///< It may have finished, failed or been aborted.
  kQueued,   ///< Or running, if the back end does not tell.
  kStarted,
};

/// A call. A batch of collectives is one; the messages of a batch share a number.
struct Entry {
  std::int64_t number = 0;  ///< From 1 in its group, collectives and messages apart.
  std::uint32_t group = 0;
  std::uint32_t signature = 0;
  std::uint32_t source = 0;
  EntryState state = EntryState::kFinished;
  bool is_message = false;
  bool follows_gap = false;  ///< Finished calls were left out just before it.
};

struct Dump {
  int rank = 0;
  std::vector<Entry> entries;  ///< Oldest first. The numbers of a group's collectives rise.
  /// By group: the number of the last launch, which may be that of a message.
  std::vector<std::pair<std::uint32_t, std::int64_t>> last_launches;
  bool is_complete = false;       ///< It has every call since the process started.
  bool is_filtered = false;       ///< Finished calls may be left out, even the latest.
  bool is_on_host = false;        ///< Its back end uses no GPU.
  bool is_launches_only = false;  ///< Its calls were queued on a GPU, and no state is known.
  bool has_timed_out = false;
  bool has_exited = false;  ///< Its process ended while others went on.
};

struct Evidence {
  std::string name;
  bool is_from_log = false;
  bool was_moving = false;  ///< The job was stopped while it ran, so only disagreements count.
  int rank_count = 0;       ///< Above every rank that is named here.
  std::vector<DumpedGroup> groups;  ///< A rank is a member of each that it uses.
  std::vector<Signature> signatures;
  std::vector<std::string> sources{""};  ///< Lines of the user's code.
  std::vector<Dump> dumps;               ///< By rank, and at most one for each.
  std::vector<model::Warning> warnings;
};

}  // namespace weft::calls
