#include "profiler/analysis/hang/recorded/recorded.h"

#include <fmt/format.h>

#include <algorithm>

#include "profiler/analysis/analysis.h"
#include "profiler/analysis/hang/diagnose.h"
#include "profiler/analysis/hang/recorded/stop.h"
#include "profiler/analysis/words.h"
#include "storage/model/text.h"
#include "weft/error.h"

namespace weft::hang {
namespace {

using calls::EntryState;

constexpr std::size_t kMostRangesInName = 3;  // A group's name must fit in a table's cell.

/// Gives a recorded job the form that dumps are read into.
class EvidenceWriter {
 public:
  EvidenceWriter(const RecordedJob& job, const JobStop& stop) : job_(job), stop_(stop) {
    evidence_.rank_count =
        std::max(static_cast<int>(job.world_size), job.ranks.rbegin()->first + 1);
    std::multimap<std::int64_t, std::string> by_age;
    for (const auto& [name, communicator] : job.communicators)
      by_age.emplace(communicator.first_ns, name);
    for (const auto& [time_ns, name] : by_age) group_of(name);
    bool is_on_gpus = false;
    for (const auto& [number, rank] : job.ranks) {
      calls::Dump& dump = evidence_.dumps.emplace_back(calls::Dump{.rank = number});
      is_on_gpus |= std::ranges::count(rank.calls, Outcome::kQueued, &RecordedCall::outcome) > 0;
      dump.is_complete = true;
      dump.has_exited = stop.ended.contains(number);
      add_calls(rank, dump);
    }
    for (calls::Dump& dump : evidence_.dumps) dump.is_launches_only = is_on_gpus;
  }

  calls::Evidence take() && { return std::move(evidence_); }

 private:
  /// A group's index, and for each place in the communicator that is known, the place in `members`.
  struct KnownGroup {
    std::uint32_t index = 0;
    std::map<std::int64_t, std::int64_t> places;
  };

  /// Calls that make a communicator have none yet. They are taken to be for all ranks.
  const KnownGroup& group_of(const std::string& name) {
    const auto [known, is_new] = groups_.try_emplace(name);
    if (!is_new) return known->second;
    known->second.index = evidence_.groups.size();
    calls::DumpedGroup& group =
        evidence_.groups.emplace_back(calls::DumpedGroup{.local_id = known->second.index});
    const auto found = job_.communicators.find(name);
    RecordedCommunicator communicator = {name.empty() ? evidence_.rank_count : 0};
    if (found != job_.communicators.end()) communicator = found->second;
    if (communicator.size == evidence_.rank_count) {
      group.name = name.empty() ? "new" : "world";
      const bool is_in_order = std::ranges::all_of(
          communicator.ranks, [](auto& one) { return one.first == one.second; });
      for (int rank = 0; is_in_order && rank < evidence_.rank_count; ++rank)
        communicator.ranks[rank] = rank;
    }
    for (const auto& [place, rank] : communicator.ranks) {
      if (!members_.emplace(known->second.index, rank).second) continue;
      known->second.places[place] = std::ssize(group.members);
      group.members.push_back(rank);
    }
    group.is_partial = communicator.size == 0 || std::ssize(group.members) < communicator.size;
    // Its hash would tell the user nothing.
    std::vector<int> sorted = group.members;
    std::ranges::sort(sorted);
    if (group.name.empty())
      group.name = "[" + analysis::ranges_text(sorted, kMostRangesInName) + "]";
    if (const int uses = ++name_uses_[group.name]; uses > 1) group.name += fmt::format("/{}", uses);
    return known->second;
  }

  std::uint32_t signature_of(const RecordedCall& call, std::optional<std::int64_t> peer) {
    const auto [known, is_new] = signatures_.try_emplace(
        {call.op, call.bytes, call.dtype, call.reduction, peer}, evidence_.signatures.size());
    if (!is_new) return known->second;
    const auto type = model::element_type(call.dtype);
    const std::int64_t size = call.bytes.value_or(0) / (type ? type->bytes : 1);
    std::string tensors;
    if (call.bytes)
      tensors = type ? fmt::format("{}[{}]", call.dtype, size) : model::counted(size, "byte");
    evidence_.signatures.push_back({{.op = model::op_family(call.op),
                                     .dtype = call.dtype,
                                     .reduction = call.reduction,
                                     .peer = peer,
                                     .in_elems = size,
                                     .out_elems = size},
                                    model::op_name(model::op_family(call.op)),
                                    std::move(tensors)});
    return known->second;
  }

