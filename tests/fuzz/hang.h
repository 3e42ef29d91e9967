#pragma once

#include "profiler/analysis/hang/diagnose.h"
#include "tests/fuzz/targets.h"

namespace weft::fuzz {

/// Whatever a reader gives, the diagnosis must hold together.
inline void check_diagnosis(calls::Evidence evidence) {
  // A changed digit can make a job of a million ranks, which only takes time.
  constexpr int kMostFuzzedRanks = 1000;
  if (evidence.rank_count > kMostFuzzedRanks) return;
  const hang::Diagnosis said = hang::diagnose(std::move(evidence));
  for (const hang::Fault& fault : said.faults) {
    require(fault.culprits.empty() != fault.suspects.empty(), "a fault has culprits or suspects");
    require(fault.call.group < said.groups.size(), "a fault is in a known group");
    for (const int rank : fault.culprits)
      require(said.ranks.at(rank).role == hang::Role::kCulprit, "a culprit has that role");
    for (const std::string& text : {fault.what, fault.evidence, fault.next})
      require(text.find_first_of("\n\x1B") == std::string::npos, "sentences are printable");
  }
  std::vector<int> waits(said.ranks.size());
  for (const hang::Wait& wait : said.waits) {
    for (const int rank : wait.ranks) require(++waits.at(rank) == 1, "a rank has one wait");
  }
}

}  // namespace weft::fuzz
