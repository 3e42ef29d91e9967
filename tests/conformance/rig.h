#pragma once

#include <functional>
#include <random>
#include <string>
#include <vector>

#include "weft/weft.h"

/// What every back end must do, checked against plain references. A check runs on all ranks at
/// once, and throws std::runtime_error at the first wrong value.
namespace weft::conformance {

inline constexpr std::array kMovedDTypes = {DType::kFloat64,    DType::kFloat32, DType::kFloat16,
                                            DType::kBFloat16,   DType::kInt64,   DType::kInt32,
                                            DType::kInt8,       DType::kUInt8,   DType::kFloat8E4M3,
                                            DType::kFloat8E5M2, DType::kBool};

using Values = std::vector<double>;

/// How the checks reach a device. The defaults are for the host.
struct DeviceAccess {
  Device device = Device::kHost;
  std::function<std::shared_ptr<void>(std::size_t bytes)> allocate;
  /// Either end may be on the host. Blocks until done.
  std::function<void(void* to, const void* from, std::size_t bytes)> copy;
  std::function<Stream()> make_stream;
};

DeviceAccess host_access();
/// The communicator's GPU. It must outlive the result.
DeviceAccess gpu_access(Communicator& comm);

/// Elements on the rig's device.
struct Array {
  Buffer buffer;
  std::shared_ptr<void> owner;
};

/// One rank's part in a check.
class Rig {
 public:
  Rig(Communicator& communicator, unsigned seed, DeviceAccess access = host_access());

  Rig within(Communicator& group, unsigned seed) const { return {group, seed_ + seed, access_}; }

  Communicator& comm;
  const int rank;
  const int ranks;

  /// From 0 to `bound` - 1. All ranks draw the same numbers.
  int pick(int bound) { return static_cast<int>(shared_random_() % bound); }
  bool flip() { return pick(2) == 1; }
  /// Often 0 or tiny, seldom round, and now and then more than the back ends move at once.
  std::size_t pick_count(DType dtype, std::size_t largest_bytes = 600'000);
  /// Small whole numbers, so that sums and products over 8 ranks are exact in every type.
  Values pick_values(std::size_t count, DType dtype);
  /// pick_values() for each rank.
  std::vector<Values> pick_inputs(std::size_t count, DType dtype);
  /// Null, or this rank's stream.
  Stream* pick_stream() { return flip() ? &stream_ : nullptr; }
  /// Holds this rank back for a time of its own, so that ranks meet in every order.
  void stagger();
  Stream& stream() { return stream_; }
  void finish() { stream_.synchronize(); }

  /// NCCL promises only that all ranks get the same bits.
  bool rounds_in_rank_order() const { return comm.backend(access_.device) != "nccl"; }
  /// How far a reduction of whole numbers up to `largest` may be off: 0, but for NCCL's floating
  /// average, which rounds 1 / ranks, each scaled input and each sum.
  double tolerance(ReduceOp op, DType dtype, double largest = 2) const;

  bool has_symmetric_memory() const { return has_symmetric_memory_; }
  bool pick_symmetric() { return flip() && has_symmetric_memory_; }
  /// Collective if `symmetric`.
  Array upload(const Values& values, DType dtype, bool symmetric = false);
  /// Filled with a value that no result has.
  Array blank(std::size_t count, DType dtype, bool symmetric = false);
  Values download(ConstBuffer buffer) const;
  /// `expected` is first rounded to the buffer's type.
  void expect(ConstBuffer buffer, const Values& expected, const std::string& what,
              double tolerance = 0) const;
  void require(bool condition, const std::string& what) const;

 private:
  DeviceAccess access_;
  unsigned seed_;
  std::minstd_rand shared_random_;
  std::minstd_rand own_random_;
  Stream stream_;
  bool has_symmetric_memory_;
};

/// Element by element, as exact arithmetic gives it; an integer average rounds towards zero.
Values reduced(const std::vector<Values>& inputs, ReduceOp op, DType dtype);
Values joined(const std::vector<Values>& parts);
Values part_of(const Values& values, std::size_t first, std::size_t count);

}  // namespace weft::conformance
