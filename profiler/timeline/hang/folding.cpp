#include "profiler/timeline/hang/folding.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <map>
#include <span>

#include "storage/model/text.h"

namespace weft::timeline {
namespace {

/// Together they fill a laptop's screen.
constexpr std::size_t kMostBlamedRows = 5;
constexpr std::size_t kMostOtherRows = 8;

/// What ranks must have in common to share a row.
enum class Likeness : std::uint8_t {
  kSameStop,    ///< The very same call where they stopped, and otherwise as the next.
  kLikeCalls,   ///< The same calls, each rank in its own groups.
  kStop,        ///< The op and the kind of group where they stopped.
  kDirectness,  ///< Only whether they wait for a blamed rank directly.
};

struct StoppedRank {
  const hang::Rank* rank = nullptr;
  int distance = 0;
  int missed_calls = 0;
  std::span<const hang::Call> before;
  std::vector<const hang::Call*> from;
};

int count_missed_calls(const hang::Rank& rank) {
  return static_cast<int>(
      std::ranges::count(rank.calls, hang::CallState::kMissing, &hang::Call::state));
}

/// Nothing records the order of calls that a rank never made. But ranks that wait in an earlier one
/// have missed more calls themselves.
std::vector<StoppedRank> find_stops(const hang::Diagnosis& diagnosis) {
  std::map<int, const hang::Wait*> waits;
  for (const hang::Wait& wait : diagnosis.waits) {
    for (const int rank : wait.ranks) waits[rank] = &wait;
  }
  std::vector<StoppedRank> stopped;
  std::map<std::uint32_t, int> missed_by_waiters;  // By group.
  for (const hang::Rank& rank : diagnosis.ranks) {
    const auto stop = std::ranges::find_if(
        rank.calls, [](const auto& call) { return call.state != hang::CallState::kFinished; });
    const hang::Wait* wait = waits[rank.rank];
    StoppedRank& one = stopped.emplace_back(StoppedRank{&rank,
                                                        wait != nullptr ? wait->distance : 0,
                                                        count_missed_calls(rank),
                                                        {rank.calls.begin(), stop}});
    for (const hang::Call& call : std::span(stop, rank.calls.end())) one.from.push_back(&call);
    if (wait == nullptr) continue;
    missed_by_waiters.try_emplace(wait->call.group, one.missed_calls);
    // The messages of a batch run at once, and the one that is held up comes first.
    const auto is_message = [](const hang::Call* call) { return call->peer.has_value(); };
    std::stable_partition(one.from.begin(), std::ranges::find_if_not(one.from, is_message),
                          [&](const hang::Call* call) {
                            return call->op == wait->call.op && call->peer == wait->call.peer &&
                                   call->number == wait->call.number;
                          });
  }
  for (StoppedRank& one : stopped) {
    std::ranges::stable_sort(one.from, {}, [&](const hang::Call* call) {
      const bool is_missing = call->state == hang::CallState::kMissing;
      return std::pair(is_missing, is_missing ? -missed_by_waiters[call->group] : 0);
    });
  }
  return stopped;
}

class RankFolder {
 public:
  explicit RankFolder(const hang::Diagnosis& diagnosis) : kinds_(group_kinds(diagnosis)) {}

  void fold(std::span<const StoppedRank> ranks, std::size_t most_rows,
            std::vector<FoldedRanks>& rows) const {
    std::vector<std::vector<const StoppedRank*>> sets;
    for (const Likeness likeness :
         {Likeness::kSameStop, Likeness::kLikeCalls, Likeness::kStop, Likeness::kDirectness}) {
      sets.clear();
      std::map<std::string, std::size_t> places;
      for (const StoppedRank& rank : ranks) {
        const auto [place, is_new] = places.try_emplace(key_of(rank, likeness), sets.size());
        if (is_new) sets.emplace_back();
        sets[place->second].push_back(&rank);
      }
      if (sets.size() <= most_rows) break;
    }
    for (const auto& set : sets) rows.push_back(row_of(set));
  }

 private:
  std::string kind_of(const hang::Call& call) const {
    return fmt::format("|{} {} {}", kinds_[call.group], static_cast<int>(call.state), call.op);
  }

  std::string key_of(const StoppedRank& one, Likeness likeness) const {
    const int distance =
        likeness == Likeness::kDirectness ? std::min(one.distance, 2) : one.distance;
    std::string key =
        fmt::format("{} {} {}", static_cast<int>(one.rank->role), one.rank->has_evidence, distance);
    if (likeness >= Likeness::kStop) {
      if (one.from.empty()) return key;
      const hang::Call& stop = *one.from.front();
      return key + (likeness == Likeness::kStop ? kind_of(stop) : hang::name_of(stop.state));
    }
    if (likeness == Likeness::kSameStop && !one.from.empty())
      key += fmt::format(" {} {}", one.from[0]->group, one.from[0]->peer.value_or(-1));
    const auto add = [&](const hang::Call& call) {
      key += fmt::format("{} {}", kind_of(call), call.number);
      // Members of a healthy all-to-all differ in size too.
      if (call.state == hang::CallState::kDiffers) key += call.tensors;
    };
    for (const hang::Call& call : one.before) add(call);
    for (const hang::Call* call : one.from) add(*call);
    return key;
  }

