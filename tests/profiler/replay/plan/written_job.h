#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "profiler/replay/plan/plan.h"

/// Small execution traces, written in the layout of each schema.
namespace weft::test {

using Sizes = std::vector<std::int64_t>;

enum class Schema : std::uint8_t { kFlat, kNested, kNamedGroups, kAttributes, kStrides };

/// A `record_param_comms` node. A wait or a barrier has no `in`.
struct Record {
  std::string name;
  std::string in;
  std::string out;
  Sizes in_splits;
  Sizes out_splits;
  int peer = 0;
  std::string group = "0";
  int sequence = 0;  ///< 0 gives it a number that no wait has.
  std::string type = "float";
};

std::string tensor(std::int64_t elements, int element_bytes = 4);
std::string tensors(const Sizes& elements);

Record all_reduce_of(std::int64_t elements, const std::string& group = "0", int sequence = 0);
Record message(const std::string& op, std::int64_t elements, int peer, int sequence = 0);
Record wait_for(int sequence, const std::string& group = "");
Record step_mark(int number);

/// Group "0" and group "1" hold all `ranks`, and group "2" ranks 0 and 2.
std::string trace_text(const std::vector<Record>& records, int ranks,
                       Schema schema = Schema::kStrides);

using Job = std::vector<std::vector<Record>>;

replay::Plan plan_of(const Job& job, const replay::PlanOptions& options = {},
                     Schema schema = Schema::kStrides);
replay::Plan plan_of_file(std::string_view name, const std::string& text,
                          const replay::PlanOptions& options = {});
/// The message of the Error(kBadInput) that planning throws.
std::string refusal_of(const Job& job);

const replay::Signature& call_of(const replay::Plan& plan, int rank, std::size_t index);
bool assumes(const replay::Plan& plan, std::string_view code);

}  // namespace weft::test
