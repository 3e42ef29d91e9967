#include "profiler/analysis/collectives/clues.h"

#include <algorithm>
#include <cctype>
#include <limits>

#include "profiler/analysis/async_parallel.h"
#include "profiler/analysis/collectives/fields.h"
#include "profiler/analysis/collectives/ops.h"
#include "profiler/analysis/families.h"

namespace weft::analysis {
namespace {

Witness witness_of(const model::Label& label) {
  const std::string_view name = label.name;
  const std::string_view category = label.category;
  if (!model::is_slice(label.phase) || category == "gpu_user_annotation") return Witness::kPlumbing;
  if (category == "weft_call" || category == "weft_comm") return Witness::kWeft;
  if (model::is_kernel_category(category) || category == "mtia_ccp_events") return Witness::kNone;
  if (category == "python_function") {
    return name.starts_with("nn.Module: ") ? Witness::kNone : Witness::kPlumbing;
  }
  if (name.starts_with("c10d::")) return Witness::kOperator;
  if (name.starts_with("record_param_comms")) return Witness::kParamComms;
  if (is_device_backend_range(name) || is_host_collective(name)) return Witness::kBackendRange;
  if (name.starts_with("nccl")) return Witness::kNcclRange;
  if (is_async_parallel_range(label)) return Witness::kFusedRange;
  if (name.starts_with("symm_mem::")) return Witness::kSymmetricOperator;
  const bool plumbing = category == "cuda_runtime" || category == "cuda_driver" ||
                        category == "Runtime" || name.starts_with("_c10d_functional") ||
                        name.starts_with("ProfilerStep#");
  return plumbing ? Witness::kPlumbing : Witness::kNone;
}

std::optional<int> as_rank(std::optional<std::int64_t> count) {
  if (!count || *count > std::numeric_limits<int>::max()) return std::nullopt;
  return static_cast<int>(*count);
}

std::string dtype_named(std::string_view spelling) {
  const auto type = element_type(spelling);
  return std::string(type ? type->name : "");
}

std::optional<std::int64_t> shape_elements(std::string_view shape) {
  const std::vector<std::int64_t> extents = parse_counts(shape);
  if (extents.empty() && shape != "[]") return std::nullopt;
  std::optional<std::int64_t> elements = 1;
  for (const std::int64_t extent : extents) elements = count_product(elements, extent);
  return elements;
}

/// An operator's positional arguments.
class OperatorInputs {
 public:
  explicit OperatorInputs(const Fields& args)
      : shapes_(args.text("Input Dims")),
        types_(args.text("Input type")),
        values_(args.text("Concrete Inputs")) {}

  std::size_t size() const { return shapes_.size(); }
  std::string_view shape(std::size_t index) const { return shapes_.item(index); }
  std::string_view value(std::size_t index) const { return values_.item(index); }
  std::string dtype(std::size_t index) const { return dtype_named(types_.item(index)); }

  /// The elements of each tensor of a list. Empty for anything else.
  std::vector<std::int64_t> list_elements(std::size_t index) const {
    if (shape(index).find('[', 1) == std::string_view::npos) return {};
    const Fields list(shape(index));
    std::vector<std::int64_t> sizes;
    for (std::size_t item = 0; item < list.size(); ++item) {
      const auto size = shape_elements(list.item(item));
      if (!size) return {};
      sizes.push_back(*size);
    }
    return sizes;
  }

  std::optional<std::int64_t> elements(std::size_t index) const {
    // A scalar tensor has no extents, and nor has a list whose shapes were not recorded.
    if (shape(index) == "[]" && dtype(index).empty()) return std::nullopt;
    const std::vector<std::int64_t> sizes = list_elements(index);
    if (sizes.empty()) return shape_elements(shape(index));
    std::optional<std::int64_t> total = 0;
    for (const std::int64_t size : sizes) total = count_sum(total, size);
    return total;
  }

