#include "tests/conformance/checks.h"

#include <array>

namespace weft::conformance {

std::span<const Check> all_checks() {
  static constexpr std::array kChecks = {
      Check{"all_reduce", check_all_reduce},
      Check{"same bits", check_same_bits},
      Check{"all_gather", check_all_gather},
      Check{"reduce_scatter", check_reduce_scatter},
      Check{"all_reduce_coalesced", check_coalesced},
      Check{"reduce", check_reduce},
      Check{"bool and bitwise reductions", check_bits},
      Check{"broadcast", check_broadcast},
      Check{"gather and scatter", check_gather_and_scatter},
      Check{"all_to_all", check_all_to_all},
      Check{"all_to_all_single", check_all_to_all_single},
      Check{"send and recv", check_messages},
      Check{"split", check_split},
      Check{"subgroup", check_subgroup},
      Check{"query", check_query},
      Check{"all_gather_matmul", check_all_gather_matmul},
      Check{"matmul_reduce_scatter", check_matmul_reduce_scatter},
      Check{"all_gather_scaled_matmul", check_all_gather_scaled_matmul},
      Check{"scaled_matmul_reduce_scatter", check_scaled_matmul_reduce_scatter},
      Check{"pass_q_decode", check_pass_q},
  };
  return kChecks;
}

}  // namespace weft::conformance
