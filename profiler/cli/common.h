#pragma once

#include <cstdio>
#include <optional>
#include <string>
#include <vector>

#include "profiler/cli/rule_options.h"
#include "profiler/cli/verb.h"
#include "profiler/source/analysed_run.h"
#include "profiler/source/source.h"
#include "storage/model/json_writer.h"

/// Options and output that several verbs share.
namespace weft::cli {

inline constexpr const char* kSourceHelp = "A stored run's name or id, or a trace file or folder";

Option json_option(bool& target);

/// SOURCE, and the options that narrow it.
struct SourceOptions {
  std::string source;
  analysis::Selection selection;
  RuleOptions rules;

  /// These, then `others`, then the rules.
  std::vector<Option> before(const std::vector<Option>& others);
  /// Shows progress, and prints the run's warnings.
  std::unique_ptr<source::AnalysedRun> open(const Context& context) const;
};

/// The rate of the run's link, if it was paced.
std::optional<std::string> paced_link(const model::Attributes& attributes);

/// To stderr, a line each.
void print_warnings(const std::vector<model::Warning>& warnings);

/// One array.
void write_warnings(model::JsonWriter& json, const std::vector<model::Warning>& warnings);

/// The fields `paced`, `paced_link`, `simulated` and `warnings`, which go wherever a run's figures
/// do.
void write_caveats(model::JsonWriter& json, const model::Attributes& attributes,
                   const std::vector<model::Warning>& warnings);

/// Says where a new run is, and what to type next.
void print_saved(std::FILE* stream, const source::RunInfo& run, const Context& context);

/// One object.
void print_run_json(const source::RunInfo& run);
/// One object with the array `runs`.
void print_runs_json(const std::vector<source::RunInfo>& runs);

}  // namespace weft::cli
