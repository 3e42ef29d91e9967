// cuBLASLt's matmul, D = alpha op(A) op(B) + beta C, as a plain loop that accumulates in double.

#include <cublasLt.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "tests/support/gpu/runtime.h"
#include "weft/half.h"

struct cublasLtContext {  // NOLINT(readability-identifier-naming)
  int device;
};

namespace weft::sim {
namespace {

struct Layout {
  cudaDataType type;
  std::uint64_t rows;
  std::uint64_t columns;
  std::int64_t leading;
  std::int32_t order = CUBLASLT_ORDER_COL;

  bool is_float8() const { return type == CUDA_R_8F_E4M3 || type == CUDA_R_8F_E5M2; }
  std::size_t element_bytes() const {
    if (type == CUDA_R_64F) return 8;
    if (is_float8()) return 1;
    return type == CUDA_R_32F ? 4 : 2;
  }
  std::uint64_t inner() const { return order == CUBLASLT_ORDER_COL ? rows : columns; }
  std::size_t index(std::size_t row, std::size_t column) const {
    return order == CUBLASLT_ORDER_COL ? column * leading + row : row * leading + column;
  }
  Layout transposed_if(std::int32_t operation) const {
    return operation == CUBLAS_OP_N ? *this : Layout{type, columns, rows, leading, 1 - order};
  }
  bool is_reachable(const void* data) const {
    if (rows == 0 || columns == 0) return true;
    return reinterpret_cast<std::uintptr_t>(data) % element_bytes() == 0 &&
           is_accessible(current_device(), data,
                         (index(rows - 1, columns - 1) + 1) * element_bytes());
  }
  double load(const void* data, std::size_t row, std::size_t column) const {
    const std::size_t at = index(row, column);
    if (type == CUDA_R_16F) return to_float(static_cast<const Float16*>(data)[at]);
    if (type == CUDA_R_16BF) return to_float(static_cast<const BFloat16*>(data)[at]);
    if (type == CUDA_R_8F_E4M3) return to_float(static_cast<const Float8E4M3*>(data)[at]);
    if (type == CUDA_R_8F_E5M2) return to_float(static_cast<const Float8E5M2*>(data)[at]);
    if (type == CUDA_R_64F) return static_cast<const double*>(data)[at];
    return static_cast<const float*>(data)[at];
  }
  void store(void* data, std::size_t row, std::size_t column, double sum) const {
    const auto value = static_cast<float>(sum);
    const std::size_t at = index(row, column);
    if (type == CUDA_R_16F) static_cast<Float16*>(data)[at] = to_float16(value);
    if (type == CUDA_R_16BF) static_cast<BFloat16*>(data)[at] = to_bfloat16(value);
    if (type == CUDA_R_32F) static_cast<float*>(data)[at] = value;
    if (type == CUDA_R_64F) static_cast<double*>(data)[at] = sum;
  }
};

struct MatmulDescription {
  std::int32_t on_a = CUBLAS_OP_N;
  std::int32_t on_b = CUBLAS_OP_N;
  bool is_double = false;
  std::int32_t sm_target = 0;                 ///< 0: all.
  std::array<const float*, 2> scales{};       ///< Of A and B.
  std::array<std::int32_t, 2> scale_modes{};  ///< 0: one for the matrix.

  double scale(int matrix, std::size_t index) const {
    return scales[matrix] == nullptr ? 1 : scales[matrix][scale_modes[matrix] == 0 ? 0 : index];
  }
};

/// Also stands for the algorithm that it selects, which relies on the alignments promised.
struct Preference {
  std::uint64_t workspace_bytes = 0;
  std::uint32_t alignments[4] = {256, 256, 256, 256};
};

/// A, B, C and D, with the transpositions applied.
struct Problem {
  Layout a, b, c, d;
  MatmulDescription how;

  Problem(cublasLtMatmulDesc_t operation, cublasLtMatrixLayout_t a_layout,
          cublasLtMatrixLayout_t b_layout, cublasLtMatrixLayout_t c_layout,
          cublasLtMatrixLayout_t d_layout)
      : a(reinterpret_cast<Layout*>(a_layout)->transposed_if(
            reinterpret_cast<MatmulDescription*>(operation)->on_a)),
        b(reinterpret_cast<Layout*>(b_layout)->transposed_if(
            reinterpret_cast<MatmulDescription*>(operation)->on_b)),
        c(*reinterpret_cast<Layout*>(c_layout)),
        d(*reinterpret_cast<Layout*>(d_layout)),
        how(*reinterpret_cast<MatmulDescription*>(operation)) {}

