// The faults lie where the waits end. Some ends speak for themselves, and are all reported. Others
// can be the mere effect of a fault elsewhere, such as a rank without a dump, which may only have
// been waiting. Those count only if nothing firmer is found.

#include "profiler/analysis/hang/blame.h"

#include <algorithm>
#include <set>

namespace weft::hang {
namespace {

using Ground = Blame::Ground;
using Lack = OpenCall::Lack;

/// One call that fits the others' next one can be chance; up to so many are compared.
constexpr int kCallsComparedForShift = 8;

Cause cause_of(calls::FaultKind kind) {
  if (kind == calls::FaultKind::kType) return Cause::kOtherType;
  return kind == calls::FaultKind::kSize ? Cause::kOtherSize : Cause::kOtherOp;
}

class Blamer {
 public:
  Blamer(const StoppedJob& job, const WaitGraph& graph)
      : job_(job), graph_(graph), votes_(job), is_culprit_(job.rank_count()) {}

  std::vector<Blame> find() && {
    blame_mismatches(true);
    if (!job_.evidence().was_moving) blame_firm_ends();
    if (found_.empty()) blame_mismatches(false);
    if (!job_.evidence().was_moving) blame_circles(true);
    blame_tied_mismatches(true);
    if (job_.evidence().was_moving) return std::move(found_);
    if (found_.empty()) blame_for_queued_calls();
    if (found_.empty()) blame_circles(false);
    if (found_.empty()) blame_tied_mismatches(false);
    if (found_.empty()) blame_order(every_awaited_rank(), true);
    if (found_.empty()) blame_quiet_ranks();
    if (found_.empty()) blame_calls_of_all();
    doubt_idle_hosts();
    return std::move(found_);
  }

 private:
  /// Ranks that are blamed alike for one call are one fault.
  void add(Blame blame) {
    if (blame.certainty != Certainty::kTie) {
      std::erase_if(blame.ranks, [&](int rank) { return is_culprit_[rank]; });
      for (const int rank : blame.ranks) is_culprit_[rank] = true;
    } else if (std::ranges::any_of(blame.ranks, [&](int rank) { return is_culprit_[rank]; })) {
      return;
    }
    if (blame.ranks.empty()) return;
    const calls::Entry& call = job_.entry(blame.call);
    const bool shows_own =
        blame.own && blame.ground > Ground::kExtraCall && blame.certainty != Certainty::kTie;
    const auto [place, is_new] = places_.try_emplace(
        {blame.ground, blame.certainty, call.group, call.number,
         call.is_message ? blame.call.rank : -1, shows_own ? job_.entry(*blame.own).signature : 0},
        found_.size());
    if (is_new) return found_.push_back(std::move(blame));
    std::vector<int> ranks;
    std::ranges::set_union(found_[place->second].ranks, blame.ranks, std::back_inserter(ranks));
    found_[place->second].ranks = std::move(ranks);
  }

  /// gloo records no sends or receives, so of several idle ranks one may wait for another.
  void doubt_idle_hosts() {
    const auto is_idle_host = [&](const Blame& blame) {
      return blame.ground == Ground::kIdle && job_.dump(blame.ranks[0])->is_on_host;
    };
    std::size_t idle = 0;
    for (const Blame& blame : found_) idle += is_idle_host(blame) ? blame.ranks.size() : 0;
    for (Blame& blame : found_) {
      if (idle > 1 && is_idle_host(blame)) blame.certainty = Certainty::kGuess;
    }
  }

  std::optional<CallId> last_call(int rank) const {
    const calls::Dump* dump = job_.dump(rank);
    if (dump == nullptr || dump->entries.empty()) return std::nullopt;
    return CallId{rank, static_cast<std::uint32_t>(dump->entries.size() - 1)};
  }

  bool is_idle(int rank) const {
    return job_.dump(rank) != nullptr && graph_.standing(rank).reached.empty();
  }

  /// Whether the calls after `own` are those of `other`'s rank, `shift` numbers on. Empty if
  /// there are none to compare.
  std::optional<bool> fits_with_shift(CallId own, CallId other, int shift) const {
    const calls::Entry& entry = job_.entry(own);
    const std::int64_t first = entry.number + (shift <= 0 ? 1 : 0);
    std::optional<bool> fits;
    for (int step = 0; step < kCallsComparedForShift && !entry.is_message; ++step) {
      const auto a = job_.find(*job_.member(entry.group, own.rank), first + step);
      const auto b = job_.find(*job_.member(entry.group, other.rank), first + step + shift);
      if (!a || !b) break;
      if (disagreement(job_.signature(*a).arguments, job_.signature(*b).arguments)) return false;
      fits = true;
    }
    return fits;
  }

