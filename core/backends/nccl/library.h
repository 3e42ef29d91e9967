#pragma once

#include <nccl.h>

#include "kernels/dynamic_library.h"

namespace weft::core::nccl {

/// The functions that weft uses. A program that has loaded an NCCL of its own shares that one.
struct Library {
  kernels::DynamicLibrary file{"libnccl.so.2",
                               "Install NCCL 2.18 or later, or add its folder to LD_LIBRARY_PATH."};

#define WEFT_NCCL_FUNCTION(member, function) \
  decltype(&::function) member = WEFT_SYMBOL(file, function)
  WEFT_NCCL_FUNCTION(get_version, ncclGetVersion);
  WEFT_NCCL_FUNCTION(get_unique_id, ncclGetUniqueId);
  WEFT_NCCL_FUNCTION(init_rank, ncclCommInitRankConfig);
  WEFT_NCCL_FUNCTION(destroy, ncclCommDestroy);
  WEFT_NCCL_FUNCTION(abort, ncclCommAbort);
  WEFT_NCCL_FUNCTION(get_async_error, ncclCommGetAsyncError);
  WEFT_NCCL_FUNCTION(get_error_string, ncclGetErrorString);
  WEFT_NCCL_FUNCTION(get_last_error, ncclGetLastError);
  WEFT_NCCL_FUNCTION(group_start, ncclGroupStart);
  WEFT_NCCL_FUNCTION(group_end, ncclGroupEnd);
  WEFT_NCCL_FUNCTION(all_reduce, ncclAllReduce);
  WEFT_NCCL_FUNCTION(all_gather, ncclAllGather);
  WEFT_NCCL_FUNCTION(reduce_scatter, ncclReduceScatter);
  WEFT_NCCL_FUNCTION(broadcast, ncclBroadcast);
  WEFT_NCCL_FUNCTION(reduce, ncclReduce);
  WEFT_NCCL_FUNCTION(send, ncclSend);
  WEFT_NCCL_FUNCTION(recv, ncclRecv);
#undef WEFT_NCCL_FUNCTION
};

/// Loads it at the first call. Throws Error(kUnavailable).
const Library& library();

}  // namespace weft::core::nccl
