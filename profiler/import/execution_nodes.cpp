#include "profiler/import/execution_nodes.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "profiler/import/input_error.h"
#include "storage/model/text.h"

namespace weft::readers {
namespace {

/// Keeps every sum and size in bytes within 64 bits.
constexpr std::int64_t kMostTensorElements = std::int64_t{1} << 44;
constexpr std::size_t kNoArgument = 99;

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
      refuse(fmt::format("has \"{}\" where a size should be",
                         model::printable(value.text.substr(0, 40))));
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

}  // namespace

std::optional<CommArguments> read_comm_node(const LooseJson& node, CommNode& place) {
  const LooseJson& parent =
      node.member("parent").integer() ? node.member("parent") : node.member("ctrl_deps");
  place.parent = parent.integer().value_or(-1);
  const std::string& name = node.member("name").text;
  if (name.starts_with("c10d::")) return CommNodeReader(node).read_operator(name);
  if (name == "record_param_comms") return CommNodeReader(node).read_record(place);
  return std::nullopt;
}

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

}  // namespace weft::readers
