#pragma once

#include <fmt/format.h>

#include <string>
#include <vector>

#include "profiler/import/chrome/reader.h"

namespace weft::test {

class TextSource final : public readers::ByteSource {
 public:
  explicit TextSource(std::string_view text) : rest_(text) {}

 private:
  std::size_t read_some(std::span<char> out) override {
    const std::size_t bytes = rest_.copy(out.data(), out.size());
    rest_.remove_prefix(bytes);
    return bytes;
  }

  std::string_view rest_;
};

inline model::Run read_text(std::string_view text, const readers::ReadOptions& options = {}) {
  TextSource source(text);
  return readers::read_kineto(source, options);
}

/// Each event as one line: phase, category, name, track, start, duration, link, args.
inline std::vector<std::string> event_lines(const model::Run& run, std::size_t index = 0) {
  const model::Rank& rank = run.ranks.at(index);
  const model::Events& events = rank.events;
  model::ArgsReader args(events.args);
  std::vector<std::string> lines;
  for (std::size_t i = 0; i < events.size(); ++i) {
    const model::Label& label = run.labels[events.label[i]];
    const model::Track& track = rank.tracks.at(events.track[i]);
    const std::string link = events.link[i] == model::kNoLink ? "" : std::to_string(events.link[i]);
    lines.push_back(fmt::format("{}|{}|{}|{}/{}|{}+{}|{}|{}", "XUistfC"[int(label.phase)],
                                label.category, label.name, track.process_id, track.thread_id,
                                events.start_ns[i], events.duration_ns[i], link, args.at(i)));
  }
  return lines;
}

}  // namespace weft::test
