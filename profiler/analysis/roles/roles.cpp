#include "profiler/analysis/roles/roles.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <span>

#include "profiler/analysis/roles/families.h"
#include "profiler/analysis/roles/rules.h"

namespace weft::analysis {
namespace {

// Early releases of Kineto wrote categories with a capital.
constexpr auto kCategories = std::to_array<std::pair<std::string_view, Category>>({
    {"", Category::kNone},
    {"kernel", Category::kKernel},
    {"Kernel", Category::kKernel},
    {"gpu_memcpy", Category::kCopy},
    {"gpu_memset", Category::kCopy},
    {"Memcpy", Category::kCopy},
    {"Memset", Category::kCopy},
    {"mtia_ccp_events", Category::kMtia},
    {"gpu_user_annotation", Category::kDeviceRange},
    {"cuda_sync", Category::kDeviceSync},
    {"Trace", Category::kCapture},
    {"cuda_runtime", Category::kRuntime},
    {"cuda_driver", Category::kRuntime},
    {"Runtime", Category::kRuntime},
    {"cpu_op", Category::kOperator},
    {"Operator", Category::kOperator},
    {"python_function", Category::kPython},
    {"weft_call", Category::kWeftCall},
    {"weft_comm", Category::kWeftComm},
    {"weft_compute", Category::kWeftCompute},
    {"weft_copy", Category::kWeftCopy},
    {"weft_wait", Category::kWeftWait},
});

/// An XLA op's category is this, and then its hlo_category.
constexpr std::string_view kXlaPrefix = "xla:";

struct TagRule {
  Tag tag;
  std::string_view pattern;            ///< As in a user's rule.
  std::optional<Category> category{};  ///< If it holds in only one.
};

constexpr auto kHostTags = std::to_array<TagRule>({
    {Tag::kCollectiveOperator, "^c10d::"},
    {Tag::kFunctionalCollective, "^_c10d_functional"},
    {Tag::kFunctionalCollective, "^weft::", Category::kOperator},
    {Tag::kParamComms, "^record_param_comms"},
    {Tag::kHostCollective, "^gloo:"},
    {Tag::kHostCollective, "^mpi:"},
    {Tag::kPostedMessage, "^gloo:send"},
    {Tag::kPostedMessage, "^gloo:recv"},
    {Tag::kPostedMessage, "^mpi:send"},
    {Tag::kPostedMessage, "^mpi:recv"},
    {Tag::kBackendRange, "^nccl:"},
    {Tag::kBackendRange, "^xccl:"},
    {Tag::kBackendRange, "^hccl:"},
    {Tag::kMessageBatch, "ccl:coalesced$"},
    {Tag::kNccl, "^nccl"},
    {Tag::kNcclGroupStart, "^ncclGroupStart$"},
    {Tag::kNcclGroupEnd, "^ncclGroupEnd$"},
    {Tag::kFusedRange, "fused_all_gather_"},
    {Tag::kFusedRange, "fused_*matmul_reduce_scatter"},
    {Tag::kSymmetricOperator, "^symm_mem::"},
    {Tag::kGradientHook, "AccumulateGrad"},
    {Tag::kModule, "^nn.Module: ", Category::kPython},
    {Tag::kProfilerStep, "^ProfilerStep"},
    {Tag::kCaptureStart, "^PyTorch Profiler", Category::kCapture},
    {Tag::kHostSync, "^cu*Synchronize"},
    {Tag::kHostSync, "^hip*Synchronize"},
    {Tag::kHostSync, "^aten::_local_scalar_dense$"},
    {Tag::kHostSync, "^cudaFree$"},
    {Tag::kDeviceSync, "^cudaFree$"},
    {Tag::kDeviceSync, "DeviceSynchronize", Category::kRuntime},
    {Tag::kDeviceSync, "^cuCtxSynchronize"},
    {Tag::kStreamWaitCall, "StreamWaitEvent", Category::kRuntime},
    {Tag::kDataLoader, "^enumerate(DataLoader)"},
    {Tag::kDataLoader, "^enumerate(DataPipe)"},
    {Tag::kDataLoader, "dataloader.py(*): __next__$", Category::kPython},
    {Tag::kDataLoader, "data_load", Category::kOther},
    {Tag::kDataLoader, "dataload", Category::kOther},
    {Tag::kGarbageCollection, "^Python GC"},
    {Tag::kGarbageCollection, "^<built-in function collect>$", Category::kPython},
    {Tag::kOptimizerStep, "^Optimizer.step"},
    {Tag::kDdpForward, "^DistributedDataParallel.forward"},
    {Tag::kBackward, "^autograd::engine::"},
    {Tag::kFsdp, "^FSDP::"},
    {Tag::kFsdp, "^FullyShardedDataParallel"},
    {Tag::kSourceLine, ".py(", Category::kPython},
    {Tag::kLibraryLine, "^torch/", Category::kPython},
    {Tag::kLibraryLine, "-packages/", Category::kPython},
    {Tag::kStreamWait, "^Stream Wait Event$", Category::kDeviceSync},
    {Tag::kGemmOperator, "^aten::mm$"},
    {Tag::kGemmOperator, "^aten::addmm$"},
    {Tag::kGemmOperator, "^aten::_scaled_mm$"},
    {Tag::kBiasFirst, "^aten::addmm$"},
    {Tag::kMemorySample, "^[memory]$"},
    {Tag::kTransfer, "^transfer$", Category::kWeftCall},
    {Tag::kResultWait, "^wait_for", Category::kWeftComm},
    {Tag::kInSplit, "^in_split$"},
    {Tag::kOutSplit, "^out_split$"},
});

constexpr auto kDeviceTags = std::to_array<TagRule>({
    {Tag::kMemcpy, "^Memcpy"},
    {Tag::kPeerCopy, "^Memcpy PtoP"},
    {Tag::kDeviceCopy, "^Memcpy DtoD"},
    {Tag::kCopyToHost, "^Memcpy DtoH"},
    {Tag::kBarrier, "barrier"},
    {Tag::kBarrier, "Barrier"},
    {Tag::kTorchKernel, "at::native"},
    {Tag::kTorchKernel, "checkForNaN"},
    {Tag::kNccl, "^nccl"},
    {Tag::kCclKernel, "ccl"},
});

void add_tag(Role& role, Tag tag) { role.tags |= std::uint64_t{1} << static_cast<unsigned>(tag); }

Category category_of(std::string_view text) {
  for (const auto& [spelling, category] : kCategories) {
    if (text == spelling) return category;
  }
  return text.starts_with(kXlaPrefix) ? Category::kXla : Category::kOther;
}

Verdict xla_verdict(std::string_view hlo_category) {
  const std::string rule = "hlo_category " + std::string(hlo_category);
  if (is_xla_collective(hlo_category)) return {Work::kCommunication, rule};
  // These enclose other ops, and would hide the collectives among them.
  const bool encloses =
      hlo_category == "while" || hlo_category == "conditional" || hlo_category == "call";
  return {encloses ? Work::kNone : Work::kCompute, rule};
}

Verdict mtia_verdict(std::string_view name) {
  if (name.starts_with("hccl::")) return {Work::kCommunication, "HCCL"};
  if (name.starts_with("pe_exe")) return {Work::kCompute, "MTIA compute"};
  if (name.starts_with("dma_request")) return {Work::kLocalCopy, "MTIA transfer"};
  return {Work::kNone, name.starts_with("event_") ? "MTIA bookkeeping" : "no rule"};
}

std::optional<Verdict> device_verdict(const model::Label& label, Category category) {
  const std::string_view name = label.name;
  if (category == Category::kXla) return xla_verdict(label.category.substr(kXlaPrefix.size()));
  if (category == Category::kMtia) return mtia_verdict(name);
  if (category != Category::kKernel && category != Category::kCopy) return std::nullopt;
  if (const auto family = communication_family(name)) {
    return Verdict{Work::kCommunication, std::string(*family)};
  }
  if (category == Category::kCopy) return Verdict{Work::kLocalCopy, "local copy or fill"};
  if (name == "CUDA graph") return Verdict{Work::kUnknown, "its kernels were not recorded"};
  // Some ROCm versions report copies and fills as kernels.
  if (name.starts_with("__amd_rocclr_copy") || name.starts_with("__amd_rocclr_fill")) {
    return Verdict{Work::kLocalCopy, "ROCm copy or fill"};
  }
  return Verdict{Work::kCompute, "any other kernel"};
}

std::optional<Verdict> host_verdict(std::string_view name, const Role& role) {
  if (role.category == Category::kWeftComm) return Verdict{Work::kCommunication, "weft"};
  if (role.category == Category::kWeftCompute) return Verdict{Work::kCompute, "weft"};
  if (role.category == Category::kWeftCopy) return Verdict{Work::kLocalCopy, "weft"};
  if (!role.is_range() || role.category == Category::kDeviceSync) return std::nullopt;
  if (role.is(Tag::kHostCollective)) {
    return Verdict{Work::kCommunication, name.starts_with("mpi:") ? "MPI" : "Gloo"};
  }
  if (name.starts_with("aten::")) return Verdict{Work::kCompute, "PyTorch operator"};
  return Verdict{Work::kNone, "no rule"};
}

bool names_gemm(std::string name) {
  if (name.starts_with("aten::")) return false;  // Tag::kGemmOperator has those.
  for (char& c : name) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  const auto has_any = [&](std::initializer_list<std::string_view> words) {
    return std::ranges::any_of(words, [&](auto word) { return name.find(word) != name.npos; });
  };
  // Convolutions and attention are built from GEMM templates, and FBGEMM is mostly embeddings.
  return has_any({"gemm", "nvjet", "cijk_", "matmul"}) &&
         !has_any({"fbgemm", "implicit", "convolve", "fprop", "dgrad", "wgrad", "fmha", "flash",
                   "attention", "finalize"});
}

void read_op(const model::Label& label, Work work, Role& role) {
  if (role.category == Category::kXla) {
    role.op = model::op_in_name(label.category);
    if (label.category.ends_with("-start")) add_tag(role, Tag::kAsyncStart);
    if (label.category.ends_with("-done")) add_tag(role, Tag::kAsyncDone);
  } else if (role.is_wefts() && model::op_named(label.name) != Op::kUnknown) {
    role.op = model::op_named(label.name);
    add_tag(role, Tag::kNamedAsOp);
  } else if (role.device || role.is_wefts() || role.tags != 0 || work == Work::kCommunication) {
    role.op = model::op_in_name(label.name);
  }
}

Role role_of(const model::Label& label, const Rules& rules) {
  Role role{.category = category_of(label.category), .is_slice = model::is_slice(label.phase)};
  if (role.is_slice) role.device = device_verdict(label, role.category);
  for (const TagRule& rule : role.device ? std::span<const TagRule>(kDeviceTags) : kHostTags) {
    if (rule.category.value_or(role.category) != role.category) continue;
    if (matches_pattern(rule.pattern, label.name)) add_tag(role, rule.tag);
  }
  if (role.is_slice && !role.device) role.host = host_verdict(label.name, role);
  std::optional<Verdict>& verdict = role.device ? role.device : role.host;
  if (!verdict) return role;
  const bool was_work = verdict->work != Work::kNone;
  const auto rule = std::ranges::find_if(
      rules, [&](const Rule& one) { return matches_pattern(one.pattern, label.name); });
  if (rule != rules.end()) *verdict = {rule->work, rule->text(), true};
  role.is_device_work = role.device && (was_work || verdict->work != Work::kNone);
  if (verdict->work == Work::kCompute && (role.is(Tag::kGemmOperator) || names_gemm(label.name))) {
    add_tag(role, Tag::kGemm);
  }
  read_op(label, verdict->work, role);
  return role;
}

}  // namespace

const char* work_name(Work work) {
  constexpr std::array kNames = {"none", "compute", "communication", "copy", "unknown"};
  return kNames.at(static_cast<std::size_t>(work));
}

Roles find_roles(const model::Run& run) {
  const Rules rules = rules_of(run);
  Roles roles;
  roles.reserve(run.labels.size());
  for (const model::Label& label : run.labels) roles.push_back(role_of(label, rules));
  return roles;
}

}  // namespace weft::analysis
