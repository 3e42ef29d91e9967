#include "profiler/import/spool_reader.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <tuple>
#include <unordered_map>

#include "profiler/import/nvtx_label.h"
#include "profiler/import/spool_devices.h"
#include "profiler/import/spool_payload.h"
#include "profiler/import/spool_records.h"
#include "storage/model/json_writer.h"
#include "storage/model/text.h"

namespace weft::readers {
namespace {

using spool::RecordType;

/// One process's spool, placed in the run's time.
struct SpooledProcess {
  SpoolContents contents;
  SpoolClock clock;
  std::int64_t epoch_offset_ns = 0;
  std::optional<ClockOffset> to_rank_zero;

  std::int64_t monotonic_to_epoch(std::int64_t ns) const {
    return std::max<std::int64_t>(ns + (to_rank_zero ? to_rank_zero->at(ns) : 0) + epoch_offset_ns,
                                  0);
  }

  std::optional<std::int64_t> epoch_ns(std::uint64_t ticks) const {
    const std::optional<std::int64_t> ns = clock.monotonic_ns(ticks);
    return ns ? std::optional(monotonic_to_epoch(*ns)) : std::nullopt;
  }

  /// The last time at which it is known to have been alive.
  std::int64_t last_ns() const {
    std::int64_t last = monotonic_to_epoch(contents.header.exit_monotonic_ns);
    contents.for_each_record([&](const auto& /*chunk*/, const SpoolRecord& record, auto) {
      last = std::max(last, epoch_ns(record.ticks).value_or(0));
    });
    return last;
  }
};

/// Turns one process's records into events of its rank.
class SpoolDecoder {
 public:
  SpoolDecoder(const SpooledProcess& process, model::Run& run, model::Rank& rank)
      : process_(process), header_(process.contents.header), run_(run), rank_(rank) {}

  /// Ranges that are still open last until `capture_end_ns`, unless the process ended before.
  void decode(std::int64_t capture_end_ns) {
    const SpoolContents& contents = process_.contents;
    const auto first_range = static_cast<model::EventId>(rank_.events.size());
    // A range may come before its name in the file, and an end before its start.
    contents.for_each_record([&](const auto& /*chunk*/, const auto& record, SpoolCursor body) {
      read_definition(record, body);
    });
    contents.for_each_record([&](const auto& chunk, const auto& record, SpoolCursor body) {
      read_event(chunk, record, body);
    });
    pair_starts_with_ends();
    close_open_ranges(header_.exit_monotonic_ns != 0 ? process_.last_ns() : capture_end_ns);
    read_device_records(contents, lookups(), first_range, run_, rank_);
    report_losses();
  }

 private:
  using DefinitionKey = std::tuple<RecordType, std::uint32_t, std::uint32_t>;  // Domain, id.
  using StackKey = std::pair<std::uint32_t, std::uint32_t>;                    // Writer, domain.

  SpoolLookups lookups() {
    return {[this](std::uint32_t id) { return string(id); },
            [this](std::uint32_t thread_id) { return track(thread_id); },
            [this](std::int64_t ns) { return process_.monotonic_to_epoch(ns); },
            [this](auto code, auto what, std::int64_t count) { warn(code, what, count); }};
  }

  void read_definition(const SpoolRecord& record, SpoolCursor body) {
    if (!is_definition(record.type)) return;
    const auto definition = body.take<spool::Definition>();
    const std::string_view text = body.take_bytes(definition.text_bytes);
    if (body.overrun()) return warn_of_damage();
    definitions_[{record.type, record.domain, definition.id}] = model::valid_utf8(text);
  }

  static bool is_definition(RecordType type) {
    return type == RecordType::kString || type == RecordType::kThreadName ||
           type == RecordType::kCategoryName;
  }

  void read_event(const spool::ChunkHeader& chunk, const SpoolRecord& record, SpoolCursor body) {
    if (record.type == RecordType::kClock || is_definition(record.type)) return;
    if (is_device_record(record.type)) return;
    const std::optional<std::int64_t> time_ns = process_.epoch_ns(record.ticks);
    if (!time_ns) return warn_of_damage();
    const auto add = [&](model::Phase phase) {
      return add_event(chunk, record.domain, *time_ns, phase, body);
    };
    switch (record.type) {
      case RecordType::kMark:
        add(model::Phase::kInstant);
        break;
      case RecordType::kPush:
        stacks_[{chunk.writer, record.domain}].push_back(add(model::Phase::kSlice));
        break;
      case RecordType::kPop:
        pop(stacks_[{chunk.writer, record.domain}], *time_ns);
        break;
      case RecordType::kStart: {
        const auto range = body.take<std::uint64_t>();
        started_[range] = add(model::Phase::kSlice);
        break;
      }
      case RecordType::kEnd:
        ends_.emplace_back(body.take<std::uint64_t>(), *time_ns);
        break;
      default:
        warn("unknown_record", "has records of a type that this weft does not know. Upgrade weft");
    }
  }