  /// `call_at(rank, index)` is null past the end of the rank's calls.
  std::vector<FoldedCall> common_calls(std::span<const StoppedRank* const> set, std::size_t agreed,
                                       const auto& call_at) const {
    std::vector<FoldedCall> calls;
    while (const hang::Call* first = call_at(*set.front(), calls.size())) {
      FoldedCall folded(*first);
      for (const StoppedRank* other : set.subspan(1)) {
        const hang::Call* call = call_at(*other, calls.size());
        if (call == nullptr) return calls;
        const bool is_alike = kinds_[call->group] == kinds_[first->group] &&
                              call->op == first->op && call->state == first->state;
        if (!is_alike && calls.size() >= agreed) return calls;
        folded.add(*call);
      }
      calls.push_back(std::move(folded));
    }
    return calls;
  }

  FoldedRanks row_of(std::span<const StoppedRank* const> set) const {
    FoldedRanks row = {.role = set.front()->rank->role,
                       .has_evidence = set.front()->rank->has_evidence,
                       .distance = set.front()->distance};
    for (const StoppedRank* one : set) row.ranks.push_back(one->rank->rank);
    std::ranges::sort(row.ranks);
    row.from_stop = common_calls(set, 1, [](const StoppedRank& one, std::size_t index) {
      return index < one.from.size() ? one.from[index] : nullptr;
    });
    row.before_stop = common_calls(set, 0, [](const StoppedRank& one, std::size_t index) {
      return index < one.before.size() ? &one.before[one.before.size() - 1 - index] : nullptr;
    });
    return row;
  }

  std::vector<int> kinds_;
};

}  // namespace

FoldedCall::FoldedCall(const hang::Call& call)
    : common_(call), last_number_(call.number), groups_{call.group} {}

void FoldedCall::add(const hang::Call& call) {
  if (call.op != common_.op) common_.op = "several ops";
  if (call.peer != common_.peer || call.op != common_.op) common_.peer.reset();
  if (call.tensors != common_.tensors) common_.tensors.clear();
  if (call.source != common_.source) common_.source.clear();
  common_.number = std::min(common_.number, call.number);
  last_number_ = std::max(last_number_, call.number);
  groups_.insert(call.group);
}

Phrase FoldedCall::name() const {
  std::string end;
  if (common_.number > 0) end = fmt::format(" #{}", common_.number);
  if (common_.number > 0 && last_number_ > common_.number) end += fmt::format("-{}", last_number_);
  return {"", model::printable(common_.op),
          end + hang::Call{.op = common_.op, .peer = common_.peer}.label().substr(
                    model::printable(common_.op).size())};
}

Phrase FoldedCall::group(const hang::Diagnosis& diagnosis) const {
  const hang::Group& first = diagnosis.groups[*groups_.begin()];
  const std::string description = model::printable(first.description);
  const std::string name = model::printable(first.name);
  if (groups_.size() == 1) {
    if (description.empty() || description == name) return {"group ", name};
    return {"", description, name.empty() ? "" : " (" + name + ")"};
  }
  const bool share_description = std::ranges::all_of(groups_, [&](std::uint32_t group) {
    return diagnosis.groups[group].description == first.description;
  });
  const std::string count = model::format_count(std::ssize(groups_));
  if (!share_description || description.empty()) return {count, "", " groups"};
  return {count + " ", description, " groups"};
}

bool FoldedCall::is_same_collective(const FoldedCall& other) const {
  const auto is_in_other = [&](std::uint32_t group) { return other.groups_.contains(group); };
  return common_.op != "send" && common_.op != "recv" && common_.number == other.common_.number &&
         std::ranges::any_of(groups_, is_in_other);
}

std::string FoldedCall::tensors() const { return model::printable(common_.tensors); }

std::string FoldedCall::source() const { return model::printable(common_.source); }

std::vector<int> group_kinds(const hang::Diagnosis& diagnosis) {
  std::map<std::pair<std::string, std::size_t>, int> numbers;
  std::vector<int> kinds;
  for (const hang::Group& group : diagnosis.groups) {
    std::string purpose = group.description;  // "tp_3" and "tp_4" have one.
    std::erase_if(purpose, [](unsigned char letter) { return std::isdigit(letter) != 0; });
    const auto next = static_cast<int>(numbers.size());
    kinds.push_back(numbers.try_emplace({purpose, group.ranks.size()}, next).first->second);
  }
  return kinds;
}

std::vector<FoldedRanks> fold_ranks(const hang::Diagnosis& diagnosis) {
  std::vector<StoppedRank> ranks = find_stops(diagnosis);
  std::ranges::stable_sort(ranks, {}, [](const StoppedRank& one) {
    return std::tuple(one.rank->role, one.distance, -one.missed_calls);
  });
  const auto others = std::ranges::partition_point(
      ranks, [](const auto& one) { return is_blamed(one.rank->role); });
  const RankFolder folder(diagnosis);
  std::vector<FoldedRanks> rows;
  folder.fold({ranks.begin(), others}, kMostBlamedRows, rows);
  folder.fold({others, ranks.end()}, kMostOtherRows, rows);
  return rows;
}

}  // namespace weft::timeline