  void add_calls(const RecordedRank& rank, calls::Dump& dump) {
    std::map<std::pair<std::uint32_t, bool>, std::int64_t> last_numbers;
    for (const RecordedCall& recorded : rank.calls) {
      RecordedCall call = recorded;
      // A signal leaves no range, so a wait for one counts only where it is in vain.
      if (call.op == model::Op::kWaitSignal && call.outcome <= Outcome::kQueued) continue;
      if (call.op == model::Op::kWaitSignal) call.op = model::Op::kRecv;
      const KnownGroup& known = group_of(call.communicator);
      calls::DumpedGroup& group = evidence_.groups[known.index];
      if (members_.emplace(known.index, dump.rank).second) group.members.push_back(dump.rank);
      const bool is_message = model::traits(call.op).is_message;
      if (is_message) {
        const auto place = known.places.find(call.peer.value_or(-1));
        if (place == known.places.end()) {
          model::add_warning(
              evidence_.warnings, "unplaced_call",
              fmt::format(
                  "a message of rank {} is left out, since the run does not tell its other end",
                  dump.rank));
          continue;
        }
        call.peer = place->second;
        group.has_messages = true;
      }
      std::int64_t& number = last_numbers[{known.index, is_message}];
      number = std::max(number + 1, is_message ? 0 : call.sequence.value_or(0));
      dump.entries.push_back({.number = number,
                              .group = known.index,
                              .signature = signature_of(call, call.peer),
                              .state = state_of(recorded, rank, dump.has_exited),
                              .is_message = is_message});
      dump.has_timed_out |=
          call.outcome == Outcome::kFailed && stop_.kind != JobStop::Kind::kMoving;
    }
  }

  /// CUPTI holds back the kernels that finished along with one that does not, so of a stalled GPU's
  /// calls only the last is known to be unfinished.
  EntryState state_of(const RecordedCall& call, const RecordedRank& rank, bool has_exited) const {
    if (call.outcome == Outcome::kFinished) return EntryState::kFinished;
    if (call.outcome != Outcome::kQueued) return EntryState::kStarted;
    const bool is_stuck = stop_.kind == JobStop::Kind::kStalled && rank.has_kernels &&
                          &call == &rank.calls.back() && !has_exited;
    return is_stuck ? EntryState::kQueued : EntryState::kUnknown;
  }

