
#include <cxxabi.h>
#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <memory>
#include <unordered_set>

#include "profiler/import/cuda/events.h"
#include "profiler/import/spool/process.h"
#include "profiler/spool/device_format.h"
#include "storage/model/nccl_launches.h"
#include "storage/model/text.h"

namespace weft::readers {
namespace {

using spool::WaitKind;
using spool::WorkKind;

std::string demangled(const std::string& name) {
  if (!name.starts_with("_Z")) return name;  // A kernel called "f" would come back as "float".
  const std::unique_ptr<char, void (*)(void*)> plain(
      abi::__cxa_demangle(name.c_str(), nullptr, nullptr, nullptr), std::free);
  return plain ? model::valid_utf8(plain.get()) : name;
}

const char* work_category(WorkKind kind) {
  if (kind == WorkKind::kKernel) return "kernel";
  return kind == WorkKind::kFill ? "gpu_memset" : "gpu_memcpy";
}

void write_extents(EventArgs& args, const char* key, const std::array<std::int32_t, 3>& extents) {
  args.key(key).begin_array();
  for (const std::int32_t extent : extents) args.value(extent);
  args.end_array();
}

void write_work_args(EventArgs& args, const spool::DeviceWork& work) {
  args.field("device", work.device).field("context", work.context).field("stream", work.stream);
  args.field("correlation", work.correlation);
  if (work.graph != 0) args.field("graph id", work.graph).field("graph node id", work.graph_node);
  if (work.kind == WorkKind::kKernel) {
    args.field("registers per thread", work.registers).field("shared memory", work.bytes);
    write_extents(args, "grid", work.grid);
    write_extents(args, "block", work.block);
    return;
  }
  if (work.kind == WorkKind::kPeerCopy) {
    args.field("fromDevice", work.from_device).field("toDevice", work.to_device);
  }
  args.field("bytes", work.bytes);
  args.field("memory bandwidth (GB/s)",
             static_cast<double>(work.bytes) / static_cast<double>(work.end_ns - work.start_ns));
}

template <typename Timed>
bool has_sane_times(const Timed& timed) {
  constexpr std::int64_t kLatestNs = std::int64_t{1} << 61;  // Offsets are added to it.
  return timed.start_ns > 0 && timed.start_ns <= timed.end_ns && timed.end_ns < kLatestNs;
}

class DeviceDecoder {
 public:
  explicit DeviceDecoder(SpoolDecoder& spool) : spool_(spool) {}

  void take(spool::RecordType type, ByteCursor body) {
    if (type == spool::RecordType::kDeviceWork) {
      const auto work = body.take<spool::DeviceWork>();
      keep(work_, work, !body.overrun() && work.kind <= WorkKind::kFill);
    } else if (type == spool::RecordType::kApiCall) {
      const auto call = body.take<spool::ApiCall>();
      keep(calls_, call, !body.overrun());
    } else if (type == spool::RecordType::kDeviceWait) {
      const auto wait = body.take<spool::DeviceWait>();
      keep(waits_, wait,
           !body.overrun() && wait.kind >= WaitKind::kHostForEvent &&
               wait.kind <= WaitKind::kHostForAll);
    } else if (type == spool::RecordType::kEventRecord) {
      const auto record = body.take<spool::EventRecord>();
      if (body.overrun()) return warn_of_bad_record();
      event_streams_[{record.context, record.event, record.correlation}] = record.stream;
    } else if (type == spool::RecordType::kDeviceNote) {
      const auto note = body.take<spool::DeviceNote>();
      body.overrun() ? warn_of_bad_record() : read_note(note);
    }
  }

  void add_events(model::EventId first_range) {
    if (calls_.empty() && work_.empty()) return;
    place_calls(first_range);
    find_queuing_ranges(first_range);
    std::unordered_set<std::uint32_t> made;
    std::vector<model::EventId> nccl_launches;
    for (const spool::ApiCall& call : calls_) {
      if (nccl_correlations_.contains(call.correlation)) {
        nccl_launches.push_back(static_cast<model::EventId>(rank_.events.size()));
      }
      add(call, name(call.name), call.is_driver != 0 ? "cuda_driver" : "cuda_runtime",
          spool_.track(call.thread_id), fmt::format(R"({{"correlation":{}}})", call.correlation));
      made.insert(call.correlation);
    }
    for (const auto& [launch, range] :
         model::find_nccl_callers(rank_.tracks, rank_.events, run_.labels, nccl_launches)) {
      queuing_ranges_[static_cast<std::uint32_t>(rank_.events.link[launch])] =
          rank_.events.label[range];
    }
    std::map<std::uint32_t, std::uint32_t> devices;  // By context.
    for (const spool::DeviceWork& work : work_) {
      devices[work.context] = work.device;
      if (work.needs_call == 0 || made.contains(work.correlation)) add_work(work);
    }
    for (const spool::DeviceWait& wait : waits_) {
      const auto device = devices.find(wait.context);
      if (device != devices.end() && made.contains(wait.correlation))
        add_wait(wait, device->second);
    }
  }

