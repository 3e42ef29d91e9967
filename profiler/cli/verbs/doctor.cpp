#include "profiler/bench/doctor.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <memory>

#include "profiler/cli/common.h"
#include "profiler/cli/verbs.h"
#include "storage/model/text.h"

namespace weft::cli {
namespace {

int run_doctor(bool as_json) {
  const bench::Diagnosis diagnosis = bench::diagnose();
  if (as_json) {
    model::JsonWriter json;
    bench::write_diagnosis(json.begin_object(), diagnosis);
    fmt::print("{}\n", json.end_object().text());
    return kExitDone;
  }
  fmt::print("Built with: {}\n\n", fmt::join(diagnosis.built, ", "));
  for (const bench::Need& need : diagnosis.needs) {
    fmt::print("{:<17}{:<9}{}\n", need.name, need.is_met ? "ok" : "missing",
               model::printable(need.found));
    if (!need.cure.empty()) fmt::print("{:26}{}\n", "", model::printable(need.cure));
  }
  return kExitDone;
}

}  // namespace

Verb doctor_verb() {
  const auto json = std::make_shared<bool>(false);
  return {.name = "doctor",
          .summary = "Say what was built, what this machine has, and how to get the rest",
          .details =
              "Benchmarks on shm, imports and reports need none of these, so the exit code "
              "is 0 either way.\n\nJSON: built[], gpu_count, simulated, and needs[] (name, ok, "
              "found, cure).\n\nExamples:\n  weft doctor\n  weft doctor --json",
          .options = {json_option(*json)},
          .run = [json](const Context& /*context*/) { return run_doctor(*json); }};
}

}  // namespace weft::cli
