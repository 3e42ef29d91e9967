#pragma once

#include <memory>
#include <string>
#include <vector>

#include "weft/buffer.h"
#include "weft/communicator.h"
#include "weft/stream.h"

/// Enough of CUDA to use the GPU back ends without its headers. Programs that have their own device
/// memory and streams need only Device::kCuda and borrow_cuda_stream(). Without a driver, or in a
/// build without CUDA, all but the surveys throw Error(kUnavailable).
///
/// On "nccl", reductions round as NCCL does, not as ReduceOp says: in an order of its own, with
/// 16-bit floats rounded at each step, a floating average scaled before it is summed, a bias added
/// to the rounded result, and no promise about NaNs in kMin and kMax. All ranks get the same bits.
namespace weft {

struct Gpu {
  std::string name;
  int compute_capability = 0;  ///< 90 for sm_90.
  std::size_t memory_bytes = 0;
  std::string uuid;           ///< The same in every process, unlike its number.
  std::vector<bool> reaches;  ///< By device number: whether it has peer access.
  std::string pci_address{};  ///< As in /sys/bus/pci/devices.
};

struct GpuSurvey {
  bool is_built = false;
  bool is_simulated = false;  ///< The tests' stand-in, and no hardware.
  int driver_version = 0;     ///< 13000 for 13.0; 0 without a driver.
  std::vector<Gpu> gpus;
  std::string problem;  ///< Why there is no GPU, and the cure.
};

GpuSurvey survey_gpus();

struct NcclSurvey {
  int version = 0;      ///< 22809 for 2.28.9; 0 if it cannot be used.
  std::string problem;  ///< Why not, and the cure.
};

/// Loads NCCL, which needs no driver.
NcclSurvey survey_nccl();

/// A new stream on the communicator's GPU. Waiting for it fails when the communicator does.
Stream make_cuda_stream(Communicator& comm);
/// The same for a cudaStream_t that the caller keeps alive. With cudaStreamPerThread, other threads
/// get Error(kInvalidArgument).
Stream borrow_cuda_stream(Communicator& comm, void* cuda_stream);

/// Owns elements on the communicator's GPU, with no values yet. Copies share them.
class GpuBuffer {
 public:
  GpuBuffer(Communicator& comm, std::size_t count, DType dtype);

  Buffer view() const { return view_; }

 private:
  std::shared_ptr<std::byte> memory_;
  Buffer view_;
};

/// Blocking, between buffers of equal size on any devices. It does not wait for streams.
void copy(Communicator& comm, Buffer to, ConstBuffer from);

}  // namespace weft
