#pragma once

#include <string>
#include <vector>

#include "profiler/analysis/roles/rules.h"
#include "profiler/cli/verb.h"

namespace weft::cli {

/// --comm, --compute, --ignore and --rules.
struct RuleOptions {
  std::vector<std::string> communication;
  std::vector<std::string> compute;
  std::vector<std::string> ignore;
  std::vector<std::string> files;

  /// `others`, then these.
  std::vector<Option> after(std::vector<Option> others);
  /// In the order in which they are tried: --ignore, --compute, --comm, the files.
  analysis::Rules read() const;
};

}  // namespace weft::cli
