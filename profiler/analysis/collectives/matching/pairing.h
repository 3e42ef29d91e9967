#pragma once

#include "profiler/analysis/ranks/rank_view.h"

/// Lines one rank's calls up with another's, when the captures may start and end at different
/// points, have holes, and disagree about the time.
namespace weft::analysis {

/// With a free choice of offset, one pair has no spread and two have hardly any.
inline constexpr std::int64_t kFewestPairsForSpread = 3;
/// With a free choice of shift and offset, fewer calls than this of any two streams end together.
inline constexpr std::int64_t kFewestPairsForOffset = 8;
inline constexpr std::int64_t kCoarsestStampNs = 1000;  ///< Some traces have whole microseconds.
/// How far two stamps of one moment on one host may differ.
inline constexpr std::int64_t kStampNoiseNs = 5'000;

/// A call, as far as pairing cares.
struct TimedCall {
  Interval time;
  Op op = Op::kUnknown;    ///< Which fits any.
  std::int64_t size = -1;  ///< In any unit; -1 fits any.
  bool synchronises = false;

  bool fits(const TimedCall& other) const {
    return (op == other.op || op == Op::kUnknown || other.op == Op::kUnknown) &&
           (size == other.size || size < 0 || other.size < 0);
  }
};

struct PairingTerms {
  bool is_one_clock = false;
  bool is_one_group = false;  ///< If that is in doubt, partners must also end together.
};

inline constexpr std::int64_t kUnpaired = std::numeric_limits<std::int64_t>::min();

struct Pairing {
  /// For each call, its partner's place in the reference, or kUnpaired. Places go on beyond both
  /// ends of the reference, so that ranks with longer captures still match.
  std::vector<std::int64_t> places;
  std::size_t agreeing = 0;  ///< Pairs that the times bear out.
  std::size_t possible = 0;  ///< How many could have been.
  bool is_by_time = false;   ///< No shift of the order would do.
};

/// Neither list may be empty. Takes time linear in their lengths, bar a sort.
Pairing pair_calls(const std::vector<TimedCall>& reference, const std::vector<TimedCall>& calls,
                   PairingTerms terms);

/// Whether two calls on one clock end so close together that they are likely one.
bool end_together(Interval a, Interval b, std::int64_t slack_ns);

}  // namespace weft::analysis
