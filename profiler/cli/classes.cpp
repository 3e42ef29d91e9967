#include "profiler/analysis/figures/classes.h"

#include <fmt/format.h>

#include <map>
#include <memory>

#include "profiler/cli/common.h"
#include "profiler/cli/table.h"
#include "profiler/cli/verbs.h"
#include "storage/model/text.h"

namespace weft::cli {
namespace {

constexpr std::size_t kClassedNameWidth = 64;
constexpr std::int64_t kNamesPerRule = 10;

struct ClassesOptions {
  SourceOptions source;
  bool all = false;
  bool json = false;
};

std::string classes_as_text(const model::Run& run, const std::vector<analysis::ClassedName>& names,
                            bool all) {
  Table table("llrrl", {"class", "rule", "total", "calls", "name"});
  std::map<std::string, std::int64_t> counts;
  std::int64_t left_out = 0;
  for (const analysis::ClassedName& classed : names) {
    const analysis::Verdict& verdict = classed.verdict;
    if (!all && ++counts[verdict.rule] > kNamesPerRule) {
      ++left_out;
      continue;
    }
    const std::string& name = run.labels[classed.label].name;
    table.add_row({analysis::work_name(verdict.work),
                   (verdict.by_user ? "yours: " : "") + verdict.rule,
                   model::format_duration(classed.total_ns), model::format_count(classed.calls),
                   all ? name : shortened(name, kClassedNameWidth)});
  }
  if (left_out == 0) return table.text();
  return fmt::format("{}These are each rule's {} longest; --all lists {} more.\n", table.text(),
                     kNamesPerRule, model::format_count(left_out));
}

std::string classes_as_json(const model::Run& run,
                            const std::vector<analysis::ClassedName>& names) {
  model::JsonWriter json;
  json.begin_object().field("name", run.name);
  write_caveats(json, run.attributes, run.warnings);
  json.key("classes").begin_array();
  for (const analysis::ClassedName& classed : names) {
    const model::Label& label = run.labels[classed.label];
    json.begin_object().field("name", label.name).field("category", label.category);
    json.field("work", analysis::work_name(classed.verdict.work));
    json.field("rule", classed.verdict.rule).field("by_user", classed.verdict.by_user);
    json.field("calls", classed.calls).field("total_ns", classed.total_ns).end_object();
  }
  return json.end_array().end_object().text() + '\n';
}

int run_classes(const ClassesOptions& options, const Context& context) {
  const auto opened = options.source.open(context);
  const auto names = analysis::list_classes(opened->analysis);
  fmt::print("{}", options.json ? classes_as_json(opened->run, names)
                                : classes_as_text(opened->run, names, options.all));
  return kExitDone;
}

}  // namespace

Verb classes_verb() {
  const auto options = std::make_shared<ClassesOptions>();
  return {
      .name = "classes",
      .summary = "List what counts as communication, compute or a copy, and by which rule",
      .details = R"(A PATTERN is found anywhere in a name; * is any text, and ^ and $ are its ends.
A rules file has a class (communication, compute, copy, ignore) and a pattern on each line.

Examples:
  weft classes traces/
  weft classes baseline --comm 'my_ring*' --ignore spin_kernel
  weft classes baseline --rules team.rules --json)",
      .options = options->source.before(
          {{"--all", &options->all, "", "List every name, whole"}, json_option(options->json)}),
      .run = [options](const Context& context) { return run_classes(*options, context); }};
}

}  // namespace weft::cli
