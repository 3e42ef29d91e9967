#include <fmt/format.h>

#include <numeric>

#include "profiler/bench/workloads/workload.h"

namespace weft::bench {
namespace {

using job::Flags;
using job::parse_count;
using job::refuse_flags;
using job::refuse_value;

// More rows than this come from a forgotten -f, as in "-b 8 -e 64G".
constexpr std::size_t kMostPoints = 10'000;
// These keep the sizes of a sweep within 64 bits.
constexpr std::int64_t kMostExtent = 1 << 28;
constexpr std::int64_t kMostFactor = 1 << 20;
// As in nccl-tests.
constexpr std::int64_t kDefaultBytes = 32 << 20;
constexpr std::int64_t kDefaultStepBytes = 1 << 20;

void check_row_count(std::size_t rows) {
  if (rows <= kMostPoints) return;
  refuse_flags(fmt::format("the sweep has over {} rows. Raise -i, or use -f 2.", kMostPoints));
}

template <typename Enum>
std::vector<Enum> parse_one_or_all(std::string_view flag, std::string_view text,
                                   const std::vector<Enum>& choices) {
  if (text == "all") return choices;
  std::string names;
  for (const Enum choice : choices) {
    if (text == name_of(choice)) return {choice};
    names += fmt::format("{}, ", name_of(choice));
  }
  refuse_value(flag, text, fmt::format("one of {}all", names));
}

std::vector<DType> chosen_dtypes(std::string_view text, const Op& op) {
  // nccl-tests' spellings.
  if (text == "float") text = "float32";
  if (text == "double") text = "float64";
  if (text == "half") text = "float16";
  if (text == "f8e4m3") text = "float8_e4m3fn";
  if (text == "f8e5m2") text = "float8_e5m2";
  std::vector<DType> dtypes = parse_one_or_all(fmt::format("-d of {}", op.name), text, op.dtypes);
  // Not every GPU and shape can take them.
  if (text == "all") std::erase_if(dtypes, is_float8);
  return dtypes;
}

std::vector<std::optional<ReduceOp>> chosen_reductions(std::string_view text, const Op& op) {
  if (op.reduce_ops.empty()) {
    // Scripts pass the same flags to every op, so a valid -o is no error here.
    parse_one_or_all<ReduceOp>("-o", text, {kAllReduceOps.begin(), kAllReduceOps.end()});
    return {std::nullopt};
  }
  const auto chosen = parse_one_or_all(fmt::format("-o of {}", op.name), text, op.reduce_ops);
  return {chosen.begin(), chosen.end()};
}

std::vector<int> chosen_roots(std::string_view text, const Settings& settings) {
  std::vector<int> roots(settings.ranks);
  std::iota(roots.begin(), roots.end(), 0);
  if (text != "all" && text != "-1") {
    roots = {static_cast<int>(parse_count("-r", text, 0, settings.ranks - 1))};
  }
  return settings.op->rooted() ? roots : std::vector{-1};
}

std::vector<Point> sweep_bytes(const Flags& flags) {
  // An end that is not given yields to the one that is.
  const std::int64_t first =
      flags.size("-b").value_or(std::min(flags.size("-e").value_or(kDefaultBytes), kDefaultBytes));
  const std::int64_t last = flags.size("-e").value_or(std::max(first, kDefaultBytes));
  if (first > last) {
    refuse_flags(
        fmt::format("-b {} is larger than -e {}. Swap them.", flags.text("-b"), flags.text("-e")));
  }
  const std::int64_t step = flags.size("-i").value_or(kDefaultStepBytes);
  const std::int64_t factor = flags.count("-f", 1, kMostFactor).value_or(1);
  if (step == 0) refuse_value("-i", flags.text("-i"), "a size of at least 1 byte");

  std::vector<Point> sizes;
  for (std::int64_t size = first; size <= last;
       size = factor > 1 ? std::max<std::int64_t>(size * factor, 1) : size + step) {
    sizes.push_back({.bytes = size});
    check_row_count(sizes.size());
  }
  return sizes;
}

std::vector<Point> sweep_shapes(const Flags& flags) {
  const std::string text = flags.text("--shape", "2048,1024,1024");
  const std::vector<std::string_view> extents = job::split_at(',', text);
  const std::vector<std::string_view> ms = job::split_at(':', extents[0]);
  if (extents.size() != 3 || ms.size() > 2) {
    refuse_value("--shape", text, "M,N,K, such as 2048,1024,1024 or 32:4096,1024,1024");
  }
  const std::int64_t first = parse_count("M in --shape", ms.front(), 1, kMostExtent);
  const std::int64_t last = parse_count("the last M in --shape", ms.back(), first, kMostExtent);
  const std::int64_t n = parse_count("N in --shape", extents[1], 1, kMostExtent);
  const std::int64_t k = parse_count("K in --shape", extents[2], 1, kMostExtent);
  const std::int64_t factor = flags.count("-f", 2, kMostFactor).value_or(2);
  std::vector<Point> sizes;
  for (std::int64_t m = first; m <= last; m *= factor) sizes.push_back({.shape = {m, n, k}});
  return sizes;
}

std::vector<Point> wanted_sizes(const Flags& flags, const Op& op) {
  if (op.sizing == Sizing::kBytes) return sweep_bytes(flags);
  return op.fused() ? sweep_shapes(flags) : std::vector<Point>(1);
}

}  // namespace

std::vector<Point> plan_sweep(const job::Flags& flags, const Settings& settings) {
  const Op& op = *settings.op;
  const std::vector<Point> sizes = wanted_sizes(flags, op);
  const std::size_t cycles = flags.count("-N", 1, kMostPoints).value_or(1);
  std::vector<Point> points;
  for (const DType dtype : chosen_dtypes(flags.text("-d", "float32"), op)) {
    for (const std::optional<ReduceOp> reduce_op : chosen_reductions(flags.text("-o", "sum"), op)) {
      for (const int root : chosen_roots(flags.text("-r", "0"), settings)) {
        check_row_count(points.size() + cycles * sizes.size());
        for (std::size_t row = 0; row < cycles * sizes.size(); ++row) {
          const Point& size = sizes[row % sizes.size()];
          points.push_back({size.bytes, 0, size.shape, dtype, reduce_op, root});
          op.fit(settings, points.back());
        }
      }
    }
  }
  return points;
}

}  // namespace weft::bench
