#pragma once

#include <fmt/format.h>

#include <cstdio>

#include "profiler/cli/verb.h"
#include "profiler/source/analysed_run.h"
#include "profiler/source/source.h"
#include "profiler/tables/caveats.h"
#include "profiler/tables/formats.h"
#include "storage/model/text.h"
#include "weft/error.h"

/// Options and output that several verbs share.
namespace weft::cli {

using model::counted;
using model::shortened;
using tables::write_caveats;
using tables::write_warnings;

inline constexpr const char* kSourceHelp = "A stored run's name or id, or a trace file or folder";

Option json_option(bool& target);
Option csv_option(bool& target);
/// Throws Error(kInvalidArgument) if both of two choices were made.
void refuse_both(bool is_both, std::string_view choices);

/// --comm, --compute, --ignore and --rules.
struct RuleOptions : source::RuleTexts {
  /// `others`, then these.
  std::vector<Option> after(std::vector<Option> others);
};

/// SOURCE, and the options that narrow it.
struct SourceOptions {
  std::string source;
  analysis::Selection selection;
  RuleOptions rules;

  /// These, then `others`, then the rules.
  std::vector<Option> before(const std::vector<Option>& others);
  /// Shows progress, and prints the run's warnings.
  std::unique_ptr<source::AnalysedRun> open(const Context& context,
                                            model::Loading loading = model::Loading::kWhole) const;
};

/// Makes each line printable.
void print_lines(const std::string& text);

/// To stderr, a line each.
void print_warnings(const std::vector<model::Warning>& warnings);

/// Says where a new run is, and what to type next.
void print_saved(std::FILE* stream, const source::RunInfo& run, const Context& context,
                 std::string_view next_verb = "report");

}  // namespace weft::cli
