// What the NCCL stand-in runs on a stream. It rounds as NCCL may: at each step, in an order that
// differs from element to element, with an average scaled first.

#include <algorithm>
#include <cstdio>
#include <cstring>
#include <optional>
#include <set>

#include "tests/support/gpu/nccl_fabric.h"
#include "tests/support/gpu/simulator.h"
#include "weft/half.h"

namespace weft::sim::nccl {
namespace {

// In the order of ncclRedOp_t.
enum Reduction { kSum, kProd, kMax, kMin, kAvg };

std::optional<DType> dtype_for(int type) {
  // In the order of ncclDataType_t.
  constexpr std::array<std::optional<DType>, 10> kTypes = {
      DType::kInt8, DType::kUInt8,   DType::kInt32,   std::nullopt,    DType::kInt64,
      std::nullopt, DType::kFloat16, DType::kFloat32, DType::kFloat64, DType::kBFloat16};
  return type >= 0 && type < std::ssize(kTypes) ? kTypes[type] : std::nullopt;
}

/// A signature and then the data.
struct Transfer {
  Pipe* pipe = nullptr;
  bool is_send = false;
  Signature signature;
  std::vector<std::byte> bytes;
  std::size_t done = 0;

  std::byte* data() { return bytes.data() + sizeof(Signature); }
};

Transfer make_transfer(Member& member, const Signature& signature, int peer, bool is_send,
                       const void* data, std::size_t bytes) {
  auto& pipes = member.fabric->pipes[signature.function == Function::kSendRecv ? 1 : 0];
  Transfer transfer{is_send ? &pipes[member.rank][peer] : &pipes[peer][member.rank], is_send,
                    signature, std::vector<std::byte>(sizeof(Signature) + bytes)};
  std::memcpy(transfer.bytes.data(), &signature, sizeof(signature));
  if (is_send && bytes > 0) std::memcpy(transfer.data(), data, bytes);
  return transfer;
}

bool advance(Transfer& transfer) {
  Pipe& pipe = *transfer.pipe;
  auto& position = transfer.is_send ? pipe.written : pipe.read;
  const std::size_t held = pipe.written - pipe.read;
  const std::size_t at = position % pipe.ring.size();
  const std::size_t bytes = std::min({transfer.bytes.size() - transfer.done, pipe.ring.size() - at,
                                      transfer.is_send ? pipe.ring.size() - held : held});
  std::byte* const own = transfer.bytes.data() + transfer.done;
  std::memcpy(transfer.is_send ? &pipe.ring[at] : own, transfer.is_send ? own : &pipe.ring[at],
              bytes);
  position += bytes;
  transfer.done += bytes;
  return bytes > 0;
}

bool is_as_expected(const Transfer& transfer) {
  Signature found;
  std::memcpy(&found, transfer.bytes.data(), sizeof(found));
  return transfer.done < sizeof(found) || found == transfer.signature;
}

bool complete(Member& member, std::vector<Transfer>& transfers) {
  while (!member.is_aborted && !member.has_mismatch) {
    std::set<std::pair<Pipe*, bool>> busy;
    bool moved = false;
    for (Transfer& transfer : transfers) {
      if (transfer.done == transfer.bytes.size()) continue;
      if (busy.emplace(transfer.pipe, transfer.is_send).second) moved |= advance(transfer);
      if (!is_as_expected(transfer)) member.has_mismatch = true;
    }
    if (busy.empty()) return true;
    if (!moved) pause();
  }
  return false;
}

template <typename Number>
Number combine(Number a, Number b, int op) {
  if (op == kProd) return a * b;
  if (op == kMax) return std::max(a, b);
  return op == kMin ? std::min(a, b) : a + b;
}

template <typename T>
void reduce(const std::vector<const std::byte*>& inputs, const Signature& signature, T* out) {
  using Number = std::conditional_t<std::is_integral_v<T>, std::int64_t, double>;
  const auto rounded = [](Number value) { return element_cast<Number>(element_cast<T>(value)); };
  const auto ranks = static_cast<Number>(inputs.size());
  const bool scales_first = signature.op == kAvg && !std::is_integral_v<T>;
  const Number scale = scales_first ? rounded(1 / ranks) : 1;
  for (std::size_t i = 0; i < signature.count; ++i) {
    Number total = 0;
    for (std::size_t step = 0; step < inputs.size(); ++step) {
      const T input = reinterpret_cast<const T*>(inputs[(i + step) % inputs.size()])[i];
      const Number value = rounded(element_cast<Number>(input) * scale);
      total = step == 0 ? value : rounded(combine(total, value, signature.op));
    }
    out[i] = element_cast<T>(signature.op == kAvg && !scales_first ? total / ranks : total);
  }
}

// Every rank hears from every other, if only its signature.
void run_collective(Member& member, const Operation& operation) {
  const Signature& signature = operation.signature;
  const Function function = signature.function;
  const std::size_t bytes = signature.count * element_bytes(signature.type);
  const auto bytes_between = [&](int from, int to) {
    const bool is_idle = (function == Function::kBroadcast && from != signature.root) ||
                         (function == Function::kReduce && to != signature.root);
    return is_idle ? 0 : bytes;
  };
  std::vector<Transfer> transfers;
  std::vector<const std::byte*> inputs;
  for (int peer = 0; peer < member.ranks; ++peer) {
    const std::byte* const part = static_cast<const std::byte*>(operation.in) +
                                  (function == Function::kReduceScatter ? peer * bytes : 0);
    transfers.push_back(
        make_transfer(member, signature, peer, true, part, bytes_between(member.rank, peer)));
    transfers.push_back(
        make_transfer(member, signature, peer, false, nullptr, bytes_between(peer, member.rank)));
    inputs.push_back(transfers.back().data());
  }
  if (!complete(member, transfers) || bytes == 0) return;
  if (function == Function::kBroadcast) {
    std::memcpy(operation.out, inputs[signature.root], bytes);
  } else if (function == Function::kAllGather) {
    for (int peer = 0; peer < member.ranks; ++peer) {
      std::memcpy(static_cast<std::byte*>(operation.out) + peer * bytes, inputs[peer], bytes);
    }
  } else if (function != Function::kReduce || member.rank == signature.root) {
    visit_dtype(dtype_for(signature.type).value_or(DType::kUInt8),
                [&]<typename T>(T) { reduce(inputs, signature, static_cast<T*>(operation.out)); });
  }
}

}  // namespace

std::size_t element_bytes(int type) {
  const std::optional<DType> dtype = dtype_for(type);
  return dtype ? size_of(*dtype) : 0;
}

void run_group(Member& member, const std::vector<Operation>& operations) {
  std::vector<Transfer> messages;
  std::vector<void*> destinations;
  for (const Operation& operation : operations) {
    const Signature& signature = operation.signature;
    if (signature.function != Function::kSendRecv) {
      run_collective(member, operation);
    } else if (signature.count > 0) {
      messages.push_back(make_transfer(member, signature, operation.peer, operation.in != nullptr,
                                       operation.in,
                                       signature.count * element_bytes(signature.type)));
      destinations.push_back(operation.out);
    }
  }
  if (!complete(member, messages)) return;
  for (std::size_t index = 0; index < messages.size(); ++index) {
    Transfer& message = messages[index];
    if (message.is_send) continue;
    std::memcpy(destinations[index], message.data(), message.bytes.size() - sizeof(Signature));
  }
}

}  // namespace weft::sim::nccl
