#include "tests/profiler/cli/json_keys.h"

#include <simdjson.h>

#include <map>
#include <set>
#include <sstream>

namespace weft::test {
namespace {

std::string json_type(simdjson::dom::element value) {
  if (value.is_object()) return "object";
  if (value.is_array()) return "array";
  if (value.is_string()) return "text";
  if (value.is_bool()) return "flag";
  if (value.is_null()) return "null";
  return value.is_int64() ? "integer" : "number";
}

class JsonCensus {
 public:
  void count(const std::string& path, simdjson::dom::element value) {
    types_[path].insert(json_type(value));
    if (value.is_array()) {
      for (const auto item : simdjson::dom::array(value)) count(path + "[]", item);
    } else if (value.is_object()) {
      for (const auto member : simdjson::dom::object(value)) {
        count(path + "." + std::string(member.key), member.value);
      }
    }
  }

  std::string fault(std::string path, const std::string& type) {
    const bool may_be_absent = path.ends_with('?');
    std::erase(path, '?');
    std::size_t values = 0;
    for (const std::string& found : types_[path]) {
      if (found == "null") continue;
      // JSON writes 2.0 as 2.
      if (found != type && (type != "number" || found != "integer"))
        return path + ": " + found + "\n";
      ++values;
    }
    if (values == 0) return path + ": no value\n";
    if (path.empty() || may_be_absent) return "";
    const std::size_t dot = path.rfind('.');
    const std::size_t holders = types_[path.substr(0, dot)].count("object");
    return types_[path.substr(0, path.find('[', dot))].size() == holders ? "" : path + ": absent\n";
  }

 private:
  std::map<std::string, std::multiset<std::string>> types_;
};

}  // namespace

KeyList operator+(KeyList left, const KeyList& right) {
  left.insert(left.end(), right.begin(), right.end());
  return left;
}

std::string broken_keys(const std::vector<std::string>& outputs, const KeyList& promised) {
  JsonCensus census;
  simdjson::dom::parser parser;
  for (const std::string& output : outputs) census.count("", parser.parse(output).value());
  std::string faults;
  for (const Keys& keys : promised) {
    faults += census.fault(keys.within, "object");
    std::istringstream names(keys.names);
    for (std::string name; names >> name;)
      faults += census.fault(keys.within + "." + name, keys.type);
  }
  return faults;
}

}  // namespace weft::test
