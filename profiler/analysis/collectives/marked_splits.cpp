#include <map>

#include "profiler/analysis/args.h"
#include "profiler/analysis/collectives/calls.h"
#include "storage/model/ops.h"

namespace weft::analysis {

void add_marked_splits(const RankView& view, FoundCalls& found) {
  std::map<std::pair<std::string_view, std::optional<std::int64_t>>, Call*> calls;
  for (std::size_t i = 0; i < found.calls.size(); ++i) {
    Call& call = found.calls[i];
    if (op_family(call.op) != Op::kAllToAll || call.in_elems || !call.sequence) continue;
    calls[{found.hints[i].group, call.sequence}] = &call;
  }
  if (calls.empty()) return;
  const model::Events& events = view.events;
  model::ArgsReader reader(events.args);
  for (EventId event = 0; event < events.size(); ++event) {
    const bool is_input = view.role_of(event).is(Tag::kInSplit);
    if (!is_input && !view.role_of(event).is(Tag::kOutSplit)) continue;
    const Fields args(reader.at(event));
    const auto found_call = calls.find({args.text("communicator"), args.count("sequence")});
    const auto type = model::element_type(args.text("dtype"));
    if (found_call == calls.end() || !type) continue;
    Call& call = *found_call->second;
    const std::int64_t elements = args.count("bytes").value_or(0) / type->bytes;
    (is_input ? call.in_split_elems : call.out_split_elems).push_back(elements);  // By peer.
    std::optional<std::int64_t>& total = is_input ? call.in_elems : call.out_elems;
    total = count_sum(total.value_or(0), elements);
  }
}

}  // namespace weft::analysis