  // WEFT_SIMULATED_ROW_SCALES=0 stands for a GPU or a release without them.
  bool suits_float8() const {
    const char* const has_row_scales = std::getenv("WEFT_SIMULATED_ROW_SCALES");
    const bool modes_fit =
        how.scale_modes[0] == how.scale_modes[1] &&
        (how.scale_modes[0] == 0 || has_row_scales == nullptr || *has_row_scales != '0');
    const auto extents = a.leading | b.leading | a.columns | d.rows * d.element_bytes() |
                         d.leading * d.element_bytes();
    return modes_fit && b.is_float8() && how.on_a == CUBLAS_OP_T && how.on_b == CUBLAS_OP_N &&
           (a.type == CUDA_R_8F_E4M3 || b.type == CUDA_R_8F_E4M3) && extents % 16 == 0 &&
           c.type == d.type && d.type != CUDA_R_64F && !d.is_float8();
  }

  bool reaches_scales(int matrix, std::size_t count) const {
    return how.scales[matrix] == nullptr ||
           is_accessible(current_device(), how.scales[matrix],
                         (how.scale_modes[matrix] == 0 ? 1 : count) * sizeof(float));
  }

  cublasStatus_t status() const {
    const bool shapes_fit = a.columns == b.rows && a.rows == d.rows && b.columns == d.columns &&
                            c.rows == d.rows && c.columns == d.columns;
    if (!shapes_fit) return CUBLAS_STATUS_INVALID_VALUE;
    for (const Layout& layout : {a, b, c, d}) {
      if (layout.leading < std::max<std::int64_t>(layout.inner(), 1))
        return CUBLAS_STATUS_INVALID_VALUE;
    }
    if (a.is_float8()) return suits_float8() ? CUBLAS_STATUS_SUCCESS : CUBLAS_STATUS_NOT_SUPPORTED;
    const bool is_double = how.is_double;
    const bool types_fit = a.type == b.type && c.type == d.type &&
                           (d.type == a.type || (d.type == CUDA_R_32F && !is_double)) &&
                           is_double == (a.type == CUDA_R_64F);
    return types_fit ? CUBLAS_STATUS_SUCCESS : CUBLAS_STATUS_NOT_SUPPORTED;
  }

  double scalar(const void* value) const {
    return how.is_double ? *static_cast<const double*>(value) : *static_cast<const float*>(value);
  }

