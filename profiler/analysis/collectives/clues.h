#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "storage/model/labels.h"

/// What one event's name and args say about the call that it is part of.
namespace weft::analysis {

/// The kinds of event that say something, the most telling first.
enum class Witness : std::uint8_t {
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

struct LabelClue {
  Witness witness = Witness::kNone;
  std::string_view op;  ///< What the name alone says.
};

/// One for each label. `is_communication` marks the labels of communication work.
std::vector<LabelClue> read_labels(const model::LabelTable& labels,
                                   const std::vector<bool>& is_communication);

struct Clue {
  std::string op;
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
  void fill_from(const Clue& other);
};

/// For an event whose witness is kSymmetricOperator or above.
Clue read_clue(const model::Label& label, const LabelClue& known, std::string_view args);

/// For a kernel, a copy or an XLA op.
Clue read_device_clue(const model::Label& label, std::string_view args);

}  // namespace weft::analysis
