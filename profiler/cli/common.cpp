#include "profiler/cli/common.h"

#include <sstream>

#include "profiler/cli/progress_line.h"

namespace weft::cli {

Option json_option(bool& target) {
  return {"--json", &target, "", "Print one JSON object instead of text"};
}

Option csv_option(bool& target) {
  return {"--csv", &target, "", "Print CSV that is safe in a spreadsheet"};
}

void refuse_both(bool is_both, std::string_view choices) {
  if (!is_both) return;
  throw Error(ErrorCode::kInvalidArgument, fmt::format("give either {}, not both.", choices));
}

std::vector<Option> RuleOptions::after(std::vector<Option> others) {
  others.insert(
      others.end(),
      {{"--comm", &communication, "PATTERN", "Count names like this as communication"},
       {"--compute", &compute, "PATTERN", "Count names like this as compute"},
       {"--ignore", &ignore, "PATTERN", "Leave names like this out of the figures"},
       {"--rules", &files, "FILE", "Read such rules from a file; see `weft classes --help`"}});
  return others;
}

std::vector<Option> SourceOptions::before(const std::vector<Option>& others) {
  std::vector<Option> options = {
      {.names = "SOURCE", .target = &source, .help = kSourceHelp, .required = true},
      {"--ranks", &selection.ranks, "LIST", "Only these ranks, as in 0,4-7"},
      {"--steps", &selection.steps, "LIST",
       "Only these steps and the work that they launched, as in 3-5"},
      {"--step-name", &selection.step_name, "NAME",
       "The range that marks a step (default: ProfilerStep)"},
      {"--window", &selection.window, "START:END",
       "Only this time, from the first work, as in 2ms:5.5ms"}};
  options.insert(options.end(), others.begin(), others.end());
  return rules.after(options);
}

std::unique_ptr<source::AnalysedRun> SourceOptions::open(const Context& context,
                                                         model::Loading loading) const {
  selection.check();
  const analysis::Rules user_rules = rules.read();
  model::Run run = source::open(source, context.store, ProgressLine().callback(), loading);
  auto opened = std::make_unique<source::AnalysedRun>(std::move(run), user_rules, selection);
  print_warnings(opened->run.warnings);
  return opened;
}

void print_lines(const std::string& text) {
  std::istringstream lines(text);
  for (std::string line; std::getline(lines, line);) fmt::print("{}\n", model::printable(line));
}

void print_warnings(const std::vector<model::Warning>& warnings) {
  for (const model::Warning& warning : warnings) {
    fmt::print(stderr, "warning: {}\n", tables::warning_text(warning));
  }
}

void print_saved(std::FILE* stream, const source::RunInfo& run, const Context& context,
                 std::string_view next_verb) {
  fmt::print(stream, "Saved {} as run {} in {}: {}, {}.\n", run.name, run.id,
             model::printable(context.store.string()), counted(run.rank_count, "rank"),
             counted(run.event_count, "event"));
  const bool usual_store = context.store == source::store_path("");
  fmt::print(stream, "Next: weft {} {}{}\n", next_verb, run.id,
             usual_store ? "" : " --db " + model::printable(context.store.string()));
}

}  // namespace weft::cli
