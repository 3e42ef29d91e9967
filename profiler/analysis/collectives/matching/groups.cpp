#include <fmt/format.h>

#include <algorithm>
#include <climits>
#include <map>
#include <numeric>
#include <set>
#include <unordered_map>

#include "profiler/analysis/args.h"
#include "profiler/analysis/collectives/stages.h"
#include "profiler/calls/infer_groups.h"

namespace weft::analysis {
namespace {

constexpr int kLargestListedGroup = 1 << 20;  // A damaged size must not take all memory.

std::vector<int> ranks_from(int first, std::int64_t count) {
  const bool fits = count <= kLargestListedGroup && first <= INT_MAX - kLargestListedGroup;
  std::vector<int> ranks(fits ? count : 0);
  std::iota(ranks.begin(), ranks.end(), first);
  return ranks;
}

class GroupAssigner {
 public:
  explicit GroupAssigner(MatchState& state) : state_(state), groups_(state.groups) {}

  void assign() {
    std::map<int, std::vector<std::uint32_t>> gloo_ranks;  // By job.
    state_.listed_groups.resize(state_.hints.size());
    for (std::uint32_t index = 0; index < state_.hints.size(); ++index) {
      const std::vector<CallHints>& hints = state_.hints[index];
      if (hints.empty()) continue;
      std::map<std::string, std::uint32_t> named = configured_groups(index);
      const auto only = named.size() == 1 ? named.begin()->second : kNoIndex;
      std::vector<Call>& calls = state_.ranks[index].calls;
      for (std::size_t call = 0; call < calls.size(); ++call) {
        if (hints[call].group_name.empty()) continue;
        const auto [entry, is_new] = named.try_emplace(hints[call].group_name);
        if (is_new) entry->second = stated_group(index, hints[call]);
        calls[call].group = entry->second;
      }
      if (std::ranges::any_of(hints, &CallHints::is_gloo)) {
        gloo_ranks[state_.job(index)].push_back(index);
      } else {
        inherit_from_streams(index, only);
      }
    }
    list_seen_members();
    for (const auto& [job, indices] : gloo_ranks) infer_for_gloo(indices, gloo_groups_[job]);
  }

 private:
  /// Disjoint groups can share a name, so the members are part of a group's identity.
  std::uint32_t intern(std::uint32_t index, std::string_view name, std::string_view description,
                       std::string ranks, std::optional<std::int64_t> size) {
    std::erase_if(ranks, [](char letter) { return letter <= ' '; });
    const auto [entry, is_new] =
        known_.try_emplace(fmt::format("{} {} {}", state_.job(index), name, ranks), groups_.size());
    if (!is_new) return entry->second;
    ProcessGroup group{std::string(name), std::string(description)};
    if (size > 0 && size <= kLargestListedGroup) group.size = static_cast<int>(*size);
    const int first = model::first_rank_of_job(state_.run.ranks[index]);
    for (const std::int64_t rank : parse_counts(ranks))
      group.ranks.push_back(static_cast<int>(first + rank));
    // PyTorch may list no ranks for the whole job.
    if (ranks == "[]" && group.size && group.size == state_.job_size(index))
      group.ranks = ranks_from(first, *size);
    if (!group.ranks.empty()) group.size = static_cast<int>(group.ranks.size());
    groups_.push_back(std::move(group));
    return entry->second;
  }

  std::map<std::string, std::uint32_t> configured_groups(std::uint32_t index) {
    const Fields info(model::rank_attribute(state_.run.ranks[index], "distributed_info"));
    const Fields configs(info.text("pg_config"));
    std::map<std::string, std::uint32_t> named;
    for (std::size_t item = 0; item < configs.size(); ++item) {
      const Fields config(configs.item(item));
      const std::uint32_t group =
          intern(index, config.text("pg_name"), config.text("pg_desc"),
                 std::string(config.text("ranks")), config.count("pg_size"));
      named.emplace(config.text("pg_name"), group);
      state_.listed_groups[index].push_back(group);
      const std::string_view backend = config.text("backend_config");
      if (backend.empty() || backend.find("gloo") != backend.npos)
        gloo_groups_[state_.job(index)].insert(group);
    }
    return named;
  }

  std::uint32_t stated_group(std::uint32_t index, const CallHints& hints) {
    const GroupText& text = state_.group_texts[index].at(hints.group_name);
    const std::uint32_t group =
        intern(index, hints.group_name, text.group_description, text.group_ranks, hints.group_size);
    if (groups_[group].ranks.empty())
      seen_[group].emplace(hints.position, state_.rank_number(index));
    return group;
  }

