#include <map>

#include "profiler/cli/common.h"
#include "profiler/cli/verbs.h"
#include "profiler/tables/report.h"

namespace weft::cli {
namespace {

constexpr std::int64_t kNamesPerRule = 10;

struct ClassesOptions {
  SourceOptions source;
  bool all = false;
  bool json = false;
};

std::string classes_as_text(const tables::Table& classes, bool all) {
  std::map<model::Value, std::int64_t> counts;
  const tables::Table shown = classes.where([&](std::size_t row) {
    return all || ++counts[classes["rule"].value(row)] <= kNamesPerRule;
  });
  std::string text = as_text(shown.in(tables::kTerminal), all);
  if (shown.size == classes.size) return text;
  return fmt::format("{}These are each rule's {} longest; --all lists {} more.\n", text,
                     kNamesPerRule, classes.size - shown.size);
}

std::string classes_as_json(const model::Run& run, const tables::Table& classes) {
  model::JsonWriter json;
  write_caveats(json.begin_object().field("name", run.name), run.attributes, run.warnings);
  write_rows(json.key("classes"), classes);
  return json.end_object().take() + '\n';
}

int run_classes(const ClassesOptions& options, const Context& context) {
  const auto opened = options.source.open(context, model::Loading::kOnDemand);
  const tables::Table classes = tables::classes_table(opened->analysis);
  fmt::print("{}", options.json ? classes_as_json(opened->run, classes)
                                : classes_as_text(classes, options.all));
  return kExitDone;
}

}  // namespace

Verb classes_verb() {
  const auto options = std::make_shared<ClassesOptions>();
  return {
      .name = "classes",
      .summary = "List what counts as communication, compute or a copy, and by which rule",
      .details =
          R"(GPU work is communication if the trace declares so, or if it is a peer copy or a kernel of NCCL,
RCCL, NVSHMEM, PyTorch's symmetric memory, vLLM, SGLang, TensorRT-LLM, FlashInfer, DeepEP, HybridEP,
MoRI, Transformer Engine, oneCCL, HCCL, torchcomms or weft. Other copies and fills are copies, and
all other kernels are compute. TPU, Ascend and MTIA work goes by its category or name. A rank with
no device work is measured on its CPU threads: gloo:* and mpi:* spans communicate, aten::* operators
compute, and weft's own ranges count as their category says.

Your rules go first, in the order --ignore, --compute, --comm, files, and the first match decides.
They class device work, and host ranges only on a rank that has none. The store is not changed.
A PATTERN is found anywhere in a name, and case matters; * is any text, and ^ and $ are its ends.
A rules file has a class (communication, compute, copy, ignore) and a pattern on each line, or a
comment after #.

JSON: name, the caveats, and classes[] (name, category, work, rule, by_user, calls, total_ns).

Examples:
  weft classes traces/
  weft classes baseline --comm 'my_ring*' --ignore spin_kernel
  weft classes baseline --rules team.rules --json)",
      .options = options->source.before(
          {{"--all", &options->all, "", "List every name, whole"}, json_option(options->json)}),
      .run = [options](const Context& context) { return run_classes(*options, context); }};
}

}  // namespace weft::cli
