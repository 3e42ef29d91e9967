#pragma once

#include <span>
#include <vector>

#include "profiler/analysis/graph/scenario.h"

/// A replay needs all ranks at once, and their graphs do not fit in memory together. But between
/// two collectives a rank's graph only adds and takes maxima. So each rank is reduced, exactly, to
/// a few longest paths between its joins, and only those are replayed together.
namespace weft::analysis {

/// A time in a reduced rank. Vertex 0 is time 0.
using Vertex = std::uint32_t;

/// Each vertex is a join, or else the latest of its terms: an earlier vertex plus an offset. A
/// large job has millions, so they are varints. A vertex is its Meeting; unless that is kNone, its
/// call and its traced time less the last one's; then its number of terms, and for each how many
/// vertices back it lies and its offset.
using ReducedRank = std::vector<unsigned char>;

enum class Meeting : std::uint8_t { kNone, kArrival, kJoin };

class Reducer {
 public:
  /// The scenario must outlive it.
  explicit Reducer(const RankScenario& scenario);

  /// Adds a vertex for the latest of these, or for kAllTime's start if there are none.
  Vertex latest_of(std::span<const Moment> moments);
  ReducedRank finish() &&;

 private:
  struct Term {
    Vertex source = 0;
    std::int64_t offset_ns = 0;
  };
  /// A node's start is the latest of its terms, plus `shift_ns`. Nodes in a row share their terms.
  struct Start {
    std::uint32_t first = 0;  // In terms_.
    std::uint32_t count = 0;
    std::int64_t shift_ns = 0;
  };
  /// Nodes that follow each other on a stream or a thread are a chain, named after its first. A
  /// node starts at least the difference of their depths after an earlier one of its chain.
  struct Place {
    NodeId chain = kNoNode;
    std::int64_t depth_ns = 0;
  };

  void add_node(NodeId id);
  void merge(Moment moment);
  void merge(Term term);
  Vertex add_vertex(Place place, Meeting meeting = Meeting::kNone, std::uint32_t call = 0,
                    std::int64_t traced_ns = 0);
  void start_at(NodeId id, Vertex vertex);

  const RankScenario& scenario_;
  const RankGraph& graph_;
  std::vector<std::uint32_t> arriving_calls_;  // By work node; kNoIndex if it meets no peer.
  std::vector<Start> starts_;                  // By node, as is the next.
  std::vector<Place> places_;
  std::vector<Place> vertex_places_{1};
  std::vector<Term> terms_;
  std::vector<Term> merged_;  // Of the node or vertex that is being added.
  ReducedRank reduced_;
  std::uint64_t last_traced_ns_ = 0;
};

struct Solution {
  Joins joins;
  std::vector<std::vector<std::int64_t>> times_ns;  ///< By rank and vertex.
  /// Arrivals that a join went ahead without. Wrong clocks can make ranks wait in a circle.
  std::int64_t dropped_edges = 0;
};

/// Replays one reduced rank for each of the run's.
Solution solve(std::span<const std::shared_ptr<const ReducedRank>> ranks,
               const Collectives& collectives);

}  // namespace weft::analysis
