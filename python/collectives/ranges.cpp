// Keeps a communicator's ranges, from whichever threads run them, while a profiler wants them.

#include <sys/syscall.h>
#include <unistd.h>

#include <mutex>
#include <string>

#include "python/collectives/endpoint.h"

namespace nb = nanobind;

namespace weft::python {
namespace {

struct KeptRange {
  std::string name;
  FinishedRange range;
  pid_t thread = 0;
};

std::mutex kept_mutex;
std::map<std::uint64_t, std::vector<KeptRange>> kept_by_communicator;

void keep(const FinishedRange& range) {
  const std::lock_guard lock(kept_mutex);
  const auto kept = kept_by_communicator.find(range.payload.communicator);
  if (kept != kept_by_communicator.end())
    kept->second.push_back({range.name, range, static_cast<pid_t>(syscall(SYS_gettid))});
}

void keep_ranges(const Endpoint& self) {
  const std::lock_guard lock(kept_mutex);
  kept_by_communicator[self.comm.id()];
  set_range_observer(keep);
}

/// With the keys that `weft record` gives the same payload.
nb::dict args_of(const nvtx::Payload& payload) {
  nb::dict args;
  const auto add_number = [&](const char* key, std::int64_t number) {
    if (number >= 0) args[key] = number;
  };
  const auto add_text = [&](const char* key, const char* text) {
    if (*text != '\0') args[key] = text;
  };
  add_text("op", payload.op.data());
  args["sequence"] = payload.sequence;
  add_number("bytes", payload.bytes);
  add_number("rank", payload.rank);
  add_number("ranks", payload.ranks);
  add_number("peer", payload.peer);
  add_number("chunk", payload.chunk);
  add_text("dtype", payload.dtype.data());
  add_text("reduce_op", payload.reduce_op.data());
  return args;
}

nb::list take_ranges(const Endpoint& self) {
  std::vector<KeptRange> taken;
  {
    const std::lock_guard lock(kept_mutex);
    if (auto kept = kept_by_communicator.extract(self.comm.id())) taken = std::move(kept.mapped());
    if (kept_by_communicator.empty()) set_range_observer(nullptr);
  }
  nb::list ranges;
  for (const auto& [name, range, thread] : taken) {
    ranges.append(nb::make_tuple(name.c_str(),
                                 nvtx::kCategoryNames.at(static_cast<std::size_t>(range.category)),
                                 thread, range.start_ns, range.end_ns, args_of(range.payload)));
  }
  return ranges;
}

}  // namespace

void bind_ranges(nb::class_<Endpoint>& endpoint) {
  endpoint.def("keep_ranges", &keep_ranges).def("take_ranges", &take_ranges);
}

}  // namespace weft::python
