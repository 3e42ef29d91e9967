#include "profiler/source/analysed_run.h"

namespace weft::source {

analysis::Rules RuleTexts::read() const {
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

}  // namespace weft::source
