#pragma once

#include "profiler/bench/memory.h"
#include "profiler/bench/patterns.h"
#include "profiler/bench/workload.h"

namespace weft::bench {

/// An op from one buffer to another, of up to Point::bytes each. As in nccl-tests, both have room
/// for the largest size, and calls at a smaller one move through it.
class BufferWorkload : public Workload {
 public:
  BufferWorkload(Communicator& comm, const Settings& settings);

  void select(const Point& point, Form form) final;
  void fill(std::uint64_t seed) final;
  void rotate() final;

 protected:
  /// In elements. The offsets hold in place, where the two buffers start at one address.
  struct Layout {
    std::int64_t in_count = 0;
    std::int64_t out_count = 0;
    std::int64_t in_offset = 0;
    std::int64_t out_offset = 0;
  };

  /// Called by select(), for point().
  virtual Layout lay_out() { return {point_.count, point_.count}; }

  /// In out(), which should hold the ranks' inputs from `first` on, reduced.
  std::int64_t wrong_in_reduction(std::uint64_t seed, std::size_t first = 0) const;
  std::int64_t wrong_in_copy(std::uint64_t seed, ConstBuffer part, int rank,
                             std::size_t first = 0) const;

  Communicator& comm() const { return comm_; }
  const Settings& settings() const { return settings_; }
  const Point& point() const { return point_; }
  ReduceOp reduce_op() const { return point_.reduce_op.value_or(ReduceOp::kSum); }
  Buffer in() const { return in_.slice(shift_, in_.count); }
  Buffer out() const { return out_.slice(shift_, out_.count); }

 private:
  Pattern pattern(std::uint64_t seed) const;

  Communicator& comm_;
  const Settings& settings_;
  Memory memory_;
  std::int64_t room_bytes_;
  Region first_;
  Region second_;
  Point point_;
  Buffer in_;
  Buffer out_;
  std::int64_t stride_ = 0;  ///< These three are in elements.
  std::int64_t last_shift_ = 0;
  std::int64_t shift_ = 0;
};

Point fit_whole_elements(const Settings& settings, const Point& wanted);
/// A part for each rank, rounded down to 16 bytes as in nccl-tests.
Point fit_equal_parts(const Settings& settings, const Point& wanted);

}  // namespace weft::bench
