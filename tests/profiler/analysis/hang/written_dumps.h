#pragma once

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>
#include <map>

#include "profiler/source/hang.h"
#include "tests/support/files.h"

namespace weft::test {

struct WrittenCall {
  std::string name = "all_reduce";
  int group = 0;
  std::string state = "completed";
  int elements = 8;
  std::optional<int> out_elements;
  bool is_in_batch = false;  ///< It has the numbers of the entry before it.
  bool is_left_out = false;
  std::string more;  ///< Members of its JSON, each with a comma after it.
};

/// A job's dumps as PyTorch's JSON. Group 0 has all ranks.
struct WrittenDumps {
  explicit WrittenDumps(int ranks) : calls(ranks), groups(1) {
    for (int rank = 0; rank < ranks; ++rank) groups[0].push_back(rank);
  }

  void add(const std::vector<int>& ranks, const WrittenCall& call) {
    for (const int rank : ranks) calls[rank].push_back(call);
  }
  void add_to_all(const WrittenCall& call) { add(groups[call.group], call); }
  void wait(const std::vector<int>& ranks, const std::string& name = "all_reduce", int group = 0) {
    add(ranks, {name, group, "scheduled"});
  }

  std::string json_of(int rank) const {
    std::vector<std::string> config;
    for (std::size_t group = 0; group < groups.size(); ++group) {
      if (std::ranges::count(groups[group], rank) == 0) continue;
      config.push_back(fmt::format(R"("{0}":{{"name":"{0}","desc":"{1}","ranks":"{2}"}})", group,
                                   group == 0 ? "default_pg" : "undefined", groups[group]));
    }
    std::vector<std::string> entries;
    std::map<int, std::array<int, 2>> counters;
    for (const WrittenCall& call : calls[rank]) {
      const bool is_message = call.name.starts_with("send") || call.name.starts_with("recv");
      std::array<int, 2>& own = counters[call.group];
      if (!call.is_in_batch) ++own[is_message && !miscounts ? 1 : 0];
      if (call.is_left_out) continue;
      const auto id = is_reset ? std::ssize(entries) : &call - calls[rank].data();
      entries.push_back(fmt::format(
          R"({{{}"record_id":{},"pg_id":{},"process_group":["{}","undefined"],"collective_seq_id":{},)"
          R"("p2p_seq_id":{},"profiling_name":"{}:{}","input_sizes":[[{}]],"output_sizes":[[{}]],)"
          R"("input_dtypes":["Float"],"state":"{}","time_created_ns":{},"timeout_ms":60000}})",
          call.more, id, call.group, call.group, own[0], own[1], back_end, call.name, call.elements,
          call.out_elements.value_or(call.elements), call.state, start_ns + id));
    }
    return fmt::format(R"({{"entries":[{}],{}"pg_config":{{{}}},"version":"2.10"}})",
                       fmt::join(entries, ","), more, fmt::join(config, ","));
  }

  /// `pattern` gets the rank.
  void write(const TempDir& folder, const std::string& pattern = "rank_{}") const {
    for (int rank = 0; rank < std::ssize(calls); ++rank)
      folder.write(fmt::format(fmt::runtime(pattern), rank), json_of(rank));
  }

  std::vector<std::vector<WrittenCall>> calls;
  std::vector<std::vector<int>> groups;
  std::string back_end = "nccl";
  bool miscounts = false;  ///< Messages raise the number of collectives, as in PyTorch 2.5.
  bool is_reset = false;   ///< The recorder was reset after the calls that are left out.
  std::string more;        ///< Members of each dump, each with a comma after it.
  std::int64_t start_ns = 1'800'000'000'000'000'000;
};

inline hang::Diagnosis diagnosis_of(const std::filesystem::path& path) {
  return source::diagnose_hang(std::array{path});
}

inline hang::Diagnosis diagnosis_of(const WrittenDumps& job) {
  const TempDir folder;
  job.write(folder);
  return diagnosis_of(folder.path());
}

/// As "never_arrived proof [3]", for each fault.
inline std::string verdict_of(const hang::Diagnosis& diagnosis) {
  std::vector<std::string> faults;
  faults.reserve(diagnosis.faults.size());
  for (const hang::Fault& fault : diagnosis.faults) {
    faults.push_back(fmt::format("{} {} {}", name_of(fault.cause), name_of(fault.certainty),
                                 fault.culprits.empty() ? fault.suspects : fault.culprits));
  }
  return faults.empty() ? "healthy" : fmt::to_string(fmt::join(faults, "; "));
}

inline std::string verdict_of(const WrittenDumps& job) { return verdict_of(diagnosis_of(job)); }

inline bool warns_of(const hang::Diagnosis& diagnosis, std::string_view code) {
  return std::ranges::count(diagnosis.warnings, code, &model::Warning::code) > 0;
}

/// Of four ranks, 2 misses the third all-reduce.
inline WrittenDumps job_without_rank_2() {
  WrittenDumps job(4);
  job.add_to_all({});
  job.add_to_all({});
  job.wait({0, 1, 3});
  return job;
}

/// The message of the Error(kBadInput) that reading the path throws.
inline std::string refusal_of(const std::filesystem::path& path) {
  try {
    return "not refused: " + verdict_of(diagnosis_of(path));
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kBadInput) throw;
    return error.what();
  }
}

}  // namespace weft::test
