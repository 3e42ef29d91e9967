#include "profiler/analysis/whatif/gemm_shapes.h"

#include <algorithm>
#include <charconv>
#include <tuple>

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
  std::vector<model::EventId> operators;
  for (model::EventId event = 0; event < events.size(); ++event) {
    if (rank.labels.is_operator[events.label[event]]) operators.push_back(event);
  }
  if (operators.empty()) return described;
  const auto earlier = [&](model::EventId a, model::EventId b) {
    return std::tie(events.track[a], events.start_ns[a]) <
           std::tie(events.track[b], events.start_ns[b]);
  };
  std::sort(operators.begin(), operators.end(), earlier);
  for (const model::EventId gemm : gemms) {
    const model::EventId launch = rank.view.launch_of(gemm);
    if (launch == kNoEvent) continue;
    const auto after = std::upper_bound(operators.begin(), operators.end(), launch, earlier);
    if (after == operators.begin()) continue;
    const model::EventId op = after[-1];
    if (events.track[op] == events.track[launch] && events.end_ns(op) > events.start_ns[launch]) {
      described.emplace_back(op, gemm);
    }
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
