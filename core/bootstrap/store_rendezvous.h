#pragma once

#include "core/runtime/call_info.h"
#include "weft/communicator.h"

namespace weft::core {

/// The ranks meet in Options::store, where keys of earlier meetings may still lie:
///
///   weft/meeting   Rank 0 sets it to a new random name, N.
///   weft/N/R       Rank R answers each name that it sees, with a random number and its host.
///   weft/N/all     Rank 0 lists the answers. A rank believes only a list that has its own.
class StoreRendezvous {
 public:
  /// Collective and blocking. At the deadline, it names the ranks that have not come.
  StoreRendezvous(const Options& options, const Membership& membership);

  /// The same on all ranks, and new.
  const std::string& name() const { return name_; }
  /// Whether all ranks can reach one local socket, and so share memory.
  bool is_on_one_host() const { return is_on_one_host_; }

  /// Rank 0 tells the others one more thing, for which they wait.
  void tell(const std::string& text) const;
  std::string hear() const;

 private:
  using Answers = std::vector<std::string>;  ///< By rank; empty for one that has not come.

  std::string key(std::string_view last) const;
  void read_missing(Answers& answers) const;
  Answers lead(const std::string& own);
  Answers follow(const std::string& own);
  void check(const Answers& answers);
  /// Asks until `is_done`, or for `patience`.
  template <typename IsDone>
  bool poll(std::chrono::milliseconds patience, const IsDone& is_done) const;

  const Options& options_;
  CallInfo call_;
  std::string name_;
  bool is_on_one_host_ = true;
};

}  // namespace weft::core
