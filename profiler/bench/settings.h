#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "profiler/bench/flags.h"
#include "weft/dtype.h"

namespace weft::bench {

struct Op;

/// A way to run an op. Each is checked and timed by itself.
enum class Form : std::uint8_t {
  kOutOfPlace,  ///< A fused op takes the path that the library chooses.
  kInPlace,
  kGemmAlone,
  kUnfused,
  kFused,
};
inline constexpr std::size_t kFormCount = 5;

/// Each rank multiplies m x k by k x n in all.
struct GemmShape {
  std::int64_t m = 0;
  std::int64_t n = 0;
  std::int64_t k = 0;
};

/// One size of a sweep: a row of the table.
struct Point {
  std::int64_t bytes = 0;  ///< nccl-tests' size: the larger of the collective's two buffers.
  std::int64_t count = 0;  ///< nccl-tests' count: elements in the smaller one.
  GemmShape shape;         ///< Fused ops only.
};

struct Settings {
  const Op* op = nullptr;
  int ranks = 2;
  std::string backend = "shm";
  DType dtype = DType::kFloat32;
  std::optional<ReduceOp> reduce_op;  ///< Empty for an op that reduces nothing.
  std::vector<Point> points;          ///< At least one; the largest is last.
  std::int64_t iterations = 20;
  std::int64_t warmups = 1;
  bool symmetric = false;
  double link_bytes_per_s = 0;  ///< 0 unless paced.
  std::vector<Form> traced;     ///< Empty for no trace.

  /// "500 MB/s".
  std::optional<std::string> paced_link() const;
};

/// Throws Error(kInvalidArgument) for flags that no rank could run with.
Settings make_settings(const Flags& flags);

}  // namespace weft::bench