  model::EventId add_event(const spool::ChunkHeader& chunk, std::uint32_t domain_id,
                           std::int64_t start_ns, model::Phase phase, SpoolCursor body) {
    const char* opening = body.rest().data();
    const auto [fields, details, payload, raw_text] = take_annotation(body);
    const std::string text = model::valid_utf8(raw_text);
    if (body.overrun()) warn_of_damage();
    if (fields.shortened != 0) {
      warn("shortened", "has a name or payload too long to keep whole");
    }

    const std::string_view domain = domain_id != 0 ? string(domain_id) : "";
    const std::string_view name = fields.name != 0 ? string(fields.name) : text;
    model::JsonWriter args;
    args.begin_object();
    const std::string* category = find({RecordType::kCategoryName, domain_id, details.category});
    const NvtxLabel label = label_nvtx_event({name, domain, details.category, category}, args);
    write_payload_args(args, domain, details.payload_type, payload);
    if (payload.empty()) closing_payloads_.write_args(args, domain, opening);
    const std::string_view json = args.end_object().text();
    return rank_.events.append({.label = run_.labels.intern(label.name, label.category, phase),
                                .track = track(chunk.thread_id),
                                .start_ns = start_ns},
                               json == "{}" ? "" : json);
  }

  const std::string* find(const DefinitionKey& key) const {
    const auto found = definitions_.find(key);
    return found != definitions_.end() ? &found->second : nullptr;
  }

  std::string_view string(std::uint32_t id) {
    if (const std::string* text = find({RecordType::kString, 0, id})) return *text;
    warn("unknown_name", "uses a registered string or a domain whose text was not recorded");
    return "(unknown)";
  }

  model::TrackId track(std::uint32_t thread_id) {
    const auto [entry, is_new] =
        tracks_.try_emplace(thread_id, static_cast<model::TrackId>(rank_.tracks.size()));
    if (is_new) {
      const bool is_main = thread_id == header_.process_id;
      const std::string* name = find({RecordType::kThreadName, 0, thread_id});
      const std::string unnamed = is_main ? "main" : "";
      rank_.tracks.push_back({.process_id = std::to_string(header_.process_id),
                              .thread_id = std::to_string(thread_id),
                              .process_name = model::valid_utf8(field_text(header_.program)),
                              .thread_name = name != nullptr ? *name : unnamed,
                              .process_order = header_.process_id,
                              .thread_order = is_main ? 0 : thread_id});
    }
    return entry->second;
  }

  void pop(std::vector<model::EventId>& stack, std::int64_t end_ns) {
    if (stack.empty()) return warn_of_unmatched_end();
    close(stack.back(), end_ns);
    stack.pop_back();
  }

  void pair_starts_with_ends() {
    for (const auto& [range, end_ns] : ends_) {
      if (const auto start = started_.extract(range)) {
        close(start.mapped(), end_ns);
      } else {
        warn_of_unmatched_end();
      }
    }
  }

  void close(model::EventId event, std::int64_t end_ns) {
    const std::int64_t start_ns = rank_.events.start_ns[event];
    rank_.events.duration_ns[event] = std::max(end_ns, start_ns) - start_ns;
  }

  void close_open_ranges(std::int64_t end_ns) {
    std::vector<model::EventId> open;
    for (const auto& [key, stack] : stacks_) open.insert(open.end(), stack.begin(), stack.end());
    for (const auto& [range, event] : started_) open.push_back(event);
    std::sort(open.rbegin(), open.rend());  // The warning names the innermost.
    for (const model::EventId event : open) {
      close(event, end_ns);
      const model::Label& label = run_.labels[rank_.events.label[event]];
      warn("unfinished_range",
           fmt::format("was still in \"{}\" when its capture ended", model::printable(label.name)));
      rank_.events.label[event] =
          run_.labels.intern(label.name, label.category, model::Phase::kUnfinishedSlice);
    }
  }

  void report_losses() {
    if (process_.contents.damaged_parts > 0) warn_of_damage(process_.contents.damaged_parts);
    if (header_.lost_records > 0) {
      constexpr std::uint64_t kCountLimit = std::uint64_t{1} << 40;  // Sums must not overflow.
      warn("lost_events", "could not write all its events. Free some disk space, or set TMPDIR",
           static_cast<std::int64_t>(std::min(header_.lost_records, kCountLimit)));
    }
    if (header_.exit_monotonic_ns == 0) {
      warn("cut_short", "was killed, skipped its exit handlers or is still running");
    }
  }

  void warn_of_unmatched_end() { warn("unmatched_end", "ended a range that it had not begun"); }

  void warn_of_damage(std::int64_t count = 1) {
    const std::string file = model::printable(process_.contents.path.filename().string());
    warn("damaged_spool", fmt::format("has damaged parts in {}, which are left out", file), count);
  }

  void warn(std::string_view code, std::string_view what, std::int64_t count = 1) {
    const std::string rank = header_.rank >= 0 ? fmt::format(" (rank {})", header_.rank) : "";
    run_.warn(code, fmt::format("Process {}{} {}.", header_.process_id, rank, what), count);
  }

