#include "profiler/import/files/byte_cursor.h"
#include "profiler/import/nsight/ranks.h"
#include "profiler/spool/device_format.h"
#include "storage/model/text.h"

namespace weft::readers {
namespace {

/// The rows of one of CUPTI's tables, with `columns` and those that say when and where.
NsightRows select_activity(NsightTables& tables, const std::string& kind,
                           std::vector<const char*> columns) {
  columns.insert(columns.end(), {"start", "end", "correlationId", "globalPid", "globalTid",
                                 "deviceId", "contextId", "streamId"});
  return tables.select(("CUPTI_ACTIVITY_KIND_" + kind).c_str(), columns);
}

/// Those of the columns that have a value, under their new names.
EventArgs args_from(const NsightRows& row,
                    std::initializer_list<std::pair<const char*, const char*>> names) {
  EventArgs args;
  for (const auto& [column, key] : names) {
    if (const auto number = row.integer(column)) args.field(key, *number);
  }
  return args;
}

/// CUPTI's number for it. The export leaves out "unknown", and so counts from one less.
std::size_t memory_kind(const NsightRows& row, const char* column) {
  return static_cast<std::size_t>(row.integer(column).value_or(-1)) + 1;
}

void read_kernels(NsightTables& tables, NsightRanks& ranks) {
  for (auto row =
           select_activity(tables, "KERNEL",
                           {"demangledName", "shortName", "gridX", "gridY", "gridZ", "blockX",
                            "blockY", "blockZ", "registersPerThread", "staticSharedMemory",
                            "dynamicSharedMemory", "graphId", "graphNodeId"});
       row.next();) {
    std::string_view name = tables.string(row, "demangledName");
    if (name.empty()) name = tables.string(row, "shortName");
    if (name.empty()) {
      ranks.warn("missing_name", "a kernel has no name, so it cannot count as communication");
    }
    EventArgs args = args_from(row, {{"registersPerThread", "registers per thread"},
                                     {"graphId", "graph id"},
                                     {"graphNodeId", "graph node id"}});
    if (const auto fixed = row.integer("staticSharedMemory")) {
      const std::int64_t dynamic = row.integer("dynamicSharedMemory").value_or(0);
      args.field("shared memory",
                 static_cast<std::uint64_t>(*fixed) + static_cast<std::uint64_t>(dynamic));
    }
    for (const std::string key : {"grid", "block"}) {
      if (!row.integer(key + 'X')) continue;
      args.key(key).begin_array();
      for (const char axis : {'X', 'Y', 'Z'}) args.value(row.integer(key + axis).value_or(1));
      args.end_array();
    }
    ranks.add_device_work(row, {name, "kernel"}, args);
  }
}

void read_other_work(NsightTables& tables, NsightRanks& ranks) {
  for (auto row = select_activity(
           tables, "MEMCPY",
           {"bytes", "copyKind", "srcKind", "dstKind", "srcDeviceId", "dstDeviceId"});
       row.next();) {
    const std::string name =
        spool::copy_name(row.integer("copyKind").value_or(0), memory_kind(row, "srcKind"),
                         memory_kind(row, "dstKind"));
    EventArgs args = args_from(
        row, {{"bytes", "bytes"}, {"srcDeviceId", "fromDevice"}, {"dstDeviceId", "toDevice"}});
    ranks.add_device_work(row, {name, "gpu_memcpy"}, args);
  }
  for (auto row = select_activity(tables, "MEMSET", {"bytes", "memKind"}); row.next();) {
    EventArgs args = args_from(row, {{"bytes", "bytes"}});
    ranks.add_device_work(row, {spool::fill_name(memory_kind(row, "memKind")), "gpu_memset"}, args);
  }
  for (auto row = select_activity(tables, "GRAPH_TRACE", {"graphId"}); row.next();) {
    ranks.warn(
        "opaque_graph",
        "a CUDA graph was traced as a whole, so what it computes or communicates is unknown. "
        "Profile with --cuda-graph-trace=node");
    EventArgs args = args_from(row, {{"graphId", "graph id"}});
    ranks.add_device_work(row, {"CUDA graph", "kernel"}, args);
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

void read_waits_and_calls(NsightTables& tables, NsightRanks& ranks) {
  for (auto row = select_activity(tables, "SYNCHRONIZATION", {"syncType"}); row.next();) {
    const std::string kind = spool::kind_name(spool::kWaits, row.integer("syncType").value_or(0));
    EventArgs args;
    args.field("cuda_sync_kind", kind);
    ranks.add_device_wait(row, {kind, "cuda_sync"}, args);
  }
  for (auto row = select_activity(tables, "RUNTIME", {"nameId"}); row.next();) {
    const std::string_view name = without_cuda_release(tables.string(row, "nameId"));
    const bool is_driver = name.starts_with("cu") && !name.starts_with("cuda");
    EventArgs args;
    ranks.add_host_event(row, {name, is_driver ? "cuda_driver" : "cuda_runtime"}, args);
  }
}

enum NsightNvtxType : std::uint8_t {
  kNsightCategory = 33,
  kNsightMark = 34,
  kNsightThreadName = 39,
  kNsightPushPop = 59,
  kNsightStartEnd = 60,
  kNsightDomain = 75,
};

/// What `nsys export --include-blobs=true` puts before a payload.
struct NsightBlobHeader {
  std::uint64_t domain = 0;
  std::uint64_t schema = 0;
  std::uint64_t payload_bytes = 0;
  std::uint64_t payload_offset = 0;
};

class NsightNvtxReader {
 public:
  NsightNvtxReader(NsightTables& tables, NsightRanks& ranks) : tables_(tables), ranks_(ranks) {}

  void read() {
    for (auto row = tables_.select(
             "NVTX_EVENTS", {"eventType", "globalTid", "domainId", "category", "text", "textId"});
         row.next();) {
      read_definition(row);
    }
    for (auto row = tables_.select(
             "NVTX_EVENTS", {"eventType", "globalTid", "domainId", "category", "text", "textId",
                             "start", "end", "uint64Value", "int64Value", "uint32Value",
                             "int32Value", "doubleValue", "floatValue", "binaryData"});
         row.next();) {
      const std::int64_t type = row.integer("eventType").value_or(kNsightPushPop);
      if (type == kNsightMark) add(row, model::Phase::kInstant);
      if (type != kNsightPushPop && type != kNsightStartEnd) continue;
      add(row, row.integer("end") ? model::Phase::kSlice : model::Phase::kUnfinishedSlice);
    }
  }

 private:
  using Domain = std::pair<std::int64_t, std::int64_t>;  // Ids start over in each process.

  static Domain domain_of(const NsightRows& row) {
    return {nsight_process(row, "globalTid"), row.integer("domainId").value_or(0)};
  }

  std::string label_of(const NsightRows& row) const {
    const std::string_view text = row.bytes("text");
    return text.empty() ? std::string(tables_.string(row, "textId")) : model::valid_utf8(text);
  }

  void read_definition(const NsightRows& row) {
    const auto type = row.integer("eventType");
    if (type == kNsightDomain) {
      domains_[domain_of(row)] = label_of(row);
    } else if (type == kNsightCategory) {
      categories_[{domain_of(row), row.integer("category").value_or(0)}] = label_of(row);
    } else if (type == kNsightThreadName) {
      ranks_.name_thread(row.integer("globalTid").value_or(0), label_of(row));
    }
  }

  void add(const NsightRows& row, model::Phase phase) {
    EventArgs args;
    const std::string text = label_of(row);
    const std::int64_t number = row.integer("category").value_or(0);
    const auto named = categories_.find({domain_of(row), number});
    const EventLabel label =
        label_nvtx_event({text, domains_[domain_of(row)], number,
                          named != categories_.end() ? &named->second : nullptr},
                         phase, args);
    write_number(row, args);
    write_blob(row, args);
    ranks_.add_host_event(row, label, args);
  }

  static void write_number(const NsightRows& row, EventArgs& args) {
    if (const auto large = row.integer("uint64Value")) {
      args.field("payload", static_cast<std::uint64_t>(*large));
    }
    for (const char* column : {"int64Value", "uint32Value", "int32Value"}) {
      if (const auto number = row.integer(column)) args.field("payload", *number);
    }
    for (const char* column : {"doubleValue", "floatValue"}) {
      if (const auto number = row.real(column)) args.field("payload", *number);
    }
  }

  void write_blob(const NsightRows& row, EventArgs& args) {
    const std::string_view blob = row.bytes("binaryData");
    if (blob.empty()) return;
    const auto header = ByteCursor(blob).take<NsightBlobHeader>();
    if (header.payload_offset < sizeof(header) || header.payload_offset > blob.size() ||
        header.payload_bytes > blob.size() - header.payload_offset) {
      return ranks_.warn("unknown_payload",
                         "an NVTX payload has a layout that weft does not know, and was left out");
    }
    const std::string_view payload = blob.substr(header.payload_offset, header.payload_bytes);
    const Domain domain = domain_of(row);
    if (const auto own = write_nvtx_payload(domains_[domain], header.schema, payload, args)) {
      ranks_.state_rank(domain.first, own->rank, own->ranks);
    }
  }

  NsightTables& tables_;
  NsightRanks& ranks_;
  std::map<Domain, std::string> domains_;
  std::map<std::pair<Domain, std::int64_t>, std::string> categories_;
};

}  // namespace

void read_nsight_events(NsightTables& tables, NsightRanks& ranks) {
  read_kernels(tables, ranks);
  read_other_work(tables, ranks);
  read_waits_and_calls(tables, ranks);
  NsightNvtxReader(tables, ranks).read();
}

}  // namespace weft::readers
