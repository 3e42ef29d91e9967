#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <string>
#include <variant>
#include <vector>

namespace weft::cli {

enum ExitCode : int {
  kExitDone = 0,
  kExitCheckFailed = 1,  ///< A wrong result or a regression.
  kExitBadInput = 2,     ///< Bad usage too.
  kExitFailure = 3,      ///< Something failed while running.
};

/// One option or positional argument, as plain data: only parser.cpp pays for compiling CLI11.
struct Option {
  /// "--name", "-n,--iters", or a bare "SOURCE" for a positional argument.
  std::string names;
  /// Receives the value; what it holds before is the default. A bool is a flag, and a vector takes
  /// any number of values.
  std::variant<std::string*, std::int64_t*, bool*, std::vector<std::string>*> target;
  std::string value_name;  ///< In the help: "FILE". Empty for flags and positional arguments.
  std::string help;
  bool required = false;
  bool hidden = false;
};

/// The value name of whatif's --scale, which completion knows.
inline constexpr const char* kScaleValue = "WHAT=FACTOR[@RANKS]";

/// What every verb is given.
struct Context {
  std::filesystem::path store;  ///< From --db, $WEFT_DB or the default.
};

struct Verb {
  std::string name;
  std::string summary;  ///< One line.
  std::string details;  ///< Ends the verb's help: notes and examples.
  std::vector<Option> options;
  /// Returns the exit code, or throws Error. It owns the options' targets, as a shared_ptr.
  std::function<int(const Context&)> run;
  /// If set, it is asked before bad usage is told. True means that another process tells it.
  std::function<bool()> is_told_elsewhere;
  bool hidden = false;
  /// If set, it receives all that follows "--", untouched.
  std::vector<std::string>* command = nullptr;
};

}  // namespace weft::cli
