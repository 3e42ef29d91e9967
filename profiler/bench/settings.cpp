#include "profiler/bench/settings.h"

#include <fmt/format.h>

#include <array>

#include "profiler/bench/flags.h"
#include "profiler/bench/workloads/workload.h"
#include "profiler/job/job.h"

namespace weft::bench {
namespace {

using job::Flags;
using job::refuse_flags;
using job::refuse_value;

constexpr int kMostCheckedRanks = 127;  // Their sum must fit an int8.
// These only catch slips of the hand, and keep the products of counts within 64 bits.
constexpr std::int64_t kMostIterations = 10'000'000;
constexpr std::int64_t kMostBuffers = 65'536;
constexpr std::int64_t kMostWeight = 10'000;
constexpr std::int64_t kMostMisalignment = 1 << 20;
constexpr std::int64_t kMostTokens = 4096;
constexpr std::int64_t kMostHeadExtent = 1024;
constexpr std::int64_t kMostContext = 1 << 24;

constexpr std::array kAlgorithmNames = {"auto", "one_shot", "two_shot", "pipeline"};

void refuse_misplaced_flags(const Flags& flags, const Op& op) {
  const auto only = [&](bool applies, std::initializer_list<const char*> names, const char* what) {
    if (applies || std::ranges::none_of(names, [&](auto name) { return flags.has(name); })) return;
    refuse_flags(fmt::format("{}, not for {}. See `weft bench --help`.", what, op.name));
  };
  const bool has_bytes = op.sizing == Sizing::kBytes || op.sizing == Sizing::kNone;
  only(has_bytes, {"-b", "-e", "-i"}, "-b, -e and -i are for the plain collectives");
  only(has_bytes || op.fused(), {"-f"}, "-f is for sweeps of sizes or of M");
  only(has_bytes, {"--symmetric", "-R", "-u"},
       "--symmetric, -R and -u are for the plain collectives");
  only(op.fused(), {"--shape", "--trace"}, "--shape and --trace are for the fused ops");
  only(!op.fused(), {"-a"}, "-a is for times that are means");
  only(flags.operand == "all_reduce", {"--algorithm"}, "--algorithm is for all_reduce");
  only(op.parts == Parts::kBuffers, {"--buffers"}, "--buffers is for all_reduce_coalesced");
  only(op.parts != Parts::kNone, {"--splits"},
       "--splits is for the all-to-alls, all_reduce_coalesced and pass_q_decode");
  only(op.sizing == Sizing::kAttentionShape,
       {"--tokens", "--heads", "--kv-heads", "--head-dim", "--context"},
       "--tokens, --heads, --kv-heads, --head-dim and --context are for pass_q_decode");
}

void choose_ranks(const Flags& flags, std::optional<int> launched, Settings& settings) {
  const auto given = flags.count("--ranks", 1, launched ? kMostCheckedRanks : job::kMostOwnRanks);
  settings.ranks = static_cast<int>(given.value_or(launched.value_or(settings.ranks)));
  if (launched && settings.ranks != *launched) {
    refuse_flags(fmt::format("--ranks is {}, but the launcher started {}. Leave --ranks out.",
                             settings.ranks, *launched));
  }
  if (settings.ranks < 1 || (settings.ranks > kMostCheckedRanks && settings.checks > 0)) {
    refuse_flags(fmt::format("results can be checked on 1 to {} ranks, not {}. Add -c 0.",
                             kMostCheckedRanks, settings.ranks));
  }
}

void choose_timing(const Flags& flags, Settings& settings) {
  settings.iterations = flags.count("-n", 1, kMostIterations).value_or(settings.iterations);
  settings.warmups = flags.count("-w", 0, kMostIterations).value_or(settings.warmups);
  settings.calls_per_iteration = flags.count("-m", 1, kMostIterations).value_or(1);
  const bool unchecked = flags.has("--no-check");
  if (unchecked && flags.has("-c")) refuse_flags("give -c or --no-check, not both.");
  settings.checks = flags.count("-c", 0, kMostIterations).value_or(unchecked ? 0 : 1);
  settings.average = static_cast<Average>(flags.count("-a", 0, 3).value_or(1));
  settings.barrier_per_iteration = flags.count("-z", 0, 1) == 1;
}

bool wants_symmetric(const Flags& flags, const std::string& backend) {
  const std::string given = flags.text("-R", "0");
  if (given != "0" && given != "2") {
    refuse_value("-R", given, "0, or 2 for symmetric buffers (weft registers no others)");
  }
  if (given == "0" && !flags.has("--symmetric")) return false;
  if (job::find_backend(backend).stays_on_one_host || backend == "auto") return true;
  refuse_flags(
      fmt::format("--symmetric needs --backend shm or cuda. Leave it out with {}.", backend));
}

AllReduceAlgorithm parse_algorithm(std::string text) {
  std::replace(text.begin(), text.end(), '-', '_');
  for (std::size_t i = 0; i < kAlgorithmNames.size(); ++i) {
    if (text.empty() || text == kAlgorithmNames[i]) return static_cast<AllReduceAlgorithm>(i);
  }
  refuse_value("--algorithm", text, "one of auto, one_shot, two_shot, pipeline");
}

std::vector<std::int64_t> parse_weights(const Flags& flags, Parts parts, std::int64_t ranks) {
  constexpr std::int64_t kDefaultBuffers = 16;
  if (parts == Parts::kNone) return {};
  std::vector<std::int64_t> given;
  const std::string list = flags.text("--splits", "1");
  for (const std::string_view item : job::split_at(',', list)) {
    given.push_back(job::parse_count("each of --splits", item, 0, kMostWeight));
  }
  std::int64_t wanted = parts == Parts::kPeers ? ranks * ranks : ranks;
  if (parts == Parts::kBuffers) {
    wanted = flags.count("--buffers", std::ssize(given), kMostBuffers)
                 .value_or(flags.has("--splits") ? std::ssize(given) : kDefaultBuffers);
  } else if (flags.has("--splits") && std::ssize(given) != ranks && std::ssize(given) != wanted) {
    refuse_value("--splits", list,
                 fmt::format("a weight for each of the {} ranks{}", ranks,
                             parts == Parts::kPeers ? ", or for each pair of them" : ""));
  }
  if (std::ranges::max(given) == 0) refuse_value("--splits", list, "at least one weight above 0");
  std::vector<std::int64_t> weights(wanted);
  for (std::size_t i = 0; i < weights.size(); ++i) weights[i] = given[i % given.size()];
  return weights;
}

AttentionShape parse_attention(const Flags& flags) {
  AttentionShape shape;
  shape.tokens = flags.count("--tokens", 1, kMostTokens).value_or(shape.tokens);
  shape.heads = flags.count("--heads", 1, kMostHeadExtent).value_or(shape.heads);
  shape.kv_heads = flags.count("--kv-heads", 1, kMostHeadExtent).value_or(shape.kv_heads);
  shape.head_dim = flags.count("--head-dim", 1, kMostHeadExtent).value_or(shape.head_dim);
  shape.context = flags.count("--context", 1, kMostContext).value_or(shape.context);
  if (shape.heads % shape.kv_heads == 0) return shape;
  refuse_value("--kv-heads", flags.text("--kv-heads"),
               fmt::format("a divisor of --heads {}", shape.heads));
}

std::vector<Form> traced_forms(const Flags& flags, const Op& op) {
  if (flags.has("--no-trace")) {
    if (flags.has("--trace")) refuse_flags("give --trace or --no-trace, not both.");
    return {};
  }
  const std::string form = flags.text("--trace", "both");
  if (!op.fused() || form == "auto") return {Form::kOutOfPlace};
  if (form == "both") return {Form::kUnfused, Form::kFused};
  if (form == "unfused") return {Form::kUnfused};
  if (form == "fused") return {Form::kFused};
  refuse_value("--trace", form, "one of both, unfused, fused, auto");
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
      static_cast<double>(each) * (settings.communicator.backend == "shm" ? settings.ranks : 1);
  const double present = job::spare_host_bytes();
  if (needed <= present) return;
  const char* size_flag = settings.op->fused() ? "--shape" : "-e";
  // Not a fault of the flags, which later ranks leave to rank 0: its host may have the room.
  throw Error(ErrorCode::kBadInput,
              fmt::format("the buffers need {:.1f} GiB, and this machine can spare {:.1f} GiB. "
                          "Lower {} or --ranks.",
                          needed / 0x1p30, present / 0x1p30, attends ? "--context" : size_flag));
}

}  // namespace

const char* algorithm_name(AllReduceAlgorithm algorithm) {
  return kAlgorithmNames.at(static_cast<std::size_t>(algorithm));
}

Settings make_settings(const job::Flags& flags, std::optional<int> launched_ranks) {
  refuse_foreign_flags(flags);
  const Op& op = find_op(flags.operand);
  refuse_misplaced_flags(flags, op);
  Settings settings{.op = &op, .communicator = job::communicator_options(flags)};
  choose_timing(flags, settings);
  choose_ranks(flags, launched_ranks, settings);
  settings.symmetric = wants_symmetric(flags, settings.communicator.backend);
  settings.misalignment = flags.count("-u", 0, kMostMisalignment).value_or(0);
  settings.algorithm = parse_algorithm(flags.text("--algorithm"));
  settings.weights = parse_weights(flags, op.parts, settings.ranks);
  settings.uneven = flags.has("--splits");
  settings.attention = parse_attention(flags);
  settings.traced = traced_forms(flags, op);
  settings.points = plan_sweep(flags, settings);
  check_fits_in_memory(settings);
  return settings;
}

}  // namespace weft::bench
