#include "profiler/import/execution_trace.h"

#include <fmt/format.h>

#include <algorithm>
#include <limits>
#include <map>

#include "profiler/import/execution_nodes.h"
#include "profiler/import/input_error.h"
#include "profiler/import/json_limits.h"
#include "profiler/import/json_scan.h"
#include "storage/model/text.h"

namespace weft::readers {
namespace {

constexpr std::string_view kStepNodePrefix = "ProfilerStep#";
constexpr std::string_view kGroupNodeName = "## process_group:init ##";

/// Cuts the list of nodes into its objects, and parses the few that concern communication.
class NodeScanner {
 public:
  void feed(std::string_view piece) {
    std::size_t node_start = 0;
    for (std::size_t at = 0; at < piece.size(); ++at) {
      if (place_ != Place::kNode) {
        look_outside(piece[at], offset_ + at);
        node_start = at;
      } else if (ends_node(piece[at])) {
        node_.append(piece.substr(node_start, at + 1 - node_start));
        take_node();
      }
    }
    if (place_ == Place::kNode) node_.append(piece.substr(node_start));
    if (node_.size() > kMaxJsonValueBytes) {
      throw_past_limit(node_offset_, "runs on for over " + model::format_bytes(kMaxJsonValueBytes));
    }
    offset_ += piece.size();
  }

  ExecutionTrace finish() && {
    if (place_ == Place::kHeader) throw BadFile("has no list of nodes. Record the trace again.");
    if (place_ == Place::kNode) refuse_merged_nodes();
    if (place_ != Place::kAfter) {
      trace_.warnings.push_back(
          {"cut_off", 1,
           fmt::format("is cut off at byte {}; any later calls are missing", offset_)});
    }
    const auto by_id = [](const auto& a, const auto& b) { return a.id < b.id; };
    std::stable_sort(trace_.nodes.begin(), trace_.nodes.end(), by_id);
    std::stable_sort(trace_.steps.begin(), trace_.steps.end(), by_id);
    return std::move(trace_);
  }

 private:
  enum class Place : std::uint8_t { kHeader, kList, kNode, kAfter };

  [[noreturn]] static void refuse_damage(std::uint64_t offset) {
    throw BadFile(
        fmt::format("the list of nodes is damaged at byte {}, where a call may be lost. "
                    "Copy or record the trace again.",
                    offset));
  }

  /// Whether the latest letters outside the list, white space aside, open it.
  bool opens_list(char letter) {
    constexpr std::string_view kOpening = R"("nodes":[)";
    matched_ =
        letter == kOpening[matched_] ? matched_ + 1 : static_cast<std::size_t>(letter == '"');
    if (matched_ < kOpening.size()) return false;
    matched_ = 0;
    return true;
  }

  void look_outside(char letter, std::uint64_t offset) {
    if (is_json_space(letter)) return;
    if (place_ == Place::kHeader) {
      if (opens_list(letter)) place_ = Place::kList;
    } else if (place_ == Place::kAfter) {
      if (!opens_list(letter)) return;
      throw BadFile(fmt::format(
          "a second trace starts before byte {}. Give each rank a file of its own.", offset));
    } else if (letter == '{') {
      place_ = Place::kNode;
      node_offset_ = offset;
      depth_ = 1;
    } else if (letter == ']') {
      place_ = Place::kAfter;
    } else if (letter != ',' && letter != '\0') {
      refuse_damage(offset);
    }
  }

  bool ends_node(char letter) {
    if (is_escaped_) {
      is_escaped_ = false;
    } else if (in_string_) {
      is_escaped_ = letter == '\\';
      // PyTorch has written strings with stray quotes. Their harm ends with the line.
      in_string_ = letter != '"' && letter != '\n';
    } else if (letter == '"') {
      in_string_ = true;
    } else if (letter == '{') {
      ++depth_;
    } else if (letter == '}') {
      return --depth_ == 0;
    }
    return false;
  }

  /// A lost brace makes one node swallow those after it.
  void refuse_merged_nodes() const {
    constexpr std::string_view kKey = R"("inputs":)";
    const std::size_t first = node_.find(kKey);
    if (first != std::string::npos && node_.find(kKey, first + 1) != std::string::npos)
      refuse_damage(node_offset_);
  }

  void take_node() {
    refuse_merged_nodes();
    if (mentions(node_, "record_param_comms") || mentions(node_, "c10d::") ||
        mentions(node_, kStepNodePrefix) || mentions(node_, kGroupNodeName)) {
      read_node(parse_loose_json(node_));
    }
    node_.clear();
    place_ = Place::kList;
  }

  void read_node(const LooseJson& node) {
    const std::string& name = node.member("name").text;
    if (name == kGroupNodeName) {
      if (read_group_node(node, node_, trace_.groups)) return;
      trace_.warnings.push_back({"groups_cut_off", 1, "its list of process groups is cut off"});
      return;
    }
    const auto id = node.member("id").integer();
    if (!id || !node.is_whole) refuse_damage(node_offset_);
    if (name.starts_with(kStepNodePrefix)) {
      const auto number = parse_loose_json(name.substr(kStepNodePrefix.size())).integer();
      if (number >= 0 && number <= std::numeric_limits<std::int32_t>::max()) {
        trace_.steps.push_back({*id, static_cast<std::int32_t>(*number)});
      }
      return;
    }
    CommNode place{.id = *id};
    const std::optional<CommArguments> arguments = read_comm_node(node, place);
    if (!arguments) return;
    const auto [entry, is_new] = known_.try_emplace(*arguments, trace_.arguments.size());
    if (is_new) trace_.arguments.push_back(*arguments);
    place.arguments = entry->second;
    trace_.nodes.push_back(place);
  }

  ExecutionTrace trace_;
  std::map<CommArguments, std::uint32_t> known_;
  Place place_ = Place::kHeader;
  std::uint64_t offset_ = 0;
  std::size_t matched_ = 0;
  std::string node_;
  std::uint64_t node_offset_ = 0;
  std::int64_t depth_ = 0;
  bool in_string_ = false;
  bool is_escaped_ = false;
};

}  // namespace

bool is_execution_trace(std::string_view first_bytes) {
  const std::string_view json = json_start(first_bytes);
  return json.starts_with('{') && mentions(json, R"("nodes")") &&
         !mentions(json, R"("traceEvents")") &&
         (mentions(json, R"("schema")") || mentions(json, R"("finish_ts")") ||
          mentions(json, R"("ctrl_deps")") || mentions(json, R"("input_shapes")"));
}

bool holds_execution_trace(ByteSource& source) { return is_execution_trace(source.peek(64 << 10)); }

ExecutionTrace read_execution_trace(ByteSource& source) {
  NodeScanner scanner;
  std::vector<char> piece(256 << 10);
  while (const std::size_t bytes = source.read(piece)) scanner.feed({piece.data(), bytes});
  return std::move(scanner).finish();
}

}  // namespace weft::readers
