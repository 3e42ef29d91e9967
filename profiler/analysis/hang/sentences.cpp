#include "profiler/analysis/hang/sentences.h"

#include <fmt/format.h>

#include <algorithm>

#include "profiler/analysis/words.h"
#include "storage/model/text.h"

namespace weft::hang {
namespace {

class Wording {
 public:
  Wording(const StoppedJob& job, const std::vector<Group>& groups, const Blame& blame, Fault& fault)
      : job_(job),
        groups_(groups),
        blame_(blame),
        fault_(fault),
        who_(ranks_phrase(blame.ranks)),
        is_one_(blame.ranks.size() == 1),
        is_tie_(blame.certainty == Certainty::kTie),
        it_(is_one_ ? "it" : "they"),
        its_(is_one_ ? "its" : "their"),
        call_(placed(fault.call)) {}

  void write() {
    using enum Blame::Ground;
    switch (blame_.ground) {
      case kIdle:
      case kPostedOnly:
        absence();
        break;
      case kSilent:
      case kUnnamed:
        silence();
        break;
      case kExtraCall:
        extra_call();
        break;
      case kMismatch:
      case kSkipped:
      case kInserted:
        mismatch();
        break;
      case kOrder:
        order();
        break;
      case kNotStarted:
      case kNotFinished:
        stuck_on_gpu();
        break;
      case kUnequalTotals:
        unequal_totals();
        break;
      case kAllArrived:
        all_arrived();
        break;
    }
    for (std::string* sentence : {&fault_.what, &fault_.evidence, &fault_.next})
      sentence->front() =
          static_cast<char>(std::toupper(static_cast<unsigned char>(sentence->front())));
  }

 private:
  std::string placed(const Call& call) const {
    return fmt::format("{} in group {}", call.label(), groups_[call.group].label());
  }

  /// The half of a message that is waited for, or the collective.
  std::string awaited() const {
    if (!fault_.call.peer) return call_;
    return fmt::format("the {} rank {} in group {}", fault_.call.sends() ? "recv from" : "send to",
                       blame_.call.rank, groups_[fault_.call.group].label());
  }

  static std::string with_tensors(const Call& call) {
    return model::printable(call.tensors.empty() ? call.op : call.op + " of " + call.tensors);
  }

  void absence() {
    const calls::Dump& dump = *job_.dump(blame_.ranks[0]);
    fault_.what = fmt::format("{} {} {}.", who_,
                              dump.has_exited ? "ended before" : "never arrived at", awaited());
    fault_.evidence =
        blame_.ground == Blame::Ground::kIdle
            ? fmt::format("all {} calls have finished, so {} {} waiting in none.", its_, it_,
                          is_one_ ? "is" : "are")
            : fmt::format("{} {} in no call, but for sends or receives posted earlier.", it_,
                          is_one_ ? "is" : "are");
    if (job_.evidence().is_from_log) {
      fault_.evidence =
          fmt::format("{} reported no timeout, and had launched fewer calls than the others.", it_);
    } else if (blame_.vote.agree == blame_.vote.disagree && blame_.vote.agree > 0 &&
               blame_.certainty == Certainty::kGuess) {
      fault_.evidence += " No majority shows that the call is not one too many on the other side.";
    }
    if (dump.is_on_host) fault_.evidence += " A wait in gloo's send or recv would not show.";
    fault_.next =
        dump.has_exited
            ? fmt::format("read the end of the output of {} for why {} ended.", who_, it_)
            : fmt::format(
                  "see what {} did after {} last call: `py-spy dump --pid PID` or gdb while the "
                  "job hangs, or else {} log. "
                  "Look for a data loader, a lock, a checkpoint, an exception, or a loop "
                  "that ended early.",
                  who_, its_, its_);
  }

