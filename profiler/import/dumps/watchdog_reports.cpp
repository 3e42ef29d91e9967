#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "profiler/import/dumps/dump_file.h"
#include "profiler/import/dumps/members.h"
#include "profiler/import/dumps/watchdog_log.h"

namespace weft::readers {
namespace {

using Report = WatchdogLog::Report;

/// Gives a rank to the reports that had no prefix, where others tell it, and drops the rest.
std::int64_t place_reports(std::vector<Report>& reports, bool has_prefixes) {
  // By position, and then by group or by the number of the call.
  std::map<std::pair<int, std::string>, std::set<int>> ranks;
  const auto by_group = [](const Report& one) {
    return std::pair(one.position, "group " + one.group.value_or(""));
  };
  const auto by_call = [](const Report& one) {
    return std::pair(one.position, std::to_string(one.failed.value_or(0)));
  };
  bool are_positions_ranks = true;
  for (Report& report : reports) {
    const bool is_default = report.group && is_default_group({*report.group, report.description});
    if (!has_prefixes || is_default) report.rank = report.position;
    if (!report.rank) continue;
    are_positions_ranks &= report.rank == report.position;
    if (report.group) ranks[by_group(report)].insert(*report.rank);
    if (report.failed) ranks[by_call(report)].insert(*report.rank);
  }
  for (Report& report : reports) {
    if (report.rank) continue;
    const std::set<int>& known = ranks[report.group ? by_group(report) : by_call(report)];
    if (known.size() == 1) report.rank = *known.begin();
    if (known.empty() && are_positions_ranks) report.rank = report.position;
  }
  return std::erase_if(reports, [](const Report& report) { return !report.rank; });
}

void add_to(Report& known, const Report& more) {
  if (!known.group)
    std::tie(known.group, known.description) = std::tie(more.group, more.description);
  if (known.op.empty()) known.op = more.op;
  for (const auto field :
       {&Report::in_elems, &Report::out_elems, &Report::last_enqueued, &Report::last_completed}) {
    if (!(known.*field)) known.*field = more.*field;
  }
}

/// One report for each call that timed out on a rank, and then those that only have counters.
std::vector<Report> join_reports(const std::vector<Report>& reports) {
  std::vector<Report> joined;
  std::map<std::tuple<std::optional<int>, int, std::optional<std::int64_t>>, std::size_t> places;
  for (const Report& report : reports) {
    if (!report.failed) continue;
    const auto [place, is_new] =
        places.try_emplace({report.rank, report.position, report.failed}, joined.size());
    if (!is_new &&
        (!report.group || joined[place->second].group.value_or(*report.group) == *report.group)) {
      add_to(joined[place->second], report);
    } else {
      place->second = joined.size();
      joined.push_back(report);
    }
  }
  std::ranges::copy_if(reports, std::back_inserter(joined), [](auto& one) { return !one.failed; });
  return joined;
}

/// A timeout whose next line is lost is in the group in which the others have that number. In logs
/// that name no group, calls whose numbers are not neighbours are taken to be in different groups.
void name_groups(std::vector<Report>& reports) {
  std::map<std::optional<std::int64_t>, std::map<std::string, std::string>> named;
  std::set<std::int64_t> nameless;
  for (const Report& report : reports) {
    if (report.group) {
      named[report.failed][*report.group] = report.description;
    } else {
      nameless.insert(report.failed.value_or(0));
    }
  }
  std::map<std::int64_t, std::int64_t> firsts;
  for (const std::int64_t number : nameless)
    firsts[number] = nameless.contains(number - 1) ? firsts[number - 1] : number;
  for (Report& report : reports) {
    if (report.group) continue;
    if (const auto& groups = named[report.failed]; groups.size() == 1) {
      std::tie(report.group, report.description) = *groups.begin();
    } else {
      report.group = fmt::format("of call {}", firsts[report.failed.value_or(0)]);
    }
  }
}

/// Older logs give the process's own number for a group, so one name can stand for many groups.
std::set<std::string> shared_names(const std::vector<Report>& reports) {
  std::map<std::pair<std::optional<std::string>, int>, std::optional<int>> ranks;
  std::set<std::string> shared;
  for (const Report& report : reports) {
    if (ranks.try_emplace({report.group, report.position}, report.rank).first->second !=
        report.rank)
      shared.insert(report.group.value_or(""));
  }
  return shared;
}

class LoggedCalls {
 public:
  LoggedCalls(calls::Evidence& evidence, bool has_sizes)
      : evidence_(evidence), has_sizes_(has_sizes) {
    evidence.signatures.push_back(signature_of_op(""));
  }