 private:
  Fields shapes_;
  Fields types_;
  Fields values_;
};

void read_operator(const OperatorInputs& inputs, Clue& clue) {
  if (clue.op.empty() || clue.op == "barrier") return;
  const std::string_view family = op_family(clue.op);
  const bool in_place = family == "all_reduce" || family == "broadcast" || family == "reduce" ||
                        is_message_op(family);
  clue.in_elems = inputs.elements(in_place ? 0 : 1);  // The output comes first.
  clue.out_elems = inputs.elements(0);
  clue.dtype = inputs.dtype(0);
  if (in_place && has_peer(family)) {
    clue.peer = as_rank(parse_count(inputs.value(family == "reduce" ? 3 : 2)));
  } else if (clue.op == "all_to_all_single") {
    clue.out_splits = parse_counts(inputs.value(3));
    clue.in_splits = parse_counts(inputs.value(4));
  } else if (clue.op == "all_to_all") {
    clue.out_splits = inputs.list_elements(0);
    clue.in_splits = inputs.list_elements(1);
  }
}

/// PyTorch names messages "nccl:send 0->1" and "nccl:recv 1<-0".
void read_message_ends(std::string_view name, Clue& clue) {
  const std::size_t space = name.find(' ');
  const std::size_t arrow = name.find(clue.op == "send" ? "->" : "<-");
  if (arrow == std::string_view::npos || space > arrow) return;
  clue.position = as_rank(parse_count(name.substr(space, arrow - space)));
  clue.peer = as_rank(parse_count(name.substr(arrow + 2)));
}

void read_backend_range(const OperatorInputs& inputs, Clue& clue) {
  if (inputs.size() == 0) return;
  clue.dtype = inputs.dtype(0);
  clue.in_elems = 0;
  for (std::size_t index = 0; index < inputs.size(); ++index) {
    clue.in_elems = count_sum(clue.in_elems, inputs.elements(index));
  }
}

void read_fused_range(const OperatorInputs& inputs, Clue& clue) {
  clue.dtype = inputs.dtype(0);
  clue.in_elems = inputs.elements(0);
  if (clue.op != "matmul_reduce_scatter") return;
  // What travels is the product.
  const std::vector<std::int64_t> b = parse_counts(inputs.shape(1));
  const bool known = clue.in_elems && b.size() == 2 && b[0] > 0;
  clue.in_elems = known ? count_product(*clue.in_elems / b[0], b[1]) : std::nullopt;
  // A scaled product's type is not its inputs'.
  if (clue.dtype.starts_with("float8")) clue.dtype.clear();
}

void read_param_comms(const Fields& args, Clue& clue) {
  clue.op = op_in_name(args.text("Collective name"));
  clue.dtype = dtype_named(args.text("dtype"));
  clue.in_elems = args.count("In msg nelems");
  clue.out_elems = args.count("Out msg nelems");
  clue.in_splits = parse_counts(args.text("In split size"));
  clue.out_splits = parse_counts(args.text("Out split size"));
  clue.sequence = args.count("Seq");
  if (has_peer(clue.op)) clue.peer = as_rank(args.count("Rank"));
  clue.group_size = as_rank(args.count("Group size"));
  clue.group = args.text("Process Group Name");
  if (clue.group.empty()) clue.group = args.text("Process Group ID");
  clue.group_description = args.text("Process Group Description");
  clue.group_ranks = args.text("Process Group Ranks");
}

void read_payload(const Fields& args, Clue& clue) {
  if (!args.text("op").empty()) clue.op = args.text("op");
  clue.dtype = args.text("dtype");
  clue.bytes = args.count("bytes");
  clue.sequence = args.count("sequence");
  clue.peer = as_rank(args.count(args.text("root").empty() ? "peer" : "root"));
  clue.position = as_rank(args.count("rank"));
  clue.group_size = as_rank(args.count("ranks"));
  clue.group = args.text("communicator");
}

/// The bytes of "bf16[8,128]{1,0}", or of each part of a tuple of such.
void read_xla_shape(std::string_view shape, Clue& clue) {
  std::optional<std::int64_t> bytes;
  for (std::size_t open = shape.find('['); open != std::string_view::npos;
       open = shape.find('[', open + 1)) {
    const std::size_t name = shape.find_last_of("( ,", open) + 1;
    const auto type = element_type(shape.substr(name, open - name));
    if (!type) return;
    const auto elements = shape_elements(shape.substr(open, shape.find(']', open) + 1 - open));
    bytes = count_sum(bytes.value_or(0), count_product(elements, type->bytes));
    if (!bytes) return;
    clue.dtype = type->name;
  }
  (clue.op == "reduce_scatter" ? clue.bytes_per_rank : clue.bytes) = bytes;
}

/// From "replica_groups=[groups,size]<=[n]" or "replica_groups={{0,1},{2,3}}".
std::optional<int> xla_group_size(std::string_view instruction) {
  constexpr std::string_view kKey = "replica_groups=";
  const std::size_t key = instruction.find(kKey);
  if (key == std::string_view::npos) return std::nullopt;
  std::string_view groups = instruction.substr(key + kKey.size());
  groups = groups.substr(0, groups.find_first_of("]}") + 1);
  if (groups.starts_with("{{")) return as_rank(std::count(groups.begin(), groups.end(), ',') + 1);
  const std::vector<std::int64_t> shape = parse_counts(groups);
  return shape.size() == 2 ? as_rank(shape[1]) : std::nullopt;
}

}  // namespace

std::vector<LabelClue> read_labels(const model::LabelTable& labels,
                                   const std::vector<bool>& is_communication) {
  std::vector<LabelClue> clues;
  for (const model::Label& label : labels) {
    LabelClue clue{witness_of(label), {}};
    if (clue.witness < Witness::kPlumbing || is_communication[clues.size()]) {
      clue.op = op_in_name(label.category.starts_with("xla:") ? label.category : label.name);
    }
    clues.push_back(clue);
  }
  return clues;
}

void Clue::fill_from(const Clue& other) {
  const auto fill = [](auto& own, const auto& theirs) {
    if (own == std::decay_t<decltype(own)>{}) own = theirs;
  };
  fill(op, other.op);
  fill(dtype, other.dtype);
  fill(bytes, other.bytes);
  fill(bytes_per_rank, other.bytes_per_rank);
  fill(in_elems, other.in_elems);
  fill(out_elems, other.out_elems);
  fill(in_splits, other.in_splits);
  fill(out_splits, other.out_splits);
  fill(sequence, other.sequence);
  fill(peer, other.peer);
  fill(position, other.position);
  fill(group_size, other.group_size);
  fill(group, other.group);
  fill(group_description, other.group_description);
  fill(group_ranks, other.group_ranks);
}

Clue read_clue(const model::Label& label, const LabelClue& known, std::string_view args) {
  Clue clue{.op = std::string(known.op)};
  const Fields fields(args);
  switch (known.witness) {
    case Witness::kWeft:
      read_payload(fields, clue);
      break;
    case Witness::kNcclRange:
      read_payload(fields, clue);
      // NCCL's `count` is one rank's part in these.
      if (!is_message_op(clue.op) && clue.op != "all_reduce" && clue.op != "broadcast" &&
          clue.op != "reduce") {
        std::swap(clue.bytes, clue.bytes_per_rank);
      }
      break;
    case Witness::kOperator:
      read_operator(OperatorInputs(fields), clue);
      break;
    case Witness::kParamComms:
      read_param_comms(fields, clue);
      break;
    case Witness::kBackendRange:
      read_backend_range(OperatorInputs(fields), clue);
      read_message_ends(label.name, clue);
      break;
    default:
      read_fused_range(OperatorInputs(fields), clue);
  }
  return clue;
}

Clue read_device_clue(const model::Label& label, std::string_view args) {
  Clue clue;
  const auto mentions = [&](std::string_view key) { return args.find(key) != args.npos; };
  if (label.category.starts_with("xla:")) {
    const Fields fields(args);
    clue.op = op_in_name(label.category);
    // The shape of a start also holds its operands and buffers.
    if (!label.category.ends_with("-start")) read_xla_shape(fields.text("shape_with_layout"), clue);
    clue.group_size = xla_group_size(fields.text("long_name"));
  } else if (mentions("\"Collective name\"")) {
    read_param_comms(Fields(args), clue);
  } else if (mentions("\"hlo_op\"") && is_xla_collective(Fields(args).text("hlo_op"))) {
    clue.op = op_in_name(Fields(args).text("hlo_op"));
  } else if (mentions("\"bytes\"")) {
    clue.bytes = Fields(args).count("bytes");
  }
  return clue;
}

}  // namespace weft::analysis
