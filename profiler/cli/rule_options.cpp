#include "profiler/cli/rule_options.h"

namespace weft::cli {

std::vector<Option> RuleOptions::after(std::vector<Option> others) {
  others.insert(
      others.end(),
      {{"--comm", &communication, "PATTERN", "Count names like this as communication"},
       {"--compute", &compute, "PATTERN", "Count names like this as compute"},
       {"--ignore", &ignore, "PATTERN", "Leave names like this out of the figures"},
       {"--rules", &files, "FILE", "Read such rules from a file; see `weft classes --help`"}});
  return others;
}

analysis::Rules RuleOptions::read() const {
  analysis::Rules rules;
  const auto add = [&](const auto& patterns, analysis::Work work, const char* flag) {
    for (const std::string& pattern : patterns) {
      rules.push_back(analysis::make_rule(work, pattern, flag));
    }
  };
  add(ignore, analysis::Work::kNone, "--ignore");
  add(compute, analysis::Work::kCompute, "--compute");
  add(communication, analysis::Work::kCommunication, "--comm");
  for (const std::string& file : files) {
    const analysis::Rules more = analysis::read_rules(file);
    rules.insert(rules.end(), more.begin(), more.end());
  }
  return rules;
}

}  // namespace weft::cli
