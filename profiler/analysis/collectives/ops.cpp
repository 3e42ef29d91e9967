#include "profiler/analysis/collectives/ops.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <initializer_list>
#include <string>

namespace weft::analysis {
namespace {

struct OpSpelling {
  std::string_view letters;
  std::string_view op;
};

// The first that a name contains wins.
constexpr auto kOpSpellings = std::to_array<OpSpelling>({
    {"fusedallgather", "all_gather_matmul"},
    {"matmulreducescatter", "matmul_reduce_scatter"},
    {"allreducecoalesced", "all_reduce_coalesced"},
    {"allreduce", "all_reduce"},
    {"crossdevicereduce", "all_reduce"},
    {"allgather", "all_gather"},
    {"reducescatter", "reduce_scatter"},
    {"alltoallbase", "all_to_all_single"},
    {"alltoallv", "all_to_all_single"},
    {"alltoall", "all_to_all"},
    {"internode", "all_to_all"},  // DeepEP's dispatch and combine.
    {"intranode", "all_to_all"},
    {"elasticdispatch", "all_to_all"},
    {"elasticcombine", "all_to_all"},
    {"hybridepdispatch", "all_to_all"},
    {"hybridepcombine", "all_to_all"},
    {"moea2a", "all_to_all"},
    {"sendrecv", "sendrecv"},
    {"collectivepermute", "sendrecv"},
    {"memcpyptop", "peer_copy"},
    {"memcpyp2p", "peer_copy"},
    {"broadcast", "broadcast"},
    {"bcast", "broadcast"},
    {"barrier", "barrier"},
    {"send", "send"},
    {"recv", "recv"},
    {"scatter", "scatter"},
    {"gather", "gather"},
    {"reduce", "reduce"},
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

bool is_among(std::string_view op, std::initializer_list<std::string_view> ops) {
  return std::find(ops.begin(), ops.end(), op) != ops.end();
}

}  // namespace

std::string_view op_in_name(std::string_view name) {
  if (name.find("userbuffers_fp16_sum_inplace_gpu") != name.npos) {
    if (name.find("_ag") != name.npos) return "all_gather";
    return name.find("_rs") != name.npos ? "reduce_scatter" : "all_reduce";
  }
  std::string letters;
  for (const unsigned char letter : name) {
    if (std::isalnum(letter) != 0) letters += static_cast<char>(std::tolower(letter));
  }
  for (const OpSpelling& spelling : kOpSpellings) {
    if (letters.find(spelling.letters) != std::string::npos) return spelling.op;
  }
  return {};
}

std::string_view op_family(std::string_view op) {
  if (op == "all_reduce_coalesced") return "all_reduce";
  return op == "all_to_all_single" ? "all_to_all" : op;
}

bool is_message_op(std::string_view op) {
  return is_among(op, {"send", "recv", "sendrecv", "signal", "wait_signal", "peer_copy"});
}

bool is_synchronising_op(std::string_view op) {
  return is_among(op_family(op),
                  {"all_reduce", "all_gather", "reduce_scatter", "all_to_all", "barrier"});
}

bool has_common_size(std::string_view op) {
  return !is_among(op_family(op), {"all_to_all", "sendrecv", "gather", "scatter", "barrier"});
}

bool has_peer(std::string_view op) {
  return is_among(
      op, {"send", "recv", "broadcast", "reduce", "gather", "scatter", "signal", "wait_signal"});
}

std::optional<double> bus_factor(std::string_view op, std::optional<int> ranks) {
  if (is_message_op(op) || op == "broadcast" || op == "reduce") return 1;
  if (!ranks || *ranks < 1 || op == kUnknownOp) return std::nullopt;
  const double others_share = (*ranks - 1.0) / *ranks;
  return is_among(op_family(op), {"all_reduce", "pass_q_decode"}) ? 2 * others_share : others_share;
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

}  // namespace weft::analysis
