#include "profiler/import/dumps/records.h"

#include <algorithm>
#include <set>

namespace weft::readers {
namespace {

using calls::EntryState;

/// An abort makes stuck calls read "completed". The timeout that causes it may be that of a call
/// that began earlier, so one that took this much of its own is in doubt.
constexpr double kDoubtfulTimeoutShare = 0.5;

bool is_completed(const Record& record) { return record.entry.state == EntryState::kFinished; }

void find_gaps(std::vector<Record>& list, calls::Dump& dump) {
  const bool starts_at_0 = !list.empty() && list[0].id == 0;
  if (!list.empty()) {
    dump.is_filtered = !starts_at_0 && std::ranges::none_of(list, [&](const Record& record) {
      return is_completed(record) || (record.is_retired && dump.is_on_host);
    });
  }
  for (std::size_t at = 1; at < list.size(); ++at) {
    const auto id = list[at].id;
    const auto before = list[at - 1].id;
    list[at].entry.follows_gap = id && before && *id > *before && *id - 1 > *before;
    dump.is_filtered |= list[at].entry.follows_gap;
  }
  // A recorder that was reset starts at 0 too, but the groups count on.
  std::set<std::uint32_t> seen;
  const bool was_reset = starts_at_0 && std::ranges::any_of(list, [&](const Record& record) {
                           return seen.insert(record.entry.group).second &&
                                  std::max(record.collectives, record.messages) > 1;
                         });
  dump.is_complete = !dump.is_filtered && (list.empty() || starts_at_0) && !was_reset;
}

void settle_states(std::vector<Record>& list, calls::Dump& dump) {
  // Some gloo releases never say "completed", and retire a call that failed like any other.
  const bool never_completes = dump.is_on_host && std::ranges::none_of(list, is_completed);
  // Without a watchdog, calls are first seen to have finished when the dump is taken.
  const bool is_watched = std::ranges::any_of(list, [](const Record& record) {
    return is_completed(record) && record.timeout_share < kDoubtfulTimeoutShare;
  });
  for (Record& record : list) {
    const bool is_late =
        is_watched && is_completed(record) && record.timeout_share >= kDoubtfulTimeoutShare;
    if (is_late && record.timeout_share >= 1) {
      record.entry.state = EntryState::kQueued;
      dump.has_timed_out = true;
    } else if (dump.is_launches_only || is_late || (never_completes && record.is_retired)) {
      record.entry.state = EntryState::kUnknown;
    } else if (record.is_retired && !is_completed(record)) {
      dump.has_timed_out = true;
    }
  }
}

/// The end of the batch that starts at `first`, which is mostly a batch of one.
std::size_t end_of_batch(const std::vector<Record>& list, std::size_t first) {
  std::size_t end = first + 1;
  while (end < list.size() && !list[end - 1].ends_batch &&
         list[end].entry.group == list[first].entry.group &&
         list[end].collectives == list[first].collectives &&
         list[end].messages == list[first].messages)
    ++end;
  return end;
}

/// Members of a batch stay "scheduled" for ever. A dump of unfinished calls keeps them, and leaves
/// out the entry that ends them once that has finished.
bool has_lost_its_end(const Records& records, std::size_t first, std::size_t end,
                      bool uses_batches) {
  const Record& last = records.list[end - 1];
  const bool is_newest = end == records.list.size();
  if (last.ends_batch || last.is_retired || last.entry.state != EntryState::kQueued ||
      (!is_newest && !records.list[end].entry.follows_gap))
    return false;
  // weft's own dumps have batches with no such entry, and no counters.
  const auto found = records.statuses.find(last.entry.group);
  if (found == records.statuses.end()) return end - first > 1 && !is_newest;
  if (end - first > 1) return true;
  // The counters take the numbers of collectives and of messages alike.
  const auto [enqueued, completed] = found->second;
  if (!last.entry.is_message) return completed >= last.collectives && last.messages == 0;
  if (!is_newest) return completed >= last.messages || uses_batches;
  return enqueued == completed &&
         (uses_batches || completed != last.collectives || enqueued != last.messages);
}

void add_batch(const Records& records, std::size_t first, std::size_t end, bool is_over,
               DumpFile& file) {
  const std::vector<Record>& list = records.list;
  const EntryState state = is_over ? EntryState::kFinished : list[end - 1].entry.state;
  const bool is_message = list[first].entry.is_message;
  for (std::size_t at = first; at < (is_message ? end : first + 1); ++at) {
    calls::Entry entry = list[at].entry;
    entry.state = state;
    entry.number = is_message ? list[at].messages : list[at].collectives;
    // The ring may have dropped the first members.
    const bool may_be_cut = at == 0 && !file.dump.is_complete && (end > 1 || list[0].ends_batch);
    if (may_be_cut && !is_message) entry.signature = records.unstated;
    if (is_message ? list[at].has_peer : entry.number > 0) {
      file.dump.entries.push_back(entry);
    } else if (!list[at].ends_batch && state != EntryState::kFinished) {
      ++file.unplaced;
    }
  }
}

/// A group that is made again under its old name counts from 1 again.
void drop_earlier_groups(std::vector<calls::Entry>& entries) {
  std::map<std::uint32_t, std::int64_t> later;
  for (auto entry = entries.end(); entry != entries.begin();) {
    --entry;
    if (entry->is_message) continue;
    const auto [next, is_new] = later.try_emplace(entry->group, entry->number);
    if (!is_new && entry->number >= next->second) entry->number = 0;
    next->second = entry->number;
  }
  std::erase_if(entries, [](auto& entry) { return !entry.is_message && entry.number == 0; });
}

/// A host can run so far ahead that the call in which its GPU is stuck leaves the ring. The
/// counters still tell each group's oldest unfinished call, though not which of those came first.
void add_calls_before_ring(const Records& records, calls::Dump& dump) {
  if (std::ranges::any_of(records.list, [](auto& one) { return one.entry.follows_gap; })) return;
  std::set<std::uint32_t> seen;
  for (const Record& record : records.list) {
    const auto status = records.statuses.find(record.entry.group);
    if (!seen.insert(record.entry.group).second || status == records.statuses.end() ||
        record.messages > 0 || record.entry.is_message || status->second.last_completed == 0 ||
        status->second.last_completed + 1 >= record.collectives)
      continue;
    dump.entries.push_back({.number = status->second.last_completed + 1,
                            .group = record.entry.group,
                            .signature = records.unstated,
                            .state = EntryState::kQueued,
                            .follows_gap = true});
  }
}

}  // namespace

void settle_records(Records& records, DumpFile& file) {
  calls::Dump& dump = file.dump;
  find_gaps(records.list, dump);
  settle_states(records.list, dump);
  dump.entries.reserve(records.list.size());
  const bool is_active_only = dump.is_filtered && std::ranges::none_of(records.list, is_completed);
  if (is_active_only && !dump.is_on_host) add_calls_before_ring(records, dump);
  std::set<std::uint32_t> with_batches;
  for (std::size_t first = 0, end = 0; first < records.list.size(); first = end) {
    end = end_of_batch(records.list, first);
    const std::uint32_t group = records.list[first].entry.group;
    const bool is_over =
        is_active_only && has_lost_its_end(records, first, end, with_batches.contains(group));
    if (is_over) with_batches.insert(group);
    add_batch(records, first, end, is_over, file);
  }
  drop_earlier_groups(dump.entries);
  for (const auto& [group, status] : records.statuses) {
    dump.last_launches.emplace_back(group, status.last_enqueued);
    // A dump can be asked for without its entries.
    if (!records.list.empty() || status.last_completed >= status.last_enqueued) continue;
    dump.entries.push_back({.number = status.last_completed + 1,
                            .group = group,
                            .signature = records.unstated,
                            .state = EntryState::kQueued,
                            .follows_gap = true});
    if (status.last_enqueued == status.last_completed + 1) continue;
    dump.entries.push_back({.number = status.last_enqueued,
                            .group = group,
                            .signature = records.unstated,
                            .state = EntryState::kQueued});
  }
}

}  // namespace weft::readers
