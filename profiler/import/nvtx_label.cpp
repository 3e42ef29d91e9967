#include "profiler/import/nvtx_label.h"

#include <algorithm>

#include "profiler/import/decimal.h"
#include "weft/nvtx_payload.h"

namespace weft::readers {
namespace {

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

}  // namespace

NvtxLabel label_nvtx_event(const NvtxTags& tags, model::JsonWriter& args) {
  if (tags.domain == nvtx::kDomain && tags.category > 0 &&
      tags.category < std::ssize(nvtx::kCategoryNames)) {
    return {tags.text, nvtx::kCategoryNames.at(static_cast<std::size_t>(tags.category))};
  }
  const std::string_view name = split_torch_label(tags.text, args);
  if (!tags.domain.empty()) args.field("domain", tags.domain);
  if (tags.category_name != nullptr) {
    args.field("category", *tags.category_name);
  } else if (tags.category != 0) {
    args.field("category", tags.category);
  }
  return {name, name.starts_with("aten::") ? "cpu_op" : "user_annotation"};
}

}  // namespace weft::readers
