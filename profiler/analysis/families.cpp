#include "profiler/analysis/families.h"

#include <algorithm>
#include <array>

namespace weft::analysis {
namespace {

struct FamilyRule {
  std::string_view family;
  std::string_view fragment;  // Found anywhere in the name, or at its start after a '^'.
  std::string_view unless;    // Local work that shares the fragment.
};

// Names are demangled signatures, so a return type and namespaces often come first.
constexpr auto kFamilyRules = std::to_array<FamilyRule>({
    {"weft", "weft_peer_"},
    {"NCCL", "ncclKernel"},
    {"NCCL", "ncclDevKernel"},  // RCCL's ncclDevKernel_Generic too.
    {"NCCL", "ncclSymk"},
    {"NCCL", "ncclGenericKernel"},
    {"NCCL", "^nccl"},  // Early releases put the op first: ncclAllReduceRingLLKernel.
    {"RCCL", "rcclKernel"},
    {"RCCL", "rcclDevKernel"},
    {"RCCL", "rcclGenericKernel"},
    {"RCCL", "mscclKernel"},
    {"PyTorch symmetric memory", "multimem_all_"},
    {"PyTorch symmetric memory", "one_shot_all_"},
    {"PyTorch symmetric memory", "two_shot_all_"},
    {"Async tensor parallel", "^Memcpy PtoP"},
    {"Async tensor parallel", "symmetric_memory::barrier_kernel"},
    {"Async tensor parallel", "symmetric_memory::put_signal_kernel"},
    {"Async tensor parallel", "symmetric_memory::wait_signal_kernel"},
    {"XLA", "^MemcpyP2P"},
    {"vLLM, SGLang", "cross_device_reduce"},
    {"TensorRT-LLM, FlashInfer", "allreduce_fusion_kernel"},
    {"TensorRT-LLM, FlashInfer", "oneShotAllReduceKernel"},
    {"TensorRT-LLM, FlashInfer", "twoShotAllReduceKernel"},
    {"DeepEP", "internode::", "get_dispatch_layout"},
    {"DeepEP", "intranode::", "get_dispatch_layout"},
    {"DeepEP", "internode_ll::"},
    {"NVSHMEM", "nvshmemi_"},
    {"NVSHMEM", "barrier_on_stream_kernel"},
    {"Transformer Engine userbuffers", "userbuffers_fp16_sum_inplace_gpu"},
    {"Transformer Engine userbuffers", "kuserbuffers_"},
});

bool has_fragment(std::string_view name, std::string_view fragment) {
  if (fragment.starts_with('^')) return name.starts_with(fragment.substr(1));
  return !fragment.empty() && name.find(fragment) != std::string_view::npos;
}

}  // namespace

std::optional<std::string_view> communication_family(std::string_view name) {
  for (const FamilyRule& rule : kFamilyRules) {
    if (has_fragment(name, rule.fragment) && !has_fragment(name, rule.unless)) return rule.family;
  }
  return std::nullopt;
}

bool is_posted_message(std::string_view name) {
  return name.starts_with("gloo:send") || name.starts_with("gloo:recv");
}

bool is_xla_collective(std::string_view hlo_category) {
  // Each also stands for its "-start" and "-done".
  constexpr auto kCollectives = std::to_array<std::string_view>(
      {"all-reduce", "all-gather", "all-to-all", "ragged-all-to-all", "reduce-scatter",
       "collective-permute", "collective-broadcast"});
  return std::any_of(kCollectives.begin(), kCollectives.end(),
                     [&](std::string_view name) { return hlo_category.starts_with(name); });
}

}  // namespace weft::analysis
