#include "profiler/bench/flags.h"

#include <fmt/format.h>

#include "profiler/bench/backends.h"
#include "weft/error.h"

namespace weft::bench {

std::span<const FlagSpec> flag_specs() {
  static const std::vector<FlagSpec> specs = {
      {"--ranks", &Flags::ranks, "N", "Processes to start (default: 2, or the launcher's)"},
      {"--backend", &Flags::backend, "NAME", kBackendHelp},
      {"-b,--minbytes", &Flags::min_bytes, "SIZE", "The first size, as in 8 or 4K (default: 32M)"},
      {"-e,--maxbytes", &Flags::max_bytes, "SIZE", "The last size (default: 32M)"},
      {"-i,--stepbytes", &Flags::step_bytes, "SIZE", "Add this from size to size (default: 1M)"},
      {"-f,--stepfactor", &Flags::step_factor, "N", "Multiply by this instead"},
      {"-d,--datatype", &Flags::dtype, "TYPE", "float32 (the default), bfloat16, ..., or all"},
      {"-o,--op", &Flags::reduce_op, "REDOP", "sum (the default), avg, prod, min, max or all"},
      {"-r,--root", &Flags::root, "RANK", "Of broadcast and reduce, or all (default: 0)"},
      {"-n,--iters", &Flags::iterations, "N", "Timed iterations (default: 20)"},
      {"-w,--warmup_iters", &Flags::warmups, "N", "Iterations before those (default: 1)"},
      {"-m,--agg_iters", &Flags::calls_per_iteration, "N", "Calls per iteration (default: 1)"},
      {"-N,--run_cycles", &Flags::cycles, "N", "Times to run the sweep (default: 1)"},
      {"-a,--average", &Flags::average, "0-3", "Show rank 0's time, or the mean, least or most"},
      {"-z,--blocking", &Flags::blocking, "0|1", "1 ends each iteration with a barrier"},
      {"-c,--check", &Flags::checks, "N", "Checked calls at each size (default: 1)"},
      {"--no-check", &Flags::no_check, "", "The same as -c 0"},
      {"-T,--timeout", &Flags::timeout, "SECONDS", "How long to wait for a rank (default: 300)"},
      {"-u,--unalign", &Flags::misalignment, "N", "Shift the buffers by this many elements"},
      {"--symmetric", &Flags::symmetric, "", "Use buffers that every rank can address"},
      {"-R,--local_register", &Flags::registration, "0|2", "2 is --symmetric"},
      {"--algorithm", &Flags::algorithm, "NAME", "Of all_reduce: one_shot, two_shot or pipeline"},
      {"--splits", &Flags::splits, "LIST", "Weights of uneven parts, as in 3,0,1"},
      {"--buffers", &Flags::buffers, "N", "In all_reduce_coalesced's list (default: 16)"},
      {"--shape", &Flags::shape, "M,N,K", "A fused op's GEMM per rank; M may be FIRST:LAST"},
      {"--tokens", &Flags::tokens, "N", "Of pass-Q: sequences per rank (default: 2)"},
      {"--heads", &Flags::heads, "N", "Of pass-Q: query heads (default: 8)"},
      {"--kv-heads", &Flags::kv_heads, "N", "Of pass-Q: KV heads (default: 1)"},
      {"--head-dim", &Flags::head_dim, "N", "Of pass-Q: elements per head (default: 128)"},
      {"--context", &Flags::context, "N", "Of pass-Q: positions per sequence (default: 4096)"},
      {"--link", &Flags::link, "RATE", "Pace what each rank sends, as in 500MB/s or 10Gbit/s"},
      {"--trace", &Flags::trace, "FORM", "Of a fused op: both (the default), unfused, fused, auto"},
      {"--no-trace", &Flags::no_trace, "", "Save the figures without a timeline"}};
  return specs;
}

std::span<const ForeignFlag> foreign_flags() {
  static const std::vector<ForeignFlag> flags = {
      {"-t,--nthreads", "1", "each rank is a process. Use --ranks"},
      {"-g,--ngpus", "1", "each rank is a process. Use --ranks"},
      {"-p,--parallel_init", "0", "ranks always join in parallel. Leave it out"},
      {"-G,--cudagraph", "0", "no CUDA graphs are launched. Leave it out"},
      {"-y,--stream_null", "0", "calls block, and use no stream. Leave it out"},
      {"-x,--cta_policy", "0", "it is a setting of NCCL. Leave it out"},
      {"-C,--report_cputime", "0", "calls block, so `time` is the host's time. Leave it out"},
      {"-I,--per_iter_timing", "0", "single calls are in the saved trace. Use `weft view`"},
      {"-S,--report_timestamps", "0", "the saved trace has the times. Use `weft view`"},
      {"-M,--memory_report", "0", "memory use is not measured. Leave it out"}};
  return flags;
}

void ForeignFlag::check(const std::string& value) const {
  if (value.empty() || value == harmless_value) return;
  throw Error(ErrorCode::kInvalidArgument,
              fmt::format("nccl-tests' {:.2} {} does not apply: {}.", names, value, reason));
}

std::vector<std::string> to_arguments(const Flags& flags) {
  std::vector<std::string> words = {flags.op};
  for (const FlagSpec& spec : flag_specs()) {
    const std::string names = spec.names;
    const std::string name = names.substr(names.find("--"));
    if (const auto* on = std::get_if<bool Flags::*>(&spec.member)) {
      if (flags.**on) words.push_back(name);
    } else if (const auto& text = flags.*std::get<std::string Flags::*>(spec.member);
               !text.empty()) {
      words.insert(words.end(), {name, text});
    }
  }
  return words;
}

}  // namespace weft::bench
