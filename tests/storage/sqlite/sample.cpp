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

std::int64_t save_to(const std::filesystem::path& file, model::Run run,
                     const model::Progress& progress) {
  const std::vector<RankSummary> summaries(run.ranks.size(), {"device", 5, 100, 40, 20, 5});
  return save_run(file, run, summaries, progress);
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
