#include "tests/profiler/capture/captured.h"

#include <doctest/doctest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <map>

#include "profiler/import/spool/spool_reader.h"

namespace weft::test {

int Capture::run(const std::function<void()>& program) const {
  std::fflush(nullptr);
  const pid_t child = fork();
  REQUIRE(child >= 0);
  if (child == 0) {
    setenv("NVTX_INJECTION64_PATH", (build_dir() / "lib/libweft_capture.so").c_str(), 1);
    setenv("WEFT_SPOOL_DIR", folder_.path().c_str(), 1);
    program();
    std::exit(0);
  }
  int status = 0;
  REQUIRE(waitpid(child, &status, 0) == child);
  return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

std::vector<std::filesystem::path> Capture::spools() const {
  std::vector<std::filesystem::path> files;
  for (const auto& entry : std::filesystem::directory_iterator(folder_.path())) {
    if (!entry.path().filename().string().starts_with('.')) files.push_back(entry.path());
  }
  return files;
}

model::Run Capture::read() const { return readers::read_spools(spools()); }

std::vector<CapturedEvent> events_named(const model::Run& run, std::string_view name) {
  std::vector<CapturedEvent> found;
  for (const model::Rank& rank : run.ranks) {
    const model::Events& events = rank.events;
    model::ArgsReader args(events.args);
    for (std::size_t i = 0; i < events.size(); ++i) {
      if (run.labels[events.label[i]].name != name) continue;
      found.push_back({run.labels[events.label[i]], rank.tracks[events.track[i]],
                       events.start_ns[i], events.end_ns(i), std::string(args.at(i))});
    }
  }
  return found;
}

CapturedEvent only_event(const model::Run& run, std::string_view name) {
  const std::vector<CapturedEvent> found = events_named(run, name);
  REQUIRE_MESSAGE(found.size() == 1, std::string(name));
  return found[0];
}

std::string warning_counts(const model::Run& run) {
  std::map<std::string, std::int64_t> counts;
  for (const model::Warning& warning : run.warnings) counts[warning.code] = warning.count;
  std::string text;
  for (const auto& [code, count] : counts) {
    text += (text.empty() ? "" : " ") + code + "=" + std::to_string(count);
  }
  return text;
}

}  // namespace weft::test
