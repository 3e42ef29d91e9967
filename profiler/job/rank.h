#pragma once

#include <functional>
#include <optional>
#include <string>

#include "storage/model/progress.h"
#include "storage/model/run.h"
#include "weft/annotations.h"
#include "weft/communicator.h"

/// What a rank of a job works with, whoever started it.
namespace weft::job {

/// A range over work whose calls are not traced, so that a fault there still shows where each rank
/// was. It leaves annotations off.
class Stage {
 public:
  explicit Stage(const std::string& what);

 private:
  std::optional<Annotation> range_;
};

/// For a run that went well, whose traced calls they would dwarf.
void drop_stages(model::Run& run);

/// Pauses or resumes the capture of GPU work, if weft's own library is recording this process.
void set_gpu_capture(bool on);

struct Rank {
  Communicator& comm;
  std::string input;  ///< From Job::input.
  /// Rank 0's reports go into the Outcome, even if the job fails later. Others' are dropped.
  std::function<void(const std::string&)> report = [](const std::string& /*bytes*/) {};
  /// Collective. Hands rank 0 the trace so far: after a fault nothing can travel.
  std::function<void()> checkpoint = [] {};
  model::Progress progress = [](std::string_view /*activity*/, double /*fraction*/) {};
  std::optional<Stage> stage;

  /// Collective. Ends the stage, and captures `work`, which must wait for what it queues.
  void trace(const std::function<void()>& work);
  /// Collective. How long `work` takes, from a barrier.
  double time_us(const std::function<void()>& work) const;
};

void send_text(Communicator& comm, const std::string& text, int peer);
std::string receive_text(Communicator& comm, int peer);
/// Collective. Rank 0 makes a text for each rank, and each gets its own.
std::string scatter_text(Communicator& comm, const std::function<std::string(int rank)>& make);
/// Collective. Rank 0 is given each rank's text in turn.
void gather_text(Communicator& comm, const std::string& own,
                 const std::function<void(int rank, const std::string&)>& take);

}  // namespace weft::job
