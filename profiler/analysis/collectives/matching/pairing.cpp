// The ranks of a collective start it apart but end it together. So under the true pairing, a call's
// lead (its partner's end minus its own) is the same for all calls: the offset between the clocks.
//
// Mostly one shift of the order pairs all calls. It is looked for first where the clocks, as they
// stand, say that it is, and then among all shifts that fit the ops and sizes. A shift is judged by
// the spread of a few sampled leads. If none holds throughout, as when events are lost, each call
// takes the partner whose end is nearest to its own.

#include "profiler/analysis/collectives/matching/pairing.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>

namespace weft::analysis {
namespace {

constexpr std::int64_t kSampledPairs = 16;  // A fixed number keeps the trial of all shifts linear.
/// How far apart the ranks of one collective may end: this, or a part of a long call.
constexpr std::int64_t kEndNoiseNs = 25'000;
constexpr std::int64_t kLengthsPerEndNoise = 10;
constexpr std::int64_t kNsPerNsOfDrift = 20'000;  // 50 ppm.
/// Unrelated ends lie anywhere in the gap between calls, and so seldom within this part of it.
/// Where the stamps are too noisy to show so little, the larger part will do.
constexpr std::int64_t kGapsPerSpread = 100;
constexpr std::int64_t kGapsPerNoisySpread = 10;
constexpr double kAlikeSpreadRatio = 2;  // Within this, neither shift counts as the steadier.
/// n leads are r times steadier by chance about once in r^(n - 1) shifts. It must be this rare.
constexpr double kOddsAgainstChance = 1000;

/// How well the ends agree if call i is the reference's i + shift.
struct ShiftFit {
  std::int64_t shift = 0;
  std::int64_t pairs = 0;
  std::int64_t offset_ns = 0;  ///< To add to the calls' times.
  std::int64_t spread_ns = 0;
};

class Pairer {
 public:
  Pairer(const std::vector<TimedCall>& reference, const std::vector<TimedCall>& calls,
         PairingTerms terms)
      : reference_(reference),
        calls_(calls),
        terms_(terms),
        shorter_(std::min(std::ssize(reference), std::ssize(calls))) {}

  Pairing pair() const {
    std::optional<ShiftFit> fit = shift_by_clock();
    if (!fit) fit = shift_by_jitter();
    Pairing best = fit ? pair_in_order(*fit) : Pairing{};
    const bool holds = fit && best.agreeing == best.possible;
    if (holds && (fit->spread_ns <= kEndNoiseNs || fit->pairs == shorter_)) return best;
    for (const std::int64_t offset_ns : {std::int64_t{0}, likeliest_offset_ns()}) {
      Pairing timed = pair_by_time(offset_ns);
      // A few loose pairs can hold by chance, but only close ends may overrule them.
      const std::size_t evidence = holds ? count_close(timed, offset_ns) : timed.agreeing;
      if (best.places.empty() || evidence > best.agreeing) best = std::move(timed);
    }
    return best;
  }

 private:
  std::int64_t lead_ns(std::int64_t index, std::int64_t place) const {
    return reference_[place].time.end_ns - calls_[index].time.end_ns;
  }

  std::optional<ShiftFit> try_shift(std::int64_t shift, bool trust_clock) const {
    const std::int64_t first = std::max<std::int64_t>(0, -shift);
    const std::int64_t pairs = std::min(std::ssize(calls_), std::ssize(reference_) - shift) - first;
    if (pairs <= 0) return std::nullopt;
    const std::int64_t count = std::min(pairs, kSampledPairs);
    std::array<std::int64_t, kSampledPairs> leads{};
    for (std::int64_t sample = 0; sample < count; ++sample) {
      const std::int64_t index = first + sample * pairs / count;
      if (!calls_[index].fits(reference_[index + shift])) return std::nullopt;
      leads.at(sample) = lead_ns(index, index + shift);
    }
    const auto nth = [&](std::int64_t n) {
      std::nth_element(leads.begin(), leads.begin() + n, leads.begin() + count);
      return leads.at(n);
    };
    const std::int64_t offset_ns = trust_clock ? 0 : nth(count / 2);
    for (std::int64_t& lead : leads) lead = std::abs(lead - offset_ns);
    // The spread is the upper quartile, which a few stragglers do not move.
    return ShiftFit{shift, pairs, offset_ns, nth(count * 3 / 4)};
  }

