#include <doctest/doctest.h>

#include "gui/state/sorted_table.h"
#include "tests/profiler/tables/sample_results.h"

namespace weft::gui {

TEST_CASE_FIXTURE(test::SampleResults, "every column of every table appears in the viewer") {
  for (const tables::NamedTable& named : tables::report_tables()) {
    const tables::Table table = named.make(results());
    const std::string text = SortedTable(table).text();
    for (const tables::Column& column : table.in(tables::kViewer).columns) {
      INFO(named.name, ".", column.name);
      CHECK(text.find(column.title.substr(1)) < text.find('\n'));
      CHECK(text.find(column.text(0)) != std::string::npos);
    }
  }
}

}  // namespace weft::gui
