#include "profiler/cli/launched_verb.h"

#include <fmt/format.h>

#include <chrono>
#include <thread>

#include "profiler/cli/common.h"
#include "profiler/job/own_ranks.h"
#include "storage/model/text.h"

namespace weft::cli {

std::vector<Option> JobOptions::all(const char* operand_name, const std::string& operand_help,
                                    const char* name_help) {
  std::vector<Option> options = {{operand_name, &flags.operand, "", operand_help, true}};
  for (job::Flag& flag : flags.all) {
    options.push_back(
        {flag.names, &flag.text, flag.value_name, flag.help, false, flag.help.empty()});
    if (flag.value_name.empty()) options.back().target = &flag.is_on;
  }
  options.insert(options.end(), {{"--name", &name, "RUN", name_help}, json_option(json)});
  return options;
}

bool leave_bad_usage_to_rank_zero() {
  constexpr std::chrono::seconds kLinger{1};  // Enough for rank 0 to start and print a line.
  if (!job::is_later_rank()) return false;
  std::this_thread::sleep_for(kLinger);
  return true;
}

int telling_errors_once(const std::function<int()>& verb) {
  try {
    return verb();
  } catch (const Error& error) {
    if (job::has_starter()) {
      job::tell_starter(error);
      return kExitFailure;
    }
    // A rank connects with its own host's environment, which rank 0 may not share.
    if (std::string_view(error.what()).starts_with("connect:")) throw;
    if (error.code() != ErrorCode::kInvalidArgument || !leave_bad_usage_to_rank_zero()) throw;
    return kExitBadInput;
  }
}

std::string backend_lines(const job::BackendInUse& used, const Options& asked) {
  std::string text;
  if (asked.backend == "auto") {
    text += fmt::format("# auto picked {}: {}\n", used.name, used.reason);
  }
  if (!used.gpu.empty()) text += fmt::format("# GPU of rank 0: {}\n", used.gpu);
  if (used.is_simulated) text += "# Simulated GPU: the times say nothing about hardware\n";
  if (used.shares_gpu) {
    text += "# Ranks share a GPU: results are checked, but timings mean nothing\n";
  }
  if (const auto link = job::paced_link(asked)) {
    text += fmt::format("# Paced link: {} from each rank, simulated by sleeping\n", *link);
  }
  return text;
}

void save_and_print(job::Outcome& outcome, const std::string& table, const JobOptions& options,
                    const Context& context, const std::function<void()>& print_json) {
  if (!options.json) fmt::print("{}", table);
  outcome.save(options.name, table, context.store);
  print_json();
  const std::string saved =
      outcome.run_id ? fmt::format("Saved as {} in {}.", model::printable(outcome.run.name),
                                   model::printable(context.store.string()))
                     : "Nothing was saved.";
  if (const auto& failure = outcome.failure) {
    throw Error(failure->code(), fmt::format("{} {}", failure->what(), saved));
  }
  if (!options.json) fmt::print("# {}\n", saved);
  print_warnings(outcome.run.warnings);
}

}  // namespace weft::cli
