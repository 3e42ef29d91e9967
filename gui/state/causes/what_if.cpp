#include "gui/state/causes/what_if.h"

#include <fmt/format.h>

#include <charconv>
#include <cmath>

#include "storage/model/text.h"

namespace weft::gui {
namespace {

/// A whole name. What is not safe to paste into a terminal stands as "any text".
std::string pattern_of(std::string name) {
  const bool is_plain = model::printable(name) == name;
  for (char& c : name) {
    if (!is_plain && (c < ' ' || c > '~')) c = '*';
  }
  return "^" + name + "$";
}

}  // namespace

analysis::Changes Levers::changes() const {
  const std::string chosen = rank ? std::to_string(*rank) : "";
  analysis::Changes all = {.like_peers = like_peers ? chosen : "", .no_host_syncs = no_host_syncs};
  for (std::size_t i = 0; i < factors.size(); ++i) {
    const double factor = std::round(100.0 * factors[i]) / 100;  // As the slider shows it.
    const std::string what = i < kKinds.size() ? kKinds[i] : pattern;
    if (factor != 1 && !what.empty()) all.scales.push_back({what, factor, only_rank ? chosen : ""});
  }
  return all;
}

std::vector<std::string> Levers::flags() const {
  const analysis::Changes all = changes();
  std::vector<std::string> words;
  for (const analysis::Scale& scale : all.scales) {
    words.insert(words.end(),
                 {"--scale", fmt::format("{}={}{}{}", scale.what, scale.factor,
                                         scale.ranks.empty() ? "" : "@", scale.ranks)});
  }
  if (!all.like_peers.empty()) words.insert(words.end(), {"--like-peers", all.like_peers});
  if (all.no_host_syncs) words.emplace_back("--no-host-syncs");
  return words;
}

void Levers::set(const analysis::Scale& scale) {
  const auto kind = std::ranges::find(kKinds, scale.what);
  if (kind == kKinds.end()) pattern = scale.what;
  factors[kind - kKinds.begin()] = static_cast<float>(scale.factor);
  only_rank = !scale.ranks.empty();
  const char* end = scale.ranks.data() + scale.ranks.size();
  if (only_rank && std::from_chars(scale.ranks.data(), end, rank.emplace()).ptr != end) {
    throw Error(ErrorCode::kInvalidArgument,
                "--what-if: name one rank or none. `weft whatif` takes several.");
  }
}

std::string shell_line(const std::vector<std::string>& words) {
  std::string line;
  for (const std::string& word : words) {
    if (!line.empty()) line += ' ';
    const bool is_plain = !word.empty() && std::ranges::all_of(word, [](unsigned char c) {
      return std::isalnum(c) != 0 ||
             std::string_view("-_./=@:,").find(static_cast<char>(c)) != std::string_view::npos;
    });
    if (!is_plain) line += '\'';
    for (const char c : word) line += c == '\'' ? std::string(R"('\'')") : std::string(1, c);
    if (!is_plain) line += '\'';
  }
  return line;
}

void WhatIf::follow_selection() {
  const model::Run& run = view_->document().run;
  const std::optional<EventRef>& event = view_->selection().event;
  if (event && levers.factors.back() == 1) {
    levers.pattern = pattern_of(run.labels[run.ranks[event->rank].events.label[event->event]].name);
  }
  if (levers.only_rank || levers.like_peers) return;
  if (event) {
    levers.rank = run.ranks[event->rank].number;
  } else if (const auto late = view_->landmarks().late_rank; late && !levers.rank) {
    levers.rank = run.ranks[*late].number;
  }
}

void WhatIf::reset() {
  levers = {.pattern = levers.pattern, .rank = levers.rank};
  update();
}

bool WhatIf::is_busy() const {
  return replaying_ || drawing_ || needs_timeline_ || levers.flags() != asked_;
}

void WhatIf::update() {
  take_results();
  const std::vector<std::string> wanted = levers.flags();
  const Document& document = view_->document();
  if (wanted.empty()) {
    asked_.clear();
    outcome_.reset();
    predicted_.reset();
    error_.clear();
    needs_timeline_ = false;
  } else if (wanted != asked_ && !replaying_) {
    const Replay* replay = document.replay();
    error_ = document.replay_error();
    if (replay != nullptr) start_replay(*replay);
    if (replay != nullptr || !error_.empty()) asked_ = wanted;
  }
  // A small run's timeline is soon done, and is what moves while a slider is dragged.
  const bool is_slow = document.run.event_count() > Document::kMostEventsToWaitFor;
  if (drawing_ && (wanted.empty() || (needs_timeline_ && is_slow))) drawing_->cancel();
  if (needs_timeline_ && !drawing_) start_timeline();
}

void WhatIf::wait() {
  for (update(); is_busy(); update()) {
    view_->document().wait_for_replay();
    if (replaying_) replaying_->wait();
    if (drawing_) drawing_->wait();
  }
}

void WhatIf::take_results() {
  try {
    if (replaying_ && replaying_->is_done()) {
      const auto ended = std::move(replaying_);
      outcome_ = ended->result();
      needs_timeline_ = true;
    }
    if (drawing_ && drawing_->is_done()) {
      const auto ended = std::move(drawing_);
      if (!ended->is_cancelled()) predicted_ = ended->result();
    }
  } catch (const std::exception& error) {
    error_ = model::printable(error.what());
    outcome_.reset();
    predicted_.reset();
    needs_timeline_ = false;
  }
}

void WhatIf::start_replay(const Replay& replay) {
  replaying_ = std::make_unique<Task<SharedOutcome>>(
      [document = view_->shared_document(), &replay, changes = levers.changes()](
          const auto& /*stop*/, const auto& /*progress*/) {
        return std::make_shared<const analysis::Replayed>(
            replay_with(document->analysis(), replay, changes));
      });
}

void WhatIf::start_timeline() {
  needs_timeline_ = false;
  drawing_ = std::make_unique<Loader>([document = view_->shared_document(), outcome = outcome_](
                                          const std::stop_token& stop, const auto& progress) {
    std::stop_source own;
    const std::stop_callback pass_on(stop, [&] { own.request_stop(); });
    // It is shown only once it is analysed, since it is aligned with the trace at a step.
    return std::make_shared<const Document>(predicted_run(document->analysis(), *outcome), progress,
                                            SIZE_MAX, analysis::Rules(), own);
  });
}

}  // namespace weft::gui
