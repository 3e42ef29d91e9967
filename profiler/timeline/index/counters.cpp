#include "profiler/timeline/index/counters.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <map>

#include "profiler/analysis/args.h"
#include "storage/model/text.h"

namespace weft::timeline {
namespace {

/// A pixel of a long trace then takes one step for this many samples.
constexpr std::size_t kSamplesPerBlock = 128;

std::optional<double> counter_value(std::string_view text) {
  constexpr double kLargestValue = 1e18;  // A count of bytes must fit in an int64.
  double value = 0;
  const auto parsed = std::from_chars(text.data(), text.data() + text.size(), value);
  const bool is_number = parsed.ec == std::errc() && parsed.ptr == text.data() + text.size();
  return is_number && std::abs(value) < kLargestValue ? std::optional(value) : std::nullopt;
}

}  // namespace

Counter::Counter(std::string name, bool is_bytes, std::vector<Sample> samples)
    : name_(std::move(name)), is_bytes_(is_bytes), samples_(std::move(samples)) {
  std::ranges::stable_sort(samples_, {}, &Sample::time_ns);
  for (std::size_t i = 0; i < samples_.size(); ++i) {
    const double value = samples_[i].value;
    if (i % kSamplesPerBlock == 0) block_peaks_.push_back(value);
    block_peaks_.back() = std::max(block_peaks_.back(), value);
    least_ = std::min(least_, value);
    most_ = std::max(most_, value);
  }
}

std::optional<double> Counter::peak(analysis::Interval time) const {
  const auto count_until = [&](std::int64_t ns) -> std::size_t {
    return std::ranges::upper_bound(samples_, ns, {}, &Sample::time_ns) - samples_.begin();
  };
  const std::size_t end = count_until(std::max(time.start_ns, time.end_ns - 1));
  std::optional<double> most;
  for (std::size_t i = std::max<std::size_t>(count_until(time.start_ns), 1) - 1; i < end;) {
    const bool is_block = i % kSamplesPerBlock == 0 && i + kSamplesPerBlock <= end;
    most = std::max(most, {is_block ? block_peaks_[i / kSamplesPerBlock] : samples_[i].value});
    i += is_block ? kSamplesPerBlock : 1;
  }
  return most;
}

float Counter::share_of(double value) const {
  return most_ > least_ ? static_cast<float>((value - least_) / (most_ - least_)) : 0;
}

std::string Counter::describe(double value) const {
  return is_bytes_ ? model::format_bytes(std::llround(value)) : fmt::format("{:.4g}", value);
}

std::vector<Counter> find_counters(const analysis::RankView& view) {
  const model::Rank& rank = view.rank;
  std::vector<std::uint8_t> has_values;
  for (model::LabelId id = 0; id < view.roles.size(); ++id) {
    has_values.push_back(view.run.labels[id].phase == model::Phase::kCounter ||
                         view.roles[id].is(analysis::Tag::kMemorySample));
  }
  // By name, process, and whether it counts bytes.
  std::map<std::tuple<std::string, std::string_view, bool>, std::vector<Counter::Sample>> series;
  const model::Events& events = rank.events;
  model::ArgsReader reader(events.args);
  for (model::EventId event = 0; event < events.size(); ++event) {
    if (has_values[events.label[event]] == 0 || !view.is_chosen(event)) continue;
    const model::Label& label = view.label_of(event);
    const analysis::Fields args(reader.at(event));
    const auto add = [&](const std::string& name, std::string_view text, bool is_bytes) {
      const std::optional<double> value = counter_value(text);
      if (!value) return;
      series[{name, rank.tracks[events.track[event]].process_id, is_bytes}].push_back(
          {events.start_ns[event], *value, event});
    };
    if (label.phase != model::Phase::kCounter) {
      add(args.text("Device Type") == "0" ? "host memory"
                                          : fmt::format("GPU {} memory", args.text("Device Id")),
          args.text("Total Allocated"), true);
      continue;
    }
    for (std::size_t i = 0; i < args.size(); ++i) {
      add(args.size() == 1 ? label.name : fmt::format("{} {}", label.name, args.key(i)),
          args.item(i), false);
    }
  }
  std::vector<Counter> counters;
  counters.reserve(series.size());
  for (auto& [key, samples] : series) {
    counters.emplace_back(model::printable(std::get<0>(key)), std::get<2>(key), std::move(samples));
  }
  return counters;
}

}  // namespace weft::timeline
