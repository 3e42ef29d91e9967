#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <tuple>

#include "profiler/replay/plan/stages.h"
#include "storage/model/text.h"

namespace weft::replay {
namespace {

constexpr std::string_view kMismatchAdvice =
    "A job that does this hangs or mixes up its data. If the captures only start or end at "
    "different calls, choose whole steps with --steps.";

bool have_one_type(const Signature& a, const Signature& b) {
  return a.dtype == b.dtype && a.recorded_dtype == b.recorded_dtype;
}

class CallMatcher {
 public:
  explicit CallMatcher(const Draft& draft)
      : draft_(draft), plan_(draft.plan()), collectives_(plan_.groups.size()) {
    for (int rank = 0; rank < draft.size(); ++rank) {
      for (std::uint32_t call = 0; call < plan_.ranks[rank].size(); ++call) sort_in({rank, call});
    }
  }

  /// Of several faults it reports the earliest, since the others often follow from that.
  Matching match() && {
    for (std::uint32_t group = 0; group < collectives_.size(); ++group) match_collectives(group);
    for (const auto& entry : channels_) match_messages(entry.second);
    if (fault_.empty()) return std::move(matching_);
    for (const model::Warning& warning : plan_.assumptions) {
      if (warning.code == "cut_off")
        draft_.refuse(fmt::format("{}. The cause may be this: {}.", fault_, warning.message));
    }
    draft_.refuse(fmt::format("{}. {}", fault_, kMismatchAdvice));
  }

 private:
  struct Channel {
    std::vector<Participant> sends;
    std::vector<Participant> recvs;
  };

  const Signature& signature(Participant one) const {
    return plan_.signature(plan_.ranks[one.rank][one.call]);
  }

  std::string words(Participant one) const {
    return fmt::format("call {} of rank {} is {}", one.call, one.rank,
                       call_words(plan_, signature(one)));
  }

  /// Returns false, for its callers to pass on.
  bool fail(Participant where, std::string fault) {
    if (fault_.empty() || where.call < fault_call_) {
      fault_ = std::move(fault);
      fault_call_ = where.call;
    }
    return false;
  }

  void sort_in(Participant one) {
    const Signature& call = signature(one);
    if (!is_message(call.op)) return collectives_[call.group][one.rank].push_back(one.call);
    const int peer = plan_.groups[call.group].ranks[call.peer];
    if (call.op == Op::kSend) {
      channels_[{call.group, one.rank, peer}].sends.push_back(one);
    } else {
      channels_[{call.group, peer, one.rank}].recvs.push_back(one);
    }
  }

  void add_operation(const std::vector<Participant>& participants) {
    matching_.participants.insert(matching_.participants.end(), participants.begin(),
                                  participants.end());
    matching_.starts.push_back(matching_.participants.size());
  }

  void match_collectives(std::uint32_t group) {
    std::vector<Participant> present;
    std::vector<int> absent;
    for (std::size_t turn = 0;; ++turn) {
      present.clear();
      for (const int rank : plan_.groups[group].ranks) {
        const std::vector<std::uint32_t>& calls = collectives_[group][rank];
        if (turn < calls.size()) {
          present.push_back({rank, calls[turn]});
        } else {
          absent.push_back(rank);
        }
      }
      if (present.empty()) return;
      if (!absent.empty()) {
        fail(present[0],
             fmt::format("{}, which is never joined by {} {}, after {} collectives of that group",
                         words(present[0]), absent.size() == 1 ? "rank" : "ranks",
                         rank_words(absent), turn));
        return;
      }
      if (!agree(present) || (is_all_to_all(signature(present[0]).op) && !splits_agree(present)))
        return;
      add_operation(present);
    }
  }

  static bool are_one_call(const Signature& a, const Signature& b) {
    if (!is_all_to_all(a.op)) return &a == &b || a == b;
    return a.op == b.op && a.recorded_op == b.recorded_op && have_one_type(a, b);
  }

  bool agree(const std::vector<Participant>& members) {
    const auto is_like = [&](Participant model) {
      return
          [this, model](Participant one) { return are_one_call(signature(model), signature(one)); };
    };
    const auto other = std::find_if_not(members.begin(), members.end(), is_like(members[0]));
    if (other == members.end()) return true;
    const auto side = [&](Participant model) {
      std::vector<int> ranks;
      for (const Participant one : members) {
        if (is_like(model)(one)) ranks.push_back(one.rank);
      }
      return ranks.size() == 1
                 ? words(model)
                 : fmt::format("{} (as on ranks {})", words(model), rank_words(ranks));
    };
    return fail(members[0],
                fmt::format("the ranks disagree: {}, but {}", side(members[0]), side(*other)));
  }

  bool splits_agree(const std::vector<Participant>& members) {
    for (std::size_t from = 0; from < members.size(); ++from) {
      const Signature& sender = signature(members[from]);
      for (std::size_t to = 0; to < members.size(); ++to) {
        const Signature& receiver = signature(members[to]);
        if (sender.in_parts[to] == receiver.out_parts[from]) continue;
        return fail(members[from],
                    fmt::format("the ranks disagree: {} and sends {} elements to rank {} (input "
                                "splits {}), but call {} of rank {} "
                                "expects {} from rank {} (output splits {})",
                                words(members[from]), sender.in_parts[to], members[to].rank,
                                list_words(sender.in_parts), members[to].call, members[to].rank,
                                receiver.out_parts[from], members[from].rank,
                                list_words(receiver.out_parts)));
      }
    }
    return true;
  }

  void match_messages(const Channel& channel) {
    const std::size_t pairs = std::min(channel.sends.size(), channel.recvs.size());
    for (std::size_t turn = 0; turn < pairs; ++turn) {
      const Participant send = channel.sends[turn];
      const Participant recv = channel.recvs[turn];
      if (!have_one_type(signature(send), signature(recv)) ||
          signature(send).in_elems != signature(recv).out_elems) {
        fail(send, fmt::format("the ranks disagree: {}, but {}", words(send), words(recv)));
        return;
      }
      add_operation({send, recv});
    }
    if (channel.sends.size() > pairs) {
      fail(channel.sends[pairs], words(channel.sends[pairs]) + ", which that rank never receives");
    } else if (channel.recvs.size() > pairs) {
      fail(channel.recvs[pairs], words(channel.recvs[pairs]) + ", which that rank never sends");
    }
  }

  const Draft& draft_;
  const Plan& plan_;
  std::vector<std::map<int, std::vector<std::uint32_t>>> collectives_;  // By group and rank.
  std::map<std::tuple<std::uint32_t, int, int>, Channel> channels_;  // By group, sender, receiver.
  Matching matching_;
  std::string fault_;
  std::uint32_t fault_call_ = 0;
};

}  // namespace

Matching match_calls(const Draft& draft) { return CallMatcher(draft).match(); }

}  // namespace weft::replay
