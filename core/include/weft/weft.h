#pragma once

#include "weft/annotations.h"
#include "weft/collectives.h"
#include "weft/communicator.h"
#include "weft/error.h"
#include "weft/fused.h"
#include "weft/gpu.h"
#include "weft/half.h"
#include "weft/pass_q.h"
#include "weft/point_to_point.h"
#include "weft/store.h"
#include "weft/stream.h"
#include "weft/symmetric.h"