  const RecordedJob& job_;
  const JobStop& stop_;
  calls::Evidence evidence_;
  std::map<std::string, KnownGroup> groups_;
  std::map<std::string, int> name_uses_;
  std::set<std::pair<std::uint32_t, int>> members_;  // Of a group, a rank.
  std::map<std::tuple<model::Op, std::optional<std::int64_t>, std::string, std::string,
                      std::optional<std::int64_t>>,
           std::uint32_t>
      signatures_;
};

[[noreturn]] void refuse_recorded(const model::Run& run, std::string_view reason) {
  throw Error(ErrorCode::kBadInput, fmt::format("{}: {}", model::printable(run.name), reason));
}

bool has_warning(const model::Run& run, model::WarningCode code) {
  return std::ranges::any_of(run.warnings, [&](auto& warning) { return warning.is(code); });
}

RecordedJob read_whole_job(const model::Run& run) {
  if (run.kind != "record")
    refuse_recorded(
        run, "only a run of `weft record` can show a hang. Name one, or a job's dumps or log.");
  if (run.attributes.contains(model::kBoundedCapture) ||
      run.attributes.contains("capture_bounds")) {
    refuse_recorded(run,
                    "it holds only a part of the program, so a missing call proves nothing. Record "
                    "it without --delay, --duration and --capture-range.");
  }
  if (has_warning(run, "lost_events") || has_warning(run, "damaged_spool")) {
    refuse_recorded(
        run,
        "its capture lost events, so a missing call proves nothing. Record it again, with "
        "room in TMPDIR.");
  }
  RecordedJob job = read_recorded_job(analysis::Analysis(run).ranks().views());
  bool has_calls = false;
  for (const auto& [number, rank] : job.ranks) {
    has_calls |= !rank.calls.empty();
    const auto is_unplaced = [](const RecordedCall& call) {
      return call.communicator.empty() && call.op != model::Op::kConnect;
    };
    if (std::ranges::any_of(rank.calls, is_unplaced))
      refuse_recorded(
          run, "its NCCL does not name the communicator of a call. That takes NCCL 2.25 or later.");
  }
  if (!has_calls) {
    refuse_recorded(
        run,
        "it has no call of weft's library or of NCCL. For gloo, use PyTorch's dumps: see "
        "`weft hang --help`.");
  }
  return job;
}

/// When a call fails at once, a launcher ends the ranks that are still on their way to it. They are
/// not at fault, and nothing is known of them.
void forget_ranks_on_their_way(calls::Evidence& evidence) {
  if (std::ranges::none_of(evidence.dumps,
                           [](auto& one) { return one.has_exited && !one.has_timed_out; }))
    return;
  std::erase_if(evidence.dumps, [](auto& one) { return !one.has_exited && !one.has_timed_out; });
}

/// diagnose() words these for dumps.
void reword_for_a_run(Diagnosis& diagnosis, const JobStop& stop) {
  // Ranks that outlive `weft record` are read at different times.
  std::erase_if(diagnosis.warnings, [&](const model::Warning& warning) {
    return warning.is("impossible_finish") && stop.kind == JobStop::Kind::kMoving;
  });
  for (model::Warning& warning : diagnosis.warnings) {
    if (warning.is("still_running"))
      warning.message =
          "the job was stopped while it moved. If it was to hang, let it stand still for longer";
    if (warning.is("states_unknown")) {
      warning.message =
          "the run lacks the kernels of the last calls. Those that all members queued alike "
          "are taken to have finished, so a stuck GPU or link would not show";
    }
  }
  for (Fault& fault : diagnosis.faults) {
    if (fault.cause == Cause::kAllArrived) {
      fault.next = stop.kind == JobStop::Kind::kFailed
                       ? "Read the error that the library gave these ranks."
                       : "Check that they pass the same splits, and look for network errors with "
                         "NCCL_DEBUG=WARN and for Xid errors in `dmesg`.";
    }
    if (fault.call.op != model::op_name(model::Op::kConnect) ||
        fault.certainty != Certainty::kProof)
      continue;
    fault.certainty = Certainty::kGuess;
    fault.evidence += " But the new communicator may not be for all ranks.";
  }
}

}  // namespace

Diagnosis diagnose_recorded(const model::Run& run) {
  RecordedJob job = read_whole_job(run);
  const JobStop stop = rewind_to_stop(job);
  calls::Evidence evidence = EvidenceWriter(job, stop).take();
  evidence.name = run.name;
  evidence.was_moving = stop.kind != JobStop::Kind::kStalled;
  Diagnosis diagnosis = diagnose(evidence);
  if (stop.kind == JobStop::Kind::kFailed &&
      diagnosis.is_healthy()) {  // No ranks differ, so some are missing.
    evidence.was_moving = false;
    forget_ranks_on_their_way(evidence);
    diagnosis = diagnose(std::move(evidence));
  }
  reword_for_a_run(diagnosis, stop);
  return diagnosis;
}

std::optional<Diagnosis> diagnose_if_hung(const model::Run& run) try {
  const auto is_failure = [](const model::Label& label) {
    return label.name.starts_with("failed: ");
  };
  const bool ended_cleanly =
      !has_warning(run, "cut_short") && !has_warning(run, "unfinished_range") &&
      std::ranges::none_of(run.labels, is_failure) &&
      (!run.attributes.contains("exit_code") || run.attributes.at("exit_code") == "0");
  if (ended_cleanly) return std::nullopt;
  Diagnosis diagnosis = diagnose_recorded(run);
  return diagnosis.is_healthy() ? std::nullopt : std::optional(std::move(diagnosis));
} catch (const Error& error) {
  if (error.code() != ErrorCode::kBadInput) throw;
  return std::nullopt;
}

}  // namespace weft::hang
