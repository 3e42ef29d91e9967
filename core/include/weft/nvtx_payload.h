#pragma once

#include <array>
#include <cstdint>

/// What weft's NVTX ranges carry, for tools that read them. This header needs no library.
namespace weft::nvtx {

inline constexpr const char* kDomain = "weft";

/// The payload's static schema id within kDomain. A range has payloadType NVTX_PAYLOAD_TYPE_EXT
/// and points to one nvtxPayloadData_t, which is valid only during the push.
inline constexpr std::uint64_t kSchemaId = (std::uint64_t{1} << 24) + 1;

/// A range's NVTX category.
enum class Category : std::uint32_t {
  kCall = 1,       ///< Encloses or queues work, and is none itself: a fused op, an iteration.
  kCommunication,  ///< A collective or a transfer, or compute standing still for one.
  kCompute,        ///< A GEMM, a reduction, attention.
  kCopy,           ///< A copy within one rank.
  kWait,           ///< A side stream with nothing to do yet.
};

/// Indexed by Category.
inline constexpr std::array<const char*, 6> kCategoryNames = {
    "", "weft_call", "weft_comm", "weft_compute", "weft_copy", "weft_wait"};

/// Later releases only append fields, so read no more than nvtxPayloadData_t::size, and leave the
/// rest at their defaults. Texts end in a NUL, and are empty where they do not apply.
struct Payload {
  std::uint64_t communicator = 0;  ///< The same on all ranks of a group; 0 outside any call.
  std::uint64_t sequence = 0;      ///< Numbers a communicator's collectives, from 1.
  std::int64_t bytes = -1;         ///< nccl-tests' size for a collective, else what the work moves.
  std::int32_t rank = -1;          ///< Within the communicator. Here and below, -1 means none.
  std::int32_t ranks = -1;
  std::int32_t peer = -1;   ///< The other end, or the root.
  std::int32_t chunk = -1;  ///< Ties a fused op's transfer to the GEMM at its other end.
  std::array<char, 24> op{};
  std::array<char, 16> dtype{};
  std::array<char, 8> reduce_op{};
};

}  // namespace weft::nvtx
