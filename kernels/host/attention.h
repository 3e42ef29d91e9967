#pragma once

#include "kernels/attention.h"

namespace weft::kernels {

void attend(const AttentionProblem& problem);

/// Shards are added in order, so every run gives the same bits.
void merge_attention(const AttentionMerge& problem);

}  // namespace weft::kernels
