#include "profiler/tables/hang.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "profiler/analysis/hang/sentences.h"
#include "profiler/analysis/words.h"
#include "profiler/tables/caveats.h"
#include "profiler/tables/formats.h"
#include "storage/model/text.h"

namespace weft::tables {
namespace {

using hang::Diagnosis;
using hang::Role;

// What fits on a screen beside the rest.
constexpr std::size_t kFaultsShown = 4;
constexpr std::size_t kWaitsShown = 8;

std::string rank_list(const std::vector<int>& ranks) {
  return fmt::format("[{}]", fmt::join(ranks, ","));
}

template <typename Row>
void add_ranks(const Rows<const Row&>& rows, const char* name, const char* description,
               std::vector<int> Row::*ranks) {
  rows.add({name, Unit::kIds, description},
           [ranks](const Row& row) { return rank_list(row.*ranks); });
  rows.spell([ranks](const Row& row) { return analysis::ranges_text(row.*ranks); });
}

void add_call(const Rows<const hang::Call&>& call, const Diagnosis& diagnosis) {
  using enum Unit;
  call.add({"group", kWord, "The name of the call's group"},
           [&](auto& one) { return diagnosis.groups[one.group].name; });
  call.add({"group_description", kWord, "What the job calls that group"},
           [&](auto& one) { return unless_empty(diagnosis.groups[one.group].description); });
  call.add({"op", kWord, "The call's op"}, &hang::Call::op);
  call.add({"number", kId, "From 1 in its group, with sends and receives counted apart"},
           [](auto& one) { return known_if(one.number > 0, one.number); });
  call.add({"peer", kId, "The other end of a send or a receive"}, &hang::Call::peer);
  call.add({"tensors", kWord, "Their type and shapes"},
           [](auto& one) { return unless_empty(one.tensors); });
  call.add({"source", kPhrase, "The line of the user's code that made it"},
           [](auto& one) { return unless_empty(one.source); });
}

void write_call(model::JsonWriter& json, const Diagnosis& diagnosis, const hang::Call& call) {
  Table table{1};
  add_call({table, [&](std::size_t /*row*/) -> const hang::Call& { return call; }}, diagnosis);
  write_fields(json.begin_object(), table, 0);
  json.field("state", name_of(call.state)).end_object();
}

/// "   Label: text", wrapped under the text.
std::string labelled(std::string_view label, std::string_view text) {
  constexpr std::size_t kIndent = 14;
  std::string lines = fmt::format("  {:<{}}", label, kIndent - 2);
  return wrapped(lines, text, std::string(kIndent, ' '));
}

std::string fault_text(const Diagnosis& diagnosis, const hang::Fault& fault, bool with_advice) {
  std::string text = '\n' + wrapped("", fault.what, "");
  const auto where = [&](std::string_view label, const hang::Call& call, bool names_call) {
    std::string line = names_call ? fmt::format("{} in group {}", call.label(),
                                                diagnosis.groups[call.group].label())
                                  : "";
    if (!call.source.empty()) line += (names_call ? ", at " : "") + model::printable(call.source);
    if (!line.empty()) text += labelled(label, line);
  };
  const bool is_absent =
      fault.cause == hang::Cause::kNeverArrived || fault.cause == hang::Cause::kDied;
  if (fault.own_call) where(is_absent ? "Last call:" : "Its call:", *fault.own_call, is_absent);
  where(fault.own_call ? "Others at:" : "Called at:", fault.call, false);
  constexpr std::array kLabels = {"Proof:", "A guess:", "A tie:"};
  text += labelled(kLabels.at(static_cast<std::size_t>(fault.certainty)), fault.evidence);
  return with_advice ? text + labelled("Next:", fault.next) : text;
}

/// Waits at one distance in like groups, such as all the rows of a mesh, are one line.
std::string waits_text(const Diagnosis& diagnosis, bool is_whole) {
  struct Line {
    const hang::Wait* first = nullptr;
    std::vector<int> ranks;
    std::vector<int> awaited;
    std::int64_t count = 0;
  };
  std::vector<Line> lines;
  std::map<std::tuple<int, std::string_view, std::string_view, std::size_t>, std::size_t> places;
  const bool folds = !is_whole && diagnosis.waits.size() > kWaitsShown;
  for (const hang::Wait& wait : diagnosis.waits) {
    if (wait.distance == 0) continue;
    const hang::Group& group = diagnosis.groups[wait.call.group];
    const auto [place, is_new] = places.try_emplace(
        {wait.distance, group.description, wait.call.op, folds ? group.ranks.size() : lines.size()},
        lines.size());
    Line& line = is_new ? lines.emplace_back(Line{&wait}) : lines[place->second];
    line.ranks.insert(line.ranks.end(), wait.ranks.begin(), wait.ranks.end());
    line.awaited.insert(line.awaited.end(), wait.awaited.begin(), wait.awaited.end());
    ++line.count;
  }
  if (lines.empty()) return "";
  const auto ranks_text = [&](std::vector<int> ranks) {
    constexpr std::size_t kRangesShown = 3;
    std::ranges::sort(ranks);
    ranks.erase(std::unique(ranks.begin(), ranks.end()), ranks.end());
    const bool are_few = is_whole || ranks.size() <= 2 * kRangesShown;
    return ranks.empty() ? "?"
                         : analysis::ranges_text(ranks, are_few ? ranks.size() : kRangesShown);
  };
  TextGrid grid("llll", {"only waiting", "for ranks", "in", "group"});
  const std::size_t shown = is_whole ? lines.size() : std::min(lines.size(), kWaitsShown);
  for (const Line& line : std::span(lines).first(shown)) {
    hang::Call call = line.first->call;
    const hang::Group& group = diagnosis.groups[call.group];
    call.peer.reset();
    grid.add_row(
        {ranks_text(line.ranks), ranks_text(line.awaited), line.count == 1 ? call.label() : call.op,
         line.count == 1 ? group.label()
                         : fmt::format("{} and {} like it", group.label(), line.count - 1)});
  }
  std::string text = '\n' + grid.text();
  if (shown < lines.size())
    text +=
        fmt::format("... and {} further back. --all lists them.\n",
                    model::counted(std::ssize(lines) - static_cast<std::int64_t>(shown), "wait"));
  return text;
}

}  // namespace

std::string hang_headline(const Diagnosis& diagnosis) {
  if (diagnosis.is_healthy()) {
    const std::vector<int> unknown = diagnosis.ranks_with(Role::kUnknown);
    if (unknown.empty()) return "The job is healthy: its ranks agree, and none waits for another.";
    return fmt::format("No fault shows here, but nothing is known of {}.",
                       hang::ranks_phrase(unknown));
  }
  const std::vector<int> culprits = diagnosis.ranks_with(Role::kCulprit);
  if (culprits.empty())
    return fmt::format("The job is stuck. Nothing singles out a rank: it is a tie among {}.",
                       hang::ranks_phrase(diagnosis.ranks_with(Role::kSuspect)));
  const bool is_guess = std::ranges::any_of(
      diagnosis.faults, [](auto& one) { return one.certainty == hang::Certainty::kGuess; });
  return fmt::format("R{} {}stopped the job.", hang::ranks_phrase(culprits).substr(1),
                     is_guess ? "probably " : "");
}

Table hang_faults_table(const Diagnosis& diagnosis) {
  using enum Unit;
  using hang::Fault;
  Table table;
  const auto faults = rows_of(table, diagnosis.faults);
  faults.add({"cause", kWord, "What the ranks did"}, [](auto& one) { return name_of(one.cause); });
  faults.add({"certainty", kWord, "A proof, a guess or a tie"},
             [](auto& one) { return name_of(one.certainty); });
  add_ranks(faults, "culprit_ranks", "Those at fault; none in a tie", &Fault::culprits);
  add_ranks(faults, "suspect_ranks", "The sides of a tie", &Fault::suspects);
  add_call(faults.part([](const Fault& one) -> const hang::Call& { return one.call; }), diagnosis);
  faults.add({"what", kPhrase, "The fault in a sentence"}, &Fault::what);
  faults.add({"evidence", kPhrase, "Why it is a proof, a guess or a tie"}, &Fault::evidence);
  faults.add({"next", kPhrase, "What to try"}, &Fault::next);
  return table;
}

Table hang_waits_table(const Diagnosis& diagnosis) {
  using hang::Wait;
  Table table;
  const auto waits = rows_of(table, diagnosis.waits);
  add_ranks(waits, "ranks", "Those that are stuck in the call", &Wait::ranks);
  add_ranks(waits, "awaited_ranks", "Those that hold it up", &Wait::awaited);
  waits.add({"distance", Unit::kCount, "How many waits lead from it to a culprit or a suspect"},
            &Wait::distance);
  add_call(waits.part([](const Wait& one) -> const hang::Call& { return one.call; }), diagnosis);
  return table;
}

Table hang_ranks_table(const Diagnosis& diagnosis) {
  using enum Unit;
  Table table;
  const auto ranks = rows_of(table, diagnosis.ranks);
  ranks.add({"rank", kId, "In the whole job"}, &hang::Rank::rank);
  ranks.add({"role", kWord, "Culprit, suspect, waiting, idle or unknown"},
            [](auto& one) { return name_of(one.role); });
  ranks.add({"has_evidence", kFlag, "It left a dump, or lines in the log"},
            &hang::Rank::has_evidence);
  return table;
}

std::string hang_as_text(const Diagnosis& diagnosis, bool is_whole) {
  const auto dumps = std::ranges::count_if(diagnosis.ranks, &hang::Rank::has_evidence);
  std::string text =
      fmt::format("{}: {}, {}\n", model::printable(diagnosis.name),
                  model::counted(std::ssize(diagnosis.ranks), "rank"),
                  diagnosis.is_from_log
                      ? fmt::format("from the watchdog's lines of {}", model::format_count(dumps))
                      : fmt::format("{} in {}", model::counted(diagnosis.call_count, "call"),
                                    model::counted(dumps, "dump")));
  text += wrapped("", hang_headline(diagnosis), "");
  const std::size_t shown =
      is_whole ? diagnosis.faults.size() : std::min(diagnosis.faults.size(), kFaultsShown);
  for (std::size_t at = 0; at < shown; ++at) {
    const hang::Fault& fault = diagnosis.faults[at];
    text += fault_text(diagnosis, fault,
                       at + 1 == shown || fault.next != diagnosis.faults[at + 1].next);
  }
  if (shown < diagnosis.faults.size())
    text += fmt::format("\n... and {} more. --all lists them.\n", diagnosis.faults.size() - shown);
  text += waits_text(diagnosis, is_whole);
  if (diagnosis.is_from_log || !diagnosis.warnings.empty()) text += '\n';
  for (const model::Warning& warning : diagnosis.warnings)
    text += wrapped("Note: ", warning_text(warning), "  ");
  if (diagnosis.is_from_log)
    text += "Dumps would tell more than a log: `weft hang --help` says how to get them.\n";
  return text;
}

std::string hang_as_json(const Diagnosis& diagnosis) {
  model::JsonWriter json;
  json.begin_object()
      .field("name", diagnosis.name)
      .field("evidence", diagnosis.is_from_log ? "log" : "dumps");
  json.field("healthy", diagnosis.is_healthy()).field("headline", hang_headline(diagnosis));
  json.field("rank_count", diagnosis.ranks.size()).field("call_count", diagnosis.call_count);
  for (const Role role : {Role::kCulprit, Role::kSuspect, Role::kWaiting})
    json.key(fmt::format("{}_ranks", name_of(role))).raw(rank_list(diagnosis.ranks_with(role)));
  std::vector<int> missing;
  for (const hang::Rank& rank : diagnosis.ranks) {
    if (!rank.has_evidence) missing.push_back(rank.rank);
  }
  json.key("missing_ranks").raw(rank_list(missing)).key("faults").begin_array();
  const Table faults = hang_faults_table(diagnosis);
  for (std::size_t row = 0; row < faults.size; ++row) {
    write_fields(json.begin_object(), faults, row);
    json.key("own_call");
    if (const auto& own = diagnosis.faults[row].own_call) {
      write_call(json, diagnosis, *own);
    } else {
      json.value(std::monostate());
    }
    json.end_object();
  }
  write_rows(json.end_array().key("waits"), hang_waits_table(diagnosis));
  write_warnings(json.key("warnings"), diagnosis.warnings);
  return json.end_object().take();
}

}  // namespace weft::tables
