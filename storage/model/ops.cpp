#include "storage/model/ops.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <string>

namespace weft::model {
namespace {

constexpr auto kOps = std::to_array<OpTraits>({
    {.op = Op::kUnknown, .name = "unknown"},
    {.op = Op::kAllGather, .name = "all_gather", .synchronises = true, .gathers = true},
    {.op = Op::kAllGatherCoalesced,
     .name = "all_gather_coalesced",
     .family = Op::kAllGather,
     .synchronises = true,
     .gathers = true},
    {.op = Op::kAllGatherMatmul, .name = "all_gather_matmul", .gathers = true, .is_fused = true},
    {.op = Op::kAllReduce,
     .name = "all_reduce",
     .synchronises = true,
     .in_place = true,
     .reduces = true,
     .passes = 2},
    {.op = Op::kAllReduceCoalesced,
     .name = "all_reduce_coalesced",
     .family = Op::kAllReduce,
     .synchronises = true,
     .in_place = true,
     .reduces = true,
     .passes = 2},
    {.op = Op::kAllToAll, .name = "all_to_all", .synchronises = true, .sizes_differ = true},
    {.op = Op::kAllToAllSingle,
     .name = "all_to_all_single",
     .family = Op::kAllToAll,
     .synchronises = true,
     .sizes_differ = true},
    {.op = Op::kAllocate, .name = "allocate"},
    {.op = Op::kBarrier, .name = "barrier", .synchronises = true, .sizes_differ = true},
    {.op = Op::kBroadcast, .name = "broadcast", .has_peer = true, .in_place = true},
    {.op = Op::kConnect, .name = "connect"},
    {.op = Op::kGather, .name = "gather", .has_peer = true, .sizes_differ = true},
    {.op = Op::kMatmulReduceScatter,
     .name = "matmul_reduce_scatter",
     .scatters = true,
     .reduces = true,
     .is_fused = true},
    {.op = Op::kPassQDecode, .name = "pass_q_decode", .passes = 2},
    {.op = Op::kPeerCopy, .name = "peer_copy", .is_message = true, .in_place = true},
    {.op = Op::kRecv, .name = "recv", .is_message = true, .has_peer = true, .in_place = true},
    {.op = Op::kReduce, .name = "reduce", .has_peer = true, .in_place = true, .reduces = true},
    {.op = Op::kReduceScatter,
     .name = "reduce_scatter",
     .synchronises = true,
     .scatters = true,
     .reduces = true},
    {.op = Op::kReduceScatterCoalesced,
     .name = "reduce_scatter_coalesced",
     .family = Op::kReduceScatter,
     .synchronises = true,
     .scatters = true,
     .reduces = true},
    {.op = Op::kScatter, .name = "scatter", .has_peer = true, .sizes_differ = true},
    {.op = Op::kSend, .name = "send", .is_message = true, .has_peer = true, .in_place = true},
    {.op = Op::kSendRecv,
     .name = "sendrecv",
     .is_message = true,
     .sizes_differ = true,
     .in_place = true},
    {.op = Op::kSignal, .name = "signal", .is_message = true, .has_peer = true, .in_place = true},
    {.op = Op::kSplit, .name = "split"},
    {.op = Op::kWaitSignal,
     .name = "wait_signal",
     .is_message = true,
     .has_peer = true,
     .in_place = true},
});
static_assert(std::ranges::is_sorted(kOps, {}, &OpTraits::op) &&
                  kOps.size() == static_cast<std::size_t>(kOps.back().op) + 1,
              "One row for each Op, in its order");

struct OpSpelling {
  std::string_view letters;
  Op op = Op::kUnknown;
};

// The first that a name contains wins.
constexpr auto kOpSpellings = std::to_array<OpSpelling>({
    {"fusedallgather", Op::kAllGatherMatmul},
    {"matmulreducescatter", Op::kMatmulReduceScatter},
    {"allreducecoalesced", Op::kAllReduceCoalesced},
    {"allreduce", Op::kAllReduce},
    {"crossdevicereduce", Op::kAllReduce},
    {"allgather", Op::kAllGather},
    {"reducescatter", Op::kReduceScatter},
    {"alltoallbase", Op::kAllToAllSingle},
    {"alltoallv", Op::kAllToAllSingle},
    {"alltoall", Op::kAllToAll},
    {"internode", Op::kAllToAll},  // DeepEP's dispatch and combine.
    {"intranode", Op::kAllToAll},
    {"elasticdispatch", Op::kAllToAll},
    {"elasticcombine", Op::kAllToAll},
    {"hybridepdispatch", Op::kAllToAll},
    {"hybridepcombine", Op::kAllToAll},
    {"moea2a", Op::kAllToAll},
    {"sendrecv", Op::kSendRecv},
    {"collectivepermute", Op::kSendRecv},
    {"memcpyptop", Op::kPeerCopy},
    {"memcpyp2p", Op::kPeerCopy},
    {"broadcast", Op::kBroadcast},
    {"bcast", Op::kBroadcast},
    {"barrier", Op::kBarrier},
    {"send", Op::kSend},
    {"recv", Op::kRecv},
    {"scatter", Op::kScatter},
    {"gather", Op::kGather},
    {"reduce", Op::kReduce},
});

struct TypeSpellings {
  ElementType type;
  std::array<std::string_view, 5> others;
};

constexpr auto kTypeSpellings = std::to_array<TypeSpellings>({
    {{"float32", 4}, {"float", "Float", "f32"}},
    {{"bfloat16", 2}, {"BFloat16", "bf16"}},
    {{"float16", 2}, {"Half", "f16"}},
    {{"float64", 8}, {"double", "Double", "f64"}},
    {{"int64", 8}, {"long", "long int", "long long", "Long", "s64"}},
    {{"int32", 4}, {"int", "Int", "s32"}},
    {{"int16", 2}, {"short", "short int", "Short", "s16"}},
    {{"int8", 1}, {"signed char", "Char", "s8"}},
    {{"uint8", 1}, {"unsigned char", "Byte", "u8"}},
    {{"uint16", 2}, {"short unsigned int", "unsigned short", "UInt16", "u16"}},
    {{"uint32", 4}, {"unsigned int", "UInt32", "u32"}},
    {{"uint64", 8}, {"long unsigned int", "unsigned long", "UInt64", "u64"}},
    {{"bool", 1}, {"Bool", "pred"}},
    {{"float8_e4m3", 1}, {"Float8_e4m3fn", "Float8_e4m3fnuz", "f8e4m3fn", "float8_e4m3fn"}},
    {{"float8_e5m2", 1}, {"Float8_e5m2", "Float8_e5m2fnuz", "f8e5m2"}},
    {{"float8_e8m0", 1}, {"Float8_e8m0fnu", "f8e8m0fnu"}},
    {{"float4_e2m1_x2", 1}, {"Float4_e2m1fn_x2"}},  // An element is a pair.
    {{"complex32", 4}, {"complex<c10::Half>", "ComplexHalf"}},
    {{"complex64", 8}, {"complex<float>", "ComplexFloat", "c64"}},
    {{"complex128", 16}, {"complex<double>", "ComplexDouble", "c128"}},
});

}  // namespace

const OpTraits& traits(Op op) { return kOps.at(static_cast<std::size_t>(op)); }

Op op_named(std::string_view name) {
  const auto* found = std::ranges::find(kOps, name, &OpTraits::name);
  return found == kOps.end() ? Op::kUnknown : found->op;
}

Op op_in_name(std::string_view name) {
  if (name.find("userbuffers_fp16_sum_inplace_gpu") != name.npos) {
    if (name.find("_ag") != name.npos) return Op::kAllGather;
    return name.find("_rs") != name.npos ? Op::kReduceScatter : Op::kAllReduce;
  }
  std::string letters;
  for (const unsigned char letter : name) {
    if (std::isalnum(letter) != 0) letters += static_cast<char>(std::tolower(letter));
  }
  for (const OpSpelling& spelling : kOpSpellings) {
    if (letters.find(spelling.letters) != std::string::npos) return spelling.op;
  }
  return Op::kUnknown;
}

std::optional<double> bus_factor(Op op, std::optional<int> ranks) {
  if (traits(op).is_message || op == Op::kBroadcast || op == Op::kReduce) return 1;
  if (!ranks || *ranks < 1 || op == Op::kUnknown) return std::nullopt;
  return traits(op).passes * ((*ranks - 1.0) / *ranks);
}

std::optional<ElementType> element_type(std::string_view spelling) {
  if (spelling.starts_with("c10::")) spelling.remove_prefix(5);
  if (spelling.empty()) return std::nullopt;
  for (const TypeSpellings& known : kTypeSpellings) {
    if (spelling == known.type.name ||
        std::find(known.others.begin(), known.others.end(), spelling) != known.others.end()) {
      return known.type;
    }
  }
  return std::nullopt;
}

}  // namespace weft::model
