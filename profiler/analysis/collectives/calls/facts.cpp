#include "profiler/analysis/collectives/calls/facts.h"

#include <algorithm>
#include <limits>

#include "profiler/analysis/roles/families.h"

namespace weft::analysis {
namespace {

std::optional<int> as_rank(std::optional<std::int64_t> count) {
  if (!count || *count > std::numeric_limits<int>::max()) return std::nullopt;
  return static_cast<int>(*count);
}

std::string dtype_named(std::string_view spelling) {
  const auto type = model::element_type(spelling);
  return std::string(type ? type->name : "");
}

std::optional<std::int64_t> shape_elements(std::string_view shape) {
  const std::vector<std::int64_t> extents = parse_counts(shape);
  if (extents.empty() && shape != "[]") return std::nullopt;
  std::optional<std::int64_t> elements = 1;
  for (const std::int64_t extent : extents) elements = count_product(elements, extent);
  return elements;
}

void read_operator(const OperatorInputs& inputs, CallFacts& facts) {
  if (facts.op == Op::kUnknown || facts.op == Op::kBarrier) return;
  const bool in_place = traits(facts.op).in_place;
  facts.in_elems = inputs.elements(in_place ? 0 : 1);  // The output comes first.
  facts.out_elems = inputs.elements(0);
  facts.dtype = dtype_named(inputs.type(0));
  if (in_place && traits(facts.op).has_peer) {
    facts.peer = as_rank(parse_count(inputs.value(facts.op == Op::kReduce ? 3 : 2)));
  } else if (facts.op == Op::kAllToAllSingle) {
    facts.out_split_elems = parse_counts(inputs.value(3));
    facts.in_split_elems = parse_counts(inputs.value(4));
  } else if (facts.op == Op::kAllToAll) {
    facts.out_split_elems = inputs.list_elements(0);
    facts.in_split_elems = inputs.list_elements(1);
  }
}

/// PyTorch names messages "nccl:send 0->1" and "nccl:recv 1<-0".
void read_message_ends(std::string_view name, CallFacts& facts) {
  const std::size_t space = name.find(' ');
  const std::size_t arrow = name.find(facts.op == Op::kSend ? "->" : "<-");
  if (arrow == std::string_view::npos || space > arrow) return;
  facts.position = as_rank(parse_count(name.substr(space, arrow - space)));
  facts.peer = as_rank(parse_count(name.substr(arrow + 2)));
}

void read_backend_range(const OperatorInputs& inputs, CallFacts& facts) {
  if (inputs.size() == 0) return;
  facts.dtype = dtype_named(inputs.type(0));
  facts.in_elems = 0;
  for (std::size_t index = 0; index < inputs.size(); ++index) {
    facts.in_elems = count_sum(facts.in_elems, inputs.elements(index));
  }
}

void read_fused_range(const OperatorInputs& inputs, CallFacts& facts) {
  facts.dtype = dtype_named(inputs.type(0));
  facts.in_elems = inputs.elements(0);
  if (facts.op != Op::kMatmulReduceScatter) return;
  // What travels is the product.
  const std::vector<std::int64_t> b = parse_counts(inputs.shape(1));
  const bool known = facts.in_elems && b.size() == 2 && b[0] > 0;
  facts.in_elems = known ? count_product(*facts.in_elems / b[0], b[1]) : std::nullopt;
  // A scaled product's type is not its inputs'.
  if (facts.dtype.starts_with("float8")) facts.dtype.clear();
}

void read_param_comms(const Fields& args, CallFacts& facts) {
  facts.op = model::op_in_name(args.text("Collective name"));
  facts.dtype = dtype_named(args.text("dtype"));
  facts.in_elems = args.count("In msg nelems");
  facts.out_elems = args.count("Out msg nelems");
  facts.in_split_elems = parse_counts(args.text("In split size"));
  facts.out_split_elems = parse_counts(args.text("Out split size"));
  facts.sequence = args.count("Seq");
  if (traits(facts.op).has_peer) facts.peer = as_rank(args.count("Rank"));
  facts.group_size = as_rank(args.count("Group size"));
  facts.group_name = args.text("Process Group Name");
  if (facts.group_name.empty()) facts.group_name = args.text("Process Group ID");
  facts.group_description = args.text("Process Group Description");
  facts.group_ranks = args.text("Process Group Ranks");
}

void read_payload(const Fields& args, CallFacts& facts) {
  if (!args.text("op").empty()) facts.op = model::op_named(args.text("op"));
  facts.dtype = args.text("dtype");
  facts.bytes = args.count("bytes");
  facts.sequence = args.count("sequence");
  facts.peer = as_rank(args.count(args.text("root").empty() ? "peer" : "root"));
  facts.position = as_rank(args.count("rank"));
  facts.group_size = as_rank(args.count("ranks"));
  facts.group_name = args.text("communicator");
}

/// The bytes of "bf16[8,128]{1,0}", or of each part of a tuple of such.
void read_xla_shape(std::string_view shape, CallFacts& facts) {
  std::optional<std::int64_t> bytes;
  for (std::size_t open = shape.find('['); open != std::string_view::npos;
       open = shape.find('[', open + 1)) {
    const std::size_t name = shape.find_last_of("( ,", open) + 1;
    const auto type = model::element_type(shape.substr(name, open - name));
    if (!type) return;
    const auto elements = shape_elements(shape.substr(open, shape.find(']', open) + 1 - open));
    bytes = count_sum(bytes.value_or(0), count_product(elements, type->bytes));
    if (!bytes) return;
    facts.dtype = type->name;
  }
  (facts.op == Op::kReduceScatter ? facts.bytes_per_rank : facts.bytes) = bytes;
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

std::vector<std::int64_t> OperatorInputs::list_elements(std::size_t index) const {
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

std::optional<std::int64_t> OperatorInputs::elements(std::size_t index) const {
  // A scalar tensor has no extents, and nor has a list whose shapes were not recorded.
  if (shape(index) == "[]" && !model::element_type(type(index))) return std::nullopt;
  const std::vector<std::int64_t> sizes = list_elements(index);
  return sizes.empty() ? shape_elements(shape(index)) : count_sum(0, calls::total_of(sizes));
}

FactSource source_of(const Role& role) {
  const Category category = role.category;
  if (!role.is_range()) return FactSource::kPlumbing;
  if (category == Category::kWeftCall || category == Category::kWeftComm) return FactSource::kWeft;
  if (role.device) return FactSource::kNone;
  if (category == Category::kPython) {
    return role.is(Tag::kModule) ? FactSource::kNone : FactSource::kPlumbing;
  }
  if (role.is(Tag::kCollectiveOperator)) return FactSource::kOperator;
  if (role.is(Tag::kParamComms)) return FactSource::kParamComms;
  if (role.is(Tag::kBackendRange) || role.is(Tag::kHostCollective))
    return FactSource::kBackendRange;
  if (role.is(Tag::kNccl)) return FactSource::kNcclRange;
  if (role.is(Tag::kFusedRange)) return FactSource::kFusedRange;
  if (role.is(Tag::kSymmetricOperator)) return FactSource::kSymmetricOperator;
  const bool plumbing = category == Category::kRuntime || role.is(Tag::kFunctionalCollective) ||
                        role.is(Tag::kProfilerStep);
  return plumbing ? FactSource::kPlumbing : FactSource::kNone;
}

std::optional<std::int64_t> CallArguments::bytes_of_elements() const {
  const auto type = model::element_type(dtype);
  return type ? count_product(std::max(in_elems, out_elems), type->bytes) : std::nullopt;
}

void CallFacts::fill_from(const CallFacts& other) {
  const auto fill = [](auto& own, const auto& theirs) {
    if (own == std::decay_t<decltype(own)>{}) own = theirs;
  };
  fill(op, other.op);
  fill(dtype, other.dtype);
  fill(bytes, other.bytes);
  fill(bytes_per_rank, other.bytes_per_rank);
  fill(in_elems, other.in_elems);
  fill(out_elems, other.out_elems);
  fill(in_split_elems, other.in_split_elems);
  fill(out_split_elems, other.out_split_elems);
  fill(sequence, other.sequence);
  fill(peer, other.peer);
  fill(position, other.position);
  fill(group_size, other.group_size);
  fill(group_name, other.group_name);
  fill(group_description, other.group_description);
  fill(group_ranks, other.group_ranks);
}

CallFacts read_facts(const RankView& view, EventId event, std::string_view args) {
  CallFacts facts{{.op = view.role_of(event).op}};
  const Fields fields(args);
  switch (source_of(view.role_of(event))) {
    case FactSource::kWeft:
      read_payload(fields, facts);
      break;
    case FactSource::kNcclRange:
      read_payload(fields, facts);
      // NCCL's `count` is one rank's part in these.
      if (!traits(facts.op).in_place) std::swap(facts.bytes, facts.bytes_per_rank);
      break;
    case FactSource::kOperator:
      read_operator(OperatorInputs(fields), facts);
      break;
    case FactSource::kParamComms:
      read_param_comms(fields, facts);
      break;
    case FactSource::kBackendRange:
      read_backend_range(OperatorInputs(fields), facts);
      read_message_ends(view.label_of(event).name, facts);
      break;
    default:
      read_fused_range(OperatorInputs(fields), facts);
  }
  return facts;
}

CallFacts read_device_facts(const Role& role, std::string_view args) {
  CallFacts facts;
  const auto mentions = [&](std::string_view key) { return args.find(key) != args.npos; };
  if (role.category == Category::kXla) {
    const Fields fields(args);
    facts.op = role.op;
    // The shape of a start also holds its operands and buffers.
    if (!role.is(Tag::kAsyncStart)) read_xla_shape(fields.text("shape_with_layout"), facts);
    facts.group_size = xla_group_size(fields.text("long_name"));
  } else if (mentions("\"Collective name\"")) {
    read_param_comms(Fields(args), facts);
  } else if (mentions("\"hlo_op\"") && is_xla_collective(Fields(args).text("hlo_op"))) {
    facts.op = model::op_in_name(Fields(args).text("hlo_op"));
  } else if (mentions("\"bytes\"")) {
    facts.bytes = Fields(args).count("bytes");
  }
  return facts;
}

}  // namespace weft::analysis
