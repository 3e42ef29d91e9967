#include "profiler/cli/common.h"

#include <fmt/format.h>

#include "profiler/cli/progress_line.h"
#include "profiler/cli/table.h"
#include "storage/model/text.h"

namespace weft::cli {
namespace {

void write_run_info(model::JsonWriter& json, const source::RunInfo& run) {
  json.begin_object().field("id", run.id).field("name", run.name).field("kind", run.kind);
  json.field("created_utc", run.created_utc);
  json.field("rank_count", run.rank_count).field("event_count", run.event_count);
  json.field("note", run.note.empty() ? std::nullopt : std::optional(run.note));
  json.field("same_as", run.same_as.empty() ? std::nullopt : std::optional(run.same_as));
  write_caveats(json, run.attributes, run.warnings);
  json.end_object();
}

}  // namespace

Option json_option(bool& target) {
  return {"--json", &target, "", "Print one JSON object instead of text"};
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

std::unique_ptr<source::AnalysedRun> SourceOptions::open(const Context& context) const {
  selection.check();
  const analysis::Rules user_rules = rules.read();
  model::Run run = source::open(source, context.store, ProgressLine().callback());
  auto opened = std::make_unique<source::AnalysedRun>(std::move(run), user_rules, selection);
  print_warnings(opened->run.warnings);
  return opened;
}

std::optional<std::string> paced_link(const model::Attributes& attributes) {
  const auto found = attributes.find(model::attribute::kPacedLink);
  if (found == attributes.end()) return std::nullopt;
  return found->second;
}

void print_warnings(const std::vector<model::Warning>& warnings) {
  for (const model::Warning& warning : warnings) {
    fmt::print(stderr, "warning: {} [{}{}]\n", model::printable(warning.message),
               model::printable(warning.code),
               warning.count == 1 ? "" : ", " + counted(warning.count, "time"));
  }
}

void write_warnings(model::JsonWriter& json, const std::vector<model::Warning>& warnings) {
  json.begin_array();
  for (const model::Warning& warning : warnings) {
    json.begin_object().field("code", warning.code).field("count", warning.count);
    json.field("message", warning.message).end_object();
  }
  json.end_array();
}

void write_caveats(model::JsonWriter& json, const model::Attributes& attributes,
                   const std::vector<model::Warning>& warnings) {
  const std::optional<std::string> link = paced_link(attributes);
  json.field("paced", link.has_value()).field("paced_link", link);
  json.field("simulated", attributes.contains(model::attribute::kSimulatedGpu));
  write_warnings(json.key("warnings"), warnings);
}

void print_saved(std::FILE* stream, const source::RunInfo& run, const Context& context) {
  fmt::print(stream, "Saved {} as run {} in {}: {}, {}.\n", run.name, run.id,
             model::printable(context.store.string()), counted(run.rank_count, "rank"),
             counted(run.event_count, "event"));
  const bool usual_store = context.store == source::store_path("");
  fmt::print(stream, "Next: weft report {}{}\n", run.id,
             usual_store ? "" : " --db " + model::printable(context.store.string()));
}

void print_run_json(const source::RunInfo& run) {
  model::JsonWriter json;
  write_run_info(json, run);
  fmt::print("{}\n", json.text());
}

void print_runs_json(const std::vector<source::RunInfo>& runs) {
  model::JsonWriter json;
  json.begin_object().key("runs").begin_array();
  for (const source::RunInfo& run : runs) write_run_info(json, run);
  fmt::print("{}\n", json.end_array().end_object().text());
}

}  // namespace weft::cli
