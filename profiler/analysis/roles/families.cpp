#include "profiler/analysis/roles/families.h"

#include <algorithm>
#include <array>

#include "profiler/analysis/roles/rules.h"

namespace weft::analysis {
namespace {

struct FamilyRule {
  std::string_view family;
  std::string_view pattern;  // As in a user's rule.
  std::string_view unless;   // Local work that fits the pattern too.
};

// Names are demangled signatures, so a return type and namespaces often come first.
constexpr auto kFamilyRules = std::to_array<FamilyRule>({
    {"weft", "weft_peer_"},
    {"NCCL", "ncclKernel"},
    {"NCCL", "ncclDevKernel"},  // RCCL's ncclDevKernel_Generic too.
    {"NCCL", "ncclSymk"},
    {"NCCL", "ncclGenericKernel"},
    // Early releases put the op first: ncclAllReduceRingLLKernel.
    {"NCCL", "^nccl", "^nccl_"},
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
    {"SGLang", "all_reduce_one_shot"},
    {"SGLang", "all_reduce_two_shot"},
    {"QuickReduce", "quickreduce::allreduce"},
    {"aiter", "aiter::reduce_scatter"},
    {"aiter", "aiter::allgather"},
    {"aiter", "aiter::all_gather"},
    {"torchcomms", "meta::comms::dda"},
    {"oneCCL", "oneccl_"},
    {"HCCL", "^hcom_"},
    {"TensorRT-LLM, FlashInfer", "shotAllreduce"},
    {"TensorRT-LLM, FlashInfer", "shot_allreduce_kernel"},
    {"TensorRT-LLM, FlashInfer", "moeA2ADispatchKernel"},
    {"TensorRT-LLM, FlashInfer", "moeA2ACombineKernel"},
    {"TensorRT-LLM, FlashInfer", "moeAllToAllKernel"},
    {"TensorRT-LLM, FlashInfer", "allreduce_fusion_kernel"},
    {"TensorRT-LLM, FlashInfer", "oneShotAllReduceKernel"},
    {"TensorRT-LLM, FlashInfer", "twoShotAllReduceKernel"},
    {"DeepEP", "internode::", "get_dispatch_layout"},
    {"DeepEP", "intranode::", "get_dispatch_layout"},
    {"DeepEP", "internode_ll::"},
    {"DeepEP", "elastic::dispatch_impl"},
    {"DeepEP", "elastic::combine_impl"},
    {"DeepEP", "elastic::barrier_impl"},
    {"HybridEP", "hybrid_ep::dispatch_kernel"},
    {"HybridEP", "hybrid_ep::combine_kernel"},
    {"HybridEP", "hybrid_ep::device_sync_kernel"},
    {"MoRI", "EpDispatchIn"},  // IntraNode and InterNode.
    {"MoRI", "EpCombineIn"},
    {"NVSHMEM", "nvshmemi_"},
    {"NVSHMEM", "barrier_on_stream_kernel"},
    {"Transformer Engine userbuffers", "userbuffers_fp16_sum_inplace_gpu"},
    {"Transformer Engine userbuffers", "kuserbuffers_"},
});

}  // namespace

std::optional<std::string_view> communication_family(std::string_view name) {
  // Inductor names a kernel after all the ops near those that it fuses, collectives too.
  for (const std::string_view kind : {"poi", "red", "per", "tem", "for"}) {
    if (name.starts_with("triton_") && name.substr(7).starts_with(kind)) return std::nullopt;
  }
  for (const FamilyRule& rule : kFamilyRules) {
    if (!matches_pattern(rule.pattern, name)) continue;
    if (rule.unless.empty() || !matches_pattern(rule.unless, name)) return rule.family;
  }
  return std::nullopt;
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
