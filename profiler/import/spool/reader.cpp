
#include <fmt/format.h>

#include <algorithm>

#include "profiler/import/cuda/events.h"
#include "profiler/import/format.h"
#include "profiler/import/input_error.h"
#include "profiler/import/spool/process.h"
#include "profiler/import/spool/spool_reader.h"
#include "storage/model/process_ends.h"

namespace weft::readers {
namespace {

using spool::RecordType;

std::int64_t last_sign_of_life(const SpooledProcess& process) {
  const spool::FileHeader& header = process.contents.header;
  std::int64_t last_ns = process.monotonic_to_epoch(
      header.exit_monotonic_ns != 0 ? header.exit_monotonic_ns : header.watched.alive_monotonic_ns);
  process.contents.for_each_record([&](const SpoolRecord& record, ByteCursor /*body*/) {
    last_ns = std::max(last_ns, process.epoch_ns(record.ticks).value_or(0));
  });
  return last_ns;
}

/// Whether its last_ns is when it ended, or when the capture did.
bool is_end_known(const spool::FileHeader& header) {
  return header.exit_monotonic_ns != 0 || header.watched.alive_monotonic_ns != 0;
}

/// What tells a rank that hung from one that died, or that was interrupted.
void note_process_end(const SpooledProcess& process, model::Run& run, model::Rank& rank) {
  const spool::FileHeader& header = process.contents.header;
  if (header.is_bounded != 0) run.attributes[model::kBoundedCapture] = "true";
  if (is_end_known(header))
    model::add_process_end(
        rank, header.process_id,
        {process.last_ns, header.exit_monotonic_ns != 0 || header.watched.has_ended != 0});
  if (const std::int64_t stop_ns = header.watched.stop_monotonic_ns; stop_ns != 0)
    rank.attributes[model::kStopSignal] = std::to_string(process.monotonic_to_epoch(stop_ns));
}

/// Ranges that are still open last until `capture_end_ns`, unless the process ended before.
void decode_process(SpoolDecoder spool, std::int64_t capture_end_ns) {
  const SpoolContents& contents = spool.process.contents;
  const bool has_exited = contents.header.exit_monotonic_ns != 0;
  const auto first_range = static_cast<model::EventId>(spool.rank.events.size());
  read_nvtx_records(spool, is_end_known(contents.header) ? spool.process.last_ns : capture_end_ns);
  note_process_end(spool.process, spool.run, spool.rank);
  read_device_records(spool, first_range);
  if (contents.damaged_parts > 0) spool.warn_of_damage(contents.damaged_parts);
  if (contents.header.lost_records > 0) {
    spool.warn("lost_events", "could not write all its events. Free some disk space, or set TMPDIR",
               contents.header.lost_records);
  }
  if (!has_exited)
    spool.warn("cut_short", "was killed, skipped its exit handlers or is still running");
}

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

const RegisteredFormat kSpool({
    .name = "record",
    .matches = [](std::string_view head) { return head.starts_with(spool::kMagic); },
    .read_together =
        [](std::span<const std::filesystem::path> files) { return read_spools(files); },
});

}  // namespace

SpoolDecoder::SpoolDecoder(const SpooledProcess& spooled, model::Run& into, model::Rank& own)
    : process(spooled), run(into), rank(own) {
  process.contents.for_each_record([&](const SpoolRecord& record, ByteCursor body) {
    if (!spool::is_known(record.type)) {
      warn("unknown_record", "has records of a type that this weft does not know. Upgrade weft");
    }
    if (record.type < RecordType::kString || record.type > RecordType::kCategoryName) return;
    const auto definition = body.take<spool::Definition>();
    const std::string_view text = body.take_bytes(definition.text_bytes);
    if (body.overrun()) return warn_of_damage();
    definitions_[{record.type, record.domain, definition.id}] = model::valid_utf8(text);
  });
}

const std::string* SpoolDecoder::find(RecordType type, std::uint32_t domain,
                                      std::uint32_t id) const {
  const auto found = definitions_.find({type, domain, id});
  return found != definitions_.end() ? &found->second : nullptr;
}

std::string_view SpoolDecoder::string(std::uint32_t id) {
  if (const std::string* text = find(RecordType::kString, 0, id)) return *text;
  warn("unknown_name", "uses a registered string or a domain whose text was not recorded");
  return "(unknown)";
}

model::TrackId SpoolDecoder::track(std::uint32_t thread_id) {
  const auto [entry, is_new] = tracks_.try_emplace(thread_id, rank.tracks.size());
  if (is_new) {
    const spool::FileHeader& header = process.contents.header;
    const std::string* name = find(RecordType::kThreadName, 0, thread_id);
    const std::string unnamed = thread_id == header.process_id ? "main" : "";
    rank.tracks.push_back(thread_track(header.process_id, thread_id,
                                       model::valid_utf8(field_text(header.program)),
                                       name != nullptr ? *name : unnamed));
  }
  return entry->second;
}

void SpoolDecoder::warn(model::WarningCode code, std::string_view what, std::uint64_t count) {
  const spool::FileHeader& header = process.contents.header;
  const std::string number = header.rank >= 0 ? fmt::format(" (rank {})", header.rank) : "";
  run.warn(code, fmt::format("Process {}{} {}.", header.process_id, number, what),
           static_cast<std::int64_t>(std::min<std::uint64_t>(count, kMaxStatedCount)));
}

void SpoolDecoder::warn_of_damage(std::uint64_t count) {
  const std::string file = model::printable(process.contents.path.filename().string());
  warn("damaged_spool", fmt::format("has damaged parts in {}, which are left out", file), count);
}

model::Run read_spools(std::span<const std::filesystem::path> files, const ClockOffsets& offsets) {
  std::vector<SpooledProcess> processes = load_spooled_processes(files);
  align_to_rank_zero(processes, offsets);
  std::int64_t capture_end_ns = 0;
  for (SpooledProcess& process : processes) {
    process.last_ns = last_sign_of_life(process);
    capture_end_ns = std::max(capture_end_ns, process.last_ns);
  }

  model::Run run{.kind = "record"};
  const spool::FileHeader* previous = nullptr;
  for (const SpooledProcess& process : processes) {
    const spool::FileHeader& header = process.contents.header;
    if (previous == nullptr || spool_rank_key(*previous) != spool_rank_key(header)) {
      if (previous != nullptr && header.rank >= 0 && previous->rank == header.rank) {
        run.warn("duplicate_rank",
                 fmt::format("Rank {} was captured on more than one host.", header.rank));
      } else {
        run.ranks.push_back(rank_of_spool(process));
      }
    }
    previous = &header;
    decode_process({process, run, run.ranks.back()}, capture_end_ns);
  }
  for (model::Rank& rank : run.ranks) rank.events.args.seal();
  return run;
}

}  // namespace weft::readers
