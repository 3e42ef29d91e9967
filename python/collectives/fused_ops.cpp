#include <nanobind/stl/optional.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "python/collectives/endpoint.h"

namespace nb = nanobind;

namespace weft::python {
namespace {

using RawTensor = std::tuple<RawBuffer, Shape>;
using RawTensors = std::vector<RawTensor>;
/// The values, their scales, and whether there is a scale for each row.
using RawScaled = std::tuple<RawTensor, RawBuffer, bool>;
/// The FusedPath, the chunks, and a GEMM for the host if the library's is not wanted.
using RawFusion = std::tuple<std::uint8_t, int, std::optional<nb::callable>>;

Tensor tensor_of(const Endpoint& self, const RawTensor& raw) {
  return {self.buffer(std::get<RawBuffer>(raw)), std::get<Shape>(raw)};
}

template <typename View>
std::vector<View> tensors_of(const Endpoint& self, const RawTensors& raws) {
  std::vector<View> tensors;
  tensors.reserve(raws.size());
  for (const RawTensor& raw : raws) tensors.emplace_back(tensor_of(self, raw));
  return tensors;
}

ScaledTensor scaled_of(const Endpoint& self, const RawScaled& raw) {
  const auto& [values, scales, by_row] = raw;
  return {tensor_of(self, values), self.buffer(scales), by_row ? Scaling::kRow : Scaling::kTensor};
}

/// The memory, the shape, the row stride and the DType.
nb::tuple describe_matrix(const void* data, std::int64_t rows, std::int64_t columns,
                          std::int64_t stride, DType dtype) {
  const auto bytes = static_cast<Py_ssize_t>(((rows - 1) * stride + columns) * size_of(dtype));
  // PyTorch warns about memory that is marked read-only.
  char* const memory = static_cast<char*>(const_cast<void*>(data));
  return nb::make_tuple(nb::steal(PyMemoryView_FromMemory(memory, bytes, PyBUF_WRITE)), rows,
                        columns, stride, static_cast<int>(dtype));
}

FusedOptions fusion_of(const RawFusion& raw) {
  FusedOptions options{static_cast<FusedPath>(std::get<0>(raw)), std::get<1>(raw)};
  if (const std::optional<nb::callable>& own = std::get<2>(raw)) {
    options.gemm = [gemm = nb::handle(*own)](const GemmProblem& of, void* /*cuda_stream*/) {
      const nb::gil_scoped_acquire held;
      gemm(describe_matrix(of.a, of.m, of.k, of.a_stride, of.dtype),
           reinterpret_cast<std::uintptr_t>(of.b),
           describe_matrix(of.c, of.m, of.n, of.c_stride, of.c_dtype), of.accumulate);
    };
  }
  return options;
}

void gather_and_multiply(Endpoint& self, const RawTensor& a, const RawTensors& bs,
                         const RawTensors& outs, int dim, const std::optional<RawTensor>& gathered,
                         const RawFusion& fusion) {
  AllGatherMatmulOptions options{.gather_dim = dim, .fusion = fusion_of(fusion)};
  if (gathered) options.gathered = tensor_of(self, *gathered);
  without_gil([&] {
    all_gather_matmul(self.comm, tensor_of(self, a), tensors_of<ConstTensor>(self, bs),
                      tensors_of<Tensor>(self, outs), options, self.stream);
  });
}

void gather_and_multiply_scaled(Endpoint& self, const RawScaled& a,
                                const std::vector<RawScaled>& weights, const RawTensors& outs,
                                int dim, const RawTensor& gathered, const RawFusion& fusion) {
  const AllGatherMatmulOptions options{dim, tensor_of(self, gathered), fusion_of(fusion)};
  std::vector<ScaledTensor> scaled;
  scaled.reserve(weights.size());
  for (const RawScaled& weight : weights) scaled.push_back(scaled_of(self, weight));
  without_gil([&] {
    all_gather_scaled_matmul(self.comm, scaled_of(self, a), scaled, tensors_of<Tensor>(self, outs),
                             options, self.stream);
  });
}

void multiply_and_scatter(Endpoint& self, const RawTensor& a, const RawTensor& b,
                          const RawTensor& out, int dim, std::uint8_t op, const RawFusion& fusion) {
  const MatmulReduceScatterOptions options{dim, static_cast<ReduceOp>(op), fusion_of(fusion)};
  without_gil([&] {
    matmul_reduce_scatter(self.comm, tensor_of(self, a), tensor_of(self, b), tensor_of(self, out),
                          options, self.stream);
  });
}

void multiply_and_scatter_scaled(Endpoint& self, const RawScaled& a, const RawScaled& weight,
                                 const RawTensor& out, int dim, std::uint8_t op,
                                 const RawFusion& fusion) {
  const MatmulReduceScatterOptions options{dim, static_cast<ReduceOp>(op), fusion_of(fusion)};
  without_gil([&] {
    scaled_matmul_reduce_scatter(self.comm, scaled_of(self, a), scaled_of(self, weight),
                                 tensor_of(self, out), options, self.stream);
  });
}

}  // namespace

void bind_fused_ops(nb::class_<Endpoint>& endpoint) {
  endpoint
      .def("all_gather_matmul", &gather_and_multiply, nb::arg(), nb::arg(), nb::arg(), nb::arg(),
           nb::arg().none(), nb::arg())
      .def("all_gather_scaled_matmul", &gather_and_multiply_scaled)
      .def("matmul_reduce_scatter", &multiply_and_scatter)
      .def("scaled_matmul_reduce_scatter", &multiply_and_scatter_scaled);
}

}  // namespace weft::python
