#include "profiler/import/spool_nccl.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "profiler/import/spool_records.h"

namespace weft::readers {
namespace {

constexpr std::uint64_t kFirstNcclSchema = 1 << 24;
constexpr std::string_view kNcclReduceOp = "reduce_op";

/// From NCCL 2.25: the communicator's hash, a second 64-bit word in some, then 32-bit numbers.
/// From 2.18 to 2.24 there is no hash, and the sizes tell the two apart.
struct NcclLayout {
  std::uint64_t schema = 0;
  std::string_view op;  ///< If not empty, the second word is the size of the call's `count`.
  std::array<std::string_view, 5> numbers;
  bool has_parent = false;  ///< Then the second word is the parent's hash.

  std::size_t number_count() const {
    return static_cast<std::size_t>(std::find(numbers.begin(), numbers.end(), "") -
                                    numbers.begin());
  }
  std::size_t size_bytes() const {
    return 8 * (1 + (has_parent || !op.empty() ? 1 : 0) + (number_count() + 1) / 2);
  }
  std::size_t old_size_bytes() const {
    return op.empty() ? 4 * number_count() : size_bytes() - sizeof(std::uint64_t);
  }
};

constexpr std::array<std::string_view, 5> kNcclMember = {"ranks", "rank", "device"};
constexpr std::array<NcclLayout, 20> kNcclLayouts = {{
    {0, "", kNcclMember},  // CommInitRank
    {1, "", {"ranks"}},    // CommInitAll
    {2, "", kNcclMember},  // CommDestroy
    {3, "", kNcclMember},  // CommAbort
    {4, "all_gather", {}},
    {5, "all_reduce", {kNcclReduceOp}},
    {6, "broadcast", {"root"}},
    {7, "reduce_scatter", {kNcclReduceOp}},
    {8, "reduce", {"root", kNcclReduceOp}},
    {9, "send", {"peer"}},
    {10, "recv", {"peer"}},
    {11, "", kNcclMember},                                        // CommInitRankConfig
    {12, "", kNcclMember},                                        // CommInitRankScalable
    {13, "", {"ranks", "rank", "device", "color", "key"}, true},  // CommSplit
    {14, "", {}},                                                 // CommFinalize
    {15, "", {"ranks", "rank", "device", "excluded"}},            // CommShrink
    {16, "all_to_all", {}},
    {17, "gather", {"root"}},
    {18, "scatter", {"root"}},
    {19, "", kNcclMember},  // CommRevoke
}};

void write_nccl_number(model::JsonWriter& args, std::string_view key, std::int64_t number) {
  // In the order of ncclRedOp_t. Larger numbers are operators that the program made.
  constexpr std::array<std::string_view, 5> kOps = {"sum", "prod", "max", "min", "avg"};
  if (key == kNcclReduceOp && number >= 0 && number < std::ssize(kOps)) {
    args.field(key, kOps.at(static_cast<std::size_t>(number)));
  } else {
    args.field(key, number);
  }
}

}  // namespace

bool write_nccl_payload(model::JsonWriter& args, std::uint64_t schema, std::string_view payload) {
  const auto* layout = std::find_if(kNcclLayouts.begin(), kNcclLayouts.end(), [&](const auto& one) {
    return kFirstNcclSchema + one.schema == schema;
  });
  if (layout == kNcclLayouts.end() || payload.empty()) return false;
  const bool is_old = !layout->has_parent && layout->old_size_bytes() == payload.size();
  if (!is_old && layout->size_bytes() != payload.size()) return false;

  SpoolCursor fields(payload);
  const auto next_hash = [&] { return fmt::format("0x{:016x}", fields.take<std::uint64_t>()); };
  if (!is_old) args.field("communicator", next_hash());
  if (layout->has_parent) args.field("parent_communicator", next_hash());
  if (!layout->op.empty()) {
    args.field("op", layout->op).field("bytes", fields.take<std::uint64_t>());
  }
  for (std::size_t i = 0; i < layout->number_count(); ++i) {
    const bool is_swapped = is_old && layout->numbers == kNcclMember && i < 2;
    write_nccl_number(args, layout->numbers.at(is_swapped ? 1 - i : i),
                      fields.take<std::int32_t>());
  }
  return true;
}

}  // namespace weft::readers
