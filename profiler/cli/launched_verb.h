#pragma once

#include <functional>
#include <string>

#include "profiler/cli/verb.h"
#include "profiler/job/job.h"

/// What `bench` and `replay` share: both run on ranks, perhaps a launcher's.
namespace weft::cli {

struct JobOptions {
  job::Flags flags;
  std::string name;
  bool json = false;

  /// The operand, the flags, --name and --json.
  std::vector<Option> all(const char* operand_name, const std::string& operand_help,
                          const char* name_help);
};

/// All ranks of a launcher meet the same bad flag, and rank 0 tells it. The others linger, because
/// the launcher ends every rank once one has failed.
bool leave_bad_usage_to_rank_zero();

/// Returns the exit code of `verb`, and throws its error unless another process will tell it.
int telling_errors_once(const std::function<int()>& verb);

/// The lines of a table's heading that say where and how the ranks ran.
std::string backend_lines(const job::BackendInUse& used, const Options& asked);

/// Prints the table unless JSON is wanted, saves the run, and calls `print_json`. Then it throws
/// the job's failure, or says where the run is.
void save_and_print(job::Outcome& outcome, const std::string& table, const JobOptions& options,
                    const Context& context, const std::function<void()>& print_json);

}  // namespace weft::cli