  /// A tie in the group is settled if the like groups all made the call of one side.
  Blame judge(const Mismatch& mismatch) const {
    const std::vector<CallId>* wrong = &mismatch.differing;
    const std::vector<CallId>* right = &mismatch.majority;
    Blame blame{.ground = Ground::kMismatch,
                .cause = cause_of(mismatch.kind),
                .vote = {static_cast<int>(wrong->size()), static_cast<int>(right->size())}};
    if (mismatch.is_tie) {
      const auto is_confirmed = [&](const Vote& vote) {
        return vote.agree > 0 && vote.disagree == 0;
      };
      if (is_confirmed(votes_.on_arguments(wrong->front()))) std::swap(wrong, right);
      blame.vote.needs_like_groups = is_confirmed(votes_.on_arguments(right->front()));
      blame.certainty = blame.vote.needs_like_groups ? Certainty::kGuess : Certainty::kTie;
    }
    std::vector<CallId> blamed = *wrong;
    if (blame.certainty == Certainty::kTie)
      blamed.insert(blamed.end(), right->begin(), right->end());
    blame.ranks = ranks_of(blamed);
    blame.call = right->front();
    blame.own = wrong->front();
    const bool skipped = fits_with_shift(wrong->front(), right->front(), 1) == true;
    const bool inserted = fits_with_shift(wrong->front(), right->front(), -1) == true;
    if (blame.certainty != Certainty::kTie && skipped != inserted &&
        fits_with_shift(wrong->front(), right->front(), 0) == false) {
      blame.ground = skipped ? Ground::kSkipped : Ground::kInserted;
      blame.cause = Cause::kOtherOrder;
    }
    return blame;
  }

  /// A call that its rank has yet to get to may be an error handler's.
  void blame_mismatches(bool only_reached) {
    for (const Mismatch& mismatch : job_.mismatches()) {
      Blame blame = judge(mismatch);
      const CallId own = blame.own.value();
      if (blame.certainty != Certainty::kTie &&
          (!only_reached || job_.is_finished(own) || graph_.reached(own) != nullptr))
        add(std::move(blame));
    }
  }

  void blame_tied_mismatches(bool only_ends) {
    for (const Mismatch& mismatch : job_.mismatches()) {
      const OpenCall* call = graph_.reached(mismatch.differing[0]);
      if (call == nullptr) call = graph_.reached(mismatch.majority[0]);
      const bool is_end =
          job_.evidence().was_moving || (call != nullptr && call->lack == Lack::kAgreement);
      // Messages may not be each other's if one is not running, or its batch waits for a dead rank.
      const bool may_be_apart =
          job_.entry(mismatch.differing[0]).is_message &&
          (call == nullptr || call->inside.size() < 2 || waits_for_silent_rank());
      if (!is_end && (only_ends || may_be_apart)) continue;
      if (Blame blame = judge(mismatch); blame.certainty == Certainty::kTie) add(std::move(blame));
    }
  }

  bool waits_for_silent_rank() const {
    return std::ranges::any_of(graph_.calls(), [](auto& one) { return one.lack == Lack::kSilent; });
  }

  bool has_lack(const Knot& knot, Lack lack) const {
    return std::ranges::any_of(
        knot.calls, [&](std::uint32_t call) { return graph_.calls()[call].lack == lack; });
  }

  void blame_firm_ends() {
    for (const Knot& knot : ends()) {
      if (knot.calls.empty() && job_.dump(knot.ranks[0]) != nullptr) blame_absence(knot.ranks[0]);
      if (has_lack(knot, Lack::kMembers)) continue;
      for (const std::uint32_t index : knot.calls) {
        const OpenCall& call = graph_.calls()[index];
        if (call.lack != Lack::kGpus) continue;
        const bool have_started = call.awaited.size() < call.inside.size();
        add({.ground = have_started ? Ground::kNotStarted : Ground::kNotFinished,
             .cause = Cause::kStuckOnGpu,
             .certainty = have_started ? Certainty::kProof : Certainty::kGuess,
             .ranks = call.awaited,
             .call = *std::ranges::find(call.inside, call.awaited[0], &CallId::rank)});
      }
    }
  }

