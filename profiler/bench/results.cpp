#include "profiler/bench/results.h"

#include <cmath>

#include "profiler/bench/workloads/workload.h"

namespace weft::bench {
namespace {

void write_speed(model::JsonWriter& json, const Result& result, Form form,
                 const Settings& settings) {
  json.field("time_us", result.of(form).time_us).field("algbw_gbps", result.algbw_gbps(form));
  json.field("busbw_gbps", result.busbw_gbps(form, settings));
}

void write_op_settings(model::JsonWriter& json, const Point& point, const Settings& settings) {
  if (settings.op->rooted()) json.field("root", point.root);
  if (settings.algorithm != AllReduceAlgorithm::kAuto) {
    json.field("algorithm", algorithm_name(settings.algorithm));
  }
  if (settings.op->parts == Parts::kBuffers) json.field("buffers", settings.weights.size());
  if (settings.uneven) {
    json.key("splits").begin_array();
    for (const std::int64_t weight : settings.weights) json.value(weight);
    json.end_array();
  }
  if (settings.op->sizing == Sizing::kAttentionShape) {
    const AttentionShape& shape = settings.attention;
    json.field("tokens", shape.tokens).field("heads", shape.heads);
    json.field("kv_heads", shape.kv_heads).field("head_dim", shape.head_dim);
    json.field("context", shape.context);
  }
}

void write_fused_fields(model::JsonWriter& json, const Result& result) {
  const GemmShape& shape = result.point.shape;
  json.field("m", shape.m).field("n", shape.n).field("k", shape.k);
  json.field("gemm_us", result.of(Form::kGemmAlone).time_us);
  json.field("unfused_us", result.of(Form::kUnfused).time_us);
  json.field("fused_us", result.of(Form::kFused).time_us);
  json.field("overlap_efficiency", result.overlap_efficiency());
  json.field("path", name_of(result.choice.path)).field("chunks", result.choice.chunks);
  json.field("path_reason", result.choice.reason);
}

}  // namespace

std::int64_t Result::wrong() const {
  std::int64_t total = 0;
  for (const FormResult& form : forms) total += form.wrong;
  return total;
}

double Result::algbw_gbps(Form form) const {
  return point.bytes == 0 ? 0 : static_cast<double>(point.bytes) / of(form).time_us / 1e3;
}

double Result::busbw_gbps(Form form, const Settings& settings) const {
  return algbw_gbps(form) * job::bus_factor(settings.op->flow, settings.ranks);
}

std::optional<double> Result::overlap_efficiency() const {
  constexpr double kNoiseShare = 0.05;    // Of the GEMM's time: less may be its own jitter.
  constexpr double kLargestError = 0.25;  // Beyond it, good overlap and poor look alike.
  const double gemm_us = of(Form::kGemmAlone).time_us;
  const double to_hide_us = of(Form::kUnfused).time_us - gemm_us;
  if (to_hide_us <= 0 || to_hide_us < kNoiseShare * gemm_us) return std::nullopt;
  const double share = 1 - (of(Form::kFused).time_us - gemm_us) / to_hide_us;
  const double error =
      std::hypot(of(Form::kFused).noise_us, (1 - share) * of(Form::kUnfused).noise_us,
                 share * of(Form::kGemmAlone).noise_us) /
      to_hide_us;
  // More than all cannot be hidden: then the GEMM alone was slowed by something else.
  if (error > kLargestError || share > 1 + kNoiseShare) return std::nullopt;
  return share;
}

std::int64_t total_wrong(std::span<const Result> results) {
  std::int64_t total = 0;
  for (const Result& result : results) total += result.wrong();
  return total;
}

double mean_busbw_gbps(std::span<const Result> results, const Settings& settings) {
  double total = 0;
  for (const Result& result : results) {
    for (const Form form : settings.op->forms) total += result.busbw_gbps(form, settings);
  }
  return total / static_cast<double>(results.size() * settings.op->forms.size());
}

std::optional<std::int64_t> fusing_pays_from(std::span<const Result> results) {
  constexpr double kLeastSpeedup = 1.03;  // So that noise alone is not called a gain.
  std::int64_t last_loss = 0;
  for (const Result& result : results) {
    if (result.of(Form::kFused).time_us * kLeastSpeedup > result.of(Form::kUnfused).time_us) {
      last_loss = std::max(last_loss, result.point.shape.m);
    }
  }
  std::optional<std::int64_t> least;
  for (const Result& result : results) {
    const std::int64_t m = result.point.shape.m;
    if (m > last_loss) least = std::min(least.value_or(m), m);
  }
  return least;
}

void write_result_fields(model::JsonWriter& json, const Result& result, const Settings& settings,
                         const job::BackendInUse& backend) {
  const Point& point = result.point;
  const auto if_checked = [&](std::int64_t wrong) {
    return settings.checks > 0 ? std::optional(wrong) : std::nullopt;
  };
  json.field("op", settings.op->name).field("backend", backend.name);
  json.field("backend_reason", backend.reason);
  if (!backend.gpu.empty()) {
    json.field("gpu", backend.gpu).field("simulated", backend.is_simulated);
    json.field("shares_gpu", backend.shares_gpu);
  }
  json.field("ranks", settings.ranks).field("dtype", name_of(point.dtype));
  json.field("redop", point.reduce_op ? std::optional(name_of(*point.reduce_op)) : std::nullopt);
  json.field("symmetric", settings.symmetric)
      .field("paced_link", job::paced_link(settings.communicator));
  json.field("bytes", point.bytes).field("count", point.count);
  write_speed(json, result, Form::kOutOfPlace, settings);
  json.field("wrong", if_checked(result.wrong()));
  write_op_settings(json, point, settings);
  if (settings.op->fused()) {
    write_fused_fields(json, result);
  } else if (settings.op->forms.back() == Form::kInPlace) {
    json.key("in_place").begin_object();
    write_speed(json, result, Form::kInPlace, settings);
    json.field("wrong", if_checked(result.of(Form::kInPlace).wrong)).end_object();
  }
}

void write_results(model::JsonWriter& json, std::span<const Result> results,
                   const Settings& settings, const job::BackendInUse& backend) {
  json.key("results").begin_array();
  for (const Result& result : results) {
    write_result_fields(json.begin_object(), result, settings, backend);
    json.end_object();
  }
  json.end_array();
  if (settings.op->fused()) json.field("fusing_pays_from_m", fusing_pays_from(results));
}

}  // namespace weft::bench
