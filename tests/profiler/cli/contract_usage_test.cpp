// The flags and exit codes that scripts rely on. Lines may be added here, and none may be changed
// or removed.
#include <doctest/doctest.h>
#include <fmt/format.h>

#include "tests/support/command.h"
#include "tests/support/files.h"

namespace weft::test {
namespace {

struct PromisedFlags {
  std::string usage;  ///< The verb with what it must be given.
  std::string switches;
  std::string with_values;
};

const std::string kRuleFlags = " --comm --compute --ignore --rules";
const std::string kPartFlags = " --ranks --steps --step-name --window" + kRuleFlags;

const std::vector<PromisedFlags> kPromisedFlags = {
    {"demo", "--no-view --json", "-o --output"},
    {"bench barrier", "--symmetric --no-check --no-trace --json",
     "--ranks --backend --algorithm --splits --buffers --shape --link --trace --name "
     "--tokens --heads --kv-heads --head-dim --context "
     "-b --minbytes -e --maxbytes -i --stepbytes -f --stepfactor -d --datatype -o --op -r --root "
     "-n --iters -w --warmup_iters -m --agg_iters -N --run_cycles -a --average -z --blocking "
     "-c --check -T --timeout -u --unalign -R --local_register -J --output_file "
     "-t --nthreads -g --ngpus -p --parallel_init -G --cudagraph -y --stream_null -x --cta_policy "
     "-C --report_cputime -I --per_iter_timing -S --report_timestamps -M --memory_report"},
    {"replay a", "--dry-run --gaps --no-check --no-trace --json",
     "--backend -n --iters --steps --from-rank --ranks --link --seed -T --timeout --name"},
    {"record", "--no-save", "--name --delay --duration --capture-range --spool-dir"},
    {"import a b", "--json", "--name"},
    {"merge a b", "--json", "--run --name"},
    {"list", "--json", ""},
    {"remove a b", "--json", ""},
    {"rename a b", "--json", ""},
    {"note a text", "--clear --json", ""},
    {"query sql", "--csv --json", ""},
    {"report a", "--collectives --per-step --all --json", kPartFlags},
    {"report a", "--csv", "--table"},
    {"whatif a", "--no-host-syncs --fuse --json",
     "--scale --like-peers --bucket-mb --bandwidth -o --output --name" + kPartFlags},
    {"diff a b", "--anyway --all --json", "--fail-above --metric" + kPartFlags},
    {"classes a", "--all --json", kPartFlags},
    {"export a -o a.svg", "--json", "--width --scale --theme" + kPartFlags},
    {"export a", "", "-o --output"},
    {"view a", "--frame-stats",
     "--compare --window --tab --screenshot --size --scale --theme" + kRuleFlags},
    {"doctor", "--json", ""}};

// The last flag is unknown, so no verb runs. The refusal names it alone if all else was taken.
std::string refusals_of(const std::string& usage, const std::string& flags, const char* value) {
  const TempDir folder;
  return run_shell(folder.path(),
                   fmt::format("for flag in {}; do weft {} $flag {} --unknown 2>&1 | "
                               "grep -q 'expected: --unknown\\. ' || echo $flag; done",
                               flags, usage, value))
      .out;
}

TEST_CASE("every verb keeps its flags") {
  for (const PromisedFlags& verb : kPromisedFlags) {
    CAPTURE(verb.usage);
    CHECK(refusals_of(verb.usage, verb.switches, "") == "");
    CHECK(refusals_of(verb.usage, verb.with_values + (verb.switches.empty() ? "" : " --db"), "1") ==
          "");
  }
  CHECK(refusals_of("report a", "--gone --ranks --all", "") == "--gone\n--ranks\n");
  CHECK(refusals_of("report a", "--gone --ranks --all", "1") == "--gone\n--all\n");
}

// More causes are tested beside their verbs. 1: wrong results of bench and replay, and diff's gate.
// 2: bad flags, traces and stores. 3: a killed rank, Ctrl-C, no display. And record passes on the
// code or the signal that ended its command.
TEST_CASE("exit codes keep their meaning") {
  const TempDir folder;
  for (const int rank : {0, 1}) {
    folder.write(fmt::format("hung/rank-{}.json", rank),
                 fmt::format(R"json({{"schema": "1.0.1", "nodes": [{{"name": "c10d::allreduce_",
      "id": 5, "parent": 2, "input_types": ["Tensor(int)"],
      "inputs": [[[1,1,0,{},4,"cpu"]], "<Object>", "<Object>", -1]}}]}})json",
                             8 + rank));
  }
  struct Cause {
    std::string line;
    int exit_code = 0;
    std::string message;
  };
  for (const Cause& cause :
       std::vector<Cause>{{"weft --version", 0, ""},
                          {"weft list --help", 0, ""},
                          {"weft", 2, "Examples:"},
                          {"weft list --unknown", 2, "--unknown"},
                          {"weft replay hung", 2, "the ranks disagree"},
                          {"weft list --json >/dev/full", 3, "cannot write to standard output"},
                          {"CUDA_VISIBLE_DEVICES= weft replay hung --from-rank 0 --backend cuda", 3,
                           "needs a GPU"}}) {
    const CommandResult result = run_shell(folder.path(), cause.line);
    INFO(cause.line, ": ", result.err);
    CHECK(result.exit_code == cause.exit_code);
    CHECK(result.err.find(cause.message) != std::string::npos);
  }
}

}  // namespace
}  // namespace weft::test
