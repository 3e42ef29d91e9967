#include "kernels/host/gemm.h"

#include <cblas.h>

#include <algorithm>
#include <vector>

#include "kernels/host/convert.h"

// The linker sends weft's own copy of OpenBLAS here for OPENBLAS_NUM_THREADS. A call to
// openblas_set_num_threads would come too late: OpenBLAS starts its threads as it loads.
extern "C" int __wrap_openblas_num_threads_env() { return 1; }  // NOLINT

namespace weft::kernels {
namespace {

template <typename T, typename Blas>
void call_blas(Blas blas, const GemmProblem& p) {
  // BLAS refuses a stride of 0, even for an empty matrix.
  const auto stride = [](std::int64_t elements) { return std::max(static_cast<int>(elements), 1); };
  blas(CblasRowMajor, CblasNoTrans, p.scaled ? CblasTrans : CblasNoTrans, static_cast<int>(p.m),
       static_cast<int>(p.n), static_cast<int>(p.k), T{1}, static_cast<const T*>(p.a),
       stride(p.a_stride), static_cast<const T*>(p.b), stride(p.b_stride),
       p.accumulate ? T{1} : T{0}, static_cast<T*>(p.c), stride(p.c_stride));
}

const float* widen(std::vector<float>& wide, const void* matrix, DType dtype, std::int64_t rows,
                   std::int64_t columns, std::int64_t stride) {
  wide.resize(std::max<std::size_t>(wide.size(), rows * columns));
  for (std::int64_t row = 0; row < rows; ++row) {
    const auto* from = static_cast<const std::byte*>(matrix) + row * stride * size_of(dtype);
    to_float32(wide.data() + row * columns, from, dtype, columns);
  }
  return wide.data();
}

void scale_row(const GemmProblem& p, const ScaledProduct& scales, std::int64_t row, float* values) {
  const float of_row = scales.a.values[scales.a.index_of(row)];
  for (std::int64_t i = 0; i < p.n; ++i)
    values[i] *= of_row * scales.b.values[scales.b.index_of(i)];
  if (!p.accumulate) return;
  const float* const earlier = static_cast<const float*>(p.c) + row * p.c_stride;
  for (std::int64_t i = 0; i < p.n; ++i) values[i] += earlier[i];
}

void gemm_through_float32(const GemmProblem& narrow) {
  thread_local std::vector<float> a;
  thread_local std::vector<float> b;
  thread_local std::vector<float> c;
  GemmProblem wide = narrow;
  wide.a = widen(a, narrow.a, narrow.dtype, narrow.m, narrow.k, narrow.a_stride);
  wide.a_stride = narrow.k;
  wide.b_stride = narrow.scaled ? narrow.k : narrow.n;
  wide.b = widen(b, narrow.b, narrow.scaled ? narrow.scaled->b_dtype : narrow.dtype,
                 narrow.scaled ? narrow.n : narrow.k, wide.b_stride, narrow.b_stride);
  if (narrow.c_dtype == DType::kFloat32 && !narrow.scaled) {
    call_blas<float>(cblas_sgemm, wide);
    return;
  }
  c.resize(std::max<std::size_t>(c.size(), narrow.m * narrow.n));
  wide.c = c.data();
  wide.c_stride = narrow.n;
  wide.accumulate = false;
  call_blas<float>(cblas_sgemm, wide);
  for (std::int64_t row = 0; row < narrow.m; ++row) {
    if (narrow.scaled) scale_row(narrow, *narrow.scaled, row, c.data() + row * narrow.n);
    auto* to = static_cast<std::byte*>(narrow.c) + row * narrow.c_stride * size_of(narrow.c_dtype);
    from_float32(to, narrow.c_dtype, c.data() + row * narrow.n, narrow.n);
  }
}

}  // namespace

void gemm(const GemmProblem& problem) {
  if (problem.m == 0 || problem.n == 0) return;
  if (problem.dtype == DType::kFloat64) {
    call_blas<double>(cblas_dgemm, problem);
  } else if (problem.dtype == DType::kFloat32) {
    call_blas<float>(cblas_sgemm, problem);
  } else {
    gemm_through_float32(problem);
  }
}

}  // namespace weft::kernels
