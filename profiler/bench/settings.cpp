#include "profiler/bench/settings.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "profiler/bench/units.h"
#include "profiler/bench/workload.h"
#include "weft/error.h"

namespace weft::bench {
namespace {

constexpr int kMostRanks = 64;
constexpr std::size_t kMostPoints = 10'000;
constexpr std::int64_t kMostIterations = 10'000'000;
constexpr std::int64_t kMostExtent = 1 << 28;
constexpr std::int64_t kDefaultBytes = 32 << 20;

[[noreturn]] void refuse_flags(const std::string& message) {
  throw Error(ErrorCode::kInvalidArgument, message);
}

template <typename Enum, std::size_t kSize>
Enum parse_choice(std::string_view flag, std::string_view text,
                  const std::array<Enum, kSize>& choices) {
  std::string names;
  for (const Enum choice : choices) {
    if (text == name_of(choice)) return choice;
    names += fmt::format("{}{}", names.empty() ? "" : ", ", name_of(choice));
  }
  refuse_value(flag, text, "one of " + names);
}

DType parse_dtype(std::string_view text) {
  // nccl-tests' spellings.
  if (text == "float") return DType::kFloat32;
  if (text == "double") return DType::kFloat64;
  if (text == "half") return DType::kFloat16;
  return parse_choice("-d", text, kAllDTypes);
}

GemmShape parse_shape(std::string_view text) {
  if (std::count(text.begin(), text.end(), ',') != 2) {
    refuse_value("--shape", text, "M,N,K, such as 2048,1024,1024");
  }
  const std::size_t first = text.find(',');
  const std::size_t second = text.rfind(',');
  return {parse_count("M in --shape", text.substr(0, first), 1, kMostExtent),
          parse_count("N in --shape", text.substr(first + 1, second - first - 1), 1, kMostExtent),
          parse_count("K in --shape", text.substr(second + 1), 1, kMostExtent)};
}

std::vector<Form> parse_traced_forms(std::string_view text) {
  if (text.empty() || text == "both") return {Form::kUnfused, Form::kFused};
  if (text == "unfused") return {Form::kUnfused};
  if (text == "fused") return {Form::kFused};
  if (text == "auto") return {Form::kOutOfPlace};
  refuse_value("--trace", text, "one of both, unfused, fused, auto");
}

std::vector<std::int64_t> sweep_sizes(const Flags& flags) {
  // An end that is not given yields to the one that is.
  std::int64_t last = flags.max_bytes.empty() ? kDefaultBytes : parse_size("-e", flags.max_bytes);
  const std::int64_t first =
      flags.min_bytes.empty() ? std::min(last, kDefaultBytes) : parse_size("-b", flags.min_bytes);
  if (flags.max_bytes.empty()) last = std::max(last, first);
  if (first > last) {
    refuse_flags(
        fmt::format("-b {} is larger than -e {}. Swap them.", flags.min_bytes, flags.max_bytes));
  }
  const std::int64_t step = flags.step_bytes.empty() ? 1 << 20 : parse_size("-i", flags.step_bytes);
  const std::int64_t factor =
      flags.step_factor.empty() ? 1 : parse_count("-f", flags.step_factor, 1, 1 << 20);
  if (step == 0) refuse_value("-i", flags.step_bytes, "a size of at least 1 byte");

  std::vector<std::int64_t> sizes;
  for (std::int64_t size = first; size <= last;
       size = factor > 1 ? std::max<std::int64_t>(size * factor, 1) : size + step) {
    if (sizes.size() == kMostPoints) {
      refuse_flags(fmt::format("the sweep has over {} sizes. Raise -i, or use -f 2.", kMostPoints));
    }
    sizes.push_back(size);
  }
  return sizes;
}

void plan_collective(const Flags& flags, Settings& settings) {
  if (!flags.shape.empty() || !flags.trace.empty()) {
    refuse_flags(fmt::format("{} is for the fused ops. Give {} its sizes with -b and -e.",
                             flags.shape.empty() ? "--trace" : "--shape", flags.op));
  }
  for (const std::int64_t bytes : sweep_sizes(flags)) {
    settings.points.push_back(settings.op->fit(settings, {.bytes = bytes}));
  }
  settings.traced = {Form::kOutOfPlace};
}

void plan_fused(const Flags& flags, Settings& settings) {
  if (!(flags.min_bytes + flags.max_bytes + flags.step_bytes + flags.step_factor).empty() ||
      flags.symmetric) {
    refuse_flags(fmt::format(
        "-b, -e, -i, -f and --symmetric are for the plain collectives. Give {} a --shape M,N,K.",
        flags.op));
  }
  const GemmShape shape = parse_shape(flags.shape.empty() ? "2048,1024,1024" : flags.shape);
  settings.points = {settings.op->fit(settings, {.shape = shape})};
  settings.traced = parse_traced_forms(flags.trace);
}

// Linux would grant the memory, and kill some process once it is touched.
void check_fits_in_memory(const Settings& settings) {
  const Point& largest = settings.points.back();
  const auto [m, n, k] = largest.shape;
  const std::int64_t matrices = (m * k + k * n + m * n) * std::int64_t(size_of(settings.dtype));
  const double needed = static_cast<double>(matrices + 2 * largest.bytes) * settings.ranks;
  const auto present = static_cast<double>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
  if (needed <= present) return;
  refuse_flags(fmt::format(
      "the buffers need {:.1f} GiB, and this machine has {:.1f} GiB. Lower {} or --ranks.",
      needed / 0x1p30, present / 0x1p30, settings.op->fused ? "--shape" : "-e"));
}

}  // namespace

std::optional<std::string> Settings::paced_link() const {
  if (link_bytes_per_s == 0) return std::nullopt;
  return format_rate(link_bytes_per_s);
}

Settings make_settings(const Flags& flags) {
  Settings settings{.op = &find_op(flags.op), .symmetric = flags.symmetric};
  if (!flags.ranks.empty()) {
    settings.ranks = static_cast<int>(parse_count("--ranks", flags.ranks, 1, kMostRanks));
  }
  if (!flags.backend.empty() && flags.backend != settings.backend) {
    refuse_value("--backend", flags.backend, settings.backend);
  }
  if (!flags.dtype.empty()) settings.dtype = parse_dtype(flags.dtype);
  const ReduceOp reduce_op =
      flags.reduce_op.empty() ? ReduceOp::kSum : parse_choice("-o", flags.reduce_op, kAllReduceOps);
  if (settings.op->reduces) settings.reduce_op = reduce_op;
  if (!flags.iterations.empty()) {
    settings.iterations = parse_count("-n", flags.iterations, 1, kMostIterations);
  }
  if (!flags.warmups.empty())
    settings.warmups = parse_count("-w", flags.warmups, 0, kMostIterations);
  if (!flags.link.empty()) settings.link_bytes_per_s = parse_rate("--link", flags.link);
  if (flags.no_trace && !flags.trace.empty()) refuse_flags("give --trace or --no-trace, not both.");

  if (settings.op->fused) {
    plan_fused(flags, settings);
  } else {
    plan_collective(flags, settings);
  }
  if (flags.no_trace) settings.traced.clear();
  check_fits_in_memory(settings);
  return settings;
}

}  // namespace weft::bench
