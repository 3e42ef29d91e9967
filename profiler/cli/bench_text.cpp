#include "profiler/cli/bench_text.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "profiler/bench/workloads/workload.h"
#include "profiler/cli/common.h"
#include "profiler/cli/launched_verb.h"

namespace weft::cli {
namespace {

using bench::Form;

std::string op_details(const bench::Settings& settings) {
  std::string text;
  if (settings.algorithm != AllReduceAlgorithm::kAuto) {
    text += fmt::format("# Algorithm: {}\n", bench::algorithm_name(settings.algorithm));
  }
  if (settings.op->parts == bench::Parts::kBuffers) {
    text +=
        fmt::format("# Each size is that of {}\n", counted(std::ssize(settings.weights), "buffer"));
  }
  if (settings.op->sizing == bench::Sizing::kAttentionShape) {
    const bench::AttentionShape& shape = settings.attention;
    text += fmt::format("# {} per rank, {} and {} of {}, {} per sequence\n",
                        counted(shape.tokens, "token"), counted(shape.heads, "head"),
                        counted(shape.kv_heads, "KV head"), shape.head_dim,
                        counted(shape.context, "position"));
  }
  if (settings.uneven) {
    text += fmt::format("# Splits: {}\n",
                        shortened(fmt::format("{}", fmt::join(settings.weights, ",")), 80));
  }
  return text;
}

std::string bench_heading(const bench::Settings& settings, const job::BackendInUse& backend) {
  const std::string text =
      fmt::format("# weft bench {}: {} on {}{}, {} after {}\n", settings.op->name,
                  counted(settings.ranks, "rank"), backend.name,
                  settings.symmetric ? " with symmetric buffers" : "",
                  counted(settings.iterations, "iteration"), counted(settings.warmups, "warm-up"));
  return text + backend_lines(backend, settings.communicator) + op_details(settings) + "#\n";
}

const char* redop_text(const bench::Point& point) {
  return point.reduce_op ? name_of(*point.reduce_op) : "none";
}

std::string wrong_text(std::int64_t wrong, const bench::Settings& settings) {
  return settings.checks > 0 ? std::to_string(wrong) : "N/A";
}

std::string time_text(double time_us) {
  return fmt::format("{:.{}f}", time_us, time_us < 100 ? 2 : time_us < 10'000 ? 1 : 0);
}

// Scripts that read nccl-tests' tables know its names for the types.
const char* nccl_type_name(DType dtype) {
  if (dtype == DType::kFloat32) return "float";
  if (dtype == DType::kFloat64) return "double";
  if (dtype == DType::kFloat8E4M3) return "f8e4m3";
  return dtype == DType::kFloat16 ? "half" : name_of(dtype);
}

std::string collective_table(const bench::Benchmark& benchmark) {
  static constexpr const char* kSize = "{}{:>11} {:>13} {:>9} {:>7} {:>7}";
  static constexpr const char* kSpeed = " {:>9} {:>7} {:>7} {:>7}";
  const bench::Settings& settings = benchmark.settings;
  std::string names = fmt::format(kSize, '#', "size", "count", "type", "redop", "root");
  std::string units = fmt::format(kSize, '#', "(B)", "(elements)", "", "", "");
  for (std::size_t form = 0; form < settings.op->forms.size(); ++form) {
    names += fmt::format(kSpeed, "time", "algbw", "busbw", "#wrong");
    units += fmt::format(kSpeed, "(us)", "(GB/s)", "(GB/s)", "");
  }
  std::string text = names + '\n' + units;
  if (settings.op->forms.size() > 1) {
    text.insert(0, fmt::format("#{:55}{:^31}{:>21}\n", "", "out-of-place", "in-place"));
  }
  text.erase(text.find_last_not_of(' ') + 1);
  for (const bench::Result& result : benchmark.results) {
    text += '\n' + fmt::format(kSize, ' ', result.point.bytes, result.point.count,
                               nccl_type_name(result.point.dtype), redop_text(result.point),
                               result.point.root);
    for (const Form form : settings.op->forms) {
      text += fmt::format(kSpeed, time_text(result.of(form).time_us),
                          fmt::format("{:.2f}", result.algbw_gbps(form)),
                          fmt::format("{:.2f}", result.busbw_gbps(form, settings)),
                          wrong_text(result.of(form).wrong, settings));
    }
  }
  return text + '\n';
}

std::string fused_table(const bench::Benchmark& benchmark) {
  static constexpr const char* kRow =
      "{}{:>6} {:>6} {:>6} {:>9} {:>6} {:>9} {:>9} {:>9} {:>11} {:>9}";
  static constexpr const char* kEnd = " {:>8} {:>7}\n";
  const bench::Settings& settings = benchmark.settings;
  std::string text = fmt::format(kRow, '#', "M", "N", "K", "type", "redop", "gemm", "unfused",
                                 "fused", "overlap", "auto") +
                     fmt::format(kEnd, "path", "#wrong");
  text += fmt::format(kRow, '#', "", "", "", "", "", "(us)", "(us)", "(us)", "efficiency", "(us)");
  text += '\n';
  for (const bench::Result& result : benchmark.results) {
    const auto time = [&](Form form) { return time_text(result.of(form).time_us); };
    const bench::GemmShape& shape = result.point.shape;
    text += fmt::format(kRow, ' ', shape.m, shape.n, shape.k, nccl_type_name(result.point.dtype),
                        redop_text(result.point), time(Form::kGemmAlone), time(Form::kUnfused),
                        time(Form::kFused), efficiency_text(result.overlap_efficiency()),
                        time(Form::kOutOfPlace));
    text += fmt::format(kEnd, name_of(result.choice.path), wrong_text(result.wrong(), settings));
  }
  return text;
}

}  // namespace

std::string efficiency_text(std::optional<double> efficiency) {
  return efficiency ? fmt::format("{:.2f}", *efficiency) : "-";
}

std::string bench_text(const bench::Benchmark& benchmark) {
  if (benchmark.results.empty()) return {};
  const bench::Settings& settings = benchmark.settings;
  const std::int64_t wrong = bench::total_wrong(benchmark.results);
  std::string text = bench_heading(settings, benchmark.backend);
  text += settings.op->fused() ? fused_table(benchmark) : collective_table(benchmark);
  if (settings.checks > 0)
    text += fmt::format("# Out of bounds values : {} {}\n", wrong, wrong == 0 ? "OK" : "FAILED");
  if (!settings.op->fused()) {
    return text + fmt::format("# Avg bus bandwidth    : {:.6g}\n",
                              bench::mean_busbw_gbps(benchmark.results, settings));
  }
  const bench::Result& last = benchmark.results.back();
  const std::int64_t last_m = last.point.shape.m;
  if (last_m == benchmark.results.front().point.shape.m) {
    text += fmt::format("# Why that path        : {}\n", last.choice.reason);
  } else if (const auto m = bench::fusing_pays_from(benchmark.results)) {
    text += fmt::format("# Fusing pays from     : M = {}\n", *m);
  } else {
    text += fmt::format("# Fusing pays from     : no M tried; it saves under 3% at {}\n", last_m);
  }
  if (!last.overlap_efficiency()) {
    text += fmt::format(
        "# Communication adds too little beside the noise to measure overlap. Try {}.\n",
        benchmark.backend.gpu.empty() ? "a higher -n, or --link" : "a higher -n");
  }
  return text;
}

}  // namespace weft::cli
