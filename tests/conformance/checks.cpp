#include "tests/conformance/checks.h"

#include <array>

namespace weft::conformance {

std::span<const Check> all_checks() {
  static constexpr std::array kChecks = {
      Check{"all_reduce", check_all_reduce},
      Check{"same bits", check_same_bits},
      Check{"all_gather", check_all_gather},
      Check{"reduce_scatter", check_reduce_scatter},
      Check{"all_gather_matmul", check_all_gather_matmul},
      Check{"matmul_reduce_scatter", check_matmul_reduce_scatter},
  };
  return kChecks;
}

}  // namespace weft::conformance
