#include "profiler/bench/demo.h"

#include <fmt/format.h>
#include <unistd.h>

#include <cmath>
#include <cstring>
#include <memory>

#include "profiler/bench/doctor.h"
#include "profiler/bench/workloads/workload.h"
#include "profiler/cli/bench_text.h"
#include "profiler/cli/common.h"
#include "profiler/cli/verbs.h"
#include "profiler/export/export.h"
#include "profiler/record/processes.h"
#include "profiler/source/own_files.h"
#include "storage/model/text.h"
#include "weft/error.h"

namespace weft::cli {
namespace {

using bench::Comparison;

struct DemoOptions {
  std::string folder = "weft-demo";
  bool no_view = false;
  bool json = false;
};

struct DemoPicture {
  std::string run;
  std::string file;
};

void make_picture_folder(const std::string& folder) {
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  if (!error && access(folder.c_str(), W_OK) == 0) return;
  throw Error(ErrorCode::kBadInput,
              fmt::format("{}: cannot write pictures in this folder ({}). Choose another with "
                          "--output.",
                          folder, error ? error.message() : std::strerror(errno)));
}

std::vector<DemoPicture> draw_paced_runs(const std::vector<Comparison>& comparisons,
                                         const std::filesystem::path& folder) {
  std::vector<DemoPicture> pictures;
  for (const Comparison& comparison : comparisons) {
    if (!job::paced_link(comparison.settings.communicator)) continue;
    const auto draw = [&](const model::Run& run, const char* form) {
      const auto file = folder / fmt::format("{}-{}.svg", comparison.settings.op->name, form);
      writers::export_run(run, file);
      pictures.push_back({run.name, file.string()});
    };
    draw(comparison.unfused.run, "unfused");
    draw(comparison.fused.run, "fused");
  }
  return pictures;
}

std::string comparison_table(const std::vector<Comparison>& comparisons) {
  tables::TextGrid table("llrrrrrr",
                         {"", "", "GEMM", "time", "time", "exposed", "exposed", "overlap"});
  table.add_row({"op", "link", "alone", "unfused", "fused", "unfused", "fused", "efficiency"});
  for (const Comparison& comparison : comparisons) {
    const auto time = [&](bench::Form form) {
      return model::format_duration(std::llround(comparison.result.of(form).time_us * 1e3));
    };
    const auto exposed = [](const bench::DemoTrace& trace) {
      return trace.exposed_comm_ns ? model::format_duration(*trace.exposed_comm_ns) : "-";
    };
    const auto link = job::paced_link(comparison.settings.communicator);
    table.add_row({comparison.settings.op->name, link ? "paced, " + *link : "unpaced",
                   time(bench::Form::kGemmAlone), time(bench::Form::kUnfused),
                   time(bench::Form::kFused), exposed(comparison.unfused),
                   exposed(comparison.fused),
                   efficiency_text(comparison.result.overlap_efficiency())});
  }
  return table.text();
}

void print_demo_text(const std::vector<Comparison>& comparisons,
                     const std::vector<DemoPicture>& pictures, std::int64_t wrong) {
  const bench::GemmShape& shape = comparisons.front().result.point.shape;
  fmt::print("\n{}, each multiplying {} x {} by {} x {}. {}\n\n{}",
             counted(comparisons.front().settings.ranks, "rank"), shape.m, shape.k, shape.k,
             shape.n,
             wrong == 0 ? "All results are exact." : "WRONG: " + counted(wrong, "element") + ".",
             comparison_table(comparisons));
  fmt::print(R"(
Exposed is the communication in one call that has no compute beside it. Overlap efficiency is the
share of the communication's cost that fusing hides; "-" means unknown: too little to hide, or too
much noise from other programs. Shared memory leaves little to hide, so a paced link sleeps to stand
in for a slower interconnect.

)");
  tables::TextGrid saved("ll", {"saved run (paced)", "timeline"});
  for (const DemoPicture& picture : pictures) saved.add_row({picture.run, picture.file});
  fmt::print("{}\n", saved.text());
}

void print_demo_json(const bench::Demo& demo, const std::vector<DemoPicture>& pictures) {
  model::JsonWriter json;
  write_warnings(json.begin_object().key("warnings"), demo.warnings);
  json.key("results").begin_array();
  for (const Comparison& comparison : demo.comparisons) {
    bench::write_result_fields(json.begin_object(), comparison.result, comparison.settings,
                               comparison.backend);
    json.field("unfused_exposed_comm_ns", comparison.unfused.exposed_comm_ns);
    json.field("fused_exposed_comm_ns", comparison.fused.exposed_comm_ns).end_object();
  }
  json.end_array().key("runs").begin_array();
  for (const DemoPicture& picture : pictures) {
    json.begin_object().field("name", picture.run).field("svg", picture.file).end_object();
  }
  fmt::print("{}\n", json.end_array().end_object().text());
}

// A viewer that cannot start says why, and the demo has still done its job.
void offer_viewer(const std::string& run, const DemoOptions& options, const Context& context) {
  const std::string store = context.store.string();
  if (!options.no_view && bench::display_need().is_met) {
    fmt::print("Opening the viewer. Close its window to finish.\n");
    std::fflush(stdout);
    const system::Command view{{source::own_program().string(), "view", run, "--db", store}};
    if (record::run_processes({view}).exits.front().code == 0) return;
  }
  fmt::print(
      "Open a timeline in a browser, or where there is a display run:\n  {} view {} --db {}\n",
      model::printable(program_invocation_name), run, model::printable(store));
}

int run_demo_verb(const DemoOptions& options, const Context& context) {
  source::check_can_save(context.store, "");
  make_picture_folder(options.folder);
  const bench::Demo demo = bench::run_demo(
      context.store, [](const std::string& step) { fmt::print(stderr, "Running {}\n", step); });
  const auto pictures = draw_paced_runs(demo.comparisons, options.folder);
  print_warnings(demo.warnings);
  if (options.json) {
    print_demo_json(demo, pictures);
  } else {
    print_demo_text(demo.comparisons, pictures, demo.wrong);
    offer_viewer(demo.comparisons.front().fused.run.name, options, context);
  }
  return demo.wrong == 0 ? kExitDone : kExitCheckFailed;
}

}  // namespace

Verb demo_verb() {
  const auto options = std::make_shared<DemoOptions>();
  return {
      .name = "demo",
      .summary = "See fused ops hide their communication; needs no GPU",
      .details =
          R"(Runs all_gather_matmul and matmul_reduce_scatter on 2 ranks, unfused and fused: over shared memory,
and over a link that is paced so that the transfer takes half as long as the GEMM. It saves the
paced runs as demo-OP-unfused and demo-OP-fused, draws their timelines, and opens the viewer.

JSON: warnings[], runs[] (name, svg), and results[] as in `weft bench`, with unfused_exposed_comm_ns
and fused_exposed_comm_ns.

Examples:
  weft demo
  weft demo --no-view --output pictures)",
      .options = {{"-o,--output", &options->folder, "FOLDER",
                   "Where the timelines go (default: weft-demo)"},
                  {"--no-view", &options->no_view, "", "Do not open the viewer"},
                  json_option(options->json)},
      .run = [options](const Context& context) { return run_demo_verb(*options, context); }};
}

}  // namespace weft::cli
