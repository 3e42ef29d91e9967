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
  for (const DType dtype : kAllDTypes) {
    for (int round = 0; round < 3; ++round) {
      const std::size_t count = rig.pick_count(dtype, 20'000);
      once(dtype, count, rig.pick_symmetric());
    }
  }
  once(DType::kFloat64, 40'001, false);
  once(DType::kFloat64, 40'001, rig.has_symmetric_memory());
}

}  // namespace weft::conformance
