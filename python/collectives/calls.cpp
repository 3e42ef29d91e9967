// The plain calls. Each takes the library's arguments in the library's order.

#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "python/collectives/endpoint.h"

namespace weft::python {
namespace {

using RawBuffers = std::vector<RawBuffer>;
using Counts = std::vector<std::size_t>;

/// How Python passes each type of parameter, and what the library gets for it.
template <typename Parameter>
struct Argument {
  using Passed = Parameter;
  static Parameter from(const Endpoint& /*self*/, Passed passed) { return passed; }
};

template <>
struct Argument<ReduceOp> {
  using Passed = std::uint8_t;
  static ReduceOp from(const Endpoint& /*self*/, Passed op) { return static_cast<ReduceOp>(op); }
};

template <typename Void>
struct Argument<BasicBuffer<Void>> {
  using Passed = RawBuffer;
  static Buffer from(const Endpoint& self, const Passed& raw) { return self.buffer(raw); }
};

template <typename View>
struct Argument<std::span<const View>> {
  using Passed = RawBuffers;
  static std::vector<View> from(const Endpoint& self, const Passed& raws) {
    std::vector<View> views;
    views.reserve(raws.size());
    for (const RawBuffer& raw : raws) views.emplace_back(self.buffer(raw));
    return views;
  }
};

/// `Parameters` are those between the communicator and the stream. They also choose the overload.
template <typename... Parameters>
struct Method {
  static auto of(void (*call)(Communicator&, Parameters..., Stream*)) {
    return [call](Endpoint& self, const typename Argument<Parameters>::Passed&... passed) {
      without_gil(
          [&] { call(self.comm, Argument<Parameters>::from(self, passed)..., self.stream); });
    };
  }
};

void exchange_parts(Endpoint& self, const RawBuffer& in, const RawBuffer& out,
                    const Counts& in_counts, const Counts& out_counts) {
  without_gil([&] {
    all_to_all_single(self.comm, self.buffer(in), self.buffer(out), {in_counts, out_counts},
                      self.stream);
  });
}

}  // namespace

void bind_calls(nanobind::class_<Endpoint>& endpoint) {
  using In = ConstBuffer;
  using Out = Buffer;
  using Ins = std::span<const In>;
  using Outs = std::span<const Out>;
  endpoint.def("all_reduce", Method<In, Out, ReduceOp>::of(all_reduce))
      .def("all_reduce_coalesced", Method<Ins, Outs, ReduceOp>::of(all_reduce_coalesced))
      .def("all_gather", Method<In, Out>::of(all_gather))
      .def("reduce_scatter", Method<In, Out, ReduceOp>::of(reduce_scatter))
      .def("broadcast", Method<In, Out, int>::of(broadcast))
      .def("reduce", Method<In, Out, int, ReduceOp>::of(reduce))
      .def("gather", Method<In, Outs, int>::of(gather_list))
      .def("scatter", Method<Ins, Out, int>::of(scatter_list))
      .def("all_to_all", Method<Ins, Outs>::of(all_to_all))
      .def("all_to_all_single", &exchange_parts)
      .def("send", Method<In, int>::of(send))
      .def("recv", Method<Out, int>::of(recv))
      .def("barrier", Method<>::of(barrier));
}

}  // namespace weft::python
