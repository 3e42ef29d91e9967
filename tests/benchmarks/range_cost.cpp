// Loops for range_cost.py. Each prints lines of a name and the mean nanoseconds of one turn.
//   range_cost ranges COUNT       pushes and pops NVTX ranges
//   range_cost all_reduce COUNT   a 4 KiB all_reduce, as one rank of a job
//   range_cost annotation COUNT   the same, and then one of weft's own ranges

#include <fmt/format.h>
#include <nvtx3/nvToolsExt.h>

#include <chrono>
#include <exception>
#include <string>
#include <vector>

#include "core/runtime/range.h"
#include "weft/collectives.h"

namespace {

template <typename Turn>
void time_turns(const char* name, int count, Turn turn) {
  turn();  // Loads the tool.
  const auto start = std::chrono::steady_clock::now();
  for (int i = 0; i < count; ++i) turn();
  const std::chrono::duration<double, std::nano> time = std::chrono::steady_clock::now() - start;
  fmt::print("{} {:.3f}\n", name, time.count() / count);
}

void time_ranges(int count) {
  time_turns("text", count, [] {
    nvtxRangePushA("forward pass");
    nvtxRangePop();
  });
  // A spool shortens a range that it has just held, which these defeat.
  std::vector<std::string> names(4096);
  for (std::size_t i = 0; i < names.size(); ++i) names[i] = fmt::format("forward {:04}", i);
  time_turns("varied", count, [&names, turn = std::size_t{0}]() mutable {
    nvtxRangePushA(names[turn++ % names.size()].c_str());
    nvtxRangePop();
  });
  auto* const domain = nvtxDomainCreateA("loop");
  nvtxEventAttributes_t attributes{.version = NVTX_VERSION,
                                   .size = sizeof(attributes),
                                   .messageType = NVTX_MESSAGE_TYPE_REGISTERED};
  attributes.message.registered = nvtxDomainRegisterStringA(domain, "forward pass");
  time_turns("registered", count, [&] {
    nvtxDomainRangePushEx(domain, &attributes);
    nvtxDomainRangePop(domain);
  });
}

void time_all_reduce(int count, bool with_annotation) {
  weft::Communicator comm;
  std::vector<float> in(1024, 1.0F);
  std::vector<float> out(in.size());
  time_turns("all_reduce", count, [&] { weft::all_reduce(comm, in, out); });
  if (!with_annotation) return;
  const weft::core::CallInfo call{};
  time_turns("annotation", 1000 * count,
             [&] { const weft::core::Range range(call, weft::nvtx::Category::kCall); });
}

}  // namespace

int main(int argc, char** argv) {
  try {
    const std::string mode = argc == 3 ? argv[1] : "";
    if (mode == "ranges") {
      time_ranges(std::stoi(argv[2]));
    } else if (mode == "all_reduce" || mode == "annotation") {
      time_all_reduce(std::stoi(argv[2]), mode == "annotation");
    } else {
      fmt::print(stderr, "Usage: range_cost ranges|all_reduce|annotation COUNT\n");
      return 2;
    }
  } catch (const std::exception& error) {
    fmt::print(stderr, "{}\n", error.what());
    return 1;
  }
}
