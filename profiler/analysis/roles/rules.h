#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "profiler/analysis/roles/roles.h"

namespace weft::analysis {

/// A pattern is found anywhere in a name. '*' is any text; a leading '^' and a trailing '$' are the
/// name's ends.
bool matches_pattern(std::string_view pattern, std::string_view name);

/// A user's word on what the events of some names are. It goes before weft's own rules.
struct Rule {
  Work work = Work::kNone;
  std::string pattern;

  /// As a line of a rules file.
  std::string text() const;
};

/// The first that matches decides.
using Rules = std::vector<Rule>;

/// Throws Error(kInvalidArgument), naming `origin`, unless the pattern is one line of some text.
Rule make_rule(Work work, std::string_view pattern, std::string_view origin);

/// Lines like "communication my_kernel". Throws Error(kBadInput), naming `origin` and the line.
Rules parse_rules(std::string_view text, std::string_view origin);
Rules read_rules(const std::filesystem::path& file);

/// The run carries them from then on, into its exports too, ahead of any that it had.
model::Run with_rules(model::Run run, const Rules& rules);
Rules rules_of(const model::Run& run);

}  // namespace weft::analysis