  /// The reference's first call that ends at or after `end_ns`, were the ends in order.
  std::int64_t place_at(std::int64_t end_ns) const {
    std::int64_t low = 0;
    for (std::int64_t high = std::ssize(reference_); low < high;) {
      const std::int64_t middle = (low + high) / 2;
      if (reference_[middle].time.end_ns < end_ns) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
    return low;
  }

  /// The usual case: as the clocks stand, the calls end together far too well for chance.
  std::optional<ShiftFit> shift_by_clock() const {
    const std::int64_t gap_ns =
        (reference_.back().time.end_ns - reference_[0].time.start_ns) / std::ssize(reference_);
    const std::int64_t limit_ns =
        std::max(gap_ns / kGapsPerSpread, std::min(gap_ns / kGapsPerNoisySpread, kStampNoiseNs));
    const std::int64_t last = std::ssize(calls_) - 1;
    for (const std::int64_t index : {last / 2, std::int64_t{0}, last}) {
      const std::int64_t place = place_at(calls_[index].time.end_ns);
      for (const std::int64_t shift : {place - index, place - index - 1}) {
        const auto fit = try_shift(shift, true);
        // On two clocks, a lone pair among several calls may be chance.
        const bool enough =
            fit && (terms_.is_one_clock || fit->pairs >= std::min<std::int64_t>(2, shorter_));
        if (enough && fit->spread_ns <= limit_ns) return fit;
      }
    }
    return std::nullopt;
  }

  /// Steps repeat, so many shifts fit the ops and sizes. Only the true one repeats their jitter.
  /// The one that pairs most calls stands, unless another is far steadier.
  std::optional<ShiftFit> shift_by_jitter() const {
    const std::int64_t surplus = std::ssize(reference_) - std::ssize(calls_);
    if (surplus == 0 && std::ranges::none_of(calls_, &TimedCall::synchronises)) {
      // Their ends prove nothing.
      if (const auto fit = try_shift(0, terms_.is_one_clock)) return fit;
    }
    std::optional<ShiftFit> best;
    const auto consider = [&](std::int64_t shift) {
      const auto fit = try_shift(shift, terms_.is_one_clock);
      if (fit && (!best || is_better(*fit, *best))) best = fit;
    };
    const std::int64_t low = std::min<std::int64_t>(0, surplus);
    const std::int64_t high = std::max<std::int64_t>(0, surplus);
    for (std::int64_t shift = low; shift <= high; ++shift) consider(shift);
    for (std::int64_t lost = 1; lost < shorter_; ++lost) {
      if (best && best->spread_ns <= kStampNoiseNs / 2) break;  // As steady as stamps can show.
      consider(low - lost);
      consider(high + lost);
    }
    // A stray pair or two at the ends is no evidence against all the others.
    if (best && !terms_.is_one_clock &&
        best->pairs < std::min(kFewestPairsForSpread, (shorter_ + 1) / 2)) {
      return std::nullopt;
    }
    return best;
  }

  bool is_better(const ShiftFit& fit, const ShiftFit& best) const {
    if (terms_.is_one_clock) return fit.spread_ns < best.spread_ns;
    const double gain = static_cast<double>(best.spread_ns + kCoarsestStampNs) /
                        static_cast<double>(fit.spread_ns + kCoarsestStampNs);
    if (fit.pairs == best.pairs && std::max(gain, 1 / gain) < kAlikeSpreadRatio) {
      return std::abs(fit.offset_ns) < std::abs(best.offset_ns);
    }
    if (fit.pairs < kFewestPairsForSpread) return false;
    const auto freedom = static_cast<double>(std::min(fit.pairs, kSampledPairs) - 1);
    return gain > std::max(kAlikeSpreadRatio, std::pow(kOddsAgainstChance, 1 / freedom));
  }

  std::int64_t slack_ns(std::int64_t index) const {
    if (terms_.is_one_clock) return kStampNoiseNs;
    const std::int64_t middle_ns = calls_[calls_.size() / 2].time.end_ns;
    return kStampNoiseNs + std::abs(calls_[index].time.end_ns - middle_ns) / kNsPerNsOfDrift;
  }

  bool overlap(std::int64_t index, std::int64_t place, std::int64_t offset_ns) const {
    const Interval own = calls_[index].time.moved_by(offset_ns);
    const Interval other = reference_[place].time;
    return std::max(own.start_ns, other.start_ns) <=
           std::min(own.end_ns, other.end_ns) + slack_ns(index);
  }

  bool agree(std::int64_t index, std::int64_t place, std::int64_t offset_ns) const {
    return overlap(index, place, offset_ns) &&
           (terms_.is_one_group || end_together(calls_[index].time.moved_by(offset_ns),
                                                reference_[place].time, slack_ns(index)));
  }

  Pairing pair_in_order(const ShiftFit& fit) const {
    const std::int64_t least =
        terms_.is_one_group || fit.offset_ns == 0 ? 0 : kFewestPairsForOffset;
    Pairing pairing{.possible =
                        static_cast<std::size_t>(std::max(fit.pairs, std::min(least, shorter_)))};
    for (std::int64_t index = 0; index < std::ssize(calls_); ++index) {
      std::int64_t place = index + fit.shift;
      if (place >= 0 && place < std::ssize(reference_)) {
        const bool must_overlap = calls_[index].synchronises && reference_[place].synchronises;
        if (!calls_[index].fits(reference_[place]) ||
            (must_overlap && !overlap(index, place, fit.offset_ns))) {
          place = kUnpaired;
        } else if ((!must_overlap && terms_.is_one_group) || agree(index, place, fit.offset_ns)) {
          ++pairing.agreeing;
        } else if (!must_overlap && pairing.possible > 1) {
          --pairing.possible;
        }
      }
      pairing.places.push_back(place);
    }
    return pairing;
  }

  Pairing pair_by_time(std::int64_t offset_ns) const {
    Pairing pairing{.places = std::vector(calls_.size(), kUnpaired),
                    .possible = static_cast<std::size_t>(shorter_),
                    .is_by_time = true};
    std::int64_t first_free = 0;
    for (std::int64_t index = 0; index < std::ssize(calls_); ++index) {
      const std::int64_t near = place_at(calls_[index].time.end_ns + offset_ns);
      const auto distance = [&](auto place) { return std::abs(lead_ns(index, place) - offset_ns); };
      std::int64_t& best = pairing.places[index];
      const std::int64_t end = std::min(near + 2, std::ssize(reference_));
      for (std::int64_t place = std::max(first_free, near - 2); place < end; ++place) {
        if (!calls_[index].fits(reference_[place]) || !agree(index, place, offset_ns)) continue;
        if (best == kUnpaired || distance(place) < distance(best)) best = place;
      }
      if (best == kUnpaired) continue;
      first_free = best + 1;
      ++pairing.agreeing;
    }
    return pairing;
  }

  std::size_t count_close(const Pairing& timed, std::int64_t offset_ns) const {
    std::size_t close = 0;
    for (std::int64_t index = 0; index < std::ssize(calls_); ++index) {
      const std::int64_t place = timed.places[index];
      if (place != kUnpaired && std::abs(lead_ns(index, place) - offset_ns) <= kEndNoiseNs) ++close;
    }
    return close;
  }

  /// The difference of ends that most calls share with some call near their place.
  std::int64_t likeliest_offset_ns() const {
    if (terms_.is_one_clock) return 0;
    constexpr std::int64_t kReach = 16;  // Bounds the work for each call.
    const std::int64_t count = std::min(std::ssize(calls_), 2 * kSampledPairs);
    std::vector<std::int64_t> leads;
    for (std::int64_t sample = 0; sample < count; ++sample) {
      const std::int64_t index = sample * std::ssize(calls_) / count;
      const std::int64_t end = std::min(index + kReach, std::ssize(reference_));
      for (std::int64_t place = std::max<std::int64_t>(0, index - kReach); place < end; ++place) {
        if (calls_[index].fits(reference_[place])) leads.push_back(lead_ns(index, place));
      }
    }
    std::ranges::sort(leads);
    std::size_t most = kFewestPairsForSpread - 1;
    std::int64_t offset_ns = 0;
    for (std::size_t first = 0, last = 0; last < leads.size(); ++last) {
      while (leads[last] - leads[first] > kEndNoiseNs) ++first;
      if (last + 1 - first <= most) continue;
      most = last + 1 - first;
      offset_ns = leads[(first + last) / 2];
    }
    return offset_ns;
  }

  const std::vector<TimedCall>& reference_;
  const std::vector<TimedCall>& calls_;
  PairingTerms terms_;
  std::int64_t shorter_;
};

}  // namespace

Pairing pair_calls(const std::vector<TimedCall>& reference, const std::vector<TimedCall>& calls,
                   PairingTerms terms) {
  return Pairer(reference, calls, terms).pair();
}

bool end_together(Interval a, Interval b, std::int64_t slack_ns) {
  const std::int64_t shorter_ns = std::min(a.length_ns(), b.length_ns());
  return std::abs(a.end_ns - b.end_ns) <=
         std::max(kEndNoiseNs, shorter_ns / kLengthsPerEndNoise) + slack_ns;
}

}  // namespace weft::analysis
