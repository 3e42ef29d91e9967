#include "kernels/host/copy.h"

#include <doctest/doctest.h>

#include <algorithm>
#include <vector>

namespace weft::kernels {
namespace {

TEST_CASE("copies are exact at every alignment, and touch nothing else") {
  std::vector<unsigned char> source(5100);
  for (std::size_t i = 0; i < source.size(); ++i) source[i] = 1 + i % 251;
  int wrong = 0;
  for (const auto function : {copy, copy_past_cache}) {
    for (int offset = 0; offset < 65; ++offset) {
      for (const std::size_t bytes : {0, 1, 511, 512, 513, 575, 576, 1300, 4095, 4096, 5001}) {
        std::vector<unsigned char> found(source.size());
        std::vector<unsigned char> expected(source.size());
        function(found.data() + offset, source.data() + 3, bytes);
        std::copy_n(source.begin() + 3, bytes, expected.begin() + offset);
        wrong += found != expected;
      }
    }
  }
  CHECK(wrong == 0);
}

}  // namespace
}  // namespace weft::kernels
