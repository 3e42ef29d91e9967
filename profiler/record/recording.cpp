#include "profiler/record/recording.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <chrono>
#include <cmath>
#include <cstring>

#include "profiler/analysis/unprofiled.h"
#include "profiler/record/session.h"
#include "profiler/spool/bounds.h"
#include "storage/model/text.h"
#include "weft/error.h"

namespace weft::record {
namespace {

void check_request(const Request& request) {
  const auto refuse = [](const char* message) {
    throw Error(ErrorCode::kInvalidArgument, message);
  };
  if (request.command.empty()) refuse("Name a command after --, as in: weft record -- ./train");
  if (request.bounds.duration_ns == 0) refuse("--duration 0 would capture nothing. Raise it.");
  if (request.save) return source::check_can_save(request.store, request.name);
  if (request.spool_folder.empty()) refuse("--no-save would keep nothing. Add --spool-dir FOLDER.");
  if (!request.name.empty()) refuse("--no-save makes no run. Give --name to `weft import`.");
}

/// Bounds that are not wanted are emptied, in case this process has inherited some.
system::Environment bounds_environment(const Bounds& bounds) {
  const std::chrono::nanoseconds now = std::chrono::system_clock::now().time_since_epoch();
  const std::int64_t start_ns = now.count() + bounds.delay_ns.value_or(0);
  return {
      {spool::kStartVariable,
       bounds.delay_ns || bounds.duration_ns ? std::to_string(start_ns) : ""},
      {spool::kDurationVariable, bounds.duration_ns ? std::to_string(*bounds.duration_ns) : ""},
      {spool::kRangeVariable, bounds.range},
  };
}

/// As the options would say it; empty if there are none.
std::string describe_bounds(const Bounds& bounds) {
  const auto seconds = [](std::int64_t ns) { return static_cast<double>(ns) / 1e9; };
  std::string text;
  if (bounds.delay_ns) text += fmt::format(" --delay {}", seconds(*bounds.delay_ns));
  if (bounds.duration_ns) text += fmt::format(" --duration {}", seconds(*bounds.duration_ns));
  if (!bounds.range.empty()) text += " --capture-range " + model::printable(bounds.range);
  return text.empty() ? text : text.substr(1);
}

std::string explain_empty_capture(const Request& request, const Session& session,
                                  const model::Run& run) {
  const std::string bounds = describe_bounds(request.bounds);
  if (session.spools().empty()) {
    return fmt::format(
        "Nothing was captured: no process recorded an NVTX range or GPU work{}. PyTorch emits "
        "ranges only if asked, and a launcher must pass the environment on: see "
        "docs/getting-traces.md.",
        bounds.empty() ? "" : " within " + bounds);
  }
  if (bounds.empty()) {
    return "Nothing was captured. " + (run.warnings.empty()
                                           ? "The program began no NVTX range and no GPU work."
                                           : run.warnings.front().message);
  }
  return fmt::format("Nothing was captured: no range or GPU work began within {}. Check {}.",
                     bounds,
                     request.bounds.range.empty() ? "how long the program runs"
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

void describe_command(model::Run& run, const Request& request, const system::Exit& exit) {
  std::string line;
  for (const std::string& word : request.command) line += (line.empty() ? "" : " ") + word;
  run.attributes["command"] = model::valid_utf8(line);
  run.attributes["exit_code"] = std::to_string(exit.code);
  if (const std::string bounds = describe_bounds(request.bounds); !bounds.empty()) {
    run.attributes["capture_bounds"] = bounds;
  }
  run.name = name_of_command(request.command);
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
    if (starts_ns.size() > 1) analysis::set_capture_starts(rank, starts_ns);
  }
}

void save_capture(const Request& request, const Session& session, Recording& recording) {
  model::Run run = session.collect();
  if (run.event_count() == 0) {
    recording.notes.push_back(explain_empty_capture(request, session, run));
    return;
  }
  if (holds_only_nvtx(run)) {
    recording.notes.emplace_back(
        "No GPU work was captured, only NVTX ranges. `weft doctor` says whether a GPU and CUPTI "
        "are present.");
  }
  if (!request.bounds.range.empty()) mark_captures(request.bounds.range, run);
  describe_command(run, request, recording.exit);
  recording.saved = source::save_as(run, request.name, request.store);
}

}  // namespace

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

Recording record_command(const Request& request) {
  check_request(request);
  Session session(request.spool_folder);
  system::Command command{request.command, session.environment()};
  command.environment.merge(bounds_environment(request.bounds));
  Recording recording{.exit = run_in_foreground(command)};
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
  if (has_spools && !request.save) return recording;
  try {
    save_capture(request, session, recording);
  } catch (const std::exception& error) {
    session.keep();
    throw Error(ErrorCode::kSystem, fmt::format("{} The capture is kept: weft import {}",
                                                error.what(), session.folder().string()));
  }
  return recording;
}

}  // namespace weft::record