 private:
  template <typename Timed>
  void keep(std::vector<Timed>& list, Timed timed, bool is_whole) {
    if (!is_whole || !has_sane_times(timed)) return warn_of_bad_record();
    timed.start_ns = spool_.process.monotonic_to_epoch(timed.start_ns);
    timed.end_ns = std::max(spool_.process.monotonic_to_epoch(timed.end_ns), timed.start_ns);
    list.push_back(timed);
  }

  void warn_of_bad_record() const {
    spool_.warn("damaged_spool", "has damaged GPU records, which are left out");
  }

  void read_note(const spool::DeviceNote& note) {
    const std::string text = note.text != 0 ? model::printable(spool_.string(note.text)) : "";
    switch (note.kind) {
      case spool::NoteKind::kDeviceName:
        device_names_[static_cast<std::uint32_t>(note.number)] = text;
        if (text.find("simulated") != std::string::npos) {
          run_.attributes[model::attribute::kSimulatedGpu] = text;
        }
        return;
      case spool::NoteKind::kUnavailable:
        return spool_.warn("gpu_not_captured", "has GPU work that is not recorded: " + text);
      case spool::NoteKind::kClash:
        return spool_.warn("cupti_in_use",
                           "has GPU work that is not recorded: CUPTI serves one tool at a time, "
                           "and another had it (PyTorch's profiler, Nsight or cuda-gdb). Turn "
                           "that tool off, or import its trace");
      case spool::NoteKind::kDropped:
        return spool_.warn("dropped_gpu_records",
                           "lost GPU records for want of memory, so its figures are too low. "
                           "Record a shorter time",
                           note.number);
      case spool::NoteKind::kUnfinished:
        return spool_.warn("unfinished_gpu_work",
                           "had GPU work in flight when its capture ended, which is left out. "
                           "Synchronize the device first",
                           note.number);
    }
    spool_.warn("unknown_record", "has notes that this weft does not know. Upgrade weft");
  }

  /// NCCL may start a thread for each call. Those share a track, in the place of thread 0.
  void place_calls(model::EventId first_range) {
    for (const spool::DeviceWork& work : work_) {
      if (work.graph == 0 && name(work.name).starts_with("nccl")) {
        nccl_correlations_.insert(work.correlation);
      }
    }
    std::unordered_set<std::uint32_t> nccl_threads;
    for (const spool::ApiCall& call : calls_) {
      if (nccl_correlations_.contains(call.correlation)) nccl_threads.insert(call.thread_id);
    }
    const model::Events& events = rank_.events;
    if (events.size() == first_range) return;
    const std::unordered_set<model::TrackId> with_ranges(events.track.begin() + first_range,
                                                         events.track.end());
    for (const model::TrackId track : with_ranges) {
      nccl_threads.erase(static_cast<std::uint32_t>(std::stoul(rank_.tracks[track].thread_id)));
    }
    if (nccl_threads.empty()) return;
    rank_.tracks[spool_.track(0)].thread_name = "NCCL's launch threads";
    for (spool::ApiCall& call : calls_) {
      if (nccl_threads.contains(call.thread_id)) call.thread_id = 0;
    }
  }

  /// Work belongs to the innermost range that was open on the thread whose call queued it. Matching
  /// by time, here, costs the profiled program nothing.
  void find_queuing_ranges(model::EventId first_range) {
    const model::Events& events = rank_.events;
    std::map<model::TrackId, std::vector<model::EventId>> waiting;  // The earliest last.
    for (auto id = first_range; id < events.size(); ++id) waiting[events.track[id]].push_back(id);
    for (auto& entry : waiting) {
      std::sort(entry.second.begin(), entry.second.end(), [&](auto a, auto b) {
        return std::tie(events.start_ns[a], a) > std::tie(events.start_ns[b], b);
      });
    }
    std::sort(calls_.begin(), calls_.end(),
              [](const auto& a, const auto& b) { return a.start_ns < b.start_ns; });
    std::map<model::TrackId, std::vector<model::EventId>> begun;
    for (const spool::ApiCall& call : calls_) {
      // The middle of the call is safe from the two clocks' rounding.
      const std::int64_t time_ns = call.start_ns + (call.end_ns - call.start_ns) / 2;
      const model::TrackId track = spool_.track(call.thread_id);
      std::vector<model::EventId>& later = waiting[track];
      std::vector<model::EventId>& open = begun[track];
      for (; !later.empty() && events.start_ns[later.back()] <= time_ns; later.pop_back()) {
        open.push_back(later.back());
      }
      while (!open.empty() && events.end_ns(open.back()) <= time_ns) open.pop_back();
      if (!open.empty()) queuing_ranges_[call.correlation] = events.label[open.back()];
    }
  }

