// cuBLASLt is column-major, and a row-major matrix read that way is its transpose. So c = a * b is
// asked for as c' = b' * a'. A scaled product's b is transposed once more, which is the one layout
// that 8-bit floats may have on every GPU.

#include "kernels/cuda/gemm.h"

#include <cublasLt.h>
#include <fmt/format.h>

#include <algorithm>

#include "kernels/cuda/check.h"
#include "kernels/dynamic_library.h"

namespace weft::kernels::cuda {
namespace {

#define WEFT_CUBLAS(function) decltype(::function)* const function = WEFT_SYMBOL(library, function)

// NOLINTBEGIN(readability-identifier-naming): the members have cuBLAS's names.
struct Cublas {
  DynamicLibrary library = load_cublas_lt(CUBLAS_VER_MAJOR);
  WEFT_CUBLAS(cublasLtCreate);
  WEFT_CUBLAS(cublasLtDestroy);
  WEFT_CUBLAS(cublasLtMatmulDescCreate);
  WEFT_CUBLAS(cublasLtMatmulDescDestroy);
  WEFT_CUBLAS(cublasLtMatmulDescSetAttribute);
  WEFT_CUBLAS(cublasLtMatrixLayoutCreate);
  WEFT_CUBLAS(cublasLtMatrixLayoutDestroy);
  WEFT_CUBLAS(cublasLtMatmulPreferenceCreate);
  WEFT_CUBLAS(cublasLtMatmulPreferenceDestroy);
  WEFT_CUBLAS(cublasLtMatmulPreferenceSetAttribute);
  WEFT_CUBLAS(cublasLtMatmulAlgoGetHeuristic);
  WEFT_CUBLAS(cublasLtMatmul);
};
// NOLINTEND(readability-identifier-naming)

const Cublas& cublas() {
  static const Cublas loaded;
  return loaded;
}

void check_cublas(cublasStatus_t status, const char* action) {
  if (status == CUBLAS_STATUS_SUCCESS) return;
  throw Error(ErrorCode::kSystem,
              fmt::format("cuBLASLt could not {} (status {}). Set CUBLASLT_LOG_LEVEL=1 to see why.",
                          action, static_cast<int>(status)));
}

template <typename Handle>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, cublasStatus_t (*)(Handle)>;

template <typename Handle, typename Create, typename... Arguments>
Owned<Handle> create(Create make, cublasStatus_t (*destroy)(Handle), Arguments... arguments) {
  Handle handle = nullptr;
  check_cublas(make(&handle, arguments...), "set up a product");
  return {handle, destroy};
}

cudaDataType cuda_type(DType dtype) {
  if (dtype == DType::kFloat64) return CUDA_R_64F;
  if (dtype == DType::kFloat32) return CUDA_R_32F;
  if (is_float8(dtype)) return dtype == DType::kFloat8E4M3 ? CUDA_R_8F_E4M3 : CUDA_R_8F_E5M2;
  return dtype == DType::kFloat16 ? CUDA_R_16F : CUDA_R_16BF;
}

// A single row may have any stride, but cuBLASLt wants one that spans it.
Owned<cublasLtMatrixLayout_t> transposed(DType dtype, std::int64_t rows, std::int64_t columns,
                                         std::int64_t stride) {
  return create(cublas().cublasLtMatrixLayoutCreate, cublas().cublasLtMatrixLayoutDestroy,
                cuda_type(dtype), columns, rows, std::max(stride, columns));
}

std::uint32_t alignment(const void* matrix, std::int64_t stride, DType dtype) {
  const auto bits = reinterpret_cast<std::uintptr_t>(matrix) | stride * size_of(dtype) | 256U;
  return bits & -bits;
}

// Unless told, the heuristic assumes 256-byte alignment, which a chunk of rows need not have.
Owned<cublasLtMatmulPreference_t> preference(const GemmProblem& p, std::uint64_t workspace_bytes) {
  auto wishes =
      create(cublas().cublasLtMatmulPreferenceCreate, cublas().cublasLtMatmulPreferenceDestroy);
  const auto wish = [&wishes](cublasLtMatmulPreferenceAttributes_t name, auto value) {
    check_cublas(
        cublas().cublasLtMatmulPreferenceSetAttribute(wishes.get(), name, &value, sizeof(value)),
        "set up a product");
  };
  wish(CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, workspace_bytes);
  wish(CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK,
       std::uint32_t{CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE});
  wish(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, alignment(p.b, p.b_stride, p.dtype));
  wish(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES, alignment(p.a, p.a_stride, p.dtype));
  wish(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, alignment(p.c, p.c_stride, p.c_dtype));
  wish(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES, alignment(p.c, p.c_stride, p.c_dtype));
  return wishes;
}

template <typename Value>
bool set_on(cublasLtMatmulDesc_t product, cublasLtMatmulDescAttributes_t name, Value value) {
  return cublas().cublasLtMatmulDescSetAttribute(product, name, &value, sizeof(value)) ==
         CUBLAS_STATUS_SUCCESS;
}

bool set_row_scaling([[maybe_unused]] cublasLtMatmulDesc_t product) {
#if CUBLAS_VERSION >= 120900
  const std::int32_t mode = CUBLASLT_MATMUL_MATRIX_SCALE_OUTER_VEC_32F;
  return set_on(product, CUBLASLT_MATMUL_DESC_A_SCALE_MODE, mode) &&
         set_on(product, CUBLASLT_MATMUL_DESC_B_SCALE_MODE, mode);
#else
  return false;
#endif
}

bool set_scales(cublasLtMatmulDesc_t product, const ScaledProduct& scaled) {
  if (scaled.a.scaling != scaled.b.scaling) return false;
  if (scaled.a.scaling == Scaling::kRow) {
    const auto addresses = reinterpret_cast<std::uintptr_t>(scaled.a.values) |
                           reinterpret_cast<std::uintptr_t>(scaled.b.values);
    if (addresses % kFloat8Alignment != 0 || !set_row_scaling(product)) return false;
  }
  return set_on(product, CUBLASLT_MATMUL_DESC_TRANSA, std::int32_t{CUBLAS_OP_T}) &&
         set_on(product, CUBLASLT_MATMUL_DESC_A_SCALE_POINTER, scaled.b.values) &&
         set_on(product, CUBLASLT_MATMUL_DESC_B_SCALE_POINTER, scaled.a.values);
}

std::int32_t sms_without(int spare) {
  int device = 0;
  int sms = 0;
  check(cudaGetDevice(&device), "count the SMs");
  check(cudaDeviceGetAttribute(&sms, cudaDevAttrMultiProcessorCount, device), "count the SMs");
  return std::max(sms - spare, sms / 2);
}

template <typename Scale>
bool multiply(cublasLtHandle_t handle, const GemmProblem& p, void* workspace, cudaStream_t stream) {
  const Cublas& api = cublas();
  const auto product = create(api.cublasLtMatmulDescCreate, api.cublasLtMatmulDescDestroy,
                              sizeof(Scale) == 8 ? CUBLAS_COMPUTE_64F : CUBLAS_COMPUTE_32F,
                              cuda_type(dtype_of(Scale{})));
  if (p.scaled && !set_scales(product.get(), *p.scaled)) return false;
  if (p.spare_sms > 0) {
    set_on(product.get(), CUBLASLT_MATMUL_DESC_SM_COUNT_TARGET, sms_without(p.spare_sms));
  }
  const auto a = transposed(p.dtype, p.m, p.k, p.a_stride);
  const auto b = p.scaled ? transposed(p.scaled->b_dtype, p.n, p.k, p.b_stride)
                          : transposed(p.dtype, p.k, p.n, p.b_stride);
  const auto c = transposed(p.c_dtype, p.m, p.n, p.c_stride);
  const std::size_t workspace_bytes = workspace != nullptr ? Gemm::kWorkspaceBytes : 0;
  cublasLtMatmulHeuristicResult_t best{};
  int found = 0;
  const cublasStatus_t chosen =
      api.cublasLtMatmulAlgoGetHeuristic(handle, product.get(), b.get(), a.get(), c.get(), c.get(),
                                         preference(p, workspace_bytes).get(), 1, &best, &found);
  if (chosen != CUBLAS_STATUS_SUCCESS || found == 0) return false;
  const Scale alpha = 1;
  const Scale beta = p.accumulate ? 1 : 0;
  check_cublas(
      api.cublasLtMatmul(handle, product.get(), &alpha, p.b, b.get(), p.a, a.get(), &beta, p.c,
                         c.get(), p.c, c.get(), &best.algo, workspace, workspace_bytes, stream),
      "multiply");
  return true;
}

void clear(const GemmProblem& p, cudaStream_t stream) {
  const std::size_t element = size_of(p.c_dtype);
  const std::int64_t rows_at_once = p.c_stride == p.n ? p.m : 1;
  for (std::int64_t row = 0; row < p.m; row += rows_at_once) {
    check(cudaMemsetAsync(static_cast<std::byte*>(p.c) + row * p.c_stride * element, 0,
                          rows_at_once * p.n * element, stream),
          "clear a product");
  }
}

}  // namespace

class Gemm::Handle {
 public:
  cublasLtHandle_t get() const { return owned_.get(); }

