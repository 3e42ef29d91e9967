#include "core/runtime/call_info.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>
#include <charconv>
#include <set>

namespace weft::core {

const char* name_of(Op op) {
  constexpr std::array kNames = {"connect",
                                 "split",
                                 "allocate",
                                 "barrier",
                                 "all_reduce",
                                 "all_reduce_coalesced",
                                 "all_gather",
                                 "reduce_scatter",
                                 "broadcast",
                                 "reduce",
                                 "gather",
                                 "scatter",
                                 "all_to_all",
                                 "all_to_all_single",
                                 "all_gather_matmul",
                                 "matmul_reduce_scatter",
                                 "pass_q_decode",
                                 "send",
                                 "recv",
                                 "sendrecv",
                                 "subgroup",
                                 "signal",
                                 "wait_signal"};
  static_assert(kNames.size() == static_cast<std::size_t>(Op::kWaitSignal) + 1);
  return kNames.at(static_cast<std::size_t>(op));
}

CallInfo unpack_kind(std::uint64_t kind) {
  CallInfo call{.op = static_cast<Op>(kind & 0xFFU), .peer = static_cast<int>(kind >> 32U) - 1};
  if (const auto dtype = (kind >> 8U) & 0xFFU) call.dtype = static_cast<DType>(dtype - 1);
  if (const auto op = (kind >> 16U) & 0xFFU) call.reduce_op = static_cast<ReduceOp>(op - 1);
  return call;
}

std::string describe(const CallInfo& call) {
  std::string facts;
  const auto add = [&facts](const std::string& fact) {
    facts += (facts.empty() ? "" : ", ") + fact;
  };
  if (call.bytes >= 0) {
    add(fmt::format("{} bytes{}{}", call.bytes, call.dtype ? " of " : "",
                    call.dtype ? name_of(*call.dtype) : ""));
  }
  if (call.reduce_op) add(name_of(*call.reduce_op));
  if (call.peer >= 0)
    add(fmt::format("{} {}", is_collective(call.op) ? "root" : "peer", call.peer));
  return fmt::format("{} #{}{}", name_of(call.op), call.sequence,
                     facts.empty() ? "" : " (" + facts + ")");
}

Error call_error(const CallInfo& call, ErrorCode code, const std::string& problem) {
  return {code, fmt::format("{} #{} on rank {} of {}: {}", name_of(call.op), call.sequence,
                            call.rank, call.ranks, problem)};
}

Error mismatch_error(const CallInfo& call, int peer, const CallInfo& theirs) {
  const std::string difference =
      describe(call) == describe(theirs)
          ? fmt::format(
                "rank {} also called {}, but with other list lengths, shapes, options or "
                "kinds of memory",
                peer, describe(theirs))
          : fmt::format("rank {} called {}, but rank {} called {}", call.rank, describe(call), peer,
                        describe(theirs));
  return call_error(call, ErrorCode::kMismatch,
                    difference + ". All ranks must make the same calls in the same order.");
}

Error split_error(const CallInfo& call, int from, std::size_t sent, int to, std::size_t expected) {
  return call_error(call, ErrorCode::kMismatch,
                    fmt::format("rank {} sends {} elements to rank {}, which expects {}. Each "
                                "output must be as long as its sender's input.",
                                from, sent, to, expected));
}

Error timeout_error(const CallInfo& call, int peer, double seconds,
                    const std::string& whereabouts) {
  return call_error(
      call, ErrorCode::kTimeout,
      fmt::format("nothing from rank {} after {:g} s{}. Check that all ranks make the "
                  "same calls in the same order, or raise the timeout.",
                  peer, seconds, whereabouts.empty() ? "" : " (" + whereabouts + ")"));
}

Error unfinished_error(const CallInfo& call, double seconds) {
  return call_error(call, ErrorCode::kTimeout,
                    fmt::format("not finished after {:g} s. Check that all ranks make the same "
                                "calls in the same order, or raise the timeout.",
                                seconds));
}

std::string global_ranks_note(std::string_view message, const std::string& group,
                              std::span<const int> global_ranks) {
  constexpr std::string_view kWord = "rank ";
  std::set<std::size_t> named;
  for (auto at = message.find(kWord); at != std::string_view::npos; at = message.find(kWord)) {
    message.remove_prefix(at + kWord.size());
    std::size_t rank = global_ranks.size();
    const char* const end = std::from_chars(message.begin(), message.end(), rank).ptr;
    const bool is_global = std::string_view(end, message.end()).starts_with(" of the job");
    if (is_global) return "";
    if (rank < global_ranks.size()) named.insert(rank);
  }
  std::vector<std::string> pairs;
  bool differs = false;
  for (const std::size_t rank : named) {
    differs = differs || std::cmp_not_equal(global_ranks[rank], rank);
    pairs.push_back(fmt::format("rank {} is global rank {}", rank, global_ranks[rank]));
  }
  return differs ? fmt::format(" In '{}', {}.", group, fmt::join(pairs, ", ")) : "";
}

}  // namespace weft::core
