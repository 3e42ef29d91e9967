#include "profiler/analysis/whatif/gemm_shapes.h"

#include <algorithm>
#include <charconv>
#include <utility>

#include "profiler/analysis/findings/arg_text.h"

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

GemmFacts operator_facts(std::string_view name, std::string_view args) {
  std::string_view dims = arg_text(args, "\"Input Dims\"");
  if (name == "aten::addmm")
    dims.remove_prefix(std::min(dims.find(']'), dims.size()));  // The bias.
  const std::vector<double> mkkn = extents_in(dims);
  if (mkkn.size() < 4 || mkkn[1] != mkkn[2]) return {};
  return {mkkn[0] * mkkn[1], mkkn[2] * mkkn[3], mkkn[0] * mkkn[3], std::nullopt, std::nullopt};
}

/// Pairs of the event whose args describe a GEMM, and that GEMM.
std::vector<std::pair<model::EventId, model::EventId>> find_describers(
    const Subject& rank, const std::vector<model::EventId>& gemms) {
  std::vector<std::pair<model::EventId, model::EventId>> described;
  const model::Events& events = rank.events();
  if (rank.work.basis == Basis::kHost) {
    for (const model::EventId gemm : gemms) described.emplace_back(gemm, gemm);
    return described;
  }
  std::vector<model::EventId> launches;
  launches.reserve(gemms.size());
  for (const model::EventId gemm : gemms) launches.push_back(rank.view.launch_of(gemm));
  const Nesting nesting(rank.view.rank, rank.view.labels, std::move(launches));
  for (const model::EventId gemm : gemms) {
    const model::EventId op = nesting.innermost(
        rank.view.launch_of(gemm),
        [&](model::EventId event) { return rank.labels.is_operator[events.label[event]]; });
    if (op != kNoEvent) described.emplace_back(op, gemm);
  }
  return described;
}

}  // namespace

std::map<model::EventId, GemmFacts> read_gemms(const Subject& rank,
                                               const std::vector<model::EventId>& gemms) {
  std::map<model::EventId, GemmFacts> facts;
  if (gemms.empty()) return facts;
  for (const model::EventId gemm : gemms) facts[gemm] = {};
  auto described = find_describers(rank, gemms);
  std::sort(described.begin(), described.end());
  model::ArgsReader reader(rank.events().args);
  for (const auto& [describer, gemm] : described) {
    const std::string_view args = reader.at(describer);
    const model::Label& label = rank.run.labels[rank.events().label[describer]];
    facts[gemm] = label.category == "weft_compute"
                      ? GemmFacts{.b_bytes = number_arg(args, "\"bytes\""),
                                  .sequence = number_arg(args, "\"sequence\"")}
                      : operator_facts(label.name, args);
  }
  return facts;
}

}  // namespace weft::analysis::whatif
