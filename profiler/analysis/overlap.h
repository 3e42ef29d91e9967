#pragma once

#include "profiler/analysis/figures/breakdown.h"