 private:
  Owned<cublasLtHandle_t> owned_ = create(cublas().cublasLtCreate, cublas().cublasLtDestroy);
};

Gemm::Gemm() = default;
Gemm::~Gemm() = default;

bool Gemm::try_run(const GemmProblem& problem, void* workspace, void* stream) {
  auto* const on = static_cast<cudaStream_t>(stream);
  if (problem.m == 0 || problem.n == 0 || (problem.k == 0 && problem.accumulate)) return true;
  if (problem.k == 0) {
    clear(problem, on);
    return true;
  }
  if (!handle_) handle_ = std::make_unique<Handle>();
  return problem.dtype == DType::kFloat64 ? multiply<double>(handle_->get(), problem, workspace, on)
                                          : multiply<float>(handle_->get(), problem, workspace, on);
}

void Gemm::run(const GemmProblem& problem, void* workspace, void* stream) {
  if (try_run(problem, workspace, stream)) return;
  throw Error(ErrorCode::kSystem,
              fmt::format("cuBLASLt has no GEMM of {} x {} x {} in {} for this GPU. {}", problem.m,
                          problem.n, problem.k, name_of(problem.dtype),
                          problem.scaled ? "8-bit floats need compute capability 8.9 or later."
                                         : "Set CUBLASLT_LOG_LEVEL=1 to see why."));
}

}  // namespace weft::kernels::cuda
