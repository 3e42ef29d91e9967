#include <algorithm>
#include <thread>

#include "tests/conformance/checks.h"

namespace weft::conformance {
namespace {

void one_message(Rig& rig, DType dtype, std::size_t count) {
  const Values values = rig.pick_values(count, dtype);
  const int from = rig.pick(rig.ranks);
  const int to = (from + 1 + rig.pick(rig.ranks - 1)) % rig.ranks;
  Stream* const stream = rig.pick_stream();
  const Array data = rig.rank == from ? rig.upload(values, dtype) : rig.blank(count, dtype);
  rig.stagger();
  if (rig.rank == from) send(rig.comm, data.buffer, to, stream);
  if (rig.rank == to) recv(rig.comm, data.buffer, from, stream);
  rig.finish();
  if (rig.rank == to) rig.expect(data.buffer, values, "recv");
}

// Any rank to any, itself included, several times over and in several types.
void many_messages(Rig& rig) {
  std::vector<Array> arrays;
  std::vector<Send> sends;
  std::vector<Recv> recvs;
  std::vector<Values> expected;
  for (int left = 4 * rig.ranks; left > 0; --left) {
    const DType dtype = kMovedDTypes.at(rig.pick(kMovedDTypes.size()));
    const Values values = rig.pick_values(rig.pick_count(dtype, 100'000), dtype);
    const int from = rig.pick(rig.ranks);
    const int to = rig.pick(rig.ranks);
    if (from == rig.rank)
      sends.push_back({arrays.emplace_back(rig.upload(values, dtype)).buffer, to});
    if (to != rig.rank) continue;
    recvs.push_back({arrays.emplace_back(rig.blank(values.size(), dtype)).buffer, from});
    expected.push_back(values);
  }
  rig.stagger();
  send_recv(rig.comm, sends, recvs, rig.pick_stream());
  rig.finish();
  for (std::size_t index = 0; index < recvs.size(); ++index) {
    rig.expect(recvs[index].buffer, expected[index], "send_recv");
  }
}

// Longer than any back end buffers, so it ends only if sends and receives progress together.
void ring_in_place(Rig& rig) {
  const auto inputs = rig.pick_inputs(80'001, DType::kFloat64);
  const Array data = rig.upload(inputs[rig.rank], DType::kFloat64);
  const Send out{data.buffer, (rig.rank + 1) % rig.ranks};
  const Recv in{data.buffer, (rig.rank + rig.ranks - 1) % rig.ranks};
  send_recv(rig.comm, {&out, 1}, {&in, 1});
  rig.expect(data.buffer, inputs[in.peer], "send_recv round the ring");
}

}  // namespace

void check_messages(Rig& rig) {
  for (int round = 0; round < 16 && rig.ranks > 1; ++round) {
    const DType dtype = kMovedDTypes.at(round % kMovedDTypes.size());
    one_message(rig, dtype, round == 0 ? 80'001 : rig.pick_count(dtype, 50'000));
  }
  for (int round = 0; round < 4; ++round) many_messages(rig);
  ring_in_place(rig);
}

void check_split(Rig& rig) {
  for (int round = 0; round < 3; ++round) {
    std::vector<int> colors(rig.ranks);
    std::vector<int> keys(rig.ranks);
    for (int& color : colors) color = round == 0 ? 0 : rig.pick(3) - 1;
    for (int& key : keys) key = rig.pick(3);
    Values members;
    for (int key = 0; key < 3; ++key) {
      for (int rank = 0; rank < rig.ranks; ++rank) {
        if (keys[rank] == key && colors[rank] == colors[rig.rank]) members.push_back(rank);
      }
    }
    std::optional<Communicator> group = rig.comm.split(colors[rig.rank], keys[rig.rank]);
    rig.require(group.has_value() == (colors[rig.rank] >= 0), "split gave the wrong ranks a group");
    if (group) {
      rig.require(members.at(group->rank()) == rig.rank, "split put this rank in the wrong place");
      const Array own = rig.upload({static_cast<double>(rig.rank)}, DType::kInt32);
      const Array all = rig.blank(members.size(), DType::kInt32);
      all_gather(*group, own.buffer, all.buffer);
      rig.expect(all.buffer, members, "all_gather in a sub-group");
      // A sub-group is a communicator like any other.
      Rig inner = rig.within(*group, round);
      if (round == 1) check_all_to_all_single(inner);
      if (round == 2) check_matmul_reduce_scatter(inner);
      rig.require(group->split(0)->size() == group->size(), "splitting a sub-group lost ranks");
    }
    barrier(rig.comm);
  }
}

void check_subgroup(Rig& rig) {
  for (int round = 0; round < 2; ++round) {
    std::vector<int> members;
    for (int rank = 0; rank < rig.ranks; ++rank) {
      const int place = rig.pick(static_cast<int>(members.size()) + 1);
      if (round == 0 || rig.pick(3) > 0) members.insert(members.begin() + place, rank);
    }
    if (std::ranges::count(members, rig.rank) == 0) continue;
    rig.stagger();
    Communicator group = rig.comm.subgroup(members);
    const Array own = rig.upload({static_cast<double>(rig.rank)}, DType::kInt32);
    const Array all = rig.blank(members.size(), DType::kInt32);
    all_gather(group, own.buffer, all.buffer);
    rig.expect(all.buffer, {members.begin(), members.end()}, "all_gather in a subgroup");
  }
  barrier(rig.comm);
}

// Rank 0's call cannot finish before it tells the others to make theirs.
void check_query(Rig& rig) {
  Communicator aside = rig.comm.split(0).value();
  const Array data = rig.upload({1}, DType::kInt32);
  all_reduce(rig.comm, data.buffer, data.buffer, ReduceOp::kMax);  // NCCL connects in the first.
  if (rig.rank > 0) barrier(aside);
  all_reduce(rig.comm, data.buffer, data.buffer, {}, &rig.stream());
  const Event done = rig.stream().record();
  if (rig.rank == 0 && rig.ranks > 1) {
    rig.require(!done.query() && !done.wait_for(std::chrono::milliseconds(3)),
                "an event was reached before the other ranks had called");
  }
  if (rig.rank == 0) barrier(aside);
  while (!done.query()) std::this_thread::sleep_for(std::chrono::microseconds(100));
  rig.expect(data.buffer, {static_cast<double>(rig.ranks)},
             "all_reduce, once its event is reached");
}

}  // namespace weft::conformance
