#pragma once

#include <filesystem>
#include <functional>
#include <span>
#include <vector>

#include "storage/model/run.h"

/// What the readers share to make, join and split ranks.
namespace weft::readers {

// Attributes of a rank, beside those in model::attribute.
inline constexpr const char* kDeviceAttribute = "device";  ///< If its file holds several ranks.
inline constexpr const char* kProcessAttribute = "process";
inline constexpr const char* kDistributedAttribute = "distributed_info";
inline constexpr const char* kTimeBaseAttribute = "base_time_ns";
inline constexpr const char* kCutOffAttribute = "cut_off_at_byte";
/// The file of `weft export` that it was read from. Only until take_copies().
inline constexpr const char* kExportedIn = "exported_in";
/// Only until settle_numbers(). See leave_to_place().
inline constexpr const char* kPlacedAttribute = "numbered_by_place";

std::filesystem::path file_of(const model::Rank& rank);

/// Its number, or else the one in the name of its file, if it has that file to itself.
std::optional<int> likely_number(const model::Rank& rank);

/// Marks a rank whose file gives it an order among its devices, but no number.
void leave_to_place(model::Rank& rank);

/// `test` of each label, by id, so that a rule about names need not run for each event.
std::vector<char> test_labels(const model::LabelTable& labels, bool (*test)(const model::Label&));

/// Gives each event the category that `category_of` returns for it, unless that is empty.
void recategorise(model::Rank& rank, model::LabelTable& labels,
                  const std::function<std::string_view(std::size_t event)>& category_of);

/// Adds the labels of `from` to `into`, and returns their ids there.
std::vector<model::LabelId> merge_labels(const model::LabelTable& from, model::LabelTable& into);

/// Moves the ranks and warnings of `part` to `into`. `added` sees each rank there, in memory.
void merge_runs(model::Run part, model::Run& into,
                const std::function<void(model::Rank&)>& added = {});

/// Removes and returns the ranks whose flags are set.
std::vector<model::Rank> take_ranks(model::Run& run, const std::vector<bool>& flags);

/// Appends `more`, whose args are sealed. `tracks` has the new id of each of its tracks.
void append_events(model::Events& events, const model::Events& more,
                   std::span<const model::TrackId> tracks);
/// The same for a rank of the same run. Tracks with the same ids become one.
void append_events(model::Rank& rank, const model::Rank& other);

/// Appends each event to the rank that `place` returns, if any. `place` sets its track there.
void deal_events(const model::Events& events,
                 const std::function<model::Rank*(model::Event&, std::string_view args)>& place);

/// For a track in split_rank(): a launch goes with its work, and the rest to the first part.
inline constexpr std::size_t kAnyPart = SIZE_MAX;

/// Makes `count` ranks, which are left to place. Each event goes to the part of its track, once
/// `adjust` has seen it: that spares a pass over the compressed args.
std::vector<model::Rank> split_rank(
    const model::Rank& whole, std::size_t count, const std::vector<std::size_t>& part_of_track,
    const std::function<void(model::Event&, std::string_view args)>& adjust = {});

}  // namespace weft::readers
