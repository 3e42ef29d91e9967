#include "profiler/analysis/whatif/gemm_shapes.h"

#include <algorithm>
#include <charconv>
#include <utility>

#include "profiler/analysis/args.h"
#include "profiler/analysis/ranks/launches.h"

namespace weft::analysis::whatif {
namespace {

/// The extents in `text`, skipping whatever lies between them.
std::vector<double> extents_in(std::string_view text) {
  std::vector<double> extents;
  for (const char *next = text.data(), *end = next + text.size(); next < end;) {
    std::uint64_t value = 0;
    const auto parsed = std::from_chars(next, end, value);
    if (parsed.ec == std::errc()) extents.push_back(static_cast<double>(value));
    next = std::max(parsed.ptr, next + 1);
  }
  return extents;
}

std::optional<double> number_arg(std::string_view args, std::string_view quoted_key) {
  const std::vector<double> numbers = extents_in(arg_text(args, quoted_key));
  return numbers.size() == 1 ? std::optional(numbers[0]) : std::nullopt;
}

GemmFacts operator_facts(const Role& role, std::string_view args) {
  std::string_view dims = arg_text(args, "\"Input Dims\"");
  if (role.is(Tag::kBiasFirst)) dims.remove_prefix(std::min(dims.find(']'), dims.size()));
  const std::vector<double> mkkn = extents_in(dims);
  if (mkkn.size() < 4 || mkkn[1] != mkkn[2]) return {};
  return {mkkn[0] * mkkn[1], mkkn[2] * mkkn[3], mkkn[0] * mkkn[3], std::nullopt, std::nullopt};
}

}  // namespace

std::map<EventId, GemmFacts> read_gemms(const RankTrace& rank, const std::vector<EventId>& gemms) {
  std::map<EventId, GemmFacts> facts;
  const auto is_operator = [](const Role& role) { return role.is(Tag::kGemmOperator); };
  const std::vector<EventId> operators =
      rank.view.on_device() ? find_launching_ranges(rank.view, gemms, is_operator) : gemms;
  std::multimap<EventId, EventId> described;  // In event order, in which args are quick to read.
  for (std::size_t i = 0; i < gemms.size(); ++i) {
    facts[gemms[i]] = {};
    if (operators[i] != kNoEvent) described.emplace(operators[i], gemms[i]);
  }
  model::ArgsReader reader(rank.view.events.args);
  for (const auto& [describer, gemm] : described) {
    const std::string_view args = reader.at(describer);
    const Role& role = rank.view.role_of(describer);
    facts[gemm] = role.category == Category::kWeftCompute
                      ? GemmFacts{.b_bytes = number_arg(args, "\"bytes\""),
                                  .sequence = number_arg(args, "\"sequence\"")}
                      : operator_facts(role, args);
  }
  return facts;
}

}  // namespace weft::analysis::whatif
