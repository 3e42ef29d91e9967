#include "profiler/record/recording.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <chrono>
#include <cmath>
#include <cstring>

#include "profiler/analysis/hang/recorded/recorded.h"
#include "profiler/analysis/intervals.h"
#include "profiler/record/session.h"
#include "profiler/spool/bounds.h"
#include "profiler/tables/hang.h"
#include "storage/model/text.h"
#include "weft/error.h"

namespace weft::record {
namespace {

std::optional<std::int64_t> parse_seconds_ns(std::string_view option, std::string_view text) {
  if (text.empty()) return std::nullopt;
  constexpr double kLongestSeconds = 1e8;  // Added to an epoch time in ns, it fits 64 bits.
  double count = -1;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), count);
  const std::string_view unit(end, static_cast<std::size_t>(text.end() - end));
  if (error == std::errc() && count >= 0 && count <= kLongestSeconds) {
    if (unit.empty() || unit == "s") return std::llround(count * 1e9);
    if (unit == "ms") return std::llround(count * 1e6);
  }
  throw Error(
      ErrorCode::kInvalidArgument,
      fmt::format("{} {}: write a time as in 30, 1.5s or 200ms.", option, model::printable(text)));
}

/// Which part of the program is captured.
struct Bounds {
  std::optional<std::int64_t> delay_ns;
  std::optional<std::int64_t> duration_ns;
  std::string range;

  /// Those that are not wanted are emptied, in case this process has inherited some.
  system::Environment environment() const {
    const std::chrono::nanoseconds now = std::chrono::system_clock::now().time_since_epoch();
    const std::int64_t start_ns = now.count() + delay_ns.value_or(0);
    return {{spool::kStartVariable, delay_ns || duration_ns ? std::to_string(start_ns) : ""},
            {spool::kDurationVariable, duration_ns ? std::to_string(*duration_ns) : ""},
            {spool::kRangeVariable, range}};
  }

  /// As the options would say it; empty if there are none.
  std::string text() const {
    const auto seconds = [](std::int64_t ns) { return static_cast<double>(ns) / 1e9; };
    std::string words;
    if (delay_ns) words += fmt::format(" --delay {}", seconds(*delay_ns));
    if (duration_ns) words += fmt::format(" --duration {}", seconds(*duration_ns));
    if (!range.empty()) words += " --capture-range " + model::printable(range);
    return words.empty() ? words : words.substr(1);
  }
};

void check_request(const Request& request, const Bounds& bounds,
                   const std::filesystem::path& store) {
  const auto refuse = [](const char* message) {
    throw Error(ErrorCode::kInvalidArgument, message);
  };
  if (request.command.empty()) refuse("Name a command after --, as in: weft record -- ./train");
  if (bounds.duration_ns == 0) refuse("--duration 0 would capture nothing. Raise it.");
  if (!request.no_save) return source::check_can_save(store, request.name);
  if (request.spool_folder.empty()) refuse("--no-save would keep nothing. Add --spool-dir FOLDER.");
  if (!request.name.empty()) refuse("--no-save makes no run. Give --name to `weft import`.");
}

std::string explain_empty_capture(const Bounds& limits, const Session& session,
                                  const model::Run& run) {
  const std::string bounds = limits.text();
  if (session.spools().empty()) {
    return fmt::format(
        "Nothing was captured: no process recorded an NVTX range or GPU work{}. PyTorch emits "
        "ranges only if asked, and a launcher must pass the environment on: see "
        "docs/capture.md.",
        bounds.empty() ? "" : " within " + bounds);
  }
  if (bounds.empty()) {
    return "Nothing was captured. " + (run.warnings.empty()
                                           ? "The program began no NVTX range and no GPU work."
                                           : run.warnings.front().message);
  }
  return fmt::format("Nothing was captured: no range or GPU work began within {}. Check {}.",
                     bounds,
                     limits.range.empty() ? "how long the program runs"
                                          : "the range's name, which must match exactly");
}

