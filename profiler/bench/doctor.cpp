#include "profiler/bench/doctor.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <functional>

#include "core/backends/messages/wires/mpi/plugin.h"
#include "kernels/dynamic_library.h"
#include "profiler/source/own_files.h"
#include "profiler/spool/device_format.h"

namespace weft::bench {
namespace {

using kernels::DynamicLibrary;

constexpr const char* kBuildCure = "Install CUDA 12.8 or later, and build with -DWEFT_CUDA=ON.";

/// `probe` says what it found, or throws what is wrong.
Need probed(const char* name, const char* cure, const std::function<std::string()>& probe) {
  try {
    return {name, true, probe()};
  } catch (const Error& error) {
    std::string problem = error.what();
    problem.erase(problem.find_last_not_of(". ") + 1);
    return {name, false, problem, cure};
  }
}

Need peer_access_need(const std::vector<Gpu>& gpus) {
  if (gpus.size() < 2) {
    return {"peer access", false, "needs two GPUs",
            gpus.empty() ? "" : "Ranks can share the one GPU, to check results but not to time."};
  }
  for (std::size_t from = 0; from < gpus.size(); ++from) {
    for (std::size_t to = 0; to < gpus.size(); ++to) {
      if (from == to || gpus[from].reaches.at(to)) continue;
      return {"peer access", false, fmt::format("GPU {} cannot reach GPU {}", from, to),
              "Use --backend nccl, or choose connected GPUs with CUDA_VISIBLE_DEVICES (see "
              "`nvidia-smi topo -p2p r`)."};
    }
  }
  return {"peer access", true, "between all GPUs"};
}

std::string gpu_listing(const std::vector<Gpu>& gpus) {
  std::vector<std::string> names;
  for (const Gpu& gpu : gpus) {
    names.push_back(fmt::format("{} (sm_{}, {:.0f} GiB)", gpu.name, gpu.compute_capability,
                                static_cast<double>(gpu.memory_bytes) / 0x1p30));
  }
  const bool all_alike = std::count(names.begin(), names.end(), names[0]) == std::ssize(names);
  return all_alike ? fmt::format("{} x {}", names.size(), names[0])
                   : fmt::format("{}", fmt::join(names, ", "));
}

std::string dotted_version(std::size_t version) {
  return fmt::format("{}.{}.{}", version / 10'000, version / 100 % 100, version % 100);
}

Need cublas_need() {
  return probed("cuBLASLt", "Add the CUDA toolkit's lib64 to LD_LIBRARY_PATH.", [] {
    return dotted_version(
        kernels::load_cublas_lt(WEFT_CUDA_MAJOR).get<std::size_t()>("cublasLtGetVersion")());
  });
}

Need nccl_need() {
  return probed("NCCL", "Install NCCL 2, and add its folder to LD_LIBRARY_PATH.", [] {
    int version = 0;
    DynamicLibrary("libnccl.so.2", "").get<int(int*)>("ncclGetVersion")(&version);
    return dotted_version(version);
  });
}

Need capture_need() {
  return probed("capture library", "Build the target weft_capture, and keep lib/ beside bin/.", [] {
    std::string path = source::capture_library();
    DynamicLibrary(path, "").get<void()>("InitializeInjectionNvtx2");
    return path;
  });
}

/// The capture library is asked, so that this finds what a capture would.
Need cupti_need(const Need& capture) {
  if (!capture.is_met) return {"CUPTI", false, "needs the capture library"};
  const auto probe = DynamicLibrary(capture.found, "").find<int(char*, int)>(spool::kProbeSymbol);
  if (probe == nullptr) return {"CUPTI", false, "the capture library is old", "Build it again."};
  std::array<char, 512> buffer{};
  const bool works = probe(buffer.data(), buffer.size()) != 0;
  const std::string text = buffer.data();
  const std::size_t cure = text.rfind(". ");
  if (works || cure == std::string::npos) return {"CUPTI", works, text};
  return {"CUPTI", false, text.substr(0, cure), text.substr(cure + 2) + "."};
}

Need mpi_need() {
  if (!core::mpi::plugin_file()) {
    return {"MPI", false, "not built",
            "Use the back end tcp, or install an MPI, such as libopenmpi-dev, and build weft from "
            "source."};
  }
  return probed("MPI", "Install the MPI that weft was built with, or build again.", [] {
    const DynamicLibrary plugin(*core::mpi::plugin_file(), "");
    std::string text(std::size_t{1} << 14, '\0');  // MPICH's limit, the largest, is half of this.
    int length = 0;
    plugin.get<int(char*, int*)>("MPI_Get_library_version")(text.data(), &length);
    text.resize(std::min<std::size_t>(text.find_first_of({",\n\0", 3}), 80));
    std::replace(text.begin(), text.end(), '\t', ' ');
    return text;
  });
}

Need viewer_need() {
  for (const std::filesystem::path& viewer : {source::viewer_program(), source::server_program()}) {
    if (std::error_code ignored; exists(viewer, ignored)) return {"viewer", true, viewer};
  }
  return {"viewer", false, "not built", "Run scripts/setup, and build with -DWEFT_GUI=ON."};
}

}  // namespace

Need display_need() {
  for (const char* variable : {"WAYLAND_DISPLAY", "DISPLAY"}) {
    const char* value = std::getenv(variable);
    if (value != nullptr && *value != '\0') {
      return {"display", true, fmt::format("{} is set to {}", variable, value)};
    }
  }
  return {"display", false, "DISPLAY is not set",
          "None is needed: `weft view` then prints a URL for your browser."};
}

std::vector<Need> gpu_needs(const GpuSurvey& survey) {
  if (!survey.is_built) return {{"GPUs", false, "built without CUDA", kBuildCure}};
  const int version = survey.driver_version;
  Need driver{"driver", false, "none", survey.problem};
  Need gpus{"GPUs", false, "none", version > 0 ? survey.problem : ""};
  if (version > 0) {
    driver = {"driver", version / 1000 >= WEFT_CUDA_MAJOR,
              fmt::format("for CUDA {}.{}{}", version / 1000, version % 1000 / 10,
                          survey.is_simulated ? ", simulated" : "")};
  }
  if (!survey.gpus.empty()) gpus = {"GPUs", true, gpu_listing(survey.gpus)};
  constexpr int kOldestArchitecture = 80;  // The lowest that the kernels are compiled for.
  const auto is_old = [](const Gpu& gpu) { return gpu.compute_capability < kOldestArchitecture; };
  if (std::any_of(survey.gpus.begin(), survey.gpus.end(), is_old)) {
    gpus.is_met = false;
    gpus.cure = "weft's kernels need sm_80 or later: choose with CUDA_VISIBLE_DEVICES.";
  }
  return {driver, gpus, peer_access_need(survey.gpus)};
}

Diagnosis diagnose() {
  Diagnosis diagnosis{.built = {"shm", "tcp"}, .survey = survey_gpus()};
  std::vector<Need>& needs = diagnosis.needs = gpu_needs(diagnosis.survey);
  const Need capture = capture_need();
  if (core::mpi::plugin_file()) diagnosis.built.emplace_back("mpi");
  if (diagnosis.survey.is_built) {
    diagnosis.built.insert(diagnosis.built.end(), {"cuda", "nccl"});
    needs.insert(needs.end(), {cublas_need(), nccl_need()});
  }
  if (capture.is_met) diagnosis.built.emplace_back("capture");
  if (viewer_need().is_met) diagnosis.built.emplace_back("viewer");
  needs.insert(needs.end(),
               {cupti_need(capture), capture, mpi_need(), viewer_need(), display_need()});
  return diagnosis;
}

void write_diagnosis(model::JsonWriter& json, const Diagnosis& diagnosis) {
  json.key("built").begin_array();
  for (const std::string& part : diagnosis.built) json.value(part);
  json.end_array().field("gpu_count", diagnosis.survey.gpus.size());
  json.field("simulated", diagnosis.survey.is_simulated).key("needs").begin_array();
  for (const Need& need : diagnosis.needs) {
    json.begin_object().field("name", need.name).field("ok", need.is_met);
    json.field("found", need.found);
    json.field("cure", need.cure.empty() ? std::nullopt : std::optional(need.cure)).end_object();
  }
  json.end_array();
}

}  // namespace weft::bench
