#include "profiler/tables/frames/events.h"

#include <array>
#include <unordered_map>

#include "storage/model/columns.h"
#include "storage/model/text.h"

namespace weft::tables {
namespace {

using analysis::RankView;
using model::EventId;

const char* phase_name(model::Phase phase) {
  constexpr auto kNames = std::to_array(
      {"slice", "unfinished_slice", "instant", "flow_start", "flow_step", "flow_end", "counter"});
  return kNames.at(static_cast<std::size_t>(phase));
}

/// A rank's rows.
struct ChosenEvents {
  const RankView& view;
  std::vector<EventId> ids;

  template <typename Number, typename Get>
  CellArray array(CellType type, const Get& get) const {
    view.check_cancelled();
    std::vector<Number> numbers;
    model::reserve_column(numbers, ids.size());
    for (const EventId event : ids) numbers.push_back(get(event));
    CellArray made{.type = type, .size = ids.size()};
    made.keep(std::move(numbers));
    return made;
  }
};

std::vector<ChosenEvents> choose_events(const analysis::Analysis& analysis,
                                        const std::optional<std::string>& category) {
  std::vector<bool> is_wanted;
  for (const model::Label& label : analysis.run().labels) {
    is_wanted.push_back(!category || label.category == category ||
                        (category == "kernel" && model::is_kernel_category(label.category)));
  }
  const bool has_window = !analysis.selection().window.empty();
  std::vector<ChosenEvents> ranks;
  for (const RankView& view : analysis.ranks().views()) {
    if (!view.is_shown) continue;
    const analysis::Interval window =
        has_window ? analysis.on_own_clock(view.index, analysis.window()) : analysis::kAllTime;
    ranks.push_back({view, view.events_where([&](EventId event) {
                       return is_wanted[view.events.label[event]] && view.is_chosen(event) &&
                              view.time_of(event).touches(window);
                     })});
  }
  return ranks;
}

/// Declares the columns, each with a batch for each rank.
class EventColumns {
 public:
  EventColumns(std::vector<ChosenEvents> ranks, std::shared_ptr<const void> run_owner)
      : ranks_(std::move(ranks)), run_owner_(std::move(run_owner)) {}

  template <typename MakeBatch>
  void add(FrameColumn column, const MakeBatch& make) {
    for (const ChosenEvents& rank : ranks_) column.batches.push_back(make(rank));
    frame_.columns.push_back(std::move(column));
  }

  /// `make` gives model::kNoLink for null.
  template <typename MakeBatch>
  void add_numbers(const char* name, Unit unit, const char* description, const MakeBatch& make) {
    add({name, unit, CellType::kInt64, description}, [&](const ChosenEvents& rank) {
      CellArray batch = make(rank);
      for (std::size_t row = 0; row < batch.size; ++row) {
        if (batch.at<std::int64_t>(row) == model::kNoLink) batch.set_null(row);
      }
      return batch;
    });
  }

  void add_stored(const char* name, Unit unit, const char* description,
                  std::vector<std::int64_t> model::Events::*member) {
    add_numbers(name, unit, description, [&](const ChosenEvents& rank) {
      const std::vector<std::int64_t>& all = rank.view.events.*member;
      if (rank.ids.size() == all.size()) {
        return CellArray{.size = all.size(), .values = all.data(), .owner = run_owner_};
      }
      return rank.array<std::int64_t>(CellType::kInt64, [&](EventId event) { return all[event]; });
    });
  }

  /// Events of one rank with the same small number from `key_of` have the same text, so it is
  /// looked up once.
  template <typename KeyOf, typename TextOf>
  void add_coded(const char* name, Unit unit, const char* description, const KeyOf& key_of,
                 const TextOf& text_of) {
    constexpr std::int32_t kUnseen = -1;
    std::vector<Value> texts;
    std::unordered_map<std::string_view, std::int32_t> codes;
    add({name, unit, CellType::kCodedText, description}, [&](const ChosenEvents& rank) {
      std::vector<std::int32_t> by_key;
      return rank.array<std::int32_t>(CellType::kCodedText, [&](EventId event) {
        const auto key = static_cast<std::size_t>(key_of(rank.view, event));
        if (key >= by_key.size()) by_key.resize(key + 1, kUnseen);
        if (by_key[key] == kUnseen) {
          const std::string_view text = text_of(rank.view, event);
          const auto [entry, is_new] = codes.emplace(text, static_cast<std::int32_t>(texts.size()));
          if (is_new) texts.emplace_back(std::string(text));
          by_key[key] = entry->second;
        }
        return by_key[key];
      });
    });
    const auto dictionary = std::make_shared<const CellArray>(text_array(texts));
    for (CellArray& batch : frame_.columns.back().batches) batch.child = dictionary;
  }

