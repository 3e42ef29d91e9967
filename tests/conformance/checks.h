#pragma once

#include <span>

#include "tests/conformance/rig.h"

namespace weft::conformance {

void check_all_reduce(Rig& rig);
void check_same_bits(Rig& rig);
void check_all_gather(Rig& rig);
void check_reduce_scatter(Rig& rig);
void check_coalesced(Rig& rig);
void check_reduce(Rig& rig);
void check_bits(Rig& rig);
void check_broadcast(Rig& rig);
void check_gather_and_scatter(Rig& rig);
void check_all_to_all(Rig& rig);
void check_all_to_all_single(Rig& rig);
void check_messages(Rig& rig);
void check_split(Rig& rig);
void check_subgroup(Rig& rig);
void check_query(Rig& rig);
void check_all_gather_matmul(Rig& rig);
void check_matmul_reduce_scatter(Rig& rig);
void check_all_gather_scaled_matmul(Rig& rig);
void check_scaled_matmul_reduce_scatter(Rig& rig);
void check_pass_q(Rig& rig);

struct Check {
  const char* name;
  void (*run)(Rig& rig);
};

std::span<const Check> all_checks();

}  // namespace weft::conformance
