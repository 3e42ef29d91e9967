#include "kernels/host/convert.h"

#include "weft/half.h"

namespace weft::kernels {
namespace {

template <typename To, typename From>
void convert_all(To* out, const From* in, std::size_t count) {
  for (std::size_t i = 0; i < count; ++i) out[i] = element_cast<To>(in[i]);
}

}  // namespace

void to_float32(float* out, const void* in, DType in_dtype, std::size_t count) {
  visit_any_dtype(in_dtype,
                  [&]<typename T>(T) { convert_all(out, static_cast<const T*>(in), count); });
}

void from_float32(void* out, DType out_dtype, const float* in, std::size_t count) {
  visit_dtype(out_dtype, [&]<typename T>(T) { convert_all(static_cast<T*>(out), in, count); });
}

}  // namespace weft::kernels