  const SpooledProcess& process_;
  const spool::FileHeader& header_;
  model::Run& run_;
  model::Rank& rank_;
  ClosingPayloads closing_payloads_{process_.contents};
  std::map<DefinitionKey, std::string> definitions_;
  std::unordered_map<std::uint32_t, model::TrackId> tracks_;
  std::map<StackKey, std::vector<model::EventId>> stacks_;
  std::unordered_map<std::uint64_t, model::EventId> started_;
  std::vector<std::pair<std::uint64_t, std::int64_t>> ends_;
};

/// Orders ranks by number, with the unnumbered last.
auto spool_rank_key(const spool::FileHeader& header) {
  return std::tuple(header.rank < 0, std::max(header.rank, -1), field_text(header.host));
}

/// Processes that share a monotonic clock get one offset to the epoch, so that their times agree
/// even if the wall clock was set between their starts.
std::vector<SpooledProcess> load_spooled_processes(std::span<const std::filesystem::path> files) {
  std::vector<SpoolContents> spools;
  for (const std::filesystem::path& file : files) spools.push_back(load_spool(file));
  std::sort(spools.begin(), spools.end(), [](const auto& left, const auto& right) {
    return std::pair(spool_rank_key(left.header), left.header.start.monotonic_ns) <
           std::pair(spool_rank_key(right.header), right.header.start.monotonic_ns);
  });
  std::map<std::string, std::int64_t> offsets_ns;
  std::vector<SpooledProcess> processes;
  for (SpoolContents& contents : spools) {
    const std::string clock_id(field_text(contents.header.clock_id));
    std::int64_t offset_ns = contents.header.epoch_offset_ns;
    if (!clock_id.empty()) offset_ns = offsets_ns.try_emplace(clock_id, offset_ns).first->second;
    SpoolClock clock(contents);
    processes.push_back({std::move(contents), std::move(clock), offset_ns});
  }
  return processes;
}

/// Ranks on one clock agree already, so they all move by the best offset that any of them measured.
/// Those on rank 0's clock stay.
void align_to_rank_zero(std::vector<SpooledProcess>& processes, const ClockOffsets& offsets) {
  if (offsets.empty() || processes.empty() || processes[0].contents.header.rank != 0) return;
  const auto clock_of = [](const SpooledProcess& process) {
    const spool::FileHeader& header = process.contents.header;
    const std::string id(field_text(header.clock_id));
    return id.empty() ? std::to_string(header.rank) : id;
  };
  std::map<std::string, ClockOffset> best = {{clock_of(processes[0]), {}}};
  for (const SpooledProcess& process : processes) {
    const auto measured = offsets.find(process.contents.header.rank);
    if (measured == offsets.end()) continue;
    ClockOffset& chosen = best.try_emplace(clock_of(process), measured->second).first->second;
    if (measured->second.error_ns() < chosen.error_ns()) chosen = measured->second;
  }
  for (SpooledProcess& process : processes) {
    const auto chosen = best.find(clock_of(process));
    if (chosen == best.end()) continue;
    process.to_rank_zero = chosen->second;
    process.epoch_offset_ns = processes[0].epoch_offset_ns;
  }
}

model::Rank rank_of_spool(const SpooledProcess& process) {
  const spool::FileHeader& header = process.contents.header;
  model::Rank rank;
  if (const auto& offset = process.to_rank_zero) {
    rank.attributes["clock_offset_start_ns"] = std::to_string(offset->start.offset_ns);
    rank.attributes["clock_offset_end_ns"] = std::to_string(offset->end.offset_ns);
    rank.attributes[model::attribute::kClockError] = std::to_string(offset->error_ns());
  }
  if (header.rank >= 0) rank.number = header.rank;
  if (header.host[0] != '\0') {
    rank.attributes[model::attribute::kHost] = model::valid_utf8(field_text(header.host));
  }
  if (header.world_size > 0) {
    rank.attributes[model::attribute::kWorldSize] = std::to_string(header.world_size);
  }
  return rank;
}

}  // namespace

bool is_spool(std::string_view first_bytes) { return first_bytes.starts_with(spool::kMagic); }

model::Run read_spools(std::span<const std::filesystem::path> files, const ClockOffsets& offsets) {
  std::vector<SpooledProcess> processes = load_spooled_processes(files);
  align_to_rank_zero(processes, offsets);
  std::int64_t capture_end_ns = 0;
  for (const SpooledProcess& process : processes) {
    capture_end_ns = std::max(capture_end_ns, process.last_ns());
  }

  model::Run run{.kind = "record"};
  const spool::FileHeader* previous = nullptr;
  for (const SpooledProcess& process : processes) {
    const spool::FileHeader& header = process.contents.header;
    if (previous == nullptr || spool_rank_key(*previous) != spool_rank_key(header)) {
      const bool is_taken =
          previous != nullptr && header.rank >= 0 && previous->rank == header.rank;
      if (is_taken) {
        run.warn("duplicate_rank",
                 fmt::format("Rank {} was captured on more than one host.", header.rank));
      } else {
        run.ranks.push_back(rank_of_spool(process));
      }
    }
    previous = &header;
    SpoolDecoder(process, run, run.ranks.back()).decode(capture_end_ns);
  }
  for (model::Rank& rank : run.ranks) rank.events.args.seal();
  return run;
}

}  // namespace weft::readers
