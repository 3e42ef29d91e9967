#include "gui/state/session/compare.h"

#include <fmt/format.h>

#include "gui/state/tables.h"
#include "storage/model/text.h"

namespace weft::gui {

Differences::Differences(analysis::Diff found)
    : diff(std::move(found)), figures(tabulate_figures(diff)), changes(tabulate_changes(diff)) {}

const char* Differences::verdict() const {
  if (diff.verdict == analysis::Outcome::kFaster) return "Faster";
  if (diff.verdict == analysis::Outcome::kSlower) return "Slower";
  return diff.verdict == analysis::Outcome::kSame ? "No clear change" : "Not comparable";
}

std::string Differences::headline() const {
  if (!diff.headline) return "The runs share no figure.";
  const analysis::FigureChange& figure = *diff.headline;
  return fmt::format("{} went from {} to {} ({}); {}", analysis::metric_text(figure.metric),
                     duration_text(figure.change.before_ns), duration_text(figure.change.after_ns),
                     change_text(figure.change),
                     figure.noise_ns ? "noise explains up to " + duration_text(*figure.noise_ns)
                                     : "too few samples to tell noise");
}

Comparison::Comparison(View& open, std::shared_ptr<const Document> other, Side side)
    : open_(&open), other_(std::move(other)), other_side_(side), focus_(opposite(side)) {
  update();
}

Comparison::Comparison(View& open)
    : open_(&open),
      other_(open.shared_document()),
      other_side_(Side::kBefore),
      focus_(Side::kAfter),
      is_within_one_run_(true) {
  update();
}

Comparison::Comparison(View& open, Prediction prediction)
    : open_(&open),
      other_(std::move(prediction.document)),
      other_side_(Side::kAfter),
      focus_(Side::kBefore),
      is_prediction_(true),
      anchors_(pair_steps(open.document(), other_.document())) {
  const std::int64_t middle_ns = open.viewport().time_at(0.5);
  const auto in_view = std::ranges::find_if(anchors_.begin(), anchors_.end() - 1, [&](auto& step) {
    return step.before.end_ns > middle_ns;
  });
  anchor_at(in_view - anchors_.begin());
}

void Comparison::replace(Prediction prediction) {
  const float scroll_y = other_.stack().scroll_y();
  const float height = other_.stack().height();
  const timeline::Arrangement arrangement = other_.stack().arrangement();
  other_inspector_ = Inspector(other_);
  other_ = View(std::move(prediction.document));
  other_.set_height(height);
  other_.stack().arrange_like(arrangement);
  other_.stack().scroll(scroll_y);
  anchors_ = pair_steps(open_->document(), other_.document());
  anchor_ = std::min(anchor_, anchors_.size() - 1);
  show(shown_.start_ns, shown_.span_ns);
}

Comparison::~Comparison() {
  open_->set_viewport(timeline::Viewport::showing(open_->viewport().window(),
                                                  open_->document().landmarks().origin_ns));
}

std::string Comparison::name(Side side) {
  std::string run =
      model::printable(view(is_prediction_ ? Side::kBefore : side).document().run.name);
  if (!is_within_one_run_) return run;
  return run + (side == other_side_ ? ", unfused" : ", fused");
}

void Comparison::swap_sides() {
  other_side_ = opposite(other_side_);
  focus_ = opposite(focus_);
  if (anchors_.empty()) return;
  for (Anchor& anchor : anchors_) std::swap(anchor.before, anchor.after);
  start_diff();
}

void Comparison::update() {
  if (anchors_.empty()) {
    if (open_->document().is_analysing() || other_.document().is_analysing()) return;
    begin();
  }
  for (const Side side : {focus_, opposite(focus_)}) {
    const timeline::Viewport now = view(side).viewport();
    shown_.origin_ns = zero_ns(side);
    if (now == shown_) continue;
    show(now.start_ns + static_cast<double>(now.origin_ns - shown_.origin_ns), now.span_ns);
  }
  if (is_prediction_ && followed_ != open_->stack().arrangement()) {
    followed_ = open_->stack().arrangement();
    other_.stack().arrange_like(followed_);
  }
  if (!coming_diff_ || !coming_diff_->is_done()) return;
  const auto ended = std::move(coming_diff_);
  try {
    differences_ = std::make_unique<Differences>(ended->result());
  } catch (const std::exception& error) {
    error_ = model::printable(error.what());
  }
}

void Comparison::wait() {
  open_->document().wait_for_analysis();
  other_.document().wait_for_analysis();
  for (update(); coming_diff_; update()) coming_diff_->wait();
}

void Comparison::anchor_at(std::size_t index) {
  constexpr double kMargin = 0.02;
  constexpr std::int64_t kShortestNs = 100;  // An anchor may have no length.
  anchor_ = index;
  const Anchor& anchor = anchors_[index];
  const auto longer_ns = static_cast<double>(
      std::max({anchor.before.length_ns(), anchor.after.length_ns(), kShortestNs}));
  show(-kMargin * longer_ns, (1 + 2 * kMargin) * longer_ns);
  if (is_within_one_run_) start_diff();
}

void Comparison::begin() {
  if (is_within_one_run_) {
    anchors_ = pair_forms(open_->document());
    return anchor_at(anchors_.size() - 1);
  }
  anchors_ = pair_steps(view(Side::kBefore).document(), view(Side::kAfter).document());
  anchor_at((anchors_.size() - 1) / 2);  // The first step often warms up, and the last is cut off.
  start_diff();
}

void Comparison::start_diff() {
  differences_.reset();
  error_.clear();
  coming_diff_.reset();
  const bool is_narrowed = is_within_one_run_;
  const Anchor part =
      is_narrowed ? anchors_[anchor_] : Anchor{"", analysis::kAllTime, analysis::kAllTime};
  coming_diff_ = std::make_unique<Task<analysis::Diff>>(
      [is_narrowed, part, before = view(Side::kBefore).shared_document(),
       after = view(Side::kAfter).shared_document()](const std::stop_token& stop,
                                                     const auto& /*progress*/) {
        // Not the documents' analyses, which would go on, and would keep the stages that this
        // needs.
        std::optional<analysis::Analysis> own(std::in_place, before->run, analysis::Selection(),
                                              stop);
        const analysis::RunSummary first = summarise_run(*own, part.before);
        if (after != before) own.emplace(after->run, analysis::Selection(), stop);
        return compare_runs(first, summarise_run(*own, part.after), {.is_narrowed = is_narrowed});
      });
}

void Comparison::show(double start_ns, double span_ns) {
  for (const Side side : {Side::kBefore, Side::kAfter}) {
    shown_ = {zero_ns(side), start_ns, span_ns};
    view(side).set_viewport(shown_);
  }
}

std::int64_t Comparison::zero_ns(Side side) const {
  return (side == Side::kBefore ? anchors_[anchor_].before : anchors_[anchor_].after).start_ns;
}

}  // namespace weft::gui
