#include <fmt/format.h>
#include <simdjson.h>

#include <cmath>

#include "profiler/import/dumps/document.h"
#include "profiler/import/input_error.h"
#include "profiler/import/json/scan.h"

namespace weft::readers {

struct Document::JsonParser {
  simdjson::dom::parser parser;
  std::vector<Datum> stack;

  Datum convert(Document& document, simdjson::dom::element element, std::uint32_t depth) {
    if (element.is_string()) return Datum::of(element.get_string().value_unsafe());
    if (element.is_int64()) return Datum::of(element.get_int64().value_unsafe());
    if (element.is_double()) {
      // Some tools write whole numbers so.
      const double number = element.get_double().value_unsafe();
      return std::abs(number) < 0x1p62 ? Datum::of(std::llround(number)) : Datum();
    }
    if (element.is_bool()) return Datum::of(element.get_bool().value_unsafe() ? 1 : 0);
    if (!element.is_object() && !element.is_array()) return {};
    if (depth > kMaxDumpDepth) throw_dump_limit("levels of nesting", kMaxDumpDepth);
    const std::size_t first = stack.size();
    const auto add = [&](simdjson::dom::element item) {
      if (stack.size() >= kMaxDumpValues) throw_dump_limit("values", kMaxDumpValues);
      stack.push_back(convert(document, item, depth + 1));
    };
    if (element.is_object()) {
      const simdjson::dom::object members = element.get_object().value_unsafe();
      for (const auto [key, value] : members) {
        stack.push_back(Datum::of(key));
        add(value);
      }
    } else {
      const simdjson::dom::array items = element.get_array().value_unsafe();
      for (const simdjson::dom::element item : items) add(item);
    }
    const Datum made = document.make(element.is_object() ? Datum::Kind::kDict : Datum::Kind::kList);
    document.append(made, std::span(stack).subspan(first));
    stack.resize(first);
    return made;
  }
};

Datum Document::parse_json(std::string_view bytes) {
  clear();
  if (!json_) json_ = std::make_shared<JsonParser>();
  json_->stack.clear();
  const std::string_view text = json_start(bytes);
  simdjson::dom::element root;
  if (const auto error = json_->parser.parse(text.data(), text.size()).get(root)) {
    if (error == simdjson::DEPTH_ERROR) throw_dump_limit("levels of nesting", kMaxDumpDepth);
    throw BadFile(
        fmt::format("is cut off or damaged: its {} bytes are not valid JSON{}. Copy it again.",
                    bytes.size(), error == simdjson::UTF8_ERROR ? " in UTF-8" : ""));
  }
  return json_->convert(*this, root, 1);
}

}  // namespace weft::readers
