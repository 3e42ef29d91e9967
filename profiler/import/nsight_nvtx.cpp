#include "profiler/import/nsight_nvtx.h"

#include <algorithm>
#include <cstring>

#include "profiler/import/nvtx_label.h"
#include "profiler/import/spool_payload.h"
#include "storage/model/text.h"
#include "weft/nvtx_payload.h"

namespace weft::readers {
namespace {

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
  NsightNvtxReader(const NsightDatabase& database, NsightRanks& ranks)
      : database_(database), ranks_(ranks) {}

  void read() {
    for (auto row = database_.select(
             "NVTX_EVENTS", {"eventType", "globalTid", "domainId", "category", "text", "textId"});
         row.next();) {
      read_definition(row);
    }
    for (auto row = database_.select(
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
    return {nsight_process(row.integer("globalTid").value_or(0)),
            row.integer("domainId").value_or(0)};
  }

  std::string label_of(const NsightRows& row) const {
    const std::string_view text = row.bytes("text");
    return text.empty() ? std::string(database_.string(row, "textId")) : model::valid_utf8(text);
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
    model::JsonWriter args;
    args.begin_object();
    const std::string text = label_of(row);
    const std::int64_t number = row.integer("category").value_or(0);
    const auto named = categories_.find({domain_of(row), number});
    const NvtxLabel label =
        label_nvtx_event({text, domains_[domain_of(row)], number,
                          named != categories_.end() ? &named->second : nullptr},
                         args);
    write_number(row, args);
    write_blob(row, args);
    ranks_.add_host_event(row, {label.name, label.category, phase}, args);
  }

  static void write_number(const NsightRows& row, model::JsonWriter& args) {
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

  void write_blob(const NsightRows& row, model::JsonWriter& args) {
    const std::string_view blob = row.bytes("binaryData");
    if (blob.empty()) return;
    NsightBlobHeader header;
    std::memcpy(&header, blob.data(), std::min(blob.size(), sizeof(header)));
    if (header.payload_offset < sizeof(header) || header.payload_offset > blob.size() ||
        header.payload_bytes > blob.size() - header.payload_offset) {
      return ranks_.warn("unknown_payload",
                         "an NVTX payload has a layout that weft does not know, and was left out");
    }
    const std::string_view payload = blob.substr(header.payload_offset, header.payload_bytes);
    const std::string& domain = domains_[domain_of(row)];
    // As in a spool: the schema's id, then the payload.
    std::string structured(blob.substr(offsetof(NsightBlobHeader, schema), sizeof(header.schema)));
    write_payload_args(args, domain, spool::PayloadType::kStructured, structured.append(payload));
    if (domain != nvtx::kDomain || header.schema != nvtx::kSchemaId) return;
    nvtx::Payload fields;
    std::memcpy(&fields, payload.data(), std::min(payload.size(), sizeof(fields)));
    ranks_.state_rank(domain_of(row).first, fields.rank, fields.ranks);
  }

  const NsightDatabase& database_;
  NsightRanks& ranks_;
  std::map<Domain, std::string> domains_;
  std::map<std::pair<Domain, std::int64_t>, std::string> categories_;
};

}  // namespace

void read_nsight_nvtx(const NsightDatabase& database, NsightRanks& ranks) {
  NsightNvtxReader(database, ranks).read();
}

}  // namespace weft::readers
