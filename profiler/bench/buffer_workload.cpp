#include "profiler/bench/buffer_workload.h"

namespace weft::bench {

BufferWorkload::BufferWorkload(Communicator& comm, const Settings& settings)
    : comm_(comm),
      settings_(settings),
      memory_(comm, settings.symmetric),
      room_bytes_(settings.most([](const Point& point) { return point.bytes; })),
      first_(memory_.allocate(room_bytes_ + settings.misalignment * sizeof(double))),
      second_(memory_.allocate(first_.bytes.count)) {}

void BufferWorkload::select(const Point& point, Form form) {
  point_ = point;
  const Layout layout = lay_out();
  const auto view = [&](const Region& region, std::int64_t count, std::int64_t offset) {
    return region.view(point.dtype, count,
                       (settings_.misalignment + offset) * size_of(point.dtype));
  };
  const bool in_place = form == Form::kInPlace;
  in_ = view(first_, layout.in_count, in_place ? layout.in_offset : 0);
  out_ = view(in_place ? first_ : second_, layout.out_count, in_place ? layout.out_offset : 0);
  stride_ = point.bytes / point.element_bytes();
  last_shift_ = room_bytes_ / point.element_bytes() - stride_;
  shift_ = 0;
}

void BufferWorkload::fill(std::uint64_t seed) {
  memory_.spoil(out());
  memory_.write(in(), [&](Buffer host) { pattern(seed).fill(host, comm_.rank()); });
}

void BufferWorkload::rotate() { shift_ = shift_ + stride_ <= last_shift_ ? shift_ + stride_ : 0; }

std::int64_t BufferWorkload::wrong_in_reduction(std::uint64_t seed, std::size_t first) const {
  return memory_.inspect(
      out(), [&](ConstBuffer host) { return pattern(seed).wrong_in_reduction(host, first); });
}

std::int64_t BufferWorkload::wrong_in_copy(std::uint64_t seed, ConstBuffer part, int rank,
                                           std::size_t first) const {
  return memory_.inspect(
      part, [&](ConstBuffer host) { return pattern(seed).wrong_in_copy(host, rank, first); });
}

Pattern BufferWorkload::pattern(std::uint64_t seed) const {
  return {point_.dtype, comm_.size(), point_.reduce_op, seed};
}

Point fit_whole_elements(const Settings& /*settings*/, const Point& wanted) {
  Point point = wanted;
  point.count = wanted.bytes / wanted.element_bytes();
  point.bytes = point.count * wanted.element_bytes();
  return point;
}

Point fit_equal_parts(const Settings& settings, const Point& wanted) {
  const std::int64_t part_bytes = wanted.bytes / settings.ranks / 16 * 16;
  Point point = wanted;
  point.count = part_bytes / wanted.element_bytes();
  point.bytes = part_bytes * settings.ranks;
  return point;
}

}  // namespace weft::bench
