#include "profiler/import/nsight_nvtx.h"

#include <algorithm>
#include <cstring>

#include "profiler/import/decimal.h"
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

/// PyTorch ends its labels in ", seq = 3, op_id = 17", which would make each a name of its own.
std::string_view split_torch_label(std::string_view label, model::JsonWriter& args) {
  std::size_t name_end = label.size();
  for (const std::string_view marker : {", seq = ", ", op_id = ", ", sizes = "}) {
    name_end = std::min(name_end, label.find(marker));
  }
  if (name_end == label.size()) return label;
  const std::string_view details = label.substr(name_end);
  const auto add_number = [&](std::string_view marker, std::string_view key) {
    const std::size_t at = details.find(marker);
    if (at == std::string_view::npos) return;
    const std::string_view rest = details.substr(at + marker.size());
    if (const auto number = scaled_integer(rest.substr(0, rest.find(',')))) {
      args.field(key, *number);
    }
  };
  add_number(", seq = ", "Sequence number");
  add_number(", op_id = ", "Record function id");
  if (const std::size_t sizes = details.find(", sizes = "); sizes != std::string_view::npos) {
    args.field("details", details.substr(sizes + 2));
  }
  return label.substr(0, name_end);
}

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
    const std::string label = label_of(row);
    const std::string_view name = split_torch_label(label, args);
    const std::string_view category = category_of(row, name, args);
    write_number(row, args);
    write_blob(row, args);
    ranks_.add_host_event(row, {name, category, phase}, args);
  }

  /// Other programs' domains and categories become args.
  std::string_view category_of(const NsightRows& row, std::string_view name,
                               model::JsonWriter& args) {
    const std::string& domain = domains_[domain_of(row)];
    const std::int64_t number = row.integer("category").value_or(0);
    if (domain == nvtx::kDomain && number > 0 && number < std::ssize(nvtx::kCategoryNames)) {
      return nvtx::kCategoryNames.at(static_cast<std::size_t>(number));
    }
    if (!domain.empty()) args.field("domain", domain);
    if (const auto named = categories_.find({domain_of(row), number}); named != categories_.end()) {
      args.field("category", named->second);
    } else if (number != 0) {
      args.field("category", number);
    }
    return name.starts_with("aten::") ? "cpu_op" : "user_annotation";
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