  Frame take() { return std::move(frame_); }

 private:
  std::vector<ChosenEvents> ranks_;
  std::shared_ptr<const void> run_owner_;
  Frame frame_;
};

CellArray rank_batch(const ChosenEvents& rank) {
  const std::optional<int> number = rank.view.rank.number;
  return rank.array<std::int64_t>(CellType::kInt64,
                                  [&](EventId) { return number ? *number : model::kNoLink; });
}

CellArray step_batch(const ChosenEvents& rank, const analysis::RankSteps& found) {
  const std::vector<analysis::StepIndex> owners = find_all_owners(rank.view, found);
  return rank.array<std::int64_t>(CellType::kInt64, [&](EventId event) {
    return owners[event] == analysis::kNoStep ? model::kNoLink : found.steps[owners[event]].number;
  });
}

CellArray args_batch(const ChosenEvents& rank) {
  model::ArgsReader args(rank.view.events.args);
  CellArray batch{.type = CellType::kText, .size = rank.ids.size()};
  std::vector<std::int64_t> offsets = {0};
  for (const EventId event : rank.ids) {
    rank.view.check_cancelled();
    const std::string_view json = args.at(event);
    if (json.empty()) batch.set_null(offsets.size() - 1);
    batch.text += model::valid_utf8(json);
    offsets.push_back(std::ssize(batch.text));
  }
  batch.keep(std::move(offsets));
  return batch;
}

}  // namespace

Frame events_frame(const analysis::Analysis& analysis, const EventFilter& filter,
                   const std::shared_ptr<const void>& run_owner) {
  using enum Unit;
  using Text = std::string_view;
  const auto label = [](const RankView& view, EventId event) { return view.events.label[event]; };
  const auto track = [](const RankView& view, EventId event) { return view.events.track[event]; };
  const auto work = [](const RankView& view, EventId event) { return view.work[event]; };

  EventColumns columns(choose_events(analysis, filter.category), run_owner);
  columns.add_numbers("rank", kId, "Unknown if the trace states none", rank_batch);
  columns.add_numbers("step", kId, "For device work, the step of its launch", [&](auto& rank) {
    return step_batch(rank, analysis.steps().ranks[rank.view.index]);
  });
  columns.add_coded("name", kName, "As in the trace", label,
                    [](auto& view, EventId event) -> Text { return view.label_of(event).name; });
  columns.add_coded(
      "category", kWord, "As in the trace", label,
      [](auto& view, EventId event) -> Text { return view.label_of(event).category; });
  columns.add_coded("work", kWord, "communication, compute, copy, unknown or none", work,
                    [](auto& view, EventId event) { return work_name(view.work[event]); });
  columns.add_stored("start_ns", kId, "On the rank's own clock", &model::Events::start_ns);
  columns.add_stored("duration_ns", kNs, "Its length", &model::Events::duration_ns);
  columns.add_coded("process_id", kWord, "For device work, the device", track,
                    [&](auto& view, EventId event) -> Text {
                      return view.rank.tracks[track(view, event)].process_id;
                    });
  columns.add_coded("thread_id", kWord, "For device work, the stream", track,
                    [&](auto& view, EventId event) -> Text {
                      return view.rank.tracks[track(view, event)].thread_id;
                    });
  columns.add_stored("link", kId, "Joins a launch to its device work, or the parts of a flow",
                     &model::Events::link);
  columns.add_coded(
      "phase", kWord, "slice, unfinished_slice, instant, counter, or a part of a flow", label,
      [](auto& view, EventId event) { return phase_name(view.label_of(event).phase); });
  if (filter.with_args) columns.add({"args", kPhrase, CellType::kText, "As JSON"}, args_batch);
  return columns.take();
}

}  // namespace weft::tables
