#include "profiler/job/backends.h"

#include <fmt/format.h>

#include <array>

#include "weft/gpu.h"

namespace weft::job {

const Backend& find_backend(std::string_view name) {
  static constexpr std::array<Backend, 6> kBackends = {
      {{.name = "shm", .stays_on_one_host = true},
       {.name = "mpi", .launcher = "mpirun -n"},
       {.name = "tcp", .launcher = "torchrun --no-python --nproc-per-node"},
       {.name = "cuda", .stays_on_one_host = true, .gpus = Backend::Gpus::kNeeded},
       {.name = "nccl", .gpus = Backend::Gpus::kNeeded},
       {.name = "auto", .gpus = Backend::Gpus::kIfPresent}}};
  std::string names;
  for (const Backend& backend : kBackends) {
    if (name == backend.name) return backend;
    names += fmt::format("{}{}", names.empty() ? "one of " : ", ", backend.name);
  }
  refuse_value("--backend", name, names);
}

Options communicator_options(const Flags& flags) {
  constexpr std::int64_t kMostSeconds = 1'000'000;  // As milliseconds, it fits poll()'s int.
  Options options{.backend = find_backend(flags.text("--backend", "shm")).name};
  if (const auto seconds = flags.count("-T", 1, kMostSeconds)) {
    options.timeout = std::chrono::seconds(*seconds);
  }
  if (!flags.has("--link")) return options;
  if (options.backend != "shm") {
    refuse_flags(fmt::format("--link needs --backend shm. Leave it out with {}.", options.backend));
  }
  options.paced_link_bytes_per_s = parse_rate("--link", flags.text("--link"));
  return options;
}

std::optional<std::string> paced_link(const Options& options) {
  if (options.paced_link_bytes_per_s == 0) return std::nullopt;
  return format_rate(options.paced_link_bytes_per_s);
}

BackendInUse describe_backend(const Communicator& comm) {
  const std::string name(comm.backend(device_of(comm)));
  if (comm.gpu() < 0) return {name, comm.backend_reason()};
  const GpuSurvey survey = survey_gpus();
  return {name, comm.backend_reason(), survey.gpus.at(comm.gpu()).name, survey.is_simulated,
          comm.shares_gpu()};
}

}  // namespace weft::job
