#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "profiler/analysis/ranks/rank_view.h"

/// What one event's name and args say about the call that it is part of.
namespace weft::analysis {

/// The kinds of event that say something, the most telling first.
enum class FactSource : std::uint8_t {
  kWeft,          ///< weft's own NVTX payload.
  kOperator,      ///< c10d::allreduce_ and the like.
  kParamComms,    ///< record_param_comms.
  kBackendRange,  ///< nccl:all_reduce, gloo:all_reduce.
  kNcclRange,     ///< NCCL's own NVTX ranges.
  kFusedRange,    ///< Async tensor parallel.
  kSymmetricOperator,
  kPlumbing,  ///< Says nothing, and is no use as a call's issuer either.
  kNone,
};

FactSource source_of(const Role& role);

struct CallFacts {
  Op op = Op::kUnknown;
  std::string dtype;
  std::optional<std::int64_t> bytes;
  std::optional<std::int64_t> bytes_per_rank;  ///< To be multiplied by the group's size.
  std::optional<std::int64_t> in_elems;
  std::optional<std::int64_t> out_elems;
  std::vector<std::int64_t> in_splits;  ///< In rows or in elements.
  std::vector<std::int64_t> out_splits;
  std::optional<std::int64_t> sequence;
  std::optional<int> peer;
  std::optional<int> position;  ///< The rank's own place in the group.
  std::optional<int> group_size;
  std::string group;
  std::string group_description;
  std::string group_ranks;  ///< As the trace wrote them.

  /// Takes from `other` what is still unknown here.
  void fill_from(const CallFacts& other);
};

/// For an event whose source is kSymmetricOperator or above.
CallFacts read_facts(const RankView& view, EventId event, std::string_view args);

/// For a kernel, a copy or an XLA op.
CallFacts read_device_facts(const Role& role, std::string_view args);

}  // namespace weft::analysis
