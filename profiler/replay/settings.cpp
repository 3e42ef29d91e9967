#include "profiler/replay/settings.h"

#include "profiler/bench/backends.h"
#include "profiler/bench/units.h"

namespace weft::replay {
namespace {

constexpr std::int64_t kLargestCount = 1'000'000;

std::optional<int> given_count(const char* flag, const std::string& text, int least) {
  if (text.empty()) return std::nullopt;
  return static_cast<int>(bench::parse_count(flag, text, least, kLargestCount));
}

Options communicator_options(const Flags& flags) {
  bench::check_backend(flags.backend, !flags.link.empty());
  return {
      .backend = flags.backend,
      .timeout = std::chrono::seconds(bench::parse_count("-T", flags.timeout, 1, kLargestCount)),
      .paced_link_bytes_per_s = flags.link.empty() ? 0 : bench::parse_rate("--link", flags.link)};
}

}  // namespace

Settings make_settings(const Flags& flags) {
  return {.communicator = communicator_options(flags),
          .iterations = bench::parse_count("-n", flags.iterations, 1, kLargestCount),
          .seed = static_cast<std::uint64_t>(bench::parse_count("--seed", flags.seed, 0, 9999)),
          .gaps = flags.gaps,
          .checks = !flags.no_check,
          .traces = !flags.no_trace};
}

PlanOptions make_plan_options(const Flags& flags, const std::filesystem::path& store,
                              const model::Progress& progress) {
  return {.store = store,
          .steps = flags.steps,
          .from_rank = given_count("--from-rank", flags.from_rank, 0),
          .ranks = given_count("--ranks", flags.ranks, 1),
          .needs_gaps = flags.gaps,
          .progress = progress};
}

std::vector<std::string> rank_arguments(const Flags& flags) {
  // A rank is handed its calls, and never opens the source.
  std::vector<std::string> words = {"replay", "plan", "--backend", flags.backend};
  words.insert(words.end(), {"-n", flags.iterations, "-T", flags.timeout, "--seed", flags.seed});
  if (!flags.link.empty()) words.insert(words.end(), {"--link", flags.link});
  if (flags.gaps) words.emplace_back("--gaps");
  if (flags.no_check) words.emplace_back("--no-check");
  if (flags.no_trace) words.emplace_back("--no-trace");
  return words;
}

}  // namespace weft::replay
