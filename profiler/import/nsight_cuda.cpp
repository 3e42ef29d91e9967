#include "profiler/import/nsight_cuda.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <span>

namespace weft::readers {
namespace {

// By the numbers in the export.
constexpr auto kNsightCopyKinds =
    std::to_array<std::string_view>({"Unknown", "HtoD", "DtoH", "HtoA", "AtoH", "AtoA", "AtoD",
                                     "DtoA", "DtoD", "HtoH", "PtoP", "HtoD", "DtoH", "DtoD"});
constexpr auto kNsightMemoryKinds = std::to_array<std::string_view>(
    {"Pageable", "Pinned", "Device", "Array", "Managed", "Device Static", "Managed Static"});
constexpr auto kNsightWaitKinds = std::to_array<std::string_view>(
    {"Unknown", "Event Sync", "Stream Wait Event", "Stream Sync", "Context Sync"});

std::string_view nsight_kind(std::span<const std::string_view> names,
                             std::optional<std::int64_t> number) {
  if (!number || *number < 0 || *number >= std::ssize(names)) return "Unknown";
  return names[static_cast<std::size_t>(*number)];
}

/// An open object with those of the columns that have a value, under their new names.
model::JsonWriter nsight_args(const NsightRows& row,
                              std::initializer_list<std::pair<const char*, const char*>> names) {
  model::JsonWriter args;
  args.begin_object();
  for (const auto& [column, key] : names) {
    if (const auto number = row.integer(column)) args.field(key, *number);
  }
  return args;
}

void write_nsight_extents(const NsightRows& row, const std::string& key, model::JsonWriter& args) {
  if (!row.integer(key + 'X')) return;
  args.key(key).begin_array();
  for (const char axis : {'X', 'Y', 'Z'}) args.value(row.integer(key + axis).value_or(1));
  args.end_array();
}

void read_nsight_kernels(const NsightDatabase& database, NsightRanks& ranks) {
  for (auto row = database.select("CUPTI_ACTIVITY_KIND_KERNEL", {"start",
                                                                 "end",
                                                                 "deviceId",
                                                                 "contextId",
                                                                 "streamId",
                                                                 "correlationId",
                                                                 "globalPid",
                                                                 "demangledName",
                                                                 "shortName",
                                                                 "gridX",
                                                                 "gridY",
                                                                 "gridZ",
                                                                 "blockX",
                                                                 "blockY",
                                                                 "blockZ",
                                                                 "registersPerThread",
                                                                 "staticSharedMemory",
                                                                 "dynamicSharedMemory",
                                                                 "graphId",
                                                                 "graphNodeId"});
       row.next();) {
    std::string_view name = database.string(row, "demangledName");
    if (name.empty()) name = database.string(row, "shortName");
    if (name.empty()) {
      ranks.warn("missing_name", "a kernel has no name, so it cannot count as communication");
    }
    model::JsonWriter args = nsight_args(row, {{"registersPerThread", "registers per thread"},
                                               {"graphId", "graph id"},
                                               {"graphNodeId", "graph node id"}});
    if (const auto fixed = row.integer("staticSharedMemory")) {
      const std::int64_t dynamic = row.integer("dynamicSharedMemory").value_or(0);
      args.field("shared memory",
                 static_cast<std::uint64_t>(*fixed) + static_cast<std::uint64_t>(dynamic));
    }
    write_nsight_extents(row, "grid", args);
    write_nsight_extents(row, "block", args);
    ranks.add_device_work(row, {name, "kernel"}, args);
  }
}

void read_nsight_copies(const NsightDatabase& database, NsightRanks& ranks) {
  for (auto row = database.select(
           "CUPTI_ACTIVITY_KIND_MEMCPY",
           {"start", "end", "deviceId", "contextId", "streamId", "correlationId", "globalPid",
            "bytes", "copyKind", "srcKind", "dstKind", "srcDeviceId", "dstDeviceId"});
       row.next();) {
    const std::string name =
        fmt::format("Memcpy {} ({} -> {})", nsight_kind(kNsightCopyKinds, row.integer("copyKind")),
                    nsight_kind(kNsightMemoryKinds, row.integer("srcKind")),
                    nsight_kind(kNsightMemoryKinds, row.integer("dstKind")));
    model::JsonWriter args = nsight_args(
        row, {{"bytes", "bytes"}, {"srcDeviceId", "fromDevice"}, {"dstDeviceId", "toDevice"}});
    ranks.add_device_work(row, {name, "gpu_memcpy"}, args);
  }
}

void read_nsight_fills(const NsightDatabase& database, NsightRanks& ranks) {
  for (auto row = database.select("CUPTI_ACTIVITY_KIND_MEMSET",
                                  {"start", "end", "deviceId", "contextId", "streamId",
                                   "correlationId", "globalPid", "bytes", "memKind"});
       row.next();) {
    const std::string name =
        fmt::format("Memset ({})", nsight_kind(kNsightMemoryKinds, row.integer("memKind")));
    model::JsonWriter args = nsight_args(row, {{"bytes", "bytes"}});
    ranks.add_device_work(row, {name, "gpu_memset"}, args);
  }
}

void read_nsight_graphs(const NsightDatabase& database, NsightRanks& ranks) {
  for (auto row = database.select("CUPTI_ACTIVITY_KIND_GRAPH_TRACE",
                                  {"start", "end", "deviceId", "contextId", "streamId",
                                   "correlationId", "globalPid", "graphId"});
       row.next();) {
    ranks.warn(
        "opaque_graph",
        "a CUDA graph was traced as a whole, so what it computes or communicates is unknown. "
        "Profile with --cuda-graph-trace=node");
    model::JsonWriter args = nsight_args(row, {{"graphId", "graph id"}});
    ranks.add_device_work(row, {"CUDA graph", "kernel"}, args);
  }
}

void read_nsight_waits(const NsightDatabase& database, NsightRanks& ranks) {
  for (auto row = database.select("CUPTI_ACTIVITY_KIND_SYNCHRONIZATION",
                                  {"start", "end", "deviceId", "contextId", "streamId",
                                   "correlationId", "globalPid", "syncType"});
       row.next();) {
    const std::string_view kind = nsight_kind(kNsightWaitKinds, row.integer("syncType"));
    model::JsonWriter args = nsight_args(row, {});
    ranks.add_device_wait(row, {kind, "cuda_sync"}, args.field("cuda_sync_kind", kind));
  }
}

/// "cudaLaunchKernel_v7000" names the release that brought the call; "cuMemAlloc_v2" is a name.
std::string_view without_cuda_release(std::string_view name) {
  const std::size_t suffix = name.rfind("_v");
  const bool has_release = name.starts_with("cuda") && suffix != std::string_view::npos &&
                           name.size() > suffix + 4 &&
                           name.find_first_not_of("0123456789", suffix + 2) == std::string::npos;
  return has_release ? name.substr(0, suffix) : name;
}

void read_nsight_calls(const NsightDatabase& database, NsightRanks& ranks) {
  for (auto row = database.select("CUPTI_ACTIVITY_KIND_RUNTIME",
                                  {"start", "end", "globalTid", "correlationId", "nameId"});
       row.next();) {
    const std::string_view name = without_cuda_release(database.string(row, "nameId"));
    const bool is_driver = name.starts_with("cu") && !name.starts_with("cuda");
    model::JsonWriter args = nsight_args(row, {});
    ranks.add_host_event(row, {name, is_driver ? "cuda_driver" : "cuda_runtime"}, args);
  }
}

}  // namespace

void read_nsight_cuda(const NsightDatabase& database, NsightRanks& ranks) {
  read_nsight_kernels(database, ranks);
  read_nsight_copies(database, ranks);
  read_nsight_fills(database, ranks);
  read_nsight_graphs(database, ranks);
  read_nsight_waits(database, ranks);
  read_nsight_calls(database, ranks);
}

}  // namespace weft::readers