  void add(const Report& report, bool has_shared_name) {
    const int rank = report.rank.value_or(0);
    calls::Dump& dump =
        dumps_
            .try_emplace(rank,
                         calls::Dump{.rank = rank, .is_filtered = true, .has_timed_out = true})
            .first->second;
    // The log names no peer, and each rank counts its messages by itself.
    const bool stands_alone =
        has_shared_name || report.op == "SEND" || report.op == "RECV" || report.op == "COALESCED";
    const std::string name = report.group.value_or("");
    if (!reported_.emplace(rank, name).second) return;
    const std::int64_t enqueued = report.last_enqueued.value_or(0);
    const std::int64_t completed = std::max<std::int64_t>(report.last_completed.value_or(0), 0);
    const bool is_idle = !report.failed && completed >= enqueued;
    calls::Entry entry{.number = report.failed.value_or(is_idle ? completed : completed + 1),
                       .group = group_of(report, stands_alone ? rank : -1),
                       .signature = signature_of(report),
                       .state = is_idle ? calls::EntryState::kFinished : calls::EntryState::kQueued,
                       // The order of a rank's timeouts is not that of its calls.
                       .follows_gap = report.failed.has_value()};
    // Ahead of the others, lest it seem that the rank went on past them.
    if (entry.number > 0)
      dump.entries.insert(is_idle ? dump.entries.begin() : dump.entries.end(), entry);
    if (enqueued > entry.number) {
      dump.entries.push_back({.number = enqueued, .group = entry.group, .state = entry.state});
    }
  }

  void finish() {
    for (auto& [rank, dump] : dumps_) evidence_.dumps.push_back(std::move(dump));
  }

 private:
  /// `owner` has a group to itself, unless it is negative.
  std::uint32_t group_of(const Report& report, int owner) {
    const std::string name = report.group.value_or("");
    const auto [found, is_new] = groups_.try_emplace({name, owner}, evidence_.groups.size());
    if (is_new) {
      calls::DumpedGroup group{name, report.description == "undefined" ? "" : report.description};
      if (owner >= 0 && is_default_group(group)) group = {"default"};
      evidence_.groups.push_back(std::move(group));
    }
    return found->second;
  }

  std::uint32_t signature_of(const Report& report) {
    if (report.op.empty()) return 0;
    calls::Signature signature = signature_of_op(report.op);
    if (report.in_elems && report.out_elems) {
      const std::int64_t in = std::max<std::int64_t>(*report.in_elems, 0);
      const std::int64_t out = std::max<std::int64_t>(*report.out_elems, 0);
      set_sizes(signature, "", in, out);
      signature.tensors =
          in == out ? fmt::format("[{}]", in) : fmt::format("[{}] -> [{}]", in, out);
    } else if (has_sizes_) {
      signature.arguments.is_stated = false;
    }
    evidence_.signatures.push_back(std::move(signature));
    return evidence_.signatures.size() - 1;
  }

  calls::Evidence& evidence_;
  bool has_sizes_;  // If any report has, one that lacks them was cut.
  std::map<int, calls::Dump> dumps_;
  std::map<std::pair<std::string, int>, std::uint32_t> groups_;
  std::set<std::pair<int, std::string>> reported_;
};

/// The watchdog may go on to report the calls behind the first. Any other second timeout in a group
/// is from a restart of the job, and then only the last counts.
bool drop_earlier_runs(std::vector<Report>& reports) {
  std::map<std::pair<std::optional<int>, std::optional<std::string>>, Report*> firsts;
  bool has_restarted = false;
  for (Report& report : reports) {
    if (!report.failed) continue;
    Report*& first = firsts.try_emplace({report.rank, report.group}, &report).first->second;
    if (report.failed >= first->failed &&
        *report.failed <= first->last_enqueued.value_or(first->failed.value_or(0) + 1))
      continue;
    first->rank.reset();
    first = &report;
    has_restarted = true;
  }
  std::erase_if(reports, [](const Report& report) { return !report.rank; });
  return has_restarted;
}

}  // namespace

calls::Evidence evidence_of_reports(std::vector<Report> reports, bool has_prefixes,
                                    int rank_count) {
  calls::Evidence evidence{.is_from_log = true, .rank_count = rank_count};
  model::add_warning(
      evidence.warnings, "unplaced_call",
      "a line of the watchdog is left out, since nothing tells which rank printed it",
      place_reports(reports, has_prefixes));
  reports = join_reports(reports);
  name_groups(reports);
  if (drop_earlier_runs(reports)) {
    model::add_warning(evidence.warnings, "several_jobs",
                       "the log has the timeouts of several runs. Each rank's last is used; cut "
                       "the log to one run to be sure");
  }
  const std::set<std::string> shared = shared_names(reports);
  LoggedCalls logged(
      evidence, std::ranges::any_of(reports, [](auto& one) { return one.out_elems.has_value(); }));
  for (const Report& report : reports)
    logged.add(report, shared.contains(report.group.value_or("")));
  logged.finish();
  complete_members(evidence);
  return evidence;
}

}  // namespace weft::readers
