#include "tests/storage/sqlite/sample.h"

#include <random>

namespace weft::store {

constexpr const char* kAwkwardText = "'); DROP TABLE runs; -- \"é\"\n";

model::Run sample_run(std::size_t count) {
  model::Run run{"sample", "test", {{kAwkwardText, "1"}}, {{"code", 3, kAwkwardText}}};
  run.labels.intern(kAwkwardText, "kernel");
  run.labels.intern("", "", model::Phase::kCounter);
  run.ranks.resize(2);
  model::Rank& rank = run.ranks[0];
  rank.number = 3;
  rank.attributes = {{"host", "a"}};
  rank.tracks = {{"0", "7", "gpu", kAwkwardText, -1, 2}, {}};
  std::mt19937_64 random(count);
  for (std::size_t i = 0; i < count; ++i) {
    const auto bits = static_cast<std::int64_t>(random());
    rank.events.append(
        {static_cast<model::LabelId>(i % 2), static_cast<model::TrackId>(i / 3 % 2), bits / 2,
         static_cast<std::int64_t>(random() >> (2 + i % 62)), i % 3 == 0 ? model::kNoLink : bits},
        i % 5 == 0 ? "" : R"({"i":)" + std::to_string(i) + "}");
  }
  return run;
}

DerivedTable sample_table(std::string name, std::size_t rows,
                          const std::map<std::string, model::Value>& values) {
  DerivedTable table{std::move(name), rows, {}};
  table.columns.push_back(
      {"rank_index", "INTEGER", [](std::size_t row) { return static_cast<std::int64_t>(row); }});
  for (const auto& entry : values)
    table.columns.push_back({entry.first, "", [entry](std::size_t) { return entry.second; }});
  return table;
}

DerivedTables sample_tables(const model::Run& run) {
  DerivedTable ranks = sample_table("ranks", run.ranks.size(),
                                    {{"basis", "device"},
                                     {"device_events", 5},
                                     {"span_ns", 100},
                                     {"compute_ns", 40},
                                     {"comm_ns", 20},
                                     {"overlapped_ns", 5}});
  ranks.columns.push_back({"rank", "INTEGER", [&run](std::size_t row) {
                             const std::optional<int> number = run.ranks[row].number;
                             return number ? model::Value(*number) : model::Value();
                           }});
  ranks.columns.push_back({"event_count", "INTEGER", [&run](std::size_t row) {
                             return static_cast<std::int64_t>(run.ranks[row].events.size());
                           }});
  return {ranks};
}

std::int64_t save_to(const std::filesystem::path& file, model::Run run,
                     const model::Progress& progress) {
  return save_run(
      file, run, [&] { return sample_tables(run); }, progress);
}

std::string describe(const model::Run& run) {
  std::string text = run.kind;
  const auto add = [&](std::initializer_list<std::string_view> parts) {
    for (const std::string_view part : parts) text.append("|").append(part);
  };
  using std::to_string;
  for (const auto& pair : run.attributes) add({pair.first, pair.second});
  for (const auto& each : run.warnings) add({each.code, to_string(each.count), each.message});
  for (const auto& each : run.labels) {
    add({each.name, each.category, to_string(static_cast<int>(each.phase))});
  }
  for (const model::Rank& rank : run.ranks) {
    add({rank.number ? to_string(*rank.number) : "none"});
    for (const auto& pair : rank.attributes) add({pair.first, pair.second});
    for (const auto& each : rank.tracks) {
      add({each.process_id, each.thread_id, each.process_name, each.thread_name,
           to_string(each.process_order), to_string(each.thread_order)});
    }
    const model::Events& events = rank.events;
    model::ArgsReader args(events.args);
    for (std::size_t i = 0; i < events.size(); ++i) {
      add({to_string(events.label[i]), to_string(events.track[i]), to_string(events.start_ns[i]),
           to_string(events.duration_ns[i]), to_string(events.link[i]), args.at(i)});
    }
  }
  return text;
}

std::string describe_stored(const std::filesystem::path& file, const char* name) {
  const std::optional<model::Run> run = load_run(file, name);
  return run ? describe(*run) : "no such run";
}

}  // namespace weft::store
