#pragma once

#include <set>
#include <string>
#include <vector>

#include "profiler/analysis/hang/diagnosis.h"

/// Folds the ranks of a hung job that agree, so that its picture has one size for any job.
namespace weft::timeline {

/// Text whose middle part is the one to cut where room is short.
struct Phrase {
  std::string start;
  std::string middle;
  std::string end;

  std::string text() const { return start + middle + end; }
};

/// What the calls of one or more ranks have in common. Its texts are printable.
class FoldedCall {
 public:
  explicit FoldedCall(const hang::Call& call);
  void add(const hang::Call& call);

  hang::CallState state() const { return common_.state; }
  /// "all_reduce #10", "recv #7-9 from rank 3", "several ops".
  Phrase name() const;
  /// "tp (3)", "511 tp groups".
  Phrase group(const hang::Diagnosis& diagnosis) const;
  bool is_same_collective(const FoldedCall& other) const;
  /// These two are empty where the ranks differ.
  std::string tensors() const;
  std::string source() const;

 private:
  hang::Call common_;
  std::int64_t last_number_;
  std::set<std::uint32_t> groups_;
};

/// For each group, a number that it shares with those that serve the same purpose for other ranks,
/// as all the tensor-parallel groups of a job do.
std::vector<int> group_kinds(const hang::Diagnosis& diagnosis);

struct FoldedRanks {
  std::vector<int> ranks;
  hang::Role role = hang::Role::kIdle;
  bool has_evidence = true;
  int distance = 0;  ///< The least of theirs, as in hang::Wait.
  /// From the first call that has not finished, and backwards from the one before that. Each ends
  /// where the ranks stop agreeing.
  std::vector<FoldedCall> from_stop;
  std::vector<FoldedCall> before_stop;
};

/// Those at fault come first, then the others by how directly they wait for those. It folds no more
/// than a picture needs, and never ranks of different roles.
std::vector<FoldedRanks> fold_ranks(const hang::Diagnosis& diagnosis);

constexpr bool is_blamed(hang::Role role) {
  return role == hang::Role::kCulprit || role == hang::Role::kSuspect;
}

}  // namespace weft::timeline
