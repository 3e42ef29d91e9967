#pragma once

#include <functional>
#include <optional>

#include "profiler/record/session.h"
#include "weft/communicator.h"
#include "weft/error.h"

/// What jobs have in common, whether weft or a launcher starts their ranks.
namespace weft::bench {

/// Pins the process, makes SIGINT and SIGTERM interrupt it, joins the job and runs `body`. Returns
/// what went wrong, of which the other ranks have then been told.
std::optional<Error> run_as_rank(const Membership& member, const Options& options,
                                 const std::function<void(Communicator&)>& body);

enum class Capture : std::uint8_t { kNone, kOwn, kOtherTool };

/// A tool that is injected already, through NVTX or CUDA, keeps its place.
Capture choose_capture(bool wanted);

/// A run with every rank. Where there is no timeline although one was wanted, a warning says why.
model::Run assemble_run(const record::Session& session, const readers::ClockOffsets& offsets,
                        int ranks, Capture capture, bool failed);

}  // namespace weft::bench
