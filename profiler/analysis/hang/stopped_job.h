#pragma once

#include "profiler/calls/check.h"
#include "profiler/calls/evidence.h"

namespace weft::hang {

using calls::CallId;

/// How far a member has got in its group's collectives.
struct Member {
  int rank = 0;
  std::vector<std::uint32_t> entries;  ///< Its collectives there, by rising number.
  std::int64_t last_made = 0;
  bool is_exact = false;  ///< Otherwise later calls may have been left out of its dump.
};

/// Ranks that made different calls where they should have made one.
struct Mismatch {
  calls::FaultKind kind = calls::FaultKind::kOp;
  std::vector<CallId> differing;
  std::vector<CallId> majority;
  bool is_tie = false;
};

/// The evidence after the ranks have been checked against each other: every call has either
/// finished or not. A CallId counts in the entries of a rank's dump.
class StoppedJob {
 public:
  explicit StoppedJob(calls::Evidence evidence);
  StoppedJob(const StoppedJob&) = delete;
  StoppedJob& operator=(const StoppedJob&) = delete;

  const calls::Evidence& evidence() const { return evidence_; }
  int rank_count() const { return evidence_.rank_count; }
  /// Null if the rank left none.
  const calls::Dump* dump(int rank) const { return dumps_[rank]; }
  const calls::Entry& entry(CallId id) const { return dumps_[id.rank]->entries[id.index]; }
  const calls::Signature& signature(CallId id) const {
    return evidence_.signatures[entry(id).signature];
  }
  const calls::DumpedGroup& group(CallId id) const { return evidence_.groups[entry(id).group]; }
  bool is_finished(CallId id) const { return entry(id).state == calls::EntryState::kFinished; }
  /// The other end of a message.
  int peer(CallId id) const { return group(id).members[signature(id).arguments.peer.value_or(0)]; }

  /// Those that left a dump, by rank. Empty for a group without collectives.
  const std::vector<Member>& members(std::uint32_t group) const { return members_[group]; }
  const Member* member(std::uint32_t group, int rank) const;
  /// The member's collective of this number, if its dump has it.
  std::optional<CallId> find(const Member& member, std::int64_t number) const;

  const std::vector<Mismatch>& mismatches() const { return mismatches_; }

 private:
  void list_members();
  void settle_last_made(std::uint32_t group);
  void doubt_impossible_finishes();
  std::int64_t first_open(std::uint32_t group);
  std::vector<bool> may_wait_for_silent_rank() const;
  void settle_states(const std::vector<CallId>& never_finishes);

  calls::Evidence evidence_;
  std::vector<calls::Dump*> dumps_;
  std::vector<std::vector<Member>> members_;
  std::vector<Mismatch> mismatches_;
};

}  // namespace weft::hang
