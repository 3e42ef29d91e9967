#include "profiler/bench/settings.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>

#include "profiler/bench/backends.h"
#include "profiler/bench/memory.h"
#include "profiler/bench/sweep.h"
#include "profiler/bench/units.h"
#include "profiler/bench/workload.h"

namespace weft::bench {
namespace {

constexpr int kMostCheckedRanks = 127;  // Their sum must fit an int8.
constexpr std::int64_t kMostIterations = 10'000'000;
constexpr std::int64_t kMostBuffers = 65'536;
constexpr std::int64_t kMostWeight = 10'000;
constexpr std::array kAlgorithmNames = {"auto", "one_shot", "two_shot", "pipeline"};

std::int64_t count_or(std::int64_t fallback, std::string_view flag, const std::string& text,
                      std::int64_t least, std::int64_t most) {
  return text.empty() ? fallback : parse_count(flag, text, least, most);
}

void refuse_misplaced_flags(const Flags& flags, const Op& op) {
  const auto only = [&](bool applies, const std::string& given, const char* what) {
    if (applies || given.empty()) return;
    refuse_flags(fmt::format("{}, not for {}. See `weft bench --help`.", what, op.name));
  };
  const bool has_bytes = op.sizing == Sizing::kBytes || op.sizing == Sizing::kNone;
  only(has_bytes, flags.min_bytes + flags.max_bytes + flags.step_bytes,
       "-b, -e and -i are for the plain collectives");
  only(has_bytes || op.fused(), flags.step_factor, "-f is for sweeps of sizes or of M");
  only(has_bytes, flags.misalignment + flags.registration + (flags.symmetric ? "on" : ""),
       "--symmetric, -R and -u are for the plain collectives");
  only(op.fused(), flags.shape + flags.trace, "--shape and --trace are for the fused ops");
  only(!op.fused(), flags.average, "-a is for times that are means");
  only(flags.op == "all_reduce", flags.algorithm, "--algorithm is for all_reduce");
  only(op.parts == Parts::kBuffers, flags.buffers, "--buffers is for all_reduce_coalesced");
  only(op.parts != Parts::kNone, flags.splits,
       "--splits is for the all-to-alls, all_reduce_coalesced and pass_q_decode");
  only(op.sizing == Sizing::kAttentionShape,
       flags.tokens + flags.heads + flags.kv_heads + flags.head_dim + flags.context,
       "--tokens, --heads, --kv-heads, --head-dim and --context are for pass_q_decode");
}

void choose_ranks(const Flags& flags, std::optional<int> launched, Settings& settings) {
  settings.ranks = static_cast<int>(count_or(launched.value_or(2), "--ranks", flags.ranks, 1,
                                             launched ? kMostCheckedRanks : kMostOwnRanks));
  if (launched && settings.ranks != *launched) {
    refuse_flags(fmt::format("--ranks is {}, but the launcher started {}. Leave --ranks out.",
                             settings.ranks, *launched));
  }
  if (settings.ranks < 1 || (settings.ranks > kMostCheckedRanks && settings.checks > 0)) {
    refuse_flags(fmt::format("results can be checked on 1 to {} ranks, not {}. Add -c 0.",
                             kMostCheckedRanks, settings.ranks));
  }
}

void choose_backend(const Flags& flags, bool is_launched, Settings& settings) {
  if (!flags.backend.empty()) settings.backend = flags.backend;
  const std::string& backend = settings.backend;
  check_backend(backend, !flags.link.empty());
  if (settings.symmetric && !stays_on_one_host(backend) && backend != "auto") {
    refuse_flags(
        fmt::format("--symmetric needs --backend shm or cuda. Leave it out with {}.", backend));
  }
  const std::optional<std::string> launcher = launcher_needed(backend, settings.ranks);
  if (is_launched || !launcher) return;
  refuse_flags(fmt::format("a launcher starts the ranks of --backend {}. Run: {} weft bench {}",
                           backend, *launcher, fmt::join(to_arguments(flags), " ")));
}

void choose_timing(const Flags& flags, Settings& settings) {
  settings.iterations = count_or(settings.iterations, "-n", flags.iterations, 1, kMostIterations);
  settings.warmups = count_or(settings.warmups, "-w", flags.warmups, 0, kMostIterations);
  settings.calls_per_iteration = count_or(1, "-m", flags.calls_per_iteration, 1, kMostIterations);
  if (flags.no_check && !flags.checks.empty()) refuse_flags("give -c or --no-check, not both.");
  settings.checks = count_or(flags.no_check ? 0 : 1, "-c", flags.checks, 0, kMostIterations);
  settings.average = static_cast<Average>(count_or(1, "-a", flags.average, 0, 3));
  settings.barrier_per_iteration = count_or(0, "-z", flags.blocking, 0, 1) == 1;
  settings.timeout =
      std::chrono::seconds(count_or(settings.timeout.count(), "-T", flags.timeout, 1, 1'000'000));
  if (!flags.link.empty()) settings.link_bytes_per_s = parse_rate("--link", flags.link);
}

bool wants_symmetric(const Flags& flags) {
  if (flags.registration.empty() || flags.registration == "0") return flags.symmetric;
  if (flags.registration == "2") return true;
  refuse_value("-R", flags.registration,
               "0, or 2 for symmetric buffers (weft registers no others)");
}

AllReduceAlgorithm parse_algorithm(std::string text) {
  std::replace(text.begin(), text.end(), '-', '_');
  for (std::size_t i = 0; i < kAlgorithmNames.size(); ++i) {
    if (text.empty() || text == kAlgorithmNames[i]) return static_cast<AllReduceAlgorithm>(i);
  }
  refuse_value("--algorithm", text, "one of auto, one_shot, two_shot, pipeline");
}

std::vector<std::int64_t> parse_weights(const Flags& flags, Parts parts, std::int64_t ranks) {
  if (parts == Parts::kNone) return {};
  std::vector<std::int64_t> given;
  const std::string list = flags.splits.empty() ? "1" : flags.splits;
  for (const std::string_view item : split_at(',', list)) {
    given.push_back(parse_count("each of --splits", item, 0, kMostWeight));
  }
  std::int64_t wanted = parts == Parts::kPeers ? ranks * ranks : ranks;
  if (parts == Parts::kBuffers) {
    wanted = count_or(flags.splits.empty() ? 16 : std::ssize(given), "--buffers", flags.buffers,
                      std::ssize(given), kMostBuffers);
  } else if (!flags.splits.empty() && std::ssize(given) != ranks && std::ssize(given) != wanted) {
    refuse_value("--splits", flags.splits,
                 fmt::format("a weight for each of the {} ranks{}", ranks,
                             parts == Parts::kPeers ? ", or for each pair of them" : ""));
  }
  if (*std::max_element(given.begin(), given.end()) == 0) {
    refuse_value("--splits", flags.splits, "at least one weight above 0");
  }
  std::vector<std::int64_t> weights(wanted);
  for (std::size_t i = 0; i < weights.size(); ++i) weights[i] = given[i % given.size()];
  return weights;
}

AttentionShape parse_attention(const Flags& flags) {
  AttentionShape shape;
  shape.tokens = count_or(shape.tokens, "--tokens", flags.tokens, 1, 4096);
  shape.heads = count_or(shape.heads, "--heads", flags.heads, 1, 1024);
  shape.kv_heads = count_or(shape.kv_heads, "--kv-heads", flags.kv_heads, 1, 1024);
  shape.head_dim = count_or(shape.head_dim, "--head-dim", flags.head_dim, 1, 1024);
  shape.context = count_or(shape.context, "--context", flags.context, 1, 1 << 24);
  if (shape.heads % shape.kv_heads != 0) {
    refuse_value("--kv-heads", flags.kv_heads, fmt::format("a divisor of --heads {}", shape.heads));
  }
  return shape;
}

std::vector<Form> traced_forms(const Flags& flags, const Op& op) {
  if (flags.no_trace && !flags.trace.empty()) refuse_flags("give --trace or --no-trace, not both.");
  if (flags.no_trace) return {};
  if (!op.fused() || flags.trace == "auto") return {Form::kOutOfPlace};
  if (flags.trace.empty() || flags.trace == "both") return {Form::kUnfused, Form::kFused};
  if (flags.trace == "unfused") return {Form::kUnfused};
  if (flags.trace == "fused") return {Form::kFused};
  refuse_value("--trace", flags.trace, "one of both, unfused, fused, auto");
}

void check_fits_in_memory(const Settings& settings) {
  const bool attends = settings.op->sizing == Sizing::kAttentionShape;
  const AttentionShape& cache = settings.attention;
  const std::int64_t sequence = attends ? 2 * cache.context * cache.kv_heads * cache.head_dim : 0;
  const std::int64_t each = settings.most([&](const Point& point) {
    const auto [m, n, k] = point.shape;
    // Pass-Q's check holds one whole sequence in float64.
    return (m * k + k * n + m * n + sequence * cache.tokens) * point.element_bytes() +
           2 * point.bytes + 8 * sequence;
  });
  const double needed =
      static_cast<double>(each) * (settings.backend == "shm" ? settings.ranks : 1);
  const double present = spare_host_bytes();
  if (needed <= present) return;
  const char* size_flag = settings.op->fused() ? "--shape" : "-e";
  // Not a fault of the flags, which later ranks leave to rank 0: its host may have the room.
  throw Error(ErrorCode::kBadInput,
              fmt::format("the buffers need {:.1f} GiB, and this machine can spare {:.1f} GiB. "
                          "Lower {} or --ranks.",
                          needed / 0x1p30, present / 0x1p30, attends ? "--context" : size_flag));
}

}  // namespace

std::optional<std::string> Settings::paced_link() const {
  if (link_bytes_per_s == 0) return std::nullopt;
  return format_rate(link_bytes_per_s);
}

Options Settings::communicator_options() const {
  return {.backend = backend, .timeout = timeout, .paced_link_bytes_per_s = link_bytes_per_s};
}

const char* algorithm_name(AllReduceAlgorithm algorithm) {
  return kAlgorithmNames.at(static_cast<std::size_t>(algorithm));
}

Settings make_settings(const Flags& flags, std::optional<int> launched_ranks) {
  const Op& op = find_op(flags.op);
  refuse_misplaced_flags(flags, op);
  Settings settings{.op = &op, .symmetric = wants_symmetric(flags)};
  choose_timing(flags, settings);
  choose_ranks(flags, launched_ranks, settings);
  choose_backend(flags, launched_ranks.has_value(), settings);
  settings.misalignment = count_or(0, "-u", flags.misalignment, 0, 1 << 20);
  settings.algorithm = parse_algorithm(flags.algorithm);
  settings.weights = parse_weights(flags, op.parts, settings.ranks);
  settings.uneven = !flags.splits.empty();
  settings.attention = parse_attention(flags);
  settings.traced = traced_forms(flags, op);
  settings.points = plan_sweep(flags, settings);
  check_fits_in_memory(settings);
  return settings;
}

}  // namespace weft::bench
