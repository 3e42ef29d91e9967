#include "profiler/source/saved_report.h"

#include <fmt/format.h>

#include <algorithm>

#include "profiler/tables/text/report.h"
#include "storage/model/text.h"
#include "storage/sqlite/query.h"
#include "weft/error.h"

namespace weft::source {
namespace {

/// It changes with the program, with the run's name, which the text has, and with damage.
std::int64_t report_hash(std::string_view run_name, std::string_view text) {
  const std::filesystem::path program = "/proc/self/exe";
  std::error_code ignored;
  return static_cast<std::int64_t>(std::hash<std::string>()(
      fmt::format("{} {} {}\n{}", file_size(program, ignored),
                  last_write_time(program, ignored).time_since_epoch().count(), run_name, text)));
}

const char* form_name(bool as_json) { return as_json ? "json" : "text"; }

/// A store may come from anyone.
bool is_safe_to_print(std::string text) {
  std::ranges::replace(text, '\n', ' ');
  return model::printable(text) == text;
}

}  // namespace

store::DerivedTable saved_reports_table(tables::Results results) {
  std::vector<std::string> texts;
  if (results.run.event_count() > 0)
    texts = {tables::report_as_text(results, {}), tables::report_as_json(results, false)};
  std::vector<std::int64_t> hashes;
  for (const std::string& text : texts) hashes.push_back(report_hash(results.run.name, text));
  return {"saved_reports",
          texts.size(),
          {{"form", "TEXT", [](std::size_t row) { return model::Value(form_name(row == 1)); }},
           {"hash", "INTEGER", [hashes](std::size_t row) { return model::Value(hashes[row]); }},
           {"text", "TEXT", [texts](std::size_t row) { return model::Value(texts[row]); }}}};
}

std::optional<SavedReport> find_saved_report(const std::string& source,
                                             const std::filesystem::path& store, bool as_json) {
  std::error_code ignored;
  if (source == "-" || std::filesystem::exists(source, ignored)) return std::nullopt;
  std::optional<SavedReport> found;
  try {
    const store::RunInfo run = store::find_run(store, source);
    const auto take = [&](std::span<const model::Value> row) {
      const auto* text = std::get_if<std::string>(&row[1]);
      if (text != nullptr && row[0] == model::Value(report_hash(run.name, *text)) &&
          is_safe_to_print(*text)) {
        found = {*text, run.warnings};
      }
    };
    store::query(
        store,
        fmt::format("SELECT hash, text FROM saved_reports WHERE run_id = {} AND form = '{}'",
                    run.id, form_name(as_json)),
        {[](const auto& /*names*/) {}, take});
  } catch (const Error&) {
    return std::nullopt;  // An older store lacks the table. Opening the run names any other cause.
  }
  return found;
}

}  // namespace weft::source
