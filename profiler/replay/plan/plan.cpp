#include "profiler/replay/plan/plan.h"

#include <algorithm>
#include <array>

namespace weft::replay {

const char* op_name(Op op) {
  constexpr std::array kNames = {"all_reduce", "all_reduce_coalesced",
                                 "all_gather", "reduce_scatter",
                                 "all_to_all", "all_to_all_single",
                                 "broadcast",  "reduce",
                                 "send",       "recv",
                                 "barrier"};
  return kNames.at(static_cast<std::size_t>(op));
}

std::int64_t Plan::bytes(const Signature& signature) {
  return std::max(signature.in_elems, signature.out_elems) *
         static_cast<std::int64_t>(size_of(signature.dtype));
}

}  // namespace weft::replay
