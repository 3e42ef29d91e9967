#include <fmt/format.h>

#include "profiler/import/dumps/job_files.h"
#include "profiler/import/input_error.h"
#include "tests/fuzz/hang.h"

namespace weft::fuzz {
namespace {

/// It parts the ranks' dumps.
constexpr std::string_view kNextRank = "~~";

void check_dumps(std::string_view input) {
  readers::Document document;
  readers::DumpTables tables;
  std::vector<readers::FoundFile> files;
  bool has_dump = false;
  for (std::size_t start = 0, end = 0; end != std::string_view::npos;
       start = end + kNextRank.size()) {
    end = input.find(kNextRank, start);
    readers::FoundFile& file = files.emplace_back();
    file.path = fmt::format("rank_{}", files.size() - 1);
    try {
      file.content = read_dump(input.substr(start, end - start), document, tables);
      has_dump = true;
    } catch (const readers::BadFile& error) {
      require(std::string_view(error.what()).find('\n') == std::string_view::npos,
              "a refusal is one line");
    }
  }
  if (!has_dump) return;
  calls::Evidence evidence = std::move(tables).take();
  try {
    assemble_job(std::move(files), evidence);
  } catch (const Error& error) {
    return require(error.code() == ErrorCode::kBadInput, "files that are no job are bad input");
  }
  check_diagnosis(std::move(evidence));
}

std::string short_text(std::string_view text) {
  return fmt::format("\x8C{}{}", static_cast<char>(text.size()), text);
}

/// Its keys are stored in the memo, from slot 1 on, if `is_first`, and else recalled.
std::string pickled_entry(bool is_first, char group, char number, const char* name,
                          const char* state) {
  const std::vector<std::pair<const char*, std::string>> members = {
      {"pg_id", fmt::format("K{}", group)},
      {"collective_seq_id", fmt::format("K{}", number)},
      {"p2p_seq_id", "\x8A\x01\x01"},
      {"profiling_name", short_text(name)},
      {"state", short_text(state)},
      {"input_sizes",
       "]K\x04K\x02\x86"
       "a"},
      {"frames", "]}" + short_text("filename") + short_text("a.py") + "sa"}};
  std::string entry = "}(";
  char slot = 0;
  for (const auto& [key, value] : members)
    entry += fmt::format("{}{}{}", is_first ? short_text(key) + 'q' : "h", ++slot, value);
  return entry + 'u';
}

std::string pickled_dump(char group, const char* last) {
  return fmt::format("\x80\x02}}({}}}{}}}{}{}ss{}]({}{}{}eu.", short_text("pg_config"),
                     short_text("1"), short_text("ranks"), short_text("[0, 1, 2]"),
                     short_text("entries"),
                     pickled_entry(true, 1, 1, "nccl:all_reduce", "completed"),
                     pickled_entry(false, group, 2, last, "started"),
                     pickled_entry(false, 1, 3, "nccl:all_to_all", "scheduled"));
}

std::string json_dump(int first, int second) {
  const auto entry = [](int id, int group) {
    return fmt::format(
        R"({{"record_id":{},"pg_id":{},"seq_id":1,"profiling_name":"gloo:barrier","retired":true}})",
        id, group);
  };
  return fmt::format(
      R"({{"entries":[{},{}],"pg_status":{{"0":{{"last_enqueued_collective":"2"}}}}}})",
      entry(0, first), entry(1, second));
}

}  // namespace

Target dump_target() {
  const std::string reduces = pickled_dump(1, "nccl:all_reduce");
  return {check_dumps,
          {reduces, fmt::format("{0}~~{0}~~{1}", reduces, pickled_dump(1, "nccl:broadcast")),
           fmt::format("{}~~{}~~{}", pickled_dump(1, "nccl:send 0->1"),
                       pickled_dump(1, "nccl:recv 1<-2"), pickled_dump(2, "nccl:coalesced")),
           fmt::format("{0}~~{0}~~{1}", json_dump(0, 1), json_dump(1, 2))}};
}

}  // namespace weft::fuzz
