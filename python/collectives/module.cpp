// weft._collectives: the library's calls on raw memory, for weft.torch. It is not public.

#include <nanobind/stl/chrono.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "python/collectives/endpoint.h"

namespace nb = nanobind;

namespace weft::python {
namespace {

/// Over an object with `set` and `get`, which outlives the constructor of the Communicator.
class PythonStore final : public Store {
 public:
  explicit PythonStore(nb::handle store) : store_(store) {}

  void set(const std::string& key, const std::string& value) override {
    const nb::gil_scoped_acquire held;
    store_.attr("set")(key, value);
  }

  std::optional<std::string> get(const std::string& key) override {
    const nb::gil_scoped_acquire held;
    return nb::cast<std::optional<std::string>>(store_.attr("get")(key));
  }

 private:
  nb::handle store_;
};

void connect(Endpoint* place, nb::handle store, const std::string& name, int rank,
             const std::vector<int>& global_ranks, const std::string& backend, int gpu,
             std::chrono::milliseconds timeout, double paced_link_bytes_per_s) {
  const Options options{.backend = backend,
                        .timeout = timeout,
                        .paced_link_bytes_per_s = paced_link_bytes_per_s,
                        .membership = Membership{rank, static_cast<int>(global_ranks.size())},
                        .gpu = gpu,
                        .store = std::make_shared<PythonStore>(store),
                        .global_ranks = global_ranks,
                        .name = name};
  new (place) Endpoint{without_gil([&] { return Communicator(options); }),
                       gpu < 0 ? Device::kHost : Device::kCuda};
}

void use_stream(Endpoint& self, std::uintptr_t handle) {
  if (!self.borrowed.contains(handle)) {
    void* const native = reinterpret_cast<void*>(handle);  // NOLINT(performance-no-int-to-ptr)
    self.borrowed.emplace(handle,
                          without_gil([&] { return borrow_cuda_stream(self.comm, native); }));
  }
  self.stream = &self.borrowed.at(handle);
}

/// The number of each value up to `last`, by its name.
template <typename Enum>
nb::dict numbers_by_name(Enum last) {
  nb::dict numbers;
  for (int number = 0; number <= static_cast<int>(last); ++number) {
    numbers[name_of(static_cast<Enum>(number))] = number;
  }
  return numbers;
}

}  // namespace
}  // namespace weft::python

NB_MODULE(_collectives, module) {
  using namespace weft;
  using namespace weft::python;

  const nb::exception<CallFailure> error(module, "Error", PyExc_RuntimeError);
  module.attr("DTYPES") = numbers_by_name(DType::kBool);
  module.attr("REDUCE_OPS") = numbers_by_name(ReduceOp::kBitXor);
  module.attr("FUSED_PATHS") = numbers_by_name(FusedPath::kUnfused);
  module.def("name_thread", &name_thread);

  nb::class_<Event>(module, "Event")
      .def(
          "wait_for",
          [](const Event& event, double seconds) {
            const std::chrono::duration<double> patience(seconds);
            return without_gil([&] {
              return event.wait_for(std::chrono::duration_cast<std::chrono::nanoseconds>(patience));
            });
          })
      .def("synchronize", [](const Event& event) { without_gil([&] { event.synchronize(); }); });

  nb::class_<Endpoint> endpoint(module, "Communicator");
  endpoint.def("__init__", &connect)
      .def_prop_ro("rank", [](const Endpoint& self) { return self.comm.rank(); })
      .def_prop_ro("size", [](const Endpoint& self) { return self.comm.size(); })
      .def("abort", [](Endpoint& self, const std::string& reason) { self.comm.abort(reason); })
      .def("use_stream", &use_stream)
      .def("record", [](Endpoint& self) {
        return self.stream == nullptr ? Event()
                                      : without_gil([&] { return self.stream->record(); });
      });
  bind_calls(endpoint);
  bind_fused_ops(endpoint);
  bind_ranges(endpoint);
}
