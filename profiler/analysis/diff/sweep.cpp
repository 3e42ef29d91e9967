#include "profiler/analysis/diff/sweep.h"

#include <fmt/format.h>
#include <simdjson.h>

#include "storage/model/text.h"
#include "weft/error.h"

namespace weft::analysis {
namespace {

template <typename T>
std::optional<T> member_of(simdjson::dom::element object, const char* key) {
  T value{};
  if (object[key].get(value) != simdjson::SUCCESS) return std::nullopt;
  return value;
}

std::string text_member(simdjson::dom::element object, const char* key) {
  return std::string(member_of<std::string_view>(object, key).value_or(""));
}

std::string variant_of(simdjson::dom::element result) {
  std::string variant = text_member(result, "dtype");
  if (const std::string redop = text_member(result, "redop"); !redop.empty()) {
    variant += " " + redop;
  }
  for (const char* key : {"m", "n", "k", "root", "buffers", "splits", "tokens", "heads", "kv_heads",
                          "head_dim", "context"}) {
    if (const auto value = member_of<simdjson::dom::element>(result, key)) {
      variant += fmt::format(" {}={}", key, simdjson::minify(*value));
    }
  }
  return variant;
}

SweepPoint point_of(simdjson::dom::element result) {
  return {.op = text_member(result, "op"),
          .variant = variant_of(result),
          .bytes = member_of<std::int64_t>(result, "bytes").value_or(-1),
          .ranks = member_of<std::int64_t>(result, "ranks").value_or(0),
          .backend = text_member(result, "backend"),
          .gpu = text_member(result, "gpu"),
          .time_us = member_of<double>(result, "time_us").value_or(-1),
          .algbw_gbps = member_of<double>(result, "algbw_gbps"),
          .busbw_gbps = member_of<double>(result, "busbw_gbps"),
          .wrong = member_of<std::int64_t>(result, "wrong"),
          .gemm_us = member_of<double>(result, "gemm_us"),
          .unfused_us = member_of<double>(result, "unfused_us"),
          .fused_us = member_of<double>(result, "fused_us"),
          .overlap_efficiency = member_of<double>(result, "overlap_efficiency")};
}

bool is_sound(const SweepPoint& point) {
  constexpr double kLongestUs = 1e15;  // In nanoseconds it still fits 64 bits.
  const auto is_time = [](std::optional<double> us) {
    return !us || (*us >= 0 && *us < kLongestUs);
  };
  return point.bytes >= 0 && is_time(point.time_us) && is_time(point.gemm_us) &&
         is_time(point.unfused_us) && is_time(point.fused_us);
}

}  // namespace

std::vector<SweepPoint> read_sweep(const model::Run& run) {
  const auto text = run.attributes.find(model::attribute::kBench);
  if (text == run.attributes.end()) return {};
  const auto damaged = [&] {
    return Error(ErrorCode::kBadInput,
                 fmt::format("{}: its benchmark results are damaged. Run the benchmark again.",
                             model::printable(run.name)));
  };
  simdjson::dom::parser parser;
  simdjson::dom::array results;
  if (parser.parse(text->second)["results"].get(results) != simdjson::SUCCESS) throw damaged();
  std::vector<SweepPoint> points;
  for (const simdjson::dom::element result : results) {
    points.push_back(point_of(result));
    if (!is_sound(points.back())) throw damaged();
  }
  return points;
}

}  // namespace weft::analysis
