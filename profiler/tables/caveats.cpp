#include "profiler/tables/caveats.h"

#include "storage/model/text.h"

namespace weft::tables {
namespace {

std::optional<std::string> paced_link(const model::Attributes& attributes) {
  const auto found = attributes.find(model::attribute::kPacedLink);
  return found == attributes.end() ? std::nullopt : std::optional(found->second);
}

}  // namespace

std::vector<Caveat> caveats_of(const model::Attributes& attributes) {
  std::vector<Caveat> caveats;
  if (const auto link = paced_link(attributes)) {
    const std::string rate = model::printable(*link);
    caveats.push_back(
        {"paced link: " + rate, "Link paced to " + rate + ": transfers were slowed on purpose."});
  }
  if (attributes.contains(model::attribute::kSimulatedGpu)) {
    caveats.push_back(
        {"simulated GPU",
         "Simulated GPU: a CPU stood in for it, so the times say nothing about hardware."});
  }
  return caveats;
}

std::string warning_text(const model::Warning& warning) {
  const std::string times = warning.count == 1 ? "" : ", " + model::counted(warning.count, "time");
  return model::printable(warning.message + " [" + warning.code + times + "]");
}

void write_warnings(model::JsonWriter& json, const std::vector<model::Warning>& warnings) {
  json.begin_array();
  for (const model::Warning& warning : warnings) {
    json.begin_object().field("code", warning.code).field("count", warning.count);
    json.field("message", warning.message).end_object();
  }
  json.end_array();
}

void write_caveats(model::JsonWriter& json, const model::Attributes& attributes,
                   const std::vector<model::Warning>& warnings) {
  const std::optional<std::string> link = paced_link(attributes);
  json.field("paced", link.has_value()).field("paced_link", link);
  json.field("simulated", attributes.contains(model::attribute::kSimulatedGpu));
  write_warnings(json.key("warnings"), warnings);
}

}  // namespace weft::tables
