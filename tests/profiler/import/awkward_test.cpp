#include <fmt/format.h>
#include <simdjson.h>

#include <string>
#include <vector>

#include "profiler/analysis/report.h"
#include "tests/profiler/import/trace_text.h"
#include "tests/support/command.h"
#include "tests/support/files.h"

namespace weft::test {
namespace {

// Writes the file `in` again as Windows, editors and other JSON writers would.
constexpr std::string_view kResaveScript = R"(
import gzip, json, pathlib, sys
from decimal import Decimal
for path in pathlib.Path(sys.argv[1]).iterdir():
    data = path.read_bytes()
    text = data.decode("utf-8-sig", "surrogateescape")
    forms = {"same": data, "crlf": data.replace(b"\n", b"\r\n"), "padded": b"\n " + data + b"\r\n\r\n",
             "members": gzip.compress(data[:99]) + gzip.compress(data[99:])}
    forms["marked"] = text.encode("utf-8-sig", "surrogatepass")
    try:
        trace = json.loads(data.decode("utf-8-sig"), parse_float=Decimal)
        def dump(**options):
            marked = json.dumps(trace, default=lambda number: f"@{number}@", **options)
            return marked.replace('"@', "").replace('@"', "").encode()
        forms |= {"sorted": dump(sort_keys=True, indent=4), "tabs": dump(indent="\t"),
                  "compact": dump(separators=(",", ":"))}
        events = trace if isinstance(trace, list) else trace["traceEvents"]
        events[:] = [dict(reversed(event.items())) for event in reversed(events)]
        forms["reversed"] = dump(indent=1)
        for event in events:
            event.setdefault("args", {})["occupancy"] = float("nan")
        forms["nan"] = dump()
    except ValueError:
        pass
    pathlib.Path(path.name).mkdir()
    for name, form in forms.items():
        pathlib.Path(path.name, name).write_bytes(form)
)";

std::string on_stream(std::string_view name, int stream, std::string_view start_us,
                      std::string_view duration_us, std::string_view category = "kernel") {
  return fmt::format(R"({{"ph":"X","cat":"{0}","name":"{1}","pid":0,"tid":{2},"ts":{3},"dur":{4},)"
                     R"("args":{{"device":0,"stream":{2}}}}})",
                     category, name, stream, start_us, duration_us);
}

}  // namespace

// Damaged and oddly laid out JSON has its own inputs in damage_test.cpp and kineto_test.cpp.
TEST_CASE("odd device work gives the figures that its intervals add up to") {
  const auto figures = [](std::initializer_list<std::string> events) {
    const TempDir dir;
    const model::Run run =
        read_path(dir.write("t", fmt::format("[{}]", fmt::join(events, ",\r\n"))));
    const analysis::RankFigures found = analysis::make_report(run).ranks.at(0).figures;
    return fmt::format("{} {} {}", found.compute_ns, found.comm_ns, found.overlapped_ns);
  };
  const std::string gemm = on_stream("gemm", 7, "20", "8");
  const auto reduce = [](int stream, const char* start_us, const char* duration_us) {
    return on_stream("ncclDevKernel_AllReduce", stream, start_us, duration_us);
  };
  CHECK(figures({gemm, on_stream("relu", 7, "24", "6"), reduce(9, "27", "5")}) ==
        "10000 5000 3000");
  CHECK(figures({gemm, reduce(9, "26", "4"), reduce(11, "27", "5")}) == "8000 6000 2000");
  CHECK(figures({gemm, on_stream("Stream Sync", 7, "28", "9", "cuda_sync"),
                 reduce(9, "29", "4")}) == "8000 4000 0");
  CHECK(figures({gemm, on_stream("vllm::cross_device_reduce_1stage", 9, "25", "7")}) ==
        "8000 7000 3000");
  CHECK(figures({gemm, on_stream("Memcpy PtoP", 9, "22", "9", "gpu_memcpy")}) == "8000 9000 6000");
  CHECK(figures({on_stream("gemm", 7, "1790000000000000.001", "0.07"),
                 reduce(9, "1790000000000000.041", "0.09")}) == "70 90 30");
}

TEST_CASE("awkward traces give the right figures, however they were saved") {
  const auto folder = shared_trace("awkward");
  const auto expected_file = shared_trace("awkward-expected.json");
  if (!folder || !expected_file || !has_program("python3")) return;
  const TempDir dir;
  dir.write("resave.py", kResaveScript);
  REQUIRE(
      run_shell(dir.path(), fmt::format("python3 resave.py '{}'", folder->string())).exit_code ==
      0);
  simdjson::dom::parser parser;
  const simdjson::dom::object cases = parser.parse(read_file(*expected_file));
  for (const simdjson::dom::key_value_pair expected : cases) {
    for (const auto& file : std::filesystem::directory_iterator(dir / expected.key)) {
      CAPTURE(file.path());
      const model::Run run = read_path(file.path());
      const analysis::RankFigures figures = analysis::make_report(run).ranks.at(0).figures;
      CHECK(figures.compute_ns == expected.value["compute_ns"].get_int64().value());
      CHECK(figures.comm_ns == expected.value["comm_ns"].get_int64().value());
      CHECK(figures.overlapped_ns == expected.value["overlapped_ns"].get_int64().value());
      const bool must_warn =
          expected.value["must_warn"].get_bool().value() || file.path().filename() == "nan";
      CHECK(run.warnings.empty() != must_warn);
    }
  }
}

}  // namespace weft::test
