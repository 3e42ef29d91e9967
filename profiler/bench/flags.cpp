#include "profiler/bench/flags.h"

#include <fmt/format.h>

#include "profiler/job/backends.h"

namespace weft::bench {
namespace {

struct ForeignFlag {
  const char* names;
  const char* harmless_value;  ///< It changes nothing in nccl-tests, so it is let through.
  const char* reason;
};

const std::vector<ForeignFlag> kForeignFlags = {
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

}  // namespace

job::Flags make_flags(const std::string& op) {
  std::vector<job::Flag> all = {
      {"--ranks", "N", "Processes to start (default: 2, or the launcher's)"},
      {"--backend", "NAME", job::kBackendHelp},
      {"-b,--minbytes", "SIZE", "The first size, as in 8 or 4K (default: 32M)"},
      {"-e,--maxbytes", "SIZE", "The last size (default: 32M)"},
      {"-i,--stepbytes", "SIZE", "Add this from size to size (default: 1M)"},
      {"-f,--stepfactor", "N", "Multiply by this instead"},
      {"-d,--datatype", "TYPE", "float32 (the default), bfloat16, ..., or all"},
      {"-o,--op", "REDOP", "sum (the default), avg, prod, min, max or all"},
      {"-r,--root", "RANK", "Of broadcast and reduce, or all (default: 0)"},
      {"-n,--iters", "N", "Timed iterations (default: 20)"},
      {"-w,--warmup_iters", "N", "Iterations before those (default: 1)"},
      {"-m,--agg_iters", "N", "Calls per iteration (default: 1)"},
      {"-N,--run_cycles", "N", "Times to run the sweep (default: 1)"},
      {"-a,--average", "0-3", "Show rank 0's time, or the mean, least or most"},
      {"-z,--blocking", "0|1", "1 ends each iteration with a barrier"},
      {"-c,--check", "N", "Checked calls at each size (default: 1)"},
      {"--no-check", "", "The same as -c 0"},
      {"-T,--timeout", "SECONDS", "How long to wait for a rank (default: 300)"},
      {"-u,--unalign", "N", "Shift the buffers by this many elements"},
      {"--symmetric", "", "Use buffers that every rank can address"},
      {"-R,--local_register", "0|2", "2 is --symmetric"},
      {"--algorithm", "NAME", "Of all_reduce: one_shot, two_shot or pipeline"},
      {"--splits", "LIST", "Weights of uneven parts, as in 3,0,1"},
      {"--buffers", "N", "In all_reduce_coalesced's list (default: 16)"},
      {"--shape", "M,N,K", "A fused op's GEMM per rank; M may be FIRST:LAST"},
      {"--tokens", "N", "Of pass-Q: sequences per rank (default: 2)"},
      {"--heads", "N", "Of pass-Q: query heads (default: 8)"},
      {"--kv-heads", "N", "Of pass-Q: KV heads (default: 1)"},
      {"--head-dim", "N", "Of pass-Q: elements per head (default: 128)"},
      {"--context", "N", "Of pass-Q: positions per sequence (default: 4096)"},
      {"--link", "RATE", "Pace what each rank sends, as in 500MB/s or 10Gbit/s"},
      {"--trace", "FORM", "Of a fused op: both (the default), unfused, fused, auto"},
      {"--no-trace", "", "Save the figures without a timeline"}};
  for (const ForeignFlag& flag : kForeignFlags) all.push_back({flag.names, "N", ""});
  return {"bench", op, all};
}

void refuse_foreign_flags(const job::Flags& flags) {
  for (const ForeignFlag& flag : kForeignFlags) {
    const std::string_view name = job::split_at(',', flag.names).front();
    const std::string value = flags.text(name, flag.harmless_value);
    if (value == flag.harmless_value) continue;
    job::refuse_flags(
        fmt::format("nccl-tests' {} {} does not apply: {}.", name, value, flag.reason));
  }
}

}  // namespace weft::bench
