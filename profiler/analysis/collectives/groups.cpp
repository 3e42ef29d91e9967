#include <fmt/format.h>

#include <algorithm>
#include <climits>
#include <map>
#include <numeric>
#include <set>
#include <unordered_map>

#include "profiler/analysis/args.h"
#include "profiler/analysis/collectives/infer_groups.h"
#include "profiler/analysis/collectives/survey.h"
#include "storage/model/ops.h"

namespace weft::analysis {
namespace {

constexpr int kLargestListedGroup = 1 << 20;

std::vector<int> ranks_from(int first, std::int64_t count) {
  const bool fits = count <= kLargestListedGroup && first <= INT_MAX - kLargestListedGroup;
  std::vector<int> ranks(fits ? count : 0);
  std::iota(ranks.begin(), ranks.end(), first);
  return ranks;
}

class GroupAssigner {
 public:
  explicit GroupAssigner(Survey& survey) : survey_(survey), groups_(survey.result.groups) {}

  void assign() {
    std::map<int, std::vector<std::uint32_t>> gloo_ranks;  // By job.
    survey_.listed_groups.resize(survey_.hints.size());
    for (std::uint32_t index = 0; index < survey_.hints.size(); ++index) {
      const std::vector<CallHints>& hints = survey_.hints[index];
      if (hints.empty()) continue;
      std::map<std::string, std::uint32_t> named = configured_groups(index);
      const auto only = named.size() == 1 ? named.begin()->second : kNoIndex;
      std::vector<Call>& calls = survey_.result.ranks[index].calls;
      for (std::size_t call = 0; call < calls.size(); ++call) {
        if (hints[call].group.empty()) continue;
        const auto [entry, is_new] = named.try_emplace(hints[call].group);
        if (is_new) entry->second = stated_group(index, hints[call]);
        calls[call].group = entry->second;
      }
      if (std::any_of(hints.begin(), hints.end(), [](const auto& one) { return one.is_gloo; })) {
        gloo_ranks[survey_.job(index)].push_back(index);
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
                       std::string_view ranks, std::optional<std::int64_t> size) {
    const auto [entry, is_new] = known_.try_emplace(
        fmt::format("{} {} {}", survey_.job(index), name, ranks), groups_.size());
    if (!is_new) return entry->second;
    ProcessGroup group{std::string(name), std::string(description)};
    if (size > 0 && size <= kLargestListedGroup) group.size = static_cast<int>(*size);
    const int first = model::first_rank_of_job(survey_.run.ranks[index]);
    for (const std::int64_t rank : parse_counts(ranks))
      group.ranks.push_back(static_cast<int>(first + rank));
    // PyTorch may list no ranks for the whole job.
    if (ranks == "[]" && group.size && group.size == survey_.job_size(index))
      group.ranks = ranks_from(first, *size);
    if (!group.ranks.empty()) group.size = static_cast<int>(group.ranks.size());
    groups_.push_back(std::move(group));
    return entry->second;
  }

  std::map<std::string, std::uint32_t> configured_groups(std::uint32_t index) {
    const Fields info(model::rank_attribute(survey_.run.ranks[index], "distributed_info"));
    const Fields configs(info.text("pg_config"));
    std::map<std::string, std::uint32_t> named;
    for (std::size_t item = 0; item < configs.size(); ++item) {
      const Fields config(configs.item(item));
      std::string ranks(config.text("ranks"));
      std::erase_if(ranks, [](char letter) { return letter <= ' '; });
      const std::uint32_t group = intern(index, config.text("pg_name"), config.text("pg_desc"),
                                         ranks, config.count("pg_size"));
      named.emplace(config.text("pg_name"), group);
      survey_.listed_groups[index].push_back(group);
      const std::string_view backend = config.text("backend_config");
      if (backend.empty() || backend.find("gloo") != backend.npos)
        gloo_groups_[survey_.job(index)].insert(group);
    }
    return named;
  }

  std::uint32_t stated_group(std::uint32_t index, const CallHints& hints) {
    std::string ranks = hints.group_ranks;
    std::erase(ranks, ' ');
    const std::uint32_t group =
        intern(index, hints.group, hints.group_description, ranks, hints.group_size);
    if (groups_[group].ranks.empty())
      seen_[group].emplace(hints.position, survey_.rank_number(index));
    return group;
  }

  /// Payloads name no members, but each rank says that it is one.
  void list_seen_members() {
    for (const auto& [index, members] : seen_) {
      ProcessGroup& group = groups_[index];
      if (!group.size && survey_.has_all_ranks() && members.size() > 1) {
        group.size = static_cast<int>(members.size());
      }
      if (group.size != std::ssize(members)) continue;
      for (const auto& member : members) group.ranks.push_back(member.second);
    }
  }

  /// A kernel whose launch was missed has no args, but its stream may serve just one group.
  void inherit_from_streams(std::uint32_t index, std::uint32_t only_group) {
    std::vector<Call>& calls = survey_.result.ranks[index].calls;
    const std::vector<CallHints>& hints = survey_.hints[index];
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

  /// Also gives, in `order`, where each plain call came from.
  PlainRank plain_rank(std::uint32_t index, bool is_one_clock, std::vector<std::uint32_t>& order) {
    const std::vector<CallHints>& hints = survey_.hints[index];
    for (std::uint32_t call = 0; call < hints.size(); ++call) {
      if (hints[call].is_gloo) order.push_back(call);
    }
    std::stable_sort(order.begin(), order.end(),
                     [&](auto a, auto b) { return hints[a].issued_ns < hints[b].issued_ns; });
    PlainRank plain{survey_.rank_number(index), {}};
    for (const std::uint32_t at : order) {
      const Call& call = survey_.call({index, at});
      plain.calls.push_back(
          {call.op, call.dtype, call.in_elems, call.peer,
           parse_count(survey_.run.ranks[index].tracks[hints[at].track].thread_id),
           is_one_clock ? std::optional(call.time) : std::nullopt});
    }
    return plain;
  }

  void infer_for_gloo(const std::vector<std::uint32_t>& indices, std::set<std::uint32_t>& listed) {
    const bool is_certain = listed.size() == 1;  // The trace lists no other.
    if (listed.empty()) {
      const std::uint32_t last = indices.back();
      const int first = model::first_rank_of_job(survey_.run.ranks[last]);
      const int size = survey_.job_size(last).value_or(survey_.rank_number(last) - first + 1);
      listed.insert(intern(last, "all ranks", "", "", size));
      groups_.back().ranks = ranks_from(first, std::max(size, 0));
    }
    const std::vector<std::uint32_t> ids(listed.begin(), listed.end());
    std::vector<ProcessGroup> candidates;
    for (const std::uint32_t id : ids) candidates.push_back(groups_[id]);
    const bool is_one_clock = std::all_of(indices.begin(), indices.end(), [&](auto index) {
      return survey_.clocks[index] == survey_.clocks[indices[0]];
    });
    std::vector<std::vector<std::uint32_t>> orders(indices.size());
    std::vector<PlainRank> ranks;
    for (const auto index : indices)
      ranks.push_back(plain_rank(index, is_one_clock, orders[ranks.size()]));

    const auto answers = infer_groups(candidates, ranks);
    for (std::size_t rank = 0; rank < indices.size(); ++rank) {
      for (std::size_t call = 0; call < answers[rank].size(); ++call) {
        if (answers[rank][call] == kNoIndex) {
          survey_.note("unknown_groups",
                       "gloo records no process group, and the ranks that are here do not show "
                       "which one some calls used");
          continue;
        }
        const std::uint32_t group = ids[answers[rank][call]];
        survey_.call({indices[rank], orders[rank][call]}).group = group;
        if (is_certain) continue;
        groups_[group].is_inferred = true;
        survey_.note("inferred_groups",
                     "gloo records no process group: each call's was inferred from the job's "
                     "groups, the other ranks' calls and the worker threads");
      }
    }
  }

  Survey& survey_;
  std::vector<ProcessGroup>& groups_;
  std::unordered_map<std::string, std::uint32_t> known_;
  std::map<int, std::set<std::uint32_t>> gloo_groups_;  // By job.
  std::map<std::uint32_t, std::set<std::pair<std::optional<int>, int>>> seen_;
};

}  // namespace

void assign_groups(Survey& survey) { GroupAssigner(survey).assign(); }

}  // namespace weft::analysis
