#include "profiler/import/dumps/members.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <utility>

#include "profiler/import/input_files.h"

namespace weft::readers {
namespace {

/// The size of its group that an all-gather or a reduce-scatter shows, or 0.
int size_shown_by(const calls::Arguments& arguments) {
  const auto [part, whole] = std::minmax(arguments.in_elems, arguments.out_elems);
  const bool has_parts = traits(arguments.op).gathers || traits(arguments.op).scatters;
  if (!has_parts || traits(arguments.op).is_fused || part == 0 || whole % part != 0) return 0;
  return whole / part < calls::kMostRanks ? static_cast<int>(whole / part) : 0;
}

/// A last rank that left no dump leaves no gap in the numbers. It shows as groups of one kind that
/// have all ranks between them, and of which just one is a member short.
bool lacks_last_rank(const calls::Evidence& evidence) {
  std::map<std::int64_t, std::vector<std::size_t>> sizes;
  for (const calls::DumpedGroup& group : evidence.groups) {
    if (group.is_partial && !group.members.empty())
      sizes[group.local_id].push_back(group.members.size());
  }
  return std::ranges::any_of(sizes, [&](const auto& kind) {
    const std::vector<std::size_t>& own = kind.second;
    const std::size_t total = std::accumulate(own.begin(), own.end(), std::size_t{0});
    return own.size() > 1 && std::cmp_equal(total, evidence.rank_count) &&
           total + 1 == own.size() * std::ranges::max(own);
  });
}

/// Whether a call is unfinished, or two ranks have got unequally far in a group.
bool shows_trouble(const calls::Evidence& evidence) {
  std::map<std::uint32_t, std::int64_t> numbers;
  for (const calls::Dump& dump : evidence.dumps) {
    std::map<std::uint32_t, std::int64_t> own;
    for (const calls::Entry& entry : dump.entries) {
      if (entry.state > calls::EntryState::kUnknown) return true;
      if (!entry.is_message) own[entry.group] = entry.number;
    }
    for (const auto& last : own) {
      if (numbers.insert(last).first->second != last.second) return true;
    }
  }
  return false;
}

void infer_members(calls::Evidence& evidence) {
  for (const calls::Dump& dump : evidence.dumps) {
    for (const calls::Entry& entry : dump.entries) {
      calls::DumpedGroup& group = evidence.groups[entry.group];
      if (!group.is_partial) continue;
      if (group.members.empty() || group.members.back() != dump.rank)
        group.members.push_back(dump.rank);
      evidence.rank_count = std::max(evidence.rank_count,
                                     size_shown_by(evidence.signatures[entry.signature].arguments));
    }
  }
  // A rank that is alone waits for nobody.
  if (evidence.is_from_log) evidence.rank_count = std::max(evidence.rank_count, 2);
  if (!evidence.is_from_log && std::ssize(evidence.dumps) == evidence.rank_count &&
      lacks_last_rank(evidence) && shows_trouble(evidence))
    ++evidence.rank_count;
  const auto world = std::ranges::find_if(evidence.groups, [](const auto& group) {
    return group.is_partial && is_default_group(group);
  });
  if (world == evidence.groups.end()) return;
  world->is_partial = false;
  world->members.resize(evidence.rank_count);
  std::iota(world->members.begin(), world->members.end(), 0);
}

void drop_unplaced_messages(calls::Evidence& evidence) {
  std::int64_t unplaced = 0;
  for (calls::Dump& dump : evidence.dumps) {
    std::erase_if(dump.entries, [&](const calls::Entry& entry) {
      if (!entry.is_message) return false;
      const calls::Signature& signature = evidence.signatures[entry.signature];
      const calls::DumpedGroup& group = evidence.groups[entry.group];
      const auto member_at = [&](std::optional<std::int64_t> position) {
        const std::int64_t at = position.value_or(-1);
        return at >= 0 && at < std::ssize(group.members) ? group.members[at] : -1;
      };
      const int peer = member_at(signature.arguments.peer);
      if (peer >= 0 && (!group.is_partial || member_at(signature.own_position) == dump.rank))
        return peer == dump.rank;
      if (entry.state != calls::EntryState::kFinished) ++unplaced;
      return true;
    });
  }
  model::add_warning(evidence.warnings, "unplaced_call",
                     "an unfinished send or receive is left out, since its peer is not known",
                     unplaced);
}

}  // namespace

bool is_default_group(const calls::DumpedGroup& group) {
  return group.name == "0" || group.description == "default_pg";
}

void line_up_collectives(const std::set<std::uint32_t>& groups, calls::Evidence& evidence) {
  if (groups.empty()) return;
  const auto is_affected = [&](const calls::Entry& entry) {
    return !entry.is_message && groups.contains(entry.group);
  };
  std::map<std::uint32_t, std::int64_t> firsts;  // The least number that a member has kept.
  for (calls::Dump& dump : evidence.dumps) {
    std::set<std::uint32_t> have_met;
    for (auto entry = dump.entries.end(); entry != dump.entries.begin();) {
      --entry;
      if (!is_affected(*entry)) continue;
      if (entry->state == calls::EntryState::kFinished &&
          traits(evidence.signatures[entry->signature].arguments.op).synchronises)
        have_met.insert(entry->group);
      if (have_met.contains(entry->group)) entry->number = 0;
    }
    std::erase_if(dump.entries, [&](const calls::Entry& entry) {
      if (!is_affected(entry)) return false;
      // A ring that has lost the last such call does not show how many finished after it.
      const bool is_adrift = entry.state == calls::EntryState::kFinished && !dump.is_complete &&
                             !have_met.contains(entry.group);
      if (entry.number == 0 || is_adrift) return true;
      std::int64_t& first = firsts.try_emplace(entry.group, entry.number).first->second;
      first = std::min(first, entry.number);
      return false;
    });
  }
  for (calls::Dump& dump : evidence.dumps) {
    std::map<std::uint32_t, std::int64_t> kept;
    for (calls::Entry& entry : dump.entries) {
      if (is_affected(entry)) entry.number = firsts[entry.group] + kept[entry.group]++;
    }
    dump.is_complete = false;
  }
  model::add_warning(evidence.warnings, "unplaced_call",
                     "this PyTorch counts sends and receives among a group's collectives, so these "
                     "are lined up from the last one that finished, and may have other numbers",
                     std::ssize(firsts));
}

void keep_groups(std::vector<std::uint32_t> order, calls::Evidence& evidence) {
  std::ranges::sort(order, [&](std::uint32_t a, std::uint32_t b) {
    const calls::DumpedGroup& one = evidence.groups[a];
    const calls::DumpedGroup& other = evidence.groups[b];
    if (NaturalOrder()(one.name, other.name)) return true;
    return !NaturalOrder()(other.name, one.name) && one.members < other.members;
  });
  std::vector<std::uint32_t> places(evidence.groups.size());
  std::vector<calls::DumpedGroup> sorted;
  for (const std::uint32_t old : order) {
    places[old] = sorted.size();
    sorted.push_back(std::move(evidence.groups[old]));
  }
  evidence.groups = std::move(sorted);
  for (calls::Dump& dump : evidence.dumps) {
    for (calls::Entry& entry : dump.entries) entry.group = places[entry.group];
    for (auto& launch : dump.last_launches) launch.first = places[launch.first];
  }
}

void complete_members(calls::Evidence& evidence) {
  for (const calls::Dump& dump : evidence.dumps)
    evidence.rank_count = std::max(evidence.rank_count, dump.rank + 1);
  for (calls::DumpedGroup& group : evidence.groups) {
    group.is_partial = group.members.empty();
    if (!group.is_partial)
      evidence.rank_count = std::max(evidence.rank_count, std::ranges::max(group.members) + 1);
  }
  const bool lists_all = std::ranges::none_of(evidence.groups, &calls::DumpedGroup::is_partial);
  if (!lists_all) {
    infer_members(evidence);
    model::add_warning(evidence.warnings, "members_inferred",
                       "the groups' members are not listed, so they are taken from who used each. "
                       "A rank that left no trace may be overlooked");
  }
  drop_unplaced_messages(evidence);
}

}  // namespace weft::readers
