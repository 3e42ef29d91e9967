#include "profiler/cli/warning_meanings.h"

#include <algorithm>
#include <array>

#include "storage/model/warnings.h"

namespace weft::cli {
namespace {

struct WarningMeaning {
  model::WarningCode code;
  std::string_view text;
};

// scripts/reference fails if a code is missing here.
constexpr auto kWarningMeanings = std::to_array<WarningMeaning>({
    // Reading traces.
    {"broken_stream",
     "The archive, or the gzip or zstd data, is cut off or damaged. What it gave until then is "
     "kept; after damage, some of that may be wrong."},
    {"captures_joined",
     "Several captures of one process were joined into one rank. The time between them counts for "
     "nothing."},
    {"copy_left_out",
     "Two files hold the same capture, such as a trace and its export. It is counted once."},
    {"cut_off", "The JSON ends early. The whole events before that are kept."},
    {"damaged_event",
     "A stretch of JSON was beyond repair, and was set aside up to the next event. The message "
     "gives its offset in the decompressed text."},
    {"damaged_header",
     "A stretch of the trace's header was beyond repair, and was set aside up to the next key."},
    {"duplicate_rank",
     "Two files or hosts claim one rank. Two hosts' spools are shown together, and a file whose "
     "rank was only guessed gets no number."},
    {"event_limit",
     "JAX stopped writing at its limit of about a million events. Capture fewer steps."},
    {"groups_cut_off", "An execution trace's list of process groups is cut off."},
    {"impossible_time",
     "An event has no usable time, or lies over a day from the middle 80% of events and over 100 "
     "times as far as those are spread. It is left out."},
    {"missing_duration", "A slice has no duration. It is kept with a duration of 0."},
    {"missing_name", "Device work has no name, so it cannot be recognised as communication."},
    {"missing_ranks",
     "Some of the job's ranks have no trace. One of them may have come last, so waits and "
     "bandwidths are lower bounds."},
    {"negative_duration", "A slice has a negative duration. It is kept with a duration of 0."},
    {"no_device_rows",
     "A JAX trace has no rows of a TPU or a GPU, as when the job ran on the CPU. It gives no "
     "figures."},
    {"not_a_rank",
     "A file beside the workers' has neither a rank nor device work, like a server's front end. It "
     "is left out."},
    {"opaque_graph",
     "A CUDA graph was traced as a whole, so its time counts as unknown. Give nsys "
     "--cuda-graph-trace=node."},
    {"rank_guessed", "The file states no rank, so the rank comes from its name."},
    {"repaired_event",
     "An event was invalid JSON, and was repaired: unescaped quotes, backslashes and control bytes "
     "are kept, NaN and missing values become null, and commas and braces are set right."},
    {"repaired_header",
     "The trace's header was invalid JSON, and was repaired in the same way as an event."},
    {"several_jobs",
     "Two processes state one rank, so the files are taken for separate jobs. The second job's "
     "rank numbers follow the first's."},
    {"skipped_file", "A file in the folder is not a trace that weft reads."},
    {"stray_kernels",
     "A device has too little of its process's kernel time to be a rank: under 1% of the "
     "busiest's, or under 25% if the file states one rank. Its kernels are drawn, and not "
     "counted."},
    {"time_base_guessed",
     "A cut-off file lost baseTimeNanoseconds, and takes the one that the other files share."},
    {"trailing_text", "What follows the trace in its file is no trace."},
    {"unknown_category",
     "A slice looks like device work, but weft does not know its category. It is kept, and no "
     "figure counts it."},
    {"unknown_payload", "An NVTX payload's header makes no sense. The event is kept without it."},
    {"unknown_phase", "An event's ph is one that weft does not read. It is left out."},
    {"unknown_thread",
     "An event in a file from `weft export` is on a thread of none of its ranks. It is left out."},
    {"unmatched_begin", "A range begins and never ends. It lasts until the trace ends."},
    {"unmatched_end", "A range ends that never began. It is left out."},
    {"zero_time", "An event starts at 0, over an hour from the other events. It is left out."},
    // Capture.
    {"cupti_in_use",
     "Another tool, such as torch.profiler or nsys, had CUPTI, which serves one at a time. The "
     "NVTX ranges are kept."},
    {"cut_short",
     "The process was killed, skipped its exit handlers or is still running. exec skips them, and "
     "so do the forked workers of Python's multiprocessing; no range is lost by that."},
    {"damaged_spool", "Part of a spool is missing or malformed, and is left out."},
    {"dropped_gpu_records", "CUPTI had no room for some records of GPU work."},
    {"gpu_not_captured",
     "CUPTI is missing, is not of CUDA 12 or 13, or refused. The message says which."},
    {"lost_events", "The disk or `ulimit -f` left no room for some events. The program ran on."},
    {"shortened", "A name was over 4096 bytes, or a payload over 1024, and was cut."},
    {"unfinished_gpu_work", "GPU work was in flight at exit, and is left out."},
    {"unfinished_range",
     "A range was still open. It lasts until its process exited, or else until the capture ended."},
    {"unknown_name", "The text of a name is missing from the spool."},
    {"unknown_record", "A newer weft wrote a record that this one does not know."},
    // Opening a run, and choosing a part.
    {"ambiguous_source",
     "The source is both a stored run and a path, and the run was taken. Write ./NAME for the "
     "path."},
    {"no_timeline",
     "The run has no events, as after `weft bench --no-trace`, so its figures of 0 mean nothing."},
    {"old_figures",
     "A run could not be analysed again, so its SQL tables keep earlier figures, or lack some."},
    {"rank_without_step", "A rank has none of the chosen steps."},
    {"steps_by_time",
     "A rank records no launches, so its device work goes to the step in which it starts."},
    {"unused_rule", "One of your rules matched nothing."},
    {"user_rule",
     "The figures follow a rule of yours about what counts as communication or compute."},
    {"work_without_step",
     "Device work whose launch was not captured belongs to no step, and is left out."},
    // Matching calls.
    {"clocks_aligned",
     "Ranks' clocks were moved to make their collectives end together. The message gives the "
     "largest move and the error."},
    {"empty_ranks",
     "Some ranks recorded no work, and are in no mean. In a diff, this makes the runs "
     "incomparable."},
    {"groups_from_streams",
     "The trace names no process groups, so streams whose calls end together were taken as one."},
    {"inferred_groups",
     "gloo names no process groups, so they were inferred from the order of the calls."},
    {"matched_by_time",
     "Collectives were matched by when they ended, since their order did not fit, as when events "
     "are lost."},
    {"messages_by_time", "Sends and receives that name no peer were matched by when they ended."},
    {"one_rank",
     "With one rank's trace, waiting cannot be told from transfer, and bandwidths are lower "
     "bounds."},
    {"partly_matched", "Some collectives lie outside some ranks' captures."},
    {"probable_collective",
     "A kernel that counts as compute starts apart on the ranks and ends together, as a collective "
     "does. The message has the rule that confirms it."},
    {"unknown_clocks", "No collective ties a rank's clock to the others'."},
    {"unknown_groups", "Too few ranks are here to infer gloo's process groups."},
    // Hangs.
    {"finished_mismatch",
     "Ranks made different calls, which finished. That is no hang, but the results may be wrong."},
    {"impossible_finish",
     "A call reads completed that another member never made. It is taken to have been aborted."},
    {"members_inferred",
     "The dumps or the log list no members of a group. They are the ranks that used it."},
    {"stale_dump",
     "A dump is far older than the others, so an earlier run left it. It is left out."},
    {"states_unknown",
     "The dumps do not tell a call that failed from one that finished. One that all members made "
     "alike is taken to have finished."},
    {"still_running", "Calls were unfinished when the dumps were taken, but no rank was held up."},
    {"unplaced_call",
     "An unfinished call has no known rank, number or peer. It is left out, or placed by the calls "
     "before it."},
    {"unreadable_dump",
     "A dump is cut off, damaged or misnamed. Its rank counts as one that left none."},
    // What if.
    {"assumed_latency",
     "The calls have about one size, so their latency cannot be fitted and is assumed: 12 us on a "
     "GPU and 60 us on a CPU, or a share of the call if it is under 2.4 MB or 250 kB."},
    {"nothing_changed", "A change found nothing to change, and was not applied."},
    {"predicted", "`weft whatif` made this run. It is a prediction, not a measurement."},
    // Comparing runs.
    {"broken_capture", "One run lost events, so the runs are incomparable."},
    {"different_backend", "The benchmarks ran on different back ends. A verdict is still given."},
    {"different_basis",
     "The work ran in different places (the CPU, a GPU or a simulated GPU), so the runs are "
     "incomparable."},
    {"different_devices",
     "The GPU models differ, so the runs are incomparable. Pass --anyway if the GPU is the "
     "change."},
    {"different_load",
     "A server's passes grew while its waits between them shrank, so its step times are "
     "incomparable."},
    {"different_pacing", "The links were paced differently, so the runs are incomparable."},
    {"different_points",
     "The sweeps differ in op, types or sizes. They are incomparable if no point matches."},
    {"different_ranks", "The number of traced ranks differs, so the runs are incomparable."},
    {"different_work",
     "Under half of a run's kernel time is in kernels that both runs have. They are incomparable "
     "if that is under a tenth in both."},
    {"different_world_size",
     "The jobs have different numbers of ranks, so the runs are incomparable."},
    {"lost_communication",
     "A rank of AFTER communicates in under half as many of its steps, so the runs are "
     "incomparable."},
    {"no_work", "One run has no work in the chosen part, so the runs are incomparable."},
    {"short_capture",
     "A rank of AFTER has under half as many steps, so the runs are incomparable."},
    {"whole_traces",
     "The runs are compared as whole traces, which may differ in length. A verdict is still "
     "given."},
    // Benchmarks.
    {"bench_failed",
     "The benchmark did not finish. The finished sizes and the trace so far were saved."},
    {"not_captured",
     "The run has no timeline, as when another tool had set NVTX_INJECTION64_PATH and got the "
     "ranges."},
    {"shared_gpu", "Some ranks shared a GPU. Results were checked, but timings mean nothing."},
    {"wrong_results", "The check found elements with a wrong value."},
    // Replay.
    {"as_bytes", "Types that weft cannot reduce are replayed as the same number of bytes."},
    {"assumed_waits",
     "The trace shows no wait for an asynchronous call. It is awaited before the next blocking "
     "call or step, at most 16 calls later."},
    {"block_groups",
     "Only a group's size is known, so its members are taken to be neighbouring ranks."},
    {"derived_groups", "With one rank's file, groups that this rank is not in make no calls."},
    {"derived_messages",
     "With one rank's file, only the messages to and from this rank are replayed."},
    {"derived_splits",
     "With one rank's file, the others send it in an all-to-all what it received, and send each "
     "other what it sent them."},
    {"equal_splits",
     "An all-to-all's splits are unknown, so it moves the largest rank's size in equal parts."},
    {"first_root", "A call's root is unknown, and is taken to be its group's first member."},
    {"guessed_groups",
     "No file shows which group a gloo call used, so it runs in the largest that fits."},
    {"job_size",
     "The trace does not state the job's size, so it is taken from the calls. --ranks sets it."},
    {"left_out",
     "Calls whose peers are unknown, or that are no collective or message, are not replayed."},
    {"no_sizes",
     "Calls whose size is unknown on some rank are not replayed. Capture with record_shapes=True."},
    {"no_times", "The folder's other traces gave no times for the execution traces' calls."},
    {"one_buffer",
     "Only the total of a coalesced all-reduce is known, so it is replayed with one buffer."},
    {"postponed",
     "Some asynchronous calls are issued later than in the job, since their peers reach them "
     "later."},
    {"replay_failed", "The replay did not finish."},
    {"ring", "The peers of sendrecv calls are unknown, so they are replayed as a ring."},
    {"unknown_rank",
     "Neither the file's name nor its calls tell its rank, which is taken to be 0."},
    {"whole_groups", "A group's members are unknown, so it is taken to hold all ranks."},
});

}  // namespace

std::string_view warning_meaning(std::string_view code) {
  const auto* const found = std::ranges::find(
      kWarningMeanings, code, [](const WarningMeaning& meaning) { return meaning.code.text; });
  return found == kWarningMeanings.end() ? "" : found->text;
}

}  // namespace weft::cli