  template <typename Timed>
  void add(const Timed& timed, std::string_view name, std::string_view category,
           model::TrackId track, std::string_view args) {
    rank_.events.append({run_.labels.intern(name, category), track, timed.start_ns,
                         timed.end_ns - timed.start_ns, timed.correlation},
                        args);
  }

  void add_work(const spool::DeviceWork& work) {
    EventArgs args;
    write_work_args(args, work);
    if (const auto range = queuing_ranges_.find(work.correlation); range != queuing_ranges_.end()) {
      args.field("nvtx range", std::string_view(run_.labels[range->second].name));
    }
    add(work, name(work.name), work_category(work.kind), track(work.device, work.stream),
        args.finish());
  }

  void add_wait(const spool::DeviceWait& wait, std::uint32_t device) {
    const char* kind = spool::kWaits.at(static_cast<std::size_t>(wait.kind));
    const bool has_stream =
        wait.kind == WaitKind::kStreamForEvent || wait.kind == WaitKind::kHostForStream;
    const std::int64_t stream = has_stream ? std::int64_t{wait.stream} : -1;
    EventArgs args;
    args.field("cuda_sync_kind", std::string_view(kind));
    if (wait.kind <= WaitKind::kStreamForEvent) {
      // An event can be recorded again and again. A wait is for the last time before it.
      const auto first = event_streams_.lower_bound({wait.context, wait.event, 0});
      auto last = event_streams_.lower_bound({wait.context, wait.event, wait.correlation});
      const bool is_known = first != last;
      if (is_known) --last;
      args.field("wait_on_stream", is_known ? std::int64_t{last->second} : -1);
      args.field("wait_on_cuda_event_record_corr_id", is_known ? std::int64_t{last->first[2]} : -1);
      args.field("wait_on_cuda_event_id", wait.event);
    }
    args.field("stream", stream).field("correlation", wait.correlation);
    args.field("device", device).field("context", wait.context);
    add(wait, kind, "cuda_sync", track(device, stream), args.finish());
  }

  const std::string& name(std::uint32_t id) {
    const auto [entry, is_new] = names_.try_emplace(id);
    if (is_new) entry->second = demangled(std::string(spool_.string(id)));
    return entry->second;
  }

  /// Stream -1 has the waits that are for no one stream.
  model::TrackId track(std::uint32_t device, std::int64_t stream) {
    const auto [entry, is_new] = streams_.try_emplace({device, stream}, rank_.tracks.size());
    if (is_new) {
      const std::uint32_t process = spool_.process.contents.header.process_id;
      rank_.tracks.push_back(stream_track(process, device, stream, device_names_[device]));
      if (stream < 0) rank_.tracks.back().thread_name = "host waits";
    }
    return entry->second;
  }

  SpoolDecoder& spool_;
  model::Run& run_ = spool_.run;
  model::Rank& rank_ = spool_.rank;
  std::vector<spool::DeviceWork> work_;
  std::vector<spool::ApiCall> calls_;
  std::vector<spool::DeviceWait> waits_;
  std::map<std::array<std::uint32_t, 3>, std::uint32_t> event_streams_;  // By context, event, call.
  std::unordered_set<std::uint32_t> nccl_correlations_;
  std::map<std::uint32_t, std::string> device_names_;
  std::unordered_map<std::uint32_t, std::string> names_;
  std::unordered_map<std::uint32_t, model::LabelId> queuing_ranges_;  // By correlation.
  std::map<std::pair<std::uint32_t, std::int64_t>, model::TrackId> streams_;
};

}  // namespace

void read_device_records(SpoolDecoder& spool, model::EventId first_range) {
  DeviceDecoder decoder(spool);
  spool.process.contents.for_each_record(
      [&](const SpoolRecord& record, ByteCursor body) { decoder.take(record.type, body); });
  decoder.add_events(first_range);
}

}  // namespace weft::readers
