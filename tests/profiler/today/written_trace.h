#pragma once

#include <doctest/doctest.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <simdjson.h>

#include <string>
#include <vector>

#include "tests/support/command.h"
#include "tests/support/files.h"

namespace weft::test {

inline constexpr const char* kAllReduce = "ncclDevKernel_AllReduce_Sum_bf16_RING_LL";

/// One process's Kineto trace. Times are in microseconds, and args are members without braces.
struct WrittenTrace {
  int pid = 100;
  int device = 0;
  std::string header;
  std::string prefix;  ///< Of each pid, as SGLang's merge writes it.
  std::vector<std::string> events;

  WrittenTrace& add(std::string_view category, std::string_view name, int process, int thread,
                    double start, double length, std::string_view args = {}) {
    events.push_back(fmt::format(
        R"({{"ph":"X","cat":"{}","name":"{}","pid":"{}{}","tid":{},"ts":{:.3f},"dur":{:.3f},"args":{{{}}}}})",
        category, name, prefix, process, thread, start, length, args));
    return *this;
  }
  WrittenTrace& range(std::string_view name, double start, double length,
                      std::string_view args = {}) {
    return add("user_annotation", name, pid, pid, start, length, args);
  }
  /// With its launch, 2 us before.
  WrittenTrace& kernel(std::string_view name, double start, double length, int stream = 7,
                       std::string_view args = {}) {
    const std::string link = fmt::format(R"("correlation":{})", events.size() + 1);
    add("cuda_runtime", "cudaLaunchKernel", pid, pid, start - 2, 1, link);
    return add(name.starts_with("Memcpy") ? "gpu_memcpy" : "kernel", name, device, stream, start,
               length, args.empty() ? link : fmt::format("{},{}", link, args));
  }
  /// A kernel on stream 7, with a launch call of 10 us from `launch`.
  WrittenTrace& queued(std::string_view name, double launch, double start, double end) {
    const std::string link = fmt::format(R"("correlation":{})", events.size() + 1);
    add("cuda_runtime", "cudaLaunchKernel", pid, pid, launch, 10, link);
    return add("kernel", name, device, 7, start, end - start, link);
  }
  WrittenTrace& synchronise(double start, double end) {
    return add("cuda_runtime", "cudaDeviceSynchronize", pid, pid, start, end - start);
  }
  std::string text() const {
    return fmt::format(R"({{{}"traceEvents":[{}]}})", header, fmt::join(events, ",\n"));
  }
};

inline WrittenTrace rank_trace(int rank, int ranks = 2, std::string_view host = "node",
                               std::string_view groups = {}) {
  return {100 + rank, rank,
          fmt::format(R"("host_name":"{}","distributedInfo":{{"rank":{},"world_size":{},)"
                      R"("pg_config":[{}]}},)",
                      host, rank, ranks, groups)};
}

/// Steps of 500 us from `start`: a GEMM of 100 us, or 160 us if late, and an all-reduce until 200.
inline WrittenTrace with_steps(WrittenTrace trace, bool is_late, double start = 1000, int count = 4,
                               std::string_view collective = kAllReduce) {
  const double gemm = is_late ? 160 : 100;
  for (int step = 0; step < count; ++step) {
    const double at = start + 500 * step;
    trace.range(fmt::format("ProfilerStep#{}", step), at - 10, 300);
    trace.kernel("gemm", at, gemm).kernel(collective, at + gemm, 200 - gemm, 20);
  }
  return trace;
}

/// A folder in which to run weft.
struct TraceUser {
  TempDir folder;

  void write(const std::string& name, const WrittenTrace& trace) const {
    folder.write(name, trace.text());
  }
  /// Two ranks, of which the second is late.
  void write_job(const std::string& prefix, double start = 1000) const {
    for (const int rank : {0, 1}) {
      write(fmt::format("{}{}.json", prefix, rank), with_steps(rank_trace(rank), rank == 1, start));
    }
  }
  CommandResult run(const std::string& line) const { return run_shell(folder.path(), line); }

  /// The values at JSON pointers of a command's output, with blanks between.
  std::string values(const std::string& line, std::initializer_list<const char*> pointers) const {
    const CommandResult result = run(line + " --json");
    REQUIRE_MESSAGE(result.out.starts_with('{'), result.err);
    simdjson::dom::parser parser;
    const simdjson::dom::element root = parser.parse(result.out);
    std::vector<std::string> found;
    for (const char* pointer : pointers) {
      const auto value = root.at_pointer(pointer);
      found.push_back(value.error() != simdjson::SUCCESS ? "absent"
                                                         : simdjson::minify(value.value_unsafe()));
    }
    return fmt::format("{}", fmt::join(found, " "));
  }
  std::string report(const std::string& source, std::initializer_list<const char*> pointers) const {
    return values("weft report --collectives " + source, pointers);
  }
  /// That `source` is the job of write_job(), and no more.
  void check_is_job(const std::string& source) const {
    CHECK_MESSAGE(report(source, {"/ranks/0/exposed_comm_ns", "/ranks/1/exposed_comm_ns",
                                  "/ranks/2", "/late_ranks/0/rank", "/late_ranks/0/wait_ns"}) ==
                      "400000 160000 absent 1 240000",
                  source);
  }
};

}  // namespace weft::test
