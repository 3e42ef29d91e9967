#include <doctest/doctest.h>

#include <set>

#include "tests/architecture/rules.h"
#include "tests/support/files.h"

namespace weft::test {
namespace {

bool allows(const std::string& path, const std::string& header) {
  return include_violations(path, "#include " + header).empty();
}

TEST_CASE("every room includes only what it may use") {
  const std::set<std::string> extensions = {".h", ".c", ".cpp", ".cu", ".cuh"};
  for (const std::string folder : {"kernels", "core", "storage", "profiler", "gui", "python"}) {
    int files = 0;
    for (const auto& entry : std::filesystem::recursive_directory_iterator(source_dir() / folder)) {
      if (!extensions.contains(entry.path().extension())) continue;
      ++files;
      const std::string path = entry.path().lexically_relative(source_dir());
      for (const std::string& violation : include_violations(path, read_file(entry.path()))) {
        FAIL_CHECK(violation);
      }
    }
    CHECK_MESSAGE(files > 0, folder);
  }
}

TEST_CASE("an include against the direction is named with its line") {
  const auto found = include_violations(
      "core/x.cpp", "#include <vector>\n// #include <imgui.h>\n # include \"storage/model/run.h\"");
  REQUIRE(found.size() == 1);
  CHECK(found[0] == "core/x.cpp:3 may not include storage/model/run.h");
}

TEST_CASE("a room may use the rooms below it, however it spells them, and no others") {
  CHECK(allows("gui/x.cpp", R"("storage/model/run.h")"));
  CHECK(allows("profiler/capture/x.cpp", R"("weft/nvtx_payload.h")"));
  CHECK(allows("storage/model/x.cpp", R"("weft/error.h")"));
  CHECK_FALSE(allows("gui/x.cpp", "<weft/communicator.h>"));
  CHECK_FALSE(allows("kernels/x.cpp", R"("../core/include/weft/stream.h")"));
  CHECK_FALSE(allows("profiler/analysis/x.cpp", R"("profiler/import/import.h")"));
  CHECK_FALSE(allows("profiler/cli/x.cpp", R"("tests/support/files.h")"));
  CHECK_FALSE(allows("profiler/new_room/x.cpp", "<vector>"));
}

TEST_CASE("public headers include no private header and no outside library") {
  for (const std::string header : {"<cuda_runtime.h>", "<nccl.h>", "<mpi.h>", "<sqlite3.h>",
                                   "<imgui.h>", R"("core/runtime/call_info.h")"}) {
    CHECK_FALSE_MESSAGE(allows("core/include/weft/x.h", header), header);
  }
  CHECK(allows("core/backends/mpi/x.cpp", "<mpi.h>"));
  CHECK_FALSE(allows("profiler/timeline/x.cpp", "<imgui.h>"));
}

}  // namespace
}  // namespace weft::test