  const Vote& existence(std::uint32_t call) {
    const auto [known, is_new] = existences_.try_emplace(call, Vote{1, 1});
    const CallId id = graph_.calls()[call].inside[0];
    if (is_new && !job_.entry(id).is_message) known->second = votes_.on_existence(id);
    return known->second;
  }

  /// The group of the call that came next when the rank last stood where it has stopped.
  std::optional<std::uint32_t> usual_next_group(int rank) const {
    const std::vector<calls::Entry>& entries = job_.dump(rank)->entries;
    const auto are_alike = [](const calls::Entry& a, const calls::Entry& b) {
      return a.group == b.group && a.signature == b.signature && a.source == b.source;
    };
    // Each layer makes the same calls, so the longest like history tells which one this is.
    std::optional<std::uint32_t> group;
    std::ptrdiff_t longest = 0;
    for (std::ptrdiff_t next = std::ssize(entries) - 1; next > longest; --next) {
      const auto before = entries.rend() - next;
      const std::ptrdiff_t length =
          std::mismatch(before, entries.rend(), entries.rbegin(), are_alike).first - before;
      if (length > longest) std::tie(group, longest) = std::pair(entries[next].group, length);
    }
    return group;
  }

  /// Of the calls that lack the rank, it names the one that it should have made first.
  void blame_absence(int rank) {
    const std::optional<std::uint32_t> next_group = usual_next_group(rank);
    const std::vector<std::uint32_t>& awaiting = graph_.awaiting(rank);
    const std::uint32_t best = std::ranges::max(awaiting, {}, [&](std::uint32_t call) {
      const std::vector<CallId>& inside = graph_.calls()[call].inside;
      return std::tuple(!existence(call).is_lost(), job_.entry(inside[0]).group == next_group,
                        inside.size());
    });
    const OpenCall& call = graph_.calls()[best];
    const Vote vote = existence(best);
    if (vote.is_lost() && !job_.dump(rank)->has_exited && !job_.evidence().is_from_log) {
      return add({Ground::kExtraCall, Cause::kOtherOrder, Certainty::kGuess, ranks_of(call.inside),
                  call.inside[0], std::nullopt, vote});
    }
    const Member* member = job_.member(job_.entry(call.inside[0]).group, rank);
    const bool is_known_absent =
        job_.entry(call.inside[0]).is_message || member->is_exact || !job_.dump(rank)->is_filtered;
    const bool is_proof =
        is_idle(rank) && is_known_absent && (vote.agree > vote.disagree || awaiting.size() > 1);
    add({is_idle(rank) ? Ground::kIdle : Ground::kPostedOnly,
         job_.dump(rank)->has_exited ? Cause::kDied : Cause::kNeverArrived,
         is_proof ? Certainty::kProof : Certainty::kGuess,
         {rank},
         call.inside[0],
         last_call(rank),
         vote});
  }

  /// What a rank is stuck in is not certain where its calls are asynchronous, so a circle may hide
  /// a plain absence from a later call.
  void blame_for_queued_calls() {
    for (std::uint32_t group = 0; group < job_.evidence().groups.size(); ++group) {
      const std::vector<Member>& members = job_.members(group);
      const auto furthest = std::ranges::max_element(members, {}, &Member::last_made);
      for (const Member& member : members) {
        const auto call = job_.find(*furthest, member.last_made + 1);
        if (!call || job_.is_finished(*call) || !is_idle(member.rank)) continue;
        if (waits_for_silent_rank()) return;
        add({Ground::kIdle,
             Cause::kNeverArrived,
             Certainty::kGuess,
             {member.rank},
             *call,
             last_call(member.rank)});
      }
    }
  }

  /// A circle is firm if it rests only on collectives that were never made.
  void blame_circles(bool only_firm) {
    for (const Knot& knot : ends()) {
      const bool is_firm = std::ranges::all_of(knot.calls, [&](std::uint32_t index) {
        const OpenCall& call = graph_.calls()[index];
        return call.behind.empty() && !job_.entry(call.inside[0]).is_message;
      });
      if (has_lack(knot, Lack::kMembers) && (is_firm || !only_firm)) blame_order(knot, false);
    }
  }

  Knot every_awaited_rank() const {
    Knot all;
    for (int rank = 0; rank < job_.rank_count(); ++rank) all.ranks.push_back(rank);
    for (std::uint32_t call = 0; call < graph_.calls().size(); ++call) all.calls.push_back(call);
    return all;
  }