  /// Payloads name no members, but each rank says that it is one.
  void list_seen_members() {
    for (const auto& [index, members] : seen_) {
      ProcessGroup& group = groups_[index];
      if (!group.size && state_.has_all_ranks() && members.size() > 1) {
        group.size = static_cast<int>(members.size());
      }
      if (group.size != std::ssize(members)) continue;
      for (const auto& member : members) group.ranks.push_back(member.second);
    }
  }

  /// A kernel whose launch was missed has no args, but its stream may serve just one group.
  void inherit_from_streams(std::uint32_t index, std::uint32_t only_group) {
    std::vector<Call>& calls = state_.ranks[index].calls;
    const std::vector<CallHints>& hints = state_.hints[index];
    std::map<model::TrackId, std::set<std::uint32_t>> served;
    for (std::size_t call = 0; call < calls.size(); ++call) {
      if (calls[call].group != kNoIndex) served[hints[call].track].insert(calls[call].group);
    }
    for (std::size_t call = 0; call < calls.size(); ++call) {
      if (calls[call].group != kNoIndex || calls[call].op == Op::kPeerCopy) continue;
      const std::set<std::uint32_t>& groups = served[hints[call].track];
      if (groups.empty()) calls[call].group = only_group;
      if (groups.size() == 1 && calls[call].launch == kNoEvent) calls[call].group = *groups.begin();
    }
  }

  std::vector<CallRef> gloo_calls_by_issue(std::uint32_t index) const {
    std::vector<CallRef> order;
    for (std::uint32_t call = 0; call < state_.hints[index].size(); ++call) {
      if (state_.hints[index][call].is_gloo) order.push_back({index, call});
    }
    std::ranges::stable_sort(order, {}, [&](CallRef ref) { return state_.hint(ref).issued_ns; });
    return order;
  }

  calls::UngroupedCall ungrouped(CallRef ref, bool is_one_clock) const {
    const Call& call = state_.call(ref);
    const model::Track& track = state_.run.ranks[ref.rank_index].tracks[state_.hint(ref).track];
    calls::UngroupedCall result{call.op, call.dtype, call.in_elems, call.peer,
                                parse_count(track.thread_id)};
    if (is_one_clock) result.start_ns = call.time.start_ns;
    if (is_one_clock) result.end_ns = call.time.end_ns;
    return result;
  }

  void infer_for_gloo(const std::vector<std::uint32_t>& indices, std::set<std::uint32_t>& listed) {
    const bool is_certain = listed.size() == 1;  // The trace lists no other.
    if (listed.empty()) {
      const std::uint32_t last = indices.back();
      const int first = model::first_rank_of_job(state_.run.ranks[last]);
      const int size = state_.job_size(last).value_or(state_.rank_number(last) - first + 1);
      listed.insert(intern(last, "all ranks", "", "", size));
      groups_.back().ranks = ranks_from(first, std::max(size, 0));
    }
    const std::vector<std::uint32_t> ids(listed.begin(), listed.end());
    std::vector<std::vector<int>> candidates;
    for (const std::uint32_t id : ids) candidates.push_back(groups_[id].ranks);
    const bool is_one_clock = std::ranges::all_of(
        indices, [&](auto index) { return state_.clocks[index] == state_.clocks[indices[0]]; });
    std::vector<CallRef> refs;
    std::vector<calls::UngroupedRank> ranks;
    for (const std::uint32_t index : indices) {
      ranks.push_back({state_.rank_number(index)});
      for (const CallRef ref : gloo_calls_by_issue(index))
        ranks.back().calls.push_back(ungrouped(refs.emplace_back(ref), is_one_clock));
    }
    calls::infer_groups(candidates, ranks);
    auto ref = refs.begin();
    for (const calls::UngroupedRank& rank : ranks) {
      for (const calls::UngroupedCall& answer : rank.calls) {
        Call& call = state_.call(*ref++);
        if (answer.group == kNoIndex) {
          state_.note("unknown_groups",
                      "gloo records no process group, and the ranks that are here do not show "
                      "which one some calls used");
          continue;
        }
        call.group = ids[answer.group];
        if (is_certain) continue;
        groups_[call.group].is_inferred = true;
        state_.note("inferred_groups",
                    "gloo records no process group: each call's was inferred from the job's "
                    "groups, the other ranks' calls and the worker threads");
      }
    }
  }

  MatchState& state_;
  std::vector<ProcessGroup>& groups_;
  std::unordered_map<std::string, std::uint32_t> known_;
  std::map<int, std::set<std::uint32_t>> gloo_groups_;  // By job.
  std::map<std::uint32_t, std::set<std::pair<std::optional<int>, int>>> seen_;
};

}  // namespace

void assign_groups(MatchState& state) { GroupAssigner(state).assign(); }

}  // namespace weft::analysis
