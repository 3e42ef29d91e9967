#pragma once

#include "profiler/record/session.h"
#include "weft/communicator.h"

namespace weft::job {

/// Brings a launcher's ranks' spools and clock offsets into rank 0's session. The calls are
/// collective.
class TraceGatherer {
 public:
  explicit TraceGatherer(const record::Session& session) : session_(session) {}

  void start(Communicator& comm);
  void gather(Communicator& comm, bool is_last);
  const readers::ClockOffsets& offsets() const { return offsets_; }

 private:
  void compare_clocks(Communicator& comm);

  const record::Session& session_;
  readers::ClockOffsets offsets_;
};

}  // namespace weft::job