  /// Each rank in a circle puts a call of its own before one that waits for it. The others vote.
  std::vector<Blame> claims_of(const Knot& knot) {
    std::vector<Blame> claims;
    for (const int rank : knot.ranks) {
      const std::vector<Standing::Reached>& reached = graph_.standing(rank).reached;
      for (const std::uint32_t index : graph_.awaiting(rank)) {
        if (reached.empty() || !std::ranges::binary_search(knot.calls, index)) continue;
        const OpenCall& call = graph_.calls()[index];
        // If it seems to be in this call too, it may yet wait for one that it has left behind.
        const auto own = call.lack == Lack::kMembers
                             ? reached.end() - 1
                             : std::ranges::find_if(reached, [&](auto& one) {
                                 return graph_.calls()[one.call].lack == Lack::kMembers;
                               });
        if (own == reached.end()) continue;
        const auto [vote, is_new] = orders_.try_emplace({own->call, index});
        if (is_new) vote->second = votes_.on_order({rank, own->entry}, call.inside[0]);
        claims.push_back({Ground::kOrder,
                          Cause::kOtherOrder,
                          vote->second.needs_like_groups ? Certainty::kGuess : Certainty::kProof,
                          {rank},
                          call.inside[0],
                          CallId{rank, own->entry},
                          vote->second});
      }
    }
    return claims;
  }

  /// A posted message closes a circle only if its other end may be the one that is out of order.
  std::vector<Knot> ends() {
    std::vector<Knot> ends;
    for (Knot& knot : graph_.ends(is_culprit_)) {
      const auto is_sound = [&](const Blame& claim) {
        const Standing& waiter = graph_.standing(claim.call.rank);
        const bool is_posted =
            std::ranges::find(waiter.reached, claim.call.index, &Standing::Reached::entry)
                ->is_posted;
        return is_posted ? claim.vote.is_backed() : !claim.vote.is_lost();
      };
      if (!knot.cores.empty() && std::ranges::all_of(claims_of(knot), is_sound)) {
        std::ranges::move(knot.cores, std::back_inserter(ends));
      } else {
        ends.push_back(std::move(knot));
      }
    }
    return ends;
  }

  /// A rank without a dump may close a circle, which then shows only as a lost vote.
  void blame_order(const Knot& knot, bool only_lost) {
    std::vector<Blame> claims = claims_of(knot);
    std::ranges::stable_sort(claims, {}, &Blame::certainty);
    const std::size_t known = found_.size();
    for (Blame& claim : claims) {
      if (only_lost) claim.certainty = Certainty::kGuess;
      if (claim.vote.is_lost()) add(claim);
    }
    if (found_.size() > known || only_lost || claims.empty()) return;
    const auto is_backed = [](const Blame& claim) { return claim.vote.is_backed(); };
    const bool are_all_backed = std::ranges::all_of(claims, is_backed);
    if (!are_all_backed) std::erase_if(claims, is_backed);
    std::set<int> suspects;
    for (const Blame& claim : claims) suspects.insert(claim.ranks[0]);
    Blame blame = claims[0];
    blame.ranks.assign(suspects.begin(), suspects.end());
    // One rank may have a posted message that only looks like the call that it is stuck in.
    const bool has_messages = std::ranges::any_of(knot.calls, [&](std::uint32_t index) {
      return job_.entry(graph_.calls()[index].inside[0]).is_message;
    });
    const bool is_decided = suspects.size() == 1 && !has_messages;
    blame.certainty = is_decided ? Certainty::kGuess : Certainty::kTie;
    if (has_messages) blame.ranks = knot.ranks;
    add(std::move(blame));
  }

