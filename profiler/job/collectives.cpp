#include "profiler/job/collectives.h"

#include <algorithm>

#include "profiler/job/patterns.h"
#include "weft/point_to_point.h"

namespace weft::job {
namespace {

int ring_neighbour(const Communicator& comm, int step) {
  return (comm.rank() + comm.size() + step) % comm.size();
}

void send_round_ring(Communicator& comm, const Operands& of, Stream* stream) {
  const Send to_next{of.in, ring_neighbour(comm, 1)};
  const Recv from_previous{of.out, ring_neighbour(comm, -1)};
  send_recv(comm, {&to_next, 1}, {&from_previous, 1}, stream);
}

template <typename Part>
void cut_into(std::vector<Part>& parts, Part whole, const std::vector<std::size_t>& counts,
              bool backwards = false) {
  parts.clear();
  std::size_t done = 0;
  for (const std::size_t count : counts) {
    parts.push_back(whole.slice(backwards ? whole.count - done - count : done, count));
    done += count;
  }
}

template <typename Part>
std::vector<Part> part_for_each_rank(Part whole, const std::vector<std::size_t>& counts,
                                     int ranks) {
  std::vector<Part> parts;
  cut_into(parts, whole, counts.empty() ? std::vector(ranks, whole.count / ranks) : counts);
  return parts;
}

// Each receiver gets a stretch of the sender's pattern to itself, so that a misdelivery shows.
std::size_t stretch_for(int receiver) { return static_cast<std::size_t>(receiver) << 34U; }

Pattern pattern_of(const Operands& of, int ranks, std::uint64_t seed) {
  return {of.in.dtype, ranks, of.collective->reduces() ? std::optional(of.reduce_op) : std::nullopt,
          seed};
}

}  // namespace

std::span<const Collective> collectives() {
  static const std::vector<Collective> all = {
      {"all_reduce", Flow::kAllReduce,
       [](auto& comm, auto& of, auto* stream) {
         all_reduce(comm, of.in, of.out, {.op = of.reduce_op, .algorithm = of.algorithm}, stream);
       }},
      {"all_reduce_coalesced", Flow::kAllReduce,
       [](auto& comm, auto& of, auto* stream) {
         all_reduce_coalesced(comm, of.ins, of.outs, of.reduce_op, stream);
       },
       true},
      {"all_gather", Flow::kAllGather,
       [](auto& comm, auto& of, auto* stream) { all_gather(comm, of.in, of.out, stream); }},
      {"reduce_scatter", Flow::kReduceScatter,
       [](auto& comm, auto& of, auto* stream) {
         reduce_scatter(comm, of.in, of.out, of.reduce_op, stream);
       }},
      {"broadcast", Flow::kBroadcast,
       [](auto& comm, auto& of, auto* stream) { broadcast(comm, of.in, of.out, of.peer, stream); }},
      {"reduce", Flow::kReduceToRoot,
       [](auto& comm, auto& of, auto* stream) {
         reduce(comm, of.in, of.out, of.peer, of.reduce_op, stream);
       }},
      {"gather", Flow::kGatherToRoot,
       [](auto& comm, auto& of, auto* stream) { gather(comm, of.in, of.out, of.peer, stream); }},
      {"scatter", Flow::kScatterFromRoot,
       [](auto& comm, auto& of, auto* stream) { scatter(comm, of.in, of.out, of.peer, stream); }},
      {"barrier", Flow::kNone,
       [](auto& comm, auto& /*of*/, auto* stream) { barrier(comm, stream); }},
      {"all_to_all", Flow::kAllToAll,
       [](auto& comm, auto& of, auto* stream) { all_to_all(comm, of.ins, of.outs, stream); }, true},
      {"all_to_all_single", Flow::kAllToAll,
       [](auto& comm, auto& of, auto* stream) {
         all_to_all_single(comm, of.in, of.out, {of.in_parts, of.out_parts}, stream);
       }},
      {"sendrecv", Flow::kRing, send_round_ring},
      {"send", Flow::kSend,
       [](auto& comm, auto& of, auto* stream) { send(comm, of.in, of.peer, stream); }},
      {"recv", Flow::kRecv,
       [](auto& comm, auto& of, auto* stream) { recv(comm, of.out, of.peer, stream); }}};
  return all;
}

const Collective& find_collective(std::string_view name) {
  const auto found = std::ranges::find(collectives(), name, &Collective::name);
  if (found == collectives().end()) throw std::out_of_range("no op is called " + std::string(name));
  return *found;
}

double bus_factor(Flow flow, int ranks) {
  const double others_share = static_cast<double>(ranks - 1) / ranks;
  if (flow == Flow::kAllReduce) return 2 * others_share;
  return has_part_for_each_rank(flow) ? others_share : 1;
}

void Operands::cut_lists(bool backwards) {
  if (!collective->takes_lists) return;
  cut_into<ConstBuffer>(ins, in, in_parts, backwards);
  cut_into(outs, out, out_parts, backwards);
}

void Operands::fill(Memory& memory, const Communicator& comm, std::uint64_t seed) const {
  const Flow flow = collective->flow;
  const Pattern pattern = pattern_of(*this, comm.size(), seed);
  const bool only_listens =
      (flow == Flow::kBroadcast || flow == Flow::kScatterFromRoot) && comm.rank() != peer;
  if (only_listens || in.data != out.data || in.count < out.count) memory.spoil(out);
  if (only_listens) return;
  memory.write(in, [&](Buffer host) {
    if (flow != Flow::kAllToAll) {
      return pattern.fill(host, comm.rank(), flow == Flow::kSend ? stretch_for(peer) : 0);
    }
    int receiver = 0;
    for (const Buffer part : part_for_each_rank(host, in_parts, comm.size())) {
      pattern.fill(part, comm.rank(), stretch_for(receiver++));
    }
  });
}

std::int64_t Operands::count_wrong(const Memory& memory, const Communicator& comm,
                                   std::uint64_t seed) const {
  const Flow flow = collective->flow;
  const Pattern pattern = pattern_of(*this, comm.size(), seed);
  const int rank = comm.rank();
  const std::size_t first = flow == Flow::kAllToAll || flow == Flow::kRecv ? stretch_for(rank) : 0;
  // Such a rank gets nothing, and must keep its input.
  const bool only_gives =
      (flow == Flow::kReduceToRoot || flow == Flow::kGatherToRoot) && rank != peer;
  return memory.inspect(only_gives ? in : out, [&](ConstBuffer host) {
    if (only_gives) return pattern.wrong_in_copy(host, rank);
    if (collective->reduces()) {
      return pattern.wrong_in_reduction(host, flow == Flow::kReduceScatter ? rank * host.count : 0);
    }
    if (flow == Flow::kScatterFromRoot) return pattern.wrong_in_copy(host, peer, rank * host.count);
    if (!gathers(flow) && flow != Flow::kAllToAll) {
      return pattern.wrong_in_copy(host, flow == Flow::kRing ? ring_neighbour(comm, -1) : peer,
                                   first);
    }
    std::int64_t wrong = 0;
    int sender = 0;
    for (const ConstBuffer part : part_for_each_rank(host, out_parts, comm.size())) {
      wrong += pattern.wrong_in_copy(part, sender++, first);
    }
    return wrong;
  });
}

}  // namespace weft::job