bool holds_only_nvtx(const model::Run& run) {
  return std::all_of(run.ranks.begin(), run.ranks.end(), [&](const model::Rank& rank) {
    return std::all_of(rank.events.label.begin(), rank.events.label.end(), [&](model::LabelId id) {
      const std::string_view category = run.labels[id].category;
      return category == "user_annotation" || category == "cpu_op" || category.starts_with("weft_");
    });
  });
}

/// After the script if an interpreter or a launcher runs one, else after the program.
std::string name_of_command(const std::vector<std::string>& command) {
  const auto script = std::find_if(command.begin(), command.end(),
                                   [](const std::string& word) { return word.ends_with(".py"); });
  return std::filesystem::path(script != command.end() ? *script : command.front()).stem();
}

/// Nothing is captured between capture ranges, so that time is not idle.
void mark_captures(std::string_view range, model::Run& run) {
  for (model::Rank& rank : run.ranks) {
    std::vector<analysis::Interval> open;
    for (std::size_t event = 0; event < rank.events.size(); ++event) {
      if (run.labels[rank.events.label[event]].name != range) continue;
      open.push_back(analysis::interval_of(rank.events, event));
    }
    const analysis::IntervalSet captures(std::move(open));
    std::vector<std::int64_t> starts_ns;
    for (const analysis::Interval one : captures.intervals()) starts_ns.push_back(one.start_ns);
    if (starts_ns.size() > 1) model::set_capture_starts(rank.attributes, starts_ns);
  }
}

/// Empty, with a note, if nothing was captured.
std::optional<model::Run> collect_run(const Request& request, const Bounds& bounds,
                                      const Session& session, Recording& recording) {
  model::Run run = session.collect();
  if (run.event_count() == 0) {
    recording.notes.push_back(explain_empty_capture(bounds, session, run));
    return std::nullopt;
  }
  if (holds_only_nvtx(run)) {
    recording.notes.emplace_back(
        "No GPU work was captured, only NVTX ranges. `weft doctor` says whether a GPU and CUPTI "
        "are present.");
  }
  if (!bounds.range.empty()) mark_captures(bounds.range, run);
  run.name = name_of_command(request.command);
  run.attributes["command"] = model::valid_utf8(fmt::to_string(fmt::join(request.command, " ")));
  run.attributes["exit_code"] = std::to_string(recording.exit.code);
  if (!bounds.text().empty()) run.attributes["capture_bounds"] = bounds.text();
  return run;
}

}  // namespace

Recording record_command(const Request& request, const std::filesystem::path& store) {
  const Bounds bounds{parse_seconds_ns("--delay", request.delay),
                      parse_seconds_ns("--duration", request.duration), request.range};
  check_request(request, bounds, store);
  Session session(request.spool_folder);
  system::Command command{request.command, session.environment()};
  command.environment.merge(bounds.environment());
  ProcessWatch watch(session);
  Recording recording{.exit = run_in_foreground(command, watch)};
  if (recording.exit.signal != 0) {
    recording.notes.push_back(fmt::format("The command was ended by signal {} ({}).",
                                          recording.exit.signal, strsignal(recording.exit.signal)));
  }

  const bool has_spools = !session.spools().empty();
  if (has_spools && !request.spool_folder.empty()) {
    session.keep();
    recording.notes.push_back(fmt::format("The spools are in {0}. To save them: weft import {0}",
                                          model::printable(session.folder().string())));
  }
  if (has_spools && request.no_save) return recording;
  std::optional<model::Run> run;
  try {
    run = collect_run(request, bounds, session, recording);
    if (run) recording.saved = source::save_as(*run, request.name, store);
  } catch (const std::exception& error) {
    session.keep();
    throw Error(ErrorCode::kSystem, fmt::format("{} The capture is kept: weft import {}",
                                                error.what(), session.folder().string()));
  }
  if (const auto diagnosis = run ? hang::diagnose_if_hung(*run) : std::nullopt)
    recording.hang = tables::hang_headline(*diagnosis);
  return recording;
}

}  // namespace weft::record
