#pragma once

#include <functional>
#include <optional>
#include <string>

#include "profiler/bench/venue.h"
#include "profiler/cli/verb.h"
#include "storage/model/run.h"

/// What `bench` and `replay` share: both run on ranks, perhaps a launcher's.
namespace weft::cli {

/// All ranks of a launcher meet the same bad flag, and rank 0 tells it. The others linger, because
/// the launcher ends every rank once one has failed.
bool leave_bad_usage_to_rank_zero();

/// Returns the exit code of `verb`, whose bad usage only rank 0 throws.
int telling_bad_usage_once(const std::function<int()>& verb);

/// The lines of a table's heading that say where and how the ranks ran.
std::string venue_lines(const bench::Venue& venue, const Options& asked);

/// "Saved as NAME in STORE.", or that nothing was.
std::string saved_text(std::optional<std::int64_t> id, const model::Run& run,
                       const Context& context);

}  // namespace weft::cli
