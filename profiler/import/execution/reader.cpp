
#include <fmt/format.h>

#include <algorithm>
#include <limits>
#include <map>

#include <array>
#include "profiler/import/execution/execution_trace.h"
#include "profiler/import/format.h"
#include "profiler/import/input_error.h"
#include "profiler/import/json/loose.h"
#include "profiler/import/json/scan.h"
#include "storage/model/text.h"

namespace weft::readers {
namespace {

constexpr std::string_view kStepNodePrefix = "ProfilerStep#";
constexpr std::string_view kGroupNodeName = "## process_group:init ##";

/// Keeps every sum and size in bytes within 64 bits.
constexpr std::int64_t kMostTensorElements = std::int64_t{1} << 44;
constexpr std::size_t kNoArgument = SIZE_MAX;

/// Where a `c10d::` operator has its arguments.
struct OperatorLayout {
  std::string_view prefix;
  std::size_t input = 0;
  std::size_t output = 0;
  std::size_t rank = kNoArgument;
};

// The first that a name starts with wins.
constexpr auto kOperatorLayouts = std::to_array<OperatorLayout>({
    {"allreduce", 0, 0},
    {"broadcast", 0, 0, 2},
    {"reduce_scatter", 1, 0},
    {"_reduce_scatter", 1, 0},
    {"reduce", 0, 0, 3},
    {"allgather", 1, 0},
    {"_allgather", 1, 0},
    {"alltoall", 1, 0},
    {"gather", 1, 0, 3},
    {"scatter", 1, 0, 3},
    {"send", 0, kNoArgument, 2},
    {"recv_any_source", kNoArgument, 0},
    {"recv", kNoArgument, 0, 2},
    {"barrier", kNoArgument, kNoArgument},
    {"monitored_barrier", kNoArgument, kNoArgument},
});

/// The flat schema has "inputs" and "input_types"; the later ones nest both in "inputs".
const LooseJson& node_values(const LooseJson& node, std::string_view side) {
  const LooseJson& found = node.member(side);
  return found.is_list() ? found : found.member("values");
}

/// [id, storage, offset, elements, bytes of each, device], where the oldest traces have no device.
bool is_tensor_value(const LooseJson& value) {
  return value.item(5).is_text() || (value.items.size() == 5 && value.item(4).integer());
}

class CommNodeReader {
 public:
  explicit CommNodeReader(const LooseJson& node)
      : node_(node), inputs_(node_values(node, "inputs")) {}

  std::optional<CommArguments> read_operator(const std::string& name) && {
    const std::string_view bare = std::string_view(name).substr(name.find("::") + 2);
    const auto* layout =
        std::find_if(kOperatorLayouts.begin(), kOperatorLayouts.end(),
                     [&](const auto& one) { return bare.starts_with(one.prefix); });
    if (layout == kOperatorLayouts.end()) return std::nullopt;
    found_.name = name;
    found_.is_operator = true;
    read_tensors(inputs_.item(layout->input), inputs_.item(layout->output));
    found_.rank = inputs_.item(layout->rank).integer();
    if (bare.starts_with("alltoall_base")) {
      found_.out_splits = counts(inputs_.item(3));
      found_.in_splits = counts(inputs_.item(4));
    }
    found_.is_async = !bare.starts_with("monitored") &&
                      std::any_of(inputs_.items.begin(), inputs_.items.end(),
                                  [](const LooseJson& one) { return one.text == "true"; });
    return std::move(found_);
  }

  /// [tensors, sequence, group, rank, name, in splits, out splits, first rank, stride, size, async]
  /// Waits and barriers lack the tensors, and each version has added to the end.
  std::optional<CommArguments> read_record(CommNode& place) && {
    const std::size_t name = inputs_.item(3).is_text() ? 3 : 4;
    if (!inputs_.item(name).is_text()) refuse("has no collective's name among its inputs");
    found_.name = inputs_.item(name).text;
    if (found_.name == "init") return std::nullopt;
    if (name == 4) read_tensors(inputs_.item(0), node_values(node_, "outputs").item(0));

    const LooseJson& sequence = inputs_.item(name - 3);
    place.sequence = (sequence.is_list() ? sequence.item(0) : sequence).integer().value_or(-1);
    if (sequence.is_list()) place.counts_messages = sequence.item(1).text == "true";
    const LooseJson& group = inputs_.item(name - 2);
    found_.is_group_named = group.is_list() || group.is_text();
    found_.group = group.is_list() ? group.item(0).text : group.text;
    if (!found_.is_group_named && found_.group == "0") found_.group.clear();  // A null address.
    found_.rank = inputs_.item(name - 1).integer();
    found_.in_splits = counts(inputs_.item(name + 1));
    found_.out_splits = counts(inputs_.item(name + 2));
    found_.group_start = inputs_.item(name + 3).integer();
    found_.group_stride = inputs_.item(name + 4).integer();
    found_.group_size = inputs_.item(name + 5).integer();
    found_.is_async = inputs_.item(name + 6).text == "true";
    read_attributes();
    return std::move(found_);
  }

 private:
  [[noreturn]] void refuse(std::string_view problem) const {
    throw BadFile(fmt::format("node {} {}. Record the trace again.",
                              model::printable(node_.member("id").text), problem));
  }