  void silence() {
    const bool is_log = job_.evidence().is_from_log;
    const bool has_dump = job_.dump(blame_.ranks[0]) != nullptr;
    const std::string lack = is_log     ? "reported no timeout"
                             : has_dump ? "stopped outside any call"
                                        : "left no usable dump";
    fault_.what = fmt::format("{} {}, and the others wait in {}.", who_, lack, call_);
    if (is_tie_) {
      fault_.evidence = "that is half of the job or more, and any of them may be at fault.";
      fault_.next = fmt::format(
          "gather the {} of all hosts, and run this again. If there are no more, see whether those "
          "hosts are still up.",
          is_log ? "logs" : "dumps");
      return;
    }
    fault_.evidence =
        blame_.ground == Blame::Ground::kUnnamed
            ? std::string(
                  "nothing lists that group's members, but all other ranks are accounted for.")
            : fmt::format("every other member arrived. But {} {} may just be lost.", its_,
                          is_log    ? "lines"
                          : is_one_ ? "file"
                                    : "files");
    if (!is_one_)
      fault_.evidence += " Some may only have been waiting, and been killed before they timed out.";
    fault_.next = fmt::format(
        "read the end of the output of {}, and `dmesg` on {} host, for a crash, an out-of-memory "
        "kill "
        "or an Xid error. If {} still {}, `py-spy dump --pid PID` or gdb shows where.",
        who_, its_, it_, is_one_ ? "runs" : "run");
  }

  void extra_call() {
    fault_.what = fmt::format("{} made one call more than the others: {}.", who_, call_);
    fault_.evidence = fmt::format(
        "{} stopped just before it with nothing unfinished, against {} that made it. "
        "But they could all be stuck outside any call.",
        model::counted(blame_.vote.disagree, "rank"), blame_.vote.agree);
    fault_.next =
        "look for a call under `if rank == ...`, or for ranks with unequal numbers of batches.";
  }

  void mismatch() {
    const Call& own = fault_.own_call.value();
    const std::string place =
        own.peer ? fmt::format("for one message in group {}", groups_[own.group].label())
                 : fmt::format("as call #{} in group {}", own.number, groups_[own.group].label());
    const std::string ours = with_tensors(own);
    const std::string theirs = with_tensors(fault_.call);
    const std::string differs =
        ours == theirs ? ours + " with another root, reduction or option" : ours;
    const Vote& vote = blame_.vote;
    if (is_tie_) {
      fault_.what = fmt::format("{} disagree {}: rank {} made {}, and rank {} {}.", who_, place,
                                blame_.call.rank, theirs, blame_.own.value().rank, differs);
      fault_.evidence = fmt::format("{} against {}, so either side may be the wrong one.",
                                    model::counted(vote.agree, "rank"), vote.disagree);
    } else {
      fault_.what =
          fmt::format("{} made {} {}, where the others made {}.", who_, differs, place, theirs);
      fault_.evidence = vote.needs_like_groups
                            ? fmt::format(
                                  "in this group it is a tie, {} against {}, but the groups like "
                                  "it all made the other call.",
                                  vote.agree, vote.disagree)
                            : fmt::format("{} of the group agree, against {}.",
                                          model::counted(vote.disagree, "member"), vote.agree);
    }
    if (blame_.ground == Blame::Ground::kSkipped)
      fault_.what += " That is their next call, so one was skipped.";
    if (blame_.ground == Blame::Ground::kInserted)
      fault_.what += " That one comes next, so this is a call too many.";
    fault_.next = blame_.cause == Cause::kOtherSize
                      ? "find why the shapes differ, such as a short last batch or a length that "
                        "follows the data. Pad them, or exchange the sizes first."
                  : blame_.cause == Cause::kOtherType
                      ? "find why the types differ, such as autocast on some ranks only, and cast "
                        "before the call."
                      : kBranchAdvice;
  }

  void order() {
    const std::string own = placed(fault_.own_call.value());
    const Vote& vote = blame_.vote;
    fault_.next = kBranchAdvice;
    if (is_tie_) {
      fault_.what = fmt::format(
          "ranks wait for each other in a circle: rank {} is in {}, and has not got to {}.",
          blame_.own.value().rank, own, awaited());
      fault_.evidence = fmt::format("no majority shows which of {} has the wrong order.", who_);
      if (fault_.call.peer || fault_.own_call->peer)
        fault_.next =
            "check that each send has its recv, in the same order. Ranks that both send first need "
            "batch_isend_irecv.";
      return;
    }
    fault_.what = fmt::format(
        "{} went on to {} without {}: a call was skipped, added or swapped, so the ranks wait for "
        "each other in a circle.",
        who_, own, awaited());
    fault_.evidence =
        vote.is_lost()
            ? fmt::format("{} made these calls in the other order, against {}{}.",
                          model::counted(vote.disagree, "rank"), vote.agree,
                          vote.needs_like_groups ? ", counting those in like groups" : "")
            : "every other rank in the circle has a second rank with the same order.";
  }

