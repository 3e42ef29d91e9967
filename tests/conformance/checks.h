#pragma once

#include <span>

#include "tests/conformance/rig.h"

namespace weft::conformance {

void check_all_reduce(Rig& rig);
void check_same_bits(Rig& rig);
void check_all_gather(Rig& rig);
void check_reduce_scatter(Rig& rig);
void check_all_gather_matmul(Rig& rig);
void check_matmul_reduce_scatter(Rig& rig);

struct Check {
  const char* name;
  void (*run)(Rig& rig);
};

std::span<const Check> all_checks();

}  // namespace weft::conformance
