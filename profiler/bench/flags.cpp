#include "profiler/bench/flags.h"

namespace weft::bench {

std::span<const FlagSpec> flag_specs() {
  static const std::vector<FlagSpec> specs = {
      {"--ranks", &Flags::ranks, "N", "Processes to start (default: 2)"},
      {"--backend", &Flags::backend, "NAME", "shm (the default)"},
      {"-b,--minbytes", &Flags::min_bytes, "SIZE", "The first size, as in 8 or 4K (default: 32M)"},
      {"-e,--maxbytes", &Flags::max_bytes, "SIZE", "The last size (default: 32M)"},
      {"-i,--stepbytes", &Flags::step_bytes, "SIZE", "Add this from size to size (default: 1M)"},
      {"-f,--stepfactor", &Flags::step_factor, "N", "Multiply by this instead"},
      {"-n,--iters", &Flags::iterations, "N", "Timed calls (default: 20)"},
      {"-w,--warmup_iters", &Flags::warmups, "N", "Calls before those (default: 1)"},
      {"-d,--datatype", &Flags::dtype, "TYPE", "float32 (the default), bfloat16, int64, ..."},
      {"-o,--op", &Flags::reduce_op, "REDOP", "sum (the default), avg, prod, min or max"},
      {"--symmetric", &Flags::symmetric, "", "Use buffers that every rank can address"},
      {"--shape", &Flags::shape, "M,N,K", "A fused op's GEMM per rank (default: 2048,1024,1024)"},
      {"--link", &Flags::link, "RATE", "Pace what each rank sends, as in 500MB/s or 10Gbit/s"},
      {"--trace", &Flags::trace, "FORM", "Of a fused op: both (the default), unfused, fused, auto"},
      {"--no-trace", &Flags::no_trace, "", "Save the figures without a timeline"}};
  return specs;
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
