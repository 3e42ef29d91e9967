#include "profiler/analysis/roles/rules.h"

#include <fmt/format.h>

#include <algorithm>
#include <fstream>
#include <optional>

#include "storage/model/text.h"
#include "weft/error.h"

namespace weft::analysis {
namespace {

constexpr const char* kRulesAttribute = "rules";
constexpr std::size_t kMaxRulesBytes = 1 << 20;
constexpr std::string_view kRuleBlanks = " \t";

std::string_view without_blanks(std::string_view text) {
  const std::size_t first = text.find_first_not_of(kRuleBlanks);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(kRuleBlanks) + 1 - first);
}

std::optional<Work> work_called(std::string_view word) {
  if (word == "communication" || word == "comm") return Work::kCommunication;
  if (word == "compute") return Work::kCompute;
  if (word == "copy") return Work::kLocalCopy;
  if (word == "ignore") return Work::kNone;
  return std::nullopt;
}

Rule parse_rule_line(std::string_view line, const std::string& place) {
  const std::string_view word = line.substr(0, line.find_first_of(kRuleBlanks));
  const std::optional<Work> work = work_called(word);
  if (!work) {
    constexpr std::size_t kShownBytes = 40;
    throw Error(ErrorCode::kBadInput,
                fmt::format("{}: \"{}\" is no class. Write communication, compute, copy or ignore, "
                            "a space and a pattern, in UTF-8.",
                            place, model::printable(word.substr(0, kShownBytes))));
  }
  return make_rule(*work, line.substr(word.size()), place);
}

}  // namespace

bool matches_pattern(std::string_view pattern, std::string_view name) {
  std::string_view rest = pattern;
  bool at_start = rest.starts_with('^');
  if (at_start) rest.remove_prefix(1);
  const bool at_end = rest.ends_with('$');
  if (at_end) rest.remove_suffix(1);
  // The earliest place of each part leaves the most for the next, so nothing is tried twice.
  for (;; at_start = false) {
    const std::string_view part = rest.substr(0, rest.find('*'));
    const bool is_last = part.size() == rest.size();
    if (is_last && at_end) return at_start ? name == part : name.ends_with(part);
    const std::size_t found = (at_start ? name.substr(0, part.size()) : name).find(part);
    if (found == std::string_view::npos) return false;
    if (is_last) return true;
    name.remove_prefix(found + part.size());
    rest.remove_prefix(part.size() + 1);
  }
}

std::string Rule::text() const {
  return fmt::format("{} {}", work == Work::kNone ? "ignore" : work_name(work), pattern);
}

Rule make_rule(Work work, std::string_view pattern, std::string_view origin) {
  pattern = without_blanks(pattern);
  if (pattern.empty() || pattern.find_first_of("\r\n") != std::string_view::npos) {
    throw Error(ErrorCode::kInvalidArgument,
                fmt::format("{}: give a pattern of one line, such as my_all_reduce*.", origin));
  }
  return {work, model::valid_utf8(pattern)};
}

Rules parse_rules(std::string_view text, std::string_view origin) {
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  if (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
  Rules rules;
  for (int number = 1; !text.empty(); ++number) {
    const std::size_t end = std::min(text.find_first_of("\r\n"), text.size());
    const std::string_view line = without_blanks(text.substr(0, end));
    text.remove_prefix(std::min(text.size(), end + (text.substr(end).starts_with("\r\n") ? 2 : 1)));
    if (line.empty() || line.starts_with('#')) continue;
    rules.push_back(parse_rule_line(line, fmt::format("{}, line {}", origin, number)));
  }
  return rules;
}

Rules read_rules(const std::filesystem::path& file) {
  const std::string name = model::printable(file.string());
  std::ifstream stream(file, std::ios::binary);
  std::string text(kMaxRulesBytes, '\0');
  stream.read(text.data(), std::ssize(text));
  if (!stream.eof()) {
    throw Error(ErrorCode::kBadInput,
                fmt::format("{}: cannot be read as rules. Name a text file of under {}.", name,
                            model::format_bytes(kMaxRulesBytes)));
  }
  text.resize(static_cast<std::size_t>(stream.gcount()));
  return parse_rules(text, name);
}

model::Run with_rules(model::Run run, const Rules& rules) {
  if (rules.empty()) return run;
  std::string text;
  for (const Rule& rule : rules) text += rule.text() + '\n';
  run.attributes[kRulesAttribute].insert(0, text);
  return run;
}

Rules rules_of(const model::Run& run) {
  const auto text = run.attributes.find(kRulesAttribute);
  return text == run.attributes.end() ? Rules() : parse_rules(text->second, "The run's rules");
}

}  // namespace weft::analysis
