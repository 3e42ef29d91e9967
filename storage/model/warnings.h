#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace weft::model {

/// Every code that this weft gives a warning. Programs match on them, so none is ever renamed.
inline constexpr auto kWarningCodes = std::to_array<std::string_view>({
    // Reading traces.
    "broken_stream",
    "captures_joined",
    "copy_left_out",
    "cut_off",
    "damaged_event",
    "damaged_header",
    "duplicate_rank",
    "event_limit",
    "groups_cut_off",
    "impossible_time",
    "missing_duration",
    "missing_name",
    "missing_ranks",
    "negative_duration",
    "no_device_rows",
    "not_a_rank",
    "opaque_graph",
    "rank_guessed",
    "repaired_event",
    "repaired_header",
    "several_jobs",
    "skipped_file",
    "stray_kernels",
    "time_base_guessed",
    "trailing_text",
    "unknown_category",
    "unknown_payload",
    "unknown_phase",
    "unknown_thread",
    "unmatched_begin",
    "unmatched_end",
    "zero_time",
    // Capture.
    "cupti_in_use",
    "cut_short",
    "damaged_spool",
    "dropped_gpu_records",
    "gpu_not_captured",
    "lost_events",
    "shortened",
    "unfinished_gpu_work",
    "unfinished_range",
    "unknown_name",
    "unknown_record",
    // Opening a run, and choosing a part.
    "ambiguous_source",
    "no_timeline",
    "old_figures",
    "rank_without_step",
    "steps_by_time",
    "unused_rule",
    "user_rule",
    "work_without_step",
    // Matching calls.
    "clocks_aligned",
    "empty_ranks",
    "groups_from_streams",
    "inferred_groups",
    "matched_by_time",
    "messages_by_time",
    "one_rank",
    "partly_matched",
    "probable_collective",
    "unknown_clocks",
    "unknown_groups",
    // Hangs.
    "finished_mismatch",
    "impossible_finish",
    "members_inferred",
    "stale_dump",
    "states_unknown",
    "still_running",
    "unplaced_call",
    "unreadable_dump",
    // What if.
    "assumed_latency",
    "nothing_changed",
    "predicted",
    // Comparing runs.
    "broken_capture",
    "different_backend",
    "different_basis",
    "different_devices",
    "different_load",
    "different_pacing",
    "different_points",
    "different_ranks",
    "different_work",
    "different_world_size",
    "lost_communication",
    "no_work",
    "short_capture",
    "whole_traces",
    // Benchmarks.
    "bench_failed",
    "not_captured",
    "shared_gpu",
    "wrong_results",
    // Replay. It also has "as_" before the name of each op that it replays as another.
    "as_bytes",
    "assumed_waits",
    "block_groups",
    "derived_groups",
    "derived_messages",
    "derived_splits",
    "equal_splits",
    "first_root",
    "guessed_groups",
    "job_size",
    "left_out",
    "no_sizes",
    "no_times",
    "one_buffer",
    "postponed",
    "replay_failed",
    "ring",
    "unknown_rank",
    "whole_groups",
});

/// One of kWarningCodes. Any other text does not compile.
struct WarningCode {
  consteval WarningCode(const char* code)
      : text(kWarningCodes.at(std::ranges::find(kWarningCodes, code) - kWarningCodes.begin())) {}

  std::string_view text;
};

/// A repair, a guess or a loss. It is stored with the run and shown wherever its figures are.
struct Warning {
  std::string code;  ///< Text, since a stored run or an export may have one of another release's.
  std::int64_t count = 1;
  std::string message;  ///< Describes the first case.

  bool is(WarningCode wanted) const { return code == wanted.text; }
};

/// Adds to the count of the warning with its code, or starts one. A count of 0 starts none.
void add_warning(std::vector<Warning>& warnings, Warning warning);

inline void add_warning(std::vector<Warning>& warnings, WarningCode code, std::string_view message,
                        std::int64_t count = 1) {
  add_warning(warnings, {std::string(code.text), count, std::string(message)});
}

}  // namespace weft::model