  void multiply(double alpha, const void* a_data, const void* b_data, double beta,
                const void* c_data, void* d_data) const {
    std::vector<double> wide(a.rows * a.columns);
    for (std::size_t k = 0; k < a.columns; ++k) {
      for (std::size_t i = 0; i < a.rows; ++i) wide[k * a.rows + i] = a.load(a_data, i, k);
    }
    for (std::size_t j = 0; j < d.columns; ++j) {
      std::vector<double> sums(d.rows);
      for (std::size_t k = 0; k < a.columns; ++k) {
        const double factor = b.load(b_data, k, j);
        for (std::size_t i = 0; i < a.rows; ++i) sums[i] += wide[k * a.rows + i] * factor;
      }
      for (std::size_t i = 0; i < d.rows; ++i) {
        d.store(d_data, i, j,
                alpha * how.scale(0, i) * how.scale(1, j) * sums[i] +
                    (beta == 0 ? 0 : beta * c.load(c_data, i, j)));
      }
    }
  }
};

template <class T>
cublasStatus_t assign(T& field, const void* value, std::size_t bytes) {
  if (value == nullptr || bytes != sizeof field) return CUBLAS_STATUS_INVALID_VALUE;
  std::memcpy(&field, value, bytes);
  return CUBLAS_STATUS_SUCCESS;
}

template <class Handle, class T>
cublasStatus_t create(Handle* handle, const T& value) {
  *handle = reinterpret_cast<Handle>(new T(value));
  return CUBLAS_STATUS_SUCCESS;
}

template <class T>
cublasStatus_t destroy(void* handle) {
  delete static_cast<T*>(handle);
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t refuse_matmul(const char* reason) {
  std::fprintf(stderr, "simulated GPU: cublasLtMatmul: %s\n", reason);
  return CUBLAS_STATUS_INVALID_VALUE;
}

}  // namespace
}  // namespace weft::sim

using namespace weft::sim;

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
cublasStatus_t cublasLtCreate(cublasLtHandle_t* handle) {
  if (api("cudaMalloc", forbid_during_capture) != cudaSuccess) return CUBLAS_STATUS_NOT_INITIALIZED;
  return create(handle, cublasLtContext{current_device()});
}

cublasStatus_t cublasLtDestroy(cublasLtHandle_t handle) { return destroy<cublasLtContext>(handle); }

size_t cublasLtGetVersion() { return CUBLAS_VERSION; }

const char* cublasLtGetStatusString(cublasStatus_t status) {
  if (status == CUBLAS_STATUS_INVALID_VALUE) return "an invalid value";
  if (status == CUBLAS_STATUS_NOT_SUPPORTED) return "not supported";
  return status == CUBLAS_STATUS_SUCCESS ? "success" : "execution failed";
}

const char* cublasLtGetStatusName(cublasStatus_t status) { return cublasLtGetStatusString(status); }

cublasStatus_t cublasLtMatrixLayoutCreate(cublasLtMatrixLayout_t* layout, cudaDataType type,
                                          uint64_t rows, uint64_t columns, int64_t leading) {
  constexpr std::array kTypes = {CUDA_R_64F,  CUDA_R_32F,     CUDA_R_16F,
                                 CUDA_R_16BF, CUDA_R_8F_E4M3, CUDA_R_8F_E5M2};
  if (std::ranges::find(kTypes, type) == kTypes.end()) return CUBLAS_STATUS_NOT_SUPPORTED;
  return create(layout, Layout{type, rows, columns, leading});
}

cublasStatus_t cublasLtMatrixLayoutSetAttribute(cublasLtMatrixLayout_t layout,
                                                cublasLtMatrixLayoutAttribute_t attribute,
                                                const void* value, size_t bytes) {
  if (attribute != CUBLASLT_MATRIX_LAYOUT_ORDER) return CUBLAS_STATUS_NOT_SUPPORTED;
  return assign(reinterpret_cast<Layout*>(layout)->order, value, bytes);
}

cublasStatus_t cublasLtMatrixLayoutDestroy(cublasLtMatrixLayout_t layout) {
  return destroy<Layout>(layout);
}

cublasStatus_t cublasLtMatmulDescCreate(cublasLtMatmulDesc_t* operation,
                                        cublasComputeType_t compute, cudaDataType_t scale) {
  if (compute == CUBLAS_COMPUTE_64F && scale == CUDA_R_64F) {
    return create(operation, MatmulDescription{.is_double = true});
  }
  if (compute != CUBLAS_COMPUTE_32F || scale != CUDA_R_32F) return CUBLAS_STATUS_NOT_SUPPORTED;
  return create(operation, MatmulDescription{});
}

cublasStatus_t cublasLtMatmulDescSetAttribute(cublasLtMatmulDesc_t operation,
                                              cublasLtMatmulDescAttributes_t attribute,
                                              const void* value, size_t bytes) {
  MatmulDescription& fields = *reinterpret_cast<MatmulDescription*>(operation);
  if (attribute == CUBLASLT_MATMUL_DESC_TRANSA) return assign(fields.on_a, value, bytes);
  if (attribute == CUBLASLT_MATMUL_DESC_TRANSB) return assign(fields.on_b, value, bytes);
  if (attribute == CUBLASLT_MATMUL_DESC_SM_COUNT_TARGET)
    return assign(fields.sm_target, value, bytes);
  for (const int matrix : {0, 1}) {
    if (attribute == CUBLASLT_MATMUL_DESC_A_SCALE_POINTER + matrix)
      return assign(fields.scales[matrix], value, bytes);
    if (attribute == CUBLASLT_MATMUL_DESC_A_SCALE_MODE + matrix)
      return assign(fields.scale_modes[matrix], value, bytes);
  }
  return CUBLAS_STATUS_NOT_SUPPORTED;
}

cublasStatus_t cublasLtMatmulDescDestroy(cublasLtMatmulDesc_t operation) {
  return destroy<MatmulDescription>(operation);
}

cublasStatus_t cublasLtMatmulPreferenceCreate(cublasLtMatmulPreference_t* preference) {
  return create(preference, Preference{});
}

cublasStatus_t cublasLtMatmulPreferenceSetAttribute(cublasLtMatmulPreference_t preference,
                                                    cublasLtMatmulPreferenceAttributes_t attribute,
                                                    const void* value, size_t bytes) {
  Preference& fields = *reinterpret_cast<Preference*>(preference);
  if (attribute == CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES)
    return assign(fields.workspace_bytes, value, bytes);
  std::uint32_t schemes = 0;  // There is only one way to sum here.
  if (attribute == CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK) return assign(schemes, value, bytes);
  const int matrix = attribute - CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES;
  if (matrix < 0 || matrix > 3) return CUBLAS_STATUS_NOT_SUPPORTED;
  return assign(fields.alignments[matrix], value, bytes);
}

cublasStatus_t cublasLtMatmulPreferenceDestroy(cublasLtMatmulPreference_t preference) {
  return destroy<Preference>(preference);
}

cublasStatus_t cublasLtMatmulAlgoGetHeuristic(cublasLtHandle_t, cublasLtMatmulDesc_t operation,
                                              cublasLtMatrixLayout_t a, cublasLtMatrixLayout_t b,
                                              cublasLtMatrixLayout_t c, cublasLtMatrixLayout_t d,
                                              cublasLtMatmulPreference_t preference, int wanted,
                                              cublasLtMatmulHeuristicResult_t results[],
                                              int* found) {
  if (wanted < 1 || preference == nullptr) return CUBLAS_STATUS_INVALID_VALUE;
  if (const cublasStatus_t status = Problem(operation, a, b, c, d).status()) return status;
  results[0] = {.workspaceSize = reinterpret_cast<Preference*>(preference)->workspace_bytes};
  std::memcpy(results[0].algo.data, preference, sizeof(Preference));
  *found = 1;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmul(cublasLtHandle_t handle, cublasLtMatmulDesc_t operation,
                              const void* alpha, const void* a, cublasLtMatrixLayout_t a_layout,
                              const void* b, cublasLtMatrixLayout_t b_layout, const void* beta,
                              const void* c, cublasLtMatrixLayout_t c_layout, void* d,
                              cublasLtMatrixLayout_t d_layout,
                              const cublasLtMatmulAlgo_t* algorithm, void* workspace,
                              size_t workspace_bytes, cudaStream_t stream) {
  if (handle == nullptr) return CUBLAS_STATUS_NOT_INITIALIZED;
  const Problem problem(operation, a_layout, b_layout, c_layout, d_layout);
  if (const cublasStatus_t status = problem.status()) return status;
  const double scale = problem.scalar(alpha);
  const double keep = problem.scalar(beta);
  const int device = current_device();
  if (handle->device != device || device_of_stream(stream) != device) {
    return refuse_matmul("the handle or the stream is not the current device's");
  }
  if (!problem.a.is_reachable(a) || !problem.b.is_reachable(b) || !problem.d.is_reachable(d) ||
      !problem.reaches_scales(0, problem.d.rows) || !problem.reaches_scales(1, problem.d.columns) ||
      (keep != 0 && !problem.c.is_reachable(c))) {
    return refuse_matmul("a matrix is not within the device's reach");
  }
  Preference needs{0, {1, 1, 1, 1}};
  if (algorithm != nullptr) std::memcpy(static_cast<void*>(&needs), algorithm->data, sizeof needs);
  const void* const matrices[] = {a, b, c, d};
  for (int i = 0; i < 4; ++i) {
    const std::uint32_t alignment = std::max(needs.alignments[i], problem.a.is_float8() ? 16U : 1U);
    if (reinterpret_cast<std::uintptr_t>(matrices[i]) % alignment == 0) continue;
    return refuse_matmul("a matrix is less aligned than the algorithm was promised");
  }
  if (workspace_bytes < needs.workspace_bytes ||
      reinterpret_cast<std::uintptr_t>(workspace) % 256 != 0 ||
      (workspace_bytes > 0 && device_of(workspace, workspace_bytes) != device)) {
    return refuse_matmul("the workspace is too small, misaligned or not on the device");
  }
  Activity activity{Activity::Kind::kKernel, "simulated_cublasLt_gemm", dim3(1), dim3(128)};
  const int sm_target = problem.how.sm_target;
  activity.fills_device = sm_target == 0 || sm_target >= kMultiprocessors;
  if (!activity.fills_device) activity.spared_sms = kMultiprocessors - sm_target;
  const cudaError_t error =
      enqueue(stream, std::move(activity), [=] { problem.multiply(scale, a, b, keep, c, d); });
  return error == cudaSuccess ? CUBLAS_STATUS_SUCCESS : CUBLAS_STATUS_EXECUTION_FAILED;
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
