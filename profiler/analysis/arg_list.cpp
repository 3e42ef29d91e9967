#include "profiler/analysis/arg_list.h"

#include <simdjson.h>

#include "storage/model/text.h"
#include "weft/error.h"

namespace weft::analysis {

ArgList list_args(const model::Events& events, model::EventId event) {
  using model::printable;
  std::string line;
  try {
    line = model::ArgsReader(events.args).at(event);
  } catch (const Error& error) {
    return {{"args", printable(error.what())}};
  }
  if (line.empty()) return {};
  // On demand, so that numbers keep their digits.
  simdjson::ondemand::parser parser;
  const simdjson::padded_string padded(line);
  ArgList args;
  try {
    simdjson::ondemand::document document = parser.iterate(padded);
    for (simdjson::ondemand::field field : document.get_object()) {
      const std::string key = printable(field.unescaped_key().value());
      simdjson::ondemand::value value = field.value();
      const bool is_text = value.type() == simdjson::ondemand::json_type::string;
      args.emplace_back(key, printable(is_text ? value.get_string().value()
                                               : simdjson::to_json_string(value).value()));
    }
  } catch (const simdjson::simdjson_error&) {
    return {{"args", printable(line)}};
  }
  return args;
}

}  // namespace weft::analysis
