#include <map>

#include "profiler/analysis/collectives/calls.h"
#include "profiler/analysis/collectives/fields.h"
#include "profiler/analysis/collectives/ops.h"

namespace weft::analysis {

void add_marked_splits(const RankView& view, FoundCalls& found) {
  std::map<std::pair<std::string_view, std::optional<std::int64_t>>, Call*> calls;
  for (std::size_t i = 0; i < found.calls.size(); ++i) {
    Call& call = found.calls[i];
    if (!call.op.starts_with("all_to_all") || call.in_elems || !call.sequence) continue;
    calls[{found.hints[i].group, call.sequence}] = &call;
  }
  if (calls.empty()) return;
  const model::Events& events = view.rank.events;
  model::ArgsReader reader(events.args);
  for (model::EventId event = 0; event < events.size(); ++event) {
    const model::Label& label = view.label_of(event);
    if (label.phase != model::Phase::kInstant || !label.name.ends_with("_split")) continue;
    const Fields args(reader.at(event));
    const auto found_call = calls.find({args.text("communicator"), args.count("sequence")});
    const auto type = element_type(args.text("dtype"));
    if (found_call == calls.end() || !type) continue;
    Call& call = *found_call->second;
    const bool is_input = label.name == "in_split";
    const std::int64_t elements = args.count("bytes").value_or(0) / type->bytes;
    (is_input ? call.in_split_elems : call.out_split_elems).push_back(elements);  // By peer.
    std::optional<std::int64_t>& total = is_input ? call.in_elems : call.out_elems;
    total = count_sum(total.value_or(0), elements);
  }
}

}  // namespace weft::analysis