  /// Ranks that left nothing, and those that may be the members that nothing names.
  void blame_quiet_ranks() {
    std::vector<Blame> blames;
    std::set<int> quiet;
    const auto note = [&](Ground ground, const OpenCall& call, const std::vector<int>& ranks) {
      if (ranks.empty()) return;
      quiet.insert(ranks.begin(), ranks.end());
      const bool is_silent = job_.dump(ranks[0]) == nullptr && !job_.evidence().is_from_log;
      blames.push_back({ground, is_silent ? Cause::kDied : Cause::kNeverArrived, Certainty::kGuess,
                        ranks, call.inside[0]});
    };
    const OpenCall* unnamed = nullptr;
    for (const OpenCall& call : graph_.calls()) {
      if (call.lack == Lack::kSilent) note(Ground::kSilent, call, call.silent);
      if (call.lack == Lack::kUnnamed &&
          (unnamed == nullptr || call.inside.size() > unnamed->inside.size()))
        unnamed = &call;
    }
    if (blames.empty() && unnamed != nullptr)
      note(Ground::kUnnamed, *unnamed, possible_members(*unnamed));
    if (blames.empty()) return;
    std::ranges::stable_sort(blames, std::greater(), [&](const Blame& one) {
      return graph_.reached(one.call)->inside.size();
    });
    // They are one fault, since all but one of them may have been waiting for that one.
    Blame blame = blames[0];
    // The files of one host say little about the ranks of the others.
    const auto silent = job_.rank_count() - std::ssize(job_.evidence().dumps);
    const auto unseen = std::max(silent, std::ssize(quiet));
    if (unseen > 1 && 2 * unseen >= job_.rank_count()) blame.certainty = Certainty::kTie;
    for (int rank = 0; rank < job_.rank_count() && blame.certainty == Certainty::kTie; ++rank) {
      if (job_.dump(rank) == nullptr) quiet.insert(rank);
    }
    blame.ranks.assign(quiet.begin(), quiet.end());
    add(std::move(blame));
  }

  /// A member would be known, had its dump shown an earlier call of the group.
  bool may_be_member(int rank, const OpenCall& call) const {
    const calls::Entry& entry = job_.entry(call.inside[0]);
    const calls::Dump* dump = job_.dump(rank);
    return job_.member(entry.group, rank) == nullptr &&
           (entry.number == 1 || dump == nullptr || !dump->is_complete);
  }

  std::vector<int> possible_members(const OpenCall& call) const {
    std::vector<int> silent;
    std::vector<int> idle;
    for (int rank = 0; rank < job_.rank_count(); ++rank) {
      if (job_.dump(rank) == nullptr) silent.push_back(rank);
      if (is_idle(rank) && may_be_member(rank, call)) idle.push_back(rank);
    }
    return silent.empty() ? idle : silent;
  }

  bool has_unequal_totals(const OpenCall& call) const {
    std::vector<std::int64_t> sent;
    std::vector<std::int64_t> expected;
    for (const CallId id : call.inside) {
      const calls::Arguments& arguments = job_.signature(id).arguments;
      if (arguments.op != model::Op::kAllToAll || arguments.in_elems + arguments.out_elems == 0)
        return false;
      sent.push_back(arguments.in_elems);
      expected.push_back(arguments.out_elems);
    }
    return call.lack == Lack::kNothing && call.finished.empty() &&
           calls::total_of(sent) != calls::total_of(expected);
  }

  void blame_calls_of_all() {
    for (const Knot& knot : graph_.ends(is_culprit_)) {
      if (knot.calls.empty()) continue;
      const OpenCall& call = graph_.calls()[knot.calls[0]];
      const bool differs = has_unequal_totals(call);
      std::set<int> ranks(knot.ranks.begin(), knot.ranks.end());
      for (const CallId id : call.inside) ranks.insert(id.rank);
      ranks.insert(call.finished.begin(), call.finished.end());
      if (call.lack == Lack::kUnnamed) {
        for (int rank = 0; rank < job_.rank_count(); ++rank) {
          if (may_be_member(rank, call)) ranks.insert(rank);
        }
      }
      add({.ground = differs ? Ground::kUnequalTotals : Ground::kAllArrived,
           .cause = differs ? Cause::kOtherSize : Cause::kAllArrived,
           .certainty = Certainty::kTie,
           .ranks = {ranks.begin(), ranks.end()},
           .call = call.inside[0],
           .past = call.finished});
      // Any rank may be the member that nothing names, so further ties would add no suspect.
      if (call.lack == Lack::kUnnamed && std::ssize(ranks) == job_.rank_count()) return;
    }
  }

  const StoppedJob& job_;
  const WaitGraph& graph_;
  Votes votes_;
  std::vector<bool> is_culprit_;
  std::vector<Blame> found_;
  std::map<std::tuple<Ground, Certainty, std::uint32_t, std::int64_t, int, std::uint32_t>,
           std::size_t>
      places_;
  std::map<std::uint32_t, Vote> existences_;
  std::map<std::pair<std::uint32_t, std::uint32_t>, Vote> orders_;
};

}  // namespace

std::vector<Blame> find_blame(const StoppedJob& job, const WaitGraph& graph) {
  if (graph.calls().empty() && job.mismatches().empty()) return {};
  return Blamer(job, graph).find();
}

}  // namespace weft::hang
