#include "tests/conformance/checks.h"

namespace weft::conformance {

void check_all_gather(Rig& rig) {
  const auto once = [&rig](DType dtype, std::size_t count, bool symmetric) {
    const auto inputs = rig.pick_inputs(count, dtype);
    const bool in_place = rig.flip();
    std::vector<Values> before(rig.ranks, Values(count, 111));
    if (in_place) before[rig.rank] = inputs[rig.rank];
    const Array out = rig.upload(joined(before), dtype, symmetric);
    const Array apart = rig.upload(inputs[rig.rank], dtype, symmetric);
    const Buffer in = in_place ? out.buffer.slice(count * rig.rank, count) : apart.buffer;
    rig.stagger();
    all_gather(rig.comm, in, out.buffer, rig.pick_stream());
    rig.finish();
    rig.expect(out.buffer, joined(inputs), "all_gather");
  };
  for (const DType dtype : kMovedDTypes) {
    for (int round = 0; round < 3; ++round) {
      const std::size_t count = rig.pick_count(dtype, 20'000);
      once(dtype, count, rig.pick_symmetric());
    }
  }
  once(DType::kFloat64, 40'001, false);
  once(DType::kFloat64, 40'001, rig.has_symmetric_memory());
}

void check_broadcast(Rig& rig) {
  const auto once = [&rig](DType dtype, std::size_t count) {
    const Values values = rig.pick_values(count, dtype);
    const int root = rig.pick(rig.ranks);
    const bool in_place = rig.flip();
    const Array in = rig.rank == root ? rig.upload(values, dtype) : Array{};
    const Array out = in_place && rig.rank == root ? in : rig.blank(count, dtype);
    rig.stagger();
    broadcast(rig.comm, in.buffer, out.buffer, root, rig.pick_stream());
    rig.finish();
    rig.expect(out.buffer, values, "broadcast");
  };
  for (const DType dtype : kMovedDTypes) {
    for (int round = 0; round < 3; ++round) once(dtype, rig.pick_count(dtype, 20'000));
  }
  once(DType::kFloat64, 70'001);
}

void check_gather_and_scatter(Rig& rig) {
  const auto once = [&rig](DType dtype, std::size_t count) {
    const auto inputs = rig.pick_inputs(count, dtype);
    const int root = rig.pick(rig.ranks);
    const bool is_root = rig.rank == root;
    const bool in_place = rig.flip() && is_root;
    std::vector<Values> before(rig.ranks, Values(count, 3));
    if (in_place) before[root] = inputs[root];
    const Array whole = is_root ? rig.upload(joined(before), dtype) : Array{};
    const Buffer own_part = in_place ? whole.buffer.slice(count * root, count) : Buffer();
    const Array in = rig.upload(inputs[rig.rank], dtype);
    const Array back = rig.blank(count, dtype);
    const Buffer out = in_place ? own_part : back.buffer;
    rig.stagger();
    gather(rig.comm, in_place ? own_part : in.buffer, whole.buffer, root, rig.pick_stream());
    rig.finish();
    if (is_root) rig.expect(whole.buffer, joined(inputs), "gather");
    scatter(rig.comm, whole.buffer, out, root, rig.pick_stream());
    rig.finish();
    rig.expect(out, inputs[rig.rank], "scatter");
  };
  for (const DType dtype : kMovedDTypes) once(dtype, rig.pick_count(dtype, 5000));
  once(DType::kFloat64, 20'001);
}

void check_all_to_all(Rig& rig) {
  for (const DType dtype : kMovedDTypes) {
    // One pair's entry is far longer than the rest.
    const int long_pair = dtype == DType::kInt64 ? rig.pick(rig.ranks * rig.ranks) : -1;
    std::vector<Array> arrays;
    std::vector<ConstBuffer> ins;
    std::vector<Buffer> outs;
    std::vector<Values> expected;
    for (int pair = 0; pair < rig.ranks * rig.ranks; ++pair) {
      const std::size_t count = pair == long_pair ? 70'001 : rig.pick_count(dtype, 3000);
      const Values values = rig.pick_values(count, dtype);
      if (pair / rig.ranks == rig.rank) {
        ins.emplace_back(arrays.emplace_back(rig.upload(values, dtype)).buffer);
      }
      if (pair % rig.ranks == rig.rank) {
        outs.push_back(arrays.emplace_back(rig.blank(count, dtype)).buffer);
        expected.push_back(values);
      }
    }
    rig.stagger();
    all_to_all(rig.comm, ins, outs, rig.pick_stream());
    rig.finish();
    for (int peer = 0; peer < rig.ranks; ++peer)
      rig.expect(outs[peer], expected[peer], "all_to_all");
  }
}

void check_all_to_all_single(Rig& rig) {
  for (int round = 0; round < 24; ++round) {
    const DType dtype = kMovedDTypes.at(round % kMovedDTypes.size());
    const bool equal = round % 3 == 0;
    const std::size_t row_elements = round == 0 ? 20'001 / rig.ranks : 1 + rig.pick(5);
    const int equal_rows = round == 0 ? 4 : rig.pick(4);
    const int silent_rank = rig.pick(2 * rig.ranks);
    std::vector<std::size_t> in_rows;
    std::vector<std::size_t> out_rows;
    std::vector<Values> sent;
    std::vector<Values> received;
    for (int pair = 0; pair < rig.ranks * rig.ranks; ++pair) {
      const int from = pair / rig.ranks;
      const int to = pair % rig.ranks;
      const bool silent = (round % 2 == 0 ? from : to) == silent_rank;
      const int uneven_rows = silent ? 0 : rig.pick(5);
      const std::size_t rows = equal ? equal_rows : uneven_rows;
      const Values values = rig.pick_values(rows * row_elements, dtype);
      if (from == rig.rank) sent.push_back(values);
      if (from == rig.rank && !equal) in_rows.push_back(rows);
      if (to == rig.rank) received.push_back(values);
      if (to == rig.rank && !equal) out_rows.push_back(rows);
    }
    Values padded = joined(sent);
    const std::size_t in_count = padded.size();
    const Values expected = joined(received);
    padded.resize(std::max(in_count, expected.size()));
    const Array in = rig.upload(padded, dtype);
    const Array out = rig.flip() ? in : rig.blank(expected.size(), dtype);
    rig.stagger();
    all_to_all_single(rig.comm, in.buffer.slice(0, in_count), out.buffer.slice(0, expected.size()),
                      {in_rows, out_rows, row_elements}, rig.pick_stream());
    rig.finish();
    rig.expect(out.buffer.slice(0, expected.size()), expected, "all_to_all_single");
  }
}

}  // namespace weft::conformance