  std::int64_t count(const LooseJson& value) const {
    const auto number = value.integer();
    if (!number || *number < 0 || *number > kMostTensorElements) {
      refuse(fmt::format("has \"{}\" where a size should be", excerpt(value.text)));
    }
    return *number;
  }

  std::vector<std::int64_t> counts(const LooseJson& list) const {
    std::vector<std::int64_t> numbers;
    numbers.reserve(list.items.size());
    for (const LooseJson& item : list.items) numbers.push_back(count(item));
    return numbers;
  }

  void add_tensors(const LooseJson& value, std::vector<std::int64_t>& elements) {
    if (is_tensor_value(value)) {
      elements.push_back(count(value.item(3)));
      found_.element_bytes = std::max(found_.element_bytes, count(value.item(4)));
      return;
    }
    for (const LooseJson& item : value.items) {
      if (!item.is_list()) refuse("has a damaged tensor");
      add_tensors(item, elements);
    }
  }

  void read_tensors(const LooseJson& input, const LooseJson& output) {
    found_.is_list = input.is_list() && !is_tensor_value(input);
    add_tensors(input, found_.in_tensors);
    add_tensors(output, found_.out_tensors);
    const LooseJson& flat_types = node_.member("input_types");
    const LooseJson& types =
        flat_types.is_list() ? flat_types : node_.member("inputs").member("types");
    constexpr std::string_view kOpening = "Tensor(";
    for (const LooseJson& type : types.items) {
      const std::size_t start = type.text.find(kOpening);
      if (start == std::string::npos || type.text.find("nullptr") != std::string::npos) continue;
      found_.dtype = type.text.substr(start + kOpening.size());
      found_.dtype.resize(std::min(found_.dtype.find(')'), found_.dtype.size()));
      return;
    }
  }

  /// From 1.1.0 on they repeat the inputs, and serve where those are missing.
  void read_attributes() {
    for (const LooseJson& attribute : node_.member("attrs").items) {
      const std::string& name = attribute.member("name").text;
      const LooseJson& value = attribute.member("value");
      if (name == "dtype" && found_.dtype.empty()) found_.dtype = value.text;
      if (name == "pg_size" && !found_.group_size) found_.group_size = value.integer();
      if (name == "in_msg_nelems" && found_.in_tensors.empty()) found_.in_tensors = {count(value)};
      if (name == "out_msg_nelems" && found_.out_tensors.empty())
        found_.out_tensors = {count(value)};
    }
  }

  const LooseJson& node_;
  const LooseJson& inputs_;
  CommArguments found_;
};

/// Empty for a node that is no call or wait. Fills in all of `place` but its `arguments`.
std::optional<CommArguments> read_comm_node(const LooseJson& node, CommNode& place) {
  const LooseJson& parent =
      node.member("parent").integer() ? node.member("parent") : node.member("ctrl_deps");
  place.parent = parent.integer().value_or(-1);
  const std::string& name = node.member("name").text;
  if (name.starts_with("c10d::")) return CommNodeReader(node).read_operator(name);
  if (name == "record_param_comms") return CommNodeReader(node).read_record(place);
  return std::nullopt;
}

/// Adds the groups of a `## process_group:init ##` node, whose `text` it takes too because old
/// versions did not escape the list. Returns false if the list is cut off.
bool read_group_node(const LooseJson& node, std::string_view text,
                     std::vector<ListedGroup>& groups) {
  const std::size_t unescaped = text.find(R"("[{")");
  const LooseJson list =
      parse_loose_json(unescaped == std::string_view::npos
                           ? std::string_view(node_values(node, "inputs").item(0).text)
                           : text.substr(unescaped + 1));
  for (const LooseJson& entry : list.items) {
    if (!entry.is_whole) break;
    ListedGroup group{.name = entry.member("pg_name").text,
                      .backend = entry.member("backend_config").text,
                      .size = entry.member("group_size").integer().value_or(0)};
    for (const LooseJson& rank : entry.member("ranks").items) {
      // Early versions wrote a map from each rank to its place.
      group.ranks.push_back(
          (rank.key.empty() ? rank.integer() : parse_loose_json(rank.key).integer()).value_or(-1));
    }
    groups.push_back(std::move(group));
  }
  return list.is_whole;
}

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

bool is_execution_trace(std::string_view first_bytes) {
  const std::string_view json = json_start(first_bytes);
  return json.starts_with('{') && mentions(json, R"("nodes")") &&
         !mentions(json, R"("traceEvents")") &&
         (mentions(json, R"("schema")") || mentions(json, R"("finish_ts")") ||
          mentions(json, R"("ctrl_deps")") || mentions(json, R"("input_shapes")"));
}

const RegisteredFormat kExecutionTrace({
    .name = "execution trace",
    .priority = Priority::kSpecialCase,
    .matches = is_execution_trace,
    .refusal = "is a PyTorch execution trace, which has no durations to measure, but "
               "`weft replay` reissues its communication",
});

}  // namespace

bool holds_execution_trace(ByteSource& source) {
  return is_execution_trace(source.peek(kHeadBytes));
}

ExecutionTrace read_execution_trace(ByteSource& source) {
  NodeScanner scanner;
  std::vector<char> piece(kReadBlockBytes);
  while (const std::size_t bytes = source.read(piece)) scanner.feed({piece.data(), bytes});
  return std::move(scanner).finish();
}

}  // namespace weft::readers
