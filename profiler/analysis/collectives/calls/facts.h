#pragma once

#include <map>
#include <tuple>
#include <unordered_map>

#include "profiler/analysis/args.h"
#include "profiler/analysis/collectives/calls.h"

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

/// Its splits count rows or elements.
struct CallFacts : CallArguments, CallHints, GroupText {
  /// Takes from `other` what is still unknown here.
  void fill_from(const CallFacts& other);
};

/// An operator's positional arguments.
class OperatorInputs {
 public:
  explicit OperatorInputs(const Fields& args)
      : shapes_(args.text("Input Dims")),
        types_(args.text("Input type")),
        values_(args.text("Concrete Inputs")) {}

  std::size_t size() const { return shapes_.size(); }
  std::string_view shape(std::size_t index) const { return shapes_.item(index); }
  std::string_view value(std::size_t index) const { return values_.item(index); }
  std::string_view type(std::size_t index) const { return types_.item(index); }
  std::optional<std::int64_t> elements(std::size_t index) const;
  /// The elements of each tensor of a list. Empty for anything else.
  std::vector<std::int64_t> list_elements(std::size_t index) const;

 private:
  Fields shapes_;
  Fields types_;
  Fields values_;
};

/// For an event whose source is kSymmetricOperator or above.
CallFacts read_facts(const RankView& view, EventId event, std::string_view args);

/// For a kernel, a copy or an XLA op.
CallFacts read_device_facts(const Role& role, std::string_view args);

/// What one rank's host events say. Those that belong to one call without enclosing each other are
/// tied together.
struct HostFacts {
  using PayloadKey = std::tuple<std::optional<std::int64_t>, std::optional<int>, Op, std::string>;
  static PayloadKey key_of(const CallFacts& of) {
    return {of.sequence, of.position, of.op, of.group_name};
  }

  std::unordered_map<EventId, CallFacts> facts;    ///< Of the events that say something.
  std::unordered_map<EventId, EventId> operators;  ///< The c10d operator that queued a gloo span.
  std::map<PayloadKey, EventId> whole_calls;       ///< The range around all pieces of a weft call.
};

HostFacts read_host_facts(const RankView& view);

}  // namespace weft::analysis
