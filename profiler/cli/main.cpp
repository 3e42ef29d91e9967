#include <cerrno>
#include <cstdio>
#include <cstring>
#include <new>

#include "profiler/cli/parser.h"
#include "profiler/cli/verbs.h"
#include "storage/model/temporary.h"
#include "storage/model/text.h"
#include "weft/error.h"

namespace weft::cli {
namespace {

// In the order of the help.
std::vector<Verb> all_verbs() {
  return {demo_verb(),    bench_verb(),  replay_verb(), record_verb(), import_verb(),
          merge_verb(),   list_verb(),   remove_verb(), rename_verb(), note_verb(),
          query_verb(),   report_verb(), whatif_verb(), hang_verb(),   diff_verb(),
          classes_verb(), export_verb(), view_verb(),   doctor_verb()};
}

ExitCode exit_code_for(ErrorCode code) {
  switch (code) {
    case ErrorCode::kInvalidArgument:
    case ErrorCode::kBadInput:
    case ErrorCode::kMismatch:
      return kExitBadInput;
    case ErrorCode::kUnavailable:
    case ErrorCode::kSystem:
    case ErrorCode::kTimeout:
    case ErrorCode::kPeerFailed:
    case ErrorCode::kAborted:
      break;
  }
  return kExitFailure;
}

int fail_with(ExitCode code, std::string_view message) {
  std::fprintf(stderr, "weft: %s\n", model::printable(message).c_str());
  return code;
}

int run_program(int argc, char** argv) {
  model::clean_up_on_signals();
  try {
    const int code = run_command_line(with_completion(with_explain(all_verbs())), argc, argv);
    if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0) {
      throw Error(ErrorCode::kSystem,
                  std::string("cannot write to standard output: ") + std::strerror(errno));
    }
    return code;
  } catch (const Error& error) {
    return fail_with(exit_code_for(error.code()), error.what());
  } catch (const std::bad_alloc&) {
    return fail_with(kExitFailure, "out of memory.");
  } catch (const std::exception& error) {
    return fail_with(kExitFailure, error.what());
  }
}

}  // namespace
}  // namespace weft::cli

int main(int argc, char** argv) { return weft::cli::run_program(argc, argv); }
