#include "tests/conformance/rig.h"

#include <fmt/format.h>

#include <cmath>
#include <cstring>
#include <thread>

namespace weft::conformance {
namespace {

std::vector<std::byte> encode(const Values& values, DType dtype) {
  std::vector<std::byte> bytes(values.size() * size_of(dtype));
  visit_any_dtype(dtype, [&]<typename T>(T) {
    auto* const elements = reinterpret_cast<T*>(bytes.data());
    for (std::size_t i = 0; i < values.size(); ++i) elements[i] = element_cast<T>(values[i]);
  });
  return bytes;
}

Values decode(const std::vector<std::byte>& bytes, DType dtype) {
  Values values(bytes.size() / size_of(dtype));
  visit_any_dtype(dtype, [&]<typename T>(T) {
    const auto* const elements = reinterpret_cast<const T*>(bytes.data());
    for (std::size_t i = 0; i < values.size(); ++i) values[i] = element_cast<double>(elements[i]);
  });
  return values;
}

bool shares_memory(std::string_view backend) { return backend == "shm" || backend == "cuda"; }

}  // namespace

DeviceAccess host_access() {
  return {
      .allocate = [](std::size_t bytes) { return std::shared_ptr<void>(malloc(bytes), free); },
      .copy = [](void* to, const void* from, std::size_t bytes) { std::memcpy(to, from, bytes); },
      .make_stream = [] { return Stream(); }};
}

DeviceAccess gpu_access(Communicator& comm) {
  const auto allocate = [&comm](std::size_t bytes) {
    const auto memory = std::make_shared<GpuBuffer>(comm, bytes, DType::kUInt8);
    return std::shared_ptr<void>(memory, memory->view().data);
  };
  // CUDA tells by the addresses which end is on the host.
  const auto copy_bytes = [&comm](void* to, const void* from, std::size_t bytes) {
    copy(comm, {to, bytes, DType::kUInt8, Device::kCuda},
         {from, bytes, DType::kUInt8, Device::kCuda});
  };
  return {Device::kCuda, allocate, copy_bytes, [&comm] { return make_cuda_stream(comm); }};
}

Rig::Rig(Communicator& communicator, unsigned seed, DeviceAccess access)
    : comm(communicator),
      rank(comm.rank()),
      ranks(comm.size()),
      access_(std::move(access)),
      seed_(seed),
      shared_random_(seed),
      own_random_(seed * 977 + rank),
      stream_(access_.make_stream()),
      has_symmetric_memory_(shares_memory(comm.backend(access_.device))) {}

std::size_t Rig::pick_count(DType dtype, std::size_t largest_bytes) {
  const int kind = pick(16);
  if (kind < 2) return 0;
  if (kind < 7) return 1 + pick(14);
  const std::size_t bytes = kind < 15 ? std::min<std::size_t>(largest_bytes, 9000) : largest_bytes;
  return (bytes - pick(static_cast<int>(bytes * 3 / 4) + 1)) / size_of(dtype);
}

Values Rig::pick_values(std::size_t count, DType dtype) {
  const double odd_one = dtype == DType::kUInt8 || dtype == DType::kBool ? 0 : -1;
  const std::array<double, 4> choices = {1, dtype == DType::kBool ? 0.0 : 2.0, odd_one, 1};
  Values values(count);
  for (double& value : values) value = choices.at((shared_random_() >> 8U) % choices.size());
  return values;
}

std::vector<Values> Rig::pick_inputs(std::size_t count, DType dtype) {
  std::vector<Values> inputs(ranks);
  for (int source = 0; source < ranks; ++source) {
    inputs[source] = pick_values(count, dtype);
    if (source < 6) continue;  // Six 2s are as many as a product in int8 can take.
    for (double& value : inputs[source]) value = std::min(value, 1.0);
  }
  return inputs;
}

double Rig::tolerance(ReduceOp op, DType dtype, double largest) const {
  const bool scales_exactly = (ranks & (ranks - 1)) == 0;
  if (rounds_in_rank_order() || op != ReduceOp::kAvg || !is_floating(dtype) || scales_exactly)
    return 0;
  constexpr std::array kDigits = {53, 24, 11, 8};
  return std::ldexp(largest * (ranks + 2), -kDigits.at(static_cast<std::size_t>(dtype)));
}

void Rig::stagger() {
  if (own_random_() % 3 != 0) return;
  std::this_thread::sleep_for(std::chrono::microseconds(own_random_() % 400));
}

Array Rig::upload(const Values& values, DType dtype, bool symmetric) {
  const std::vector<std::byte> bytes = encode(values, dtype);
  Array array;
  if (symmetric) {
    const auto memory =
        std::make_shared<SymmetricBuffer>(comm, values.size(), dtype, access_.device);
    array = {memory->local(), memory};
  } else if (!bytes.empty()) {
    array.owner = access_.allocate(bytes.size());
  }
  if (!symmetric) array.buffer = {array.owner.get(), values.size(), dtype, access_.device};
  if (!bytes.empty()) access_.copy(array.buffer.data, bytes.data(), bytes.size());
  return array;
}

Array Rig::blank(std::size_t count, DType dtype, bool symmetric) {
  return upload(Values(count, is_floating(dtype) ? NAN : 111), dtype, symmetric);
}

Values Rig::download(ConstBuffer buffer) const {
  std::vector<std::byte> bytes(buffer.bytes());
  if (!bytes.empty()) access_.copy(bytes.data(), buffer.data, bytes.size());
  return decode(bytes, buffer.dtype);
}

void Rig::expect(ConstBuffer buffer, const Values& expected, const std::string& what,
                 double tolerance) const {
  require(buffer.count == expected.size(), what + " has the wrong length");
  const Values found = download(buffer);
  const Values wanted = decode(encode(expected, buffer.dtype), buffer.dtype);
  for (std::size_t i = 0; i < found.size(); ++i) {
    if (found[i] == wanted[i] || std::abs(found[i] - wanted[i]) <= tolerance) continue;
    require(false, fmt::format("{}: {} element {} of {} is {}, not {}", what, name_of(buffer.dtype),
                               i, found.size(), found[i], wanted[i]));
  }
}

void Rig::require(bool condition, const std::string& what) const {
  if (condition) return;
  throw std::runtime_error(fmt::format("{} (rank {} of {} on {}, seed {})", what, rank, ranks,
                                       comm.backend(access_.device), seed_));
}

Values reduced(const std::vector<Values>& inputs, ReduceOp op, DType dtype) {
  Values result = inputs[0];
  for (std::size_t i = 0; i < result.size(); ++i) {
    for (std::size_t source = 1; source < inputs.size(); ++source) {
      const double value = inputs[source][i];
      if (op == ReduceOp::kSum || op == ReduceOp::kAvg) result[i] += value;
      if (op == ReduceOp::kProd) result[i] *= value;
      if (op == ReduceOp::kMin) result[i] = std::min(result[i], value);
      if (op == ReduceOp::kMax) result[i] = std::max(result[i], value);
    }
    if (op == ReduceOp::kAvg) result[i] /= static_cast<double>(inputs.size());
    if (!is_floating(dtype)) result[i] = std::trunc(result[i]);
  }
  return result;
}

Values joined(const std::vector<Values>& parts) {
  Values all;
  for (const Values& part : parts) all.insert(all.end(), part.begin(), part.end());
  return all;
}

Values part_of(const Values& values, std::size_t first, std::size_t count) {
  return {values.data() + first, values.data() + first + count};
}

}  // namespace weft::conformance
