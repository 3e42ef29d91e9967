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
    for name in ("utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"):
        forms[name] = text.encode(name, "surrogatepass")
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

}  // namespace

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