  void stuck_on_gpu() {
    const bool have_started = blame_.ground == Blame::Ground::kNotStarted;
    fault_.what =
        fmt::format("{} {} stuck on the GPU: {} queued {}, and never {} it.", who_,
                    is_one_ ? "is" : "are", it_, call_, have_started ? "started" : "finished");
    fault_.evidence =
        have_started
            ? "the other members have started it."
            : "the other members have finished it, though a broken link could do that too.";
    fault_.next = fmt::format(
        "look for a CUDA error in {} output, and for Xid errors in `dmesg` on {} host. "
        "With CUDA_LAUNCH_BLOCKING=1, `py-spy dump` shows a kernel that never ends.",
        its_, its_);
  }

  void unequal_totals() {
    fault_.what = fmt::format(
        "the splits of {} do not fit: {} send another number of elements than they expect.", call_,
        who_);
    fault_.evidence =
        "a dump holds each rank's totals but not its splits, so any of them may be wrong.";
    fault_.next =
        "print the input and output splits on each rank. What one sends to another must be what "
        "that one expects.";
  }

  void all_arrived() {
    const bool is_partial = job_.group(blame_.call).is_partial || job_.evidence().is_from_log;
    fault_.what = fmt::format("the {} did not finish, though every {}member made it.", call_,
                              is_partial ? "known " : "");
    fault_.evidence =
        "a stuck GPU, a broken link, another root or other splits would all look like this, as "
        "would a job that still ran.";
    if (is_partial) {
      fault_.evidence += fmt::format(
          " So would a member that nothing here names: if the job has a rank {}, start there.",
          job_.rank_count());
    }
    if (!blame_.past.empty())
      fault_.evidence += fmt::format(" Only {} got past it.", ranks_phrase(blame_.past));
    fault_.next = job_.dump(blame_.call.rank)->is_on_host
                      ? "check the network between their hosts, and that they all pass the same "
                        "root and splits."
                      : "run again with TORCH_NCCL_ENABLE_TIMING=1, so that the dumps show whose "
                        "GPU never started it, and with NCCL_DEBUG=WARN for network errors.";
  }

  static constexpr const char* kBranchAdvice =
      "look near these calls for a branch that only some ranks take, such as one on the rank, the "
      "loss or an empty batch. All members must make the same calls in the same order.";

  const StoppedJob& job_;
  const std::vector<Group>& groups_;
  const Blame& blame_;
  Fault& fault_;
  std::string who_;
  bool is_one_;
  bool is_tie_;
  const char* it_;
  const char* its_;
  std::string call_;
};

}  // namespace

std::string ranks_phrase(const std::vector<int>& ranks) {
  constexpr std::size_t kMostRanges = 6;  // With "and 500 more", a third of a line.
  return (ranks.size() == 1 ? "rank " : "ranks ") + analysis::ranges_text(ranks, kMostRanges);
}

Call call_of(const StoppedJob& job, CallId id) {
  const calls::Entry& entry = job.entry(id);
  return {.group = entry.group,
          .number = entry.number,
          .op = job.signature(id).op,
          .peer = entry.is_message ? std::optional(job.peer(id)) : std::nullopt,
          .tensors = job.signature(id).tensors,
          .source = job.evidence().sources[entry.source]};
}

Call known_call_of(const StoppedJob& job, CallId id) {
  const calls::Entry& entry = job.entry(id);
  if (entry.is_message || job.signature(id).arguments.is_stated) return call_of(job, id);
  for (const Member& member : job.members(entry.group)) {
    const std::optional<CallId> theirs = job.find(member, entry.number);
    if (theirs && job.signature(*theirs).arguments.is_stated) return call_of(job, *theirs);
  }
  return call_of(job, id);
}

Fault fault_of(const StoppedJob& job, const std::vector<Group>& groups, const Blame& blame) {
  Fault fault{
      .cause = blame.cause, .certainty = blame.certainty, .call = known_call_of(job, blame.call)};
  (blame.certainty == Certainty::kTie ? fault.suspects : fault.culprits) = blame.ranks;
  fault.call.state = CallState::kWaiting;
  if (blame.own) {
    fault.own_call = call_of(job, *blame.own);
    if (!job.is_finished(*blame.own)) fault.own_call->state = CallState::kWaiting;
    if (blame.is_mismatch()) fault.own_call->state = CallState::kDiffers;
  }
  Wording(job, groups, blame, fault).write();
  return fault;
}

}  // namespace weft::hang
