#pragma once

#include <map>

#include "profiler/analysis/hang/stopped_job.h"

namespace weft::hang {

/// A collective or a message that some rank has got to, and not finished.
struct OpenCall {
  /// What keeps it from finishing. The first that holds is given.
  enum class Lack : std::uint8_t {
    kMembers,    ///< Those that are absent or behind.
    kAgreement,  ///< Its ranks made different calls.
    kGpus,       ///< Others have started or finished it, and the GPUs of `awaited` have not.
    kSilent,     ///< Only members that left no evidence.
    kUnnamed,    ///< Perhaps a member that nothing names.
    kNothing,
  };

  std::vector<CallId> inside;  ///< By rank. Never empty.
  std::vector<int> absent;     ///< They never made it.
  std::vector<int> behind;     ///< They made it, and are stuck in an earlier call.
  std::vector<int> finished;
  std::vector<int> silent;
  Lack lack = Lack::kNothing;
  std::vector<int> awaited;  ///< Ascending.
};

/// Where a rank stands. Its host may run far ahead, so what counts is the first unfinished call
/// after the last finished one. It has also got to the asynchronous calls that it has left behind.
struct Standing {
  std::optional<std::uint32_t> stuck_in;  ///< In its entries.
  struct Reached {
    std::uint32_t entry = 0;
    std::uint32_t call = 0;  ///< In WaitGraph::calls().
    /// A message that it has left behind. Ranks post those long before they need them.
    bool is_posted = false;
  };
  std::vector<Reached> reached;  ///< The one that it is stuck in comes last.
};

/// Ranks and calls that wait for nothing but each other.
struct Knot {
  std::vector<int> ranks;  ///< Both ascend.
  std::vector<std::uint32_t> calls;
  /// Where the waits end instead if no rank waits for the messages that it has posted. Empty if
  /// that changes nothing.
  std::vector<Knot> cores;
};

/// Ranks wait for calls, and calls for ranks.
class WaitGraph {
 public:
  explicit WaitGraph(const StoppedJob& job);

  const std::vector<OpenCall>& calls() const { return calls_; }
  const Standing& standing(int rank) const { return standings_[rank]; }
  /// The calls whose `awaited` has this rank.
  const std::vector<std::uint32_t>& awaiting(int rank) const { return awaiting_[rank]; }
  /// The open call that this entry is, if its rank has got to it.
  const OpenCall* reached(CallId id) const;

  /// Where all waits end, if the `explained` ranks are taken to wait for nothing. A rank that
  /// nothing waits for is not listed.
  std::vector<Knot> ends(const std::vector<bool>& explained) const;

 private:
  /// The group, and then the number of a collective, or the sender and the receiver.
  using Key = std::tuple<std::uint32_t, std::int64_t, int, int>;

  Key key_of(CallId id) const;
  void find_standing(const calls::Dump& dump);
  void mark_as_blocking(const OpenCall& call);
  bool is_in_batch(CallId id) const;
  void sort_peer(OpenCall& call, int peer) const;
  bool is_stuck_before(const Member& member, std::int64_t number) const;
  void sort_members(OpenCall& call) const;
  void find_lack(OpenCall& call, bool has_mismatch) const;
  bool is_far_behind(const OpenCall& call) const;

  const StoppedJob& job_;
  std::vector<OpenCall> calls_;
  std::map<Key, std::uint32_t> places_;
  std::vector<Standing> standings_;
  std::vector<std::vector<std::uint32_t>> awaiting_;
};

std::vector<int> ranks_of(const std::vector<CallId>& ids);

}  // namespace weft::hang
