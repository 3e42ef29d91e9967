// Runs a kernel's blocks in random order, and a block's threads as fibers of one host thread. When
// a block spins, another host thread takes the remaining blocks, so that all can be resident.

#include <algorithm>
#include <atomic>
#include <mutex>
#include <numeric>
#include <stdexcept>
#include <thread>

#include "tests/support/gpu/device_code.h"
#include "tests/support/gpu/fiber.h"
#include "tests/support/gpu/runtime.h"
#include "tests/support/gpu/symbol_name.h"

// NOLINTBEGIN(readability-identifier-naming)
constinit thread_local uint3 threadIdx{}, blockIdx{};
constinit thread_local dim3 blockDim, gridDim;
// NOLINTEND(readability-identifier-naming)

namespace weft::sim {
namespace {

constexpr std::size_t kStackBytes = (64 << 10) + 320;  // Uneven, to spread over the cache's sets.
constexpr int kResidentBlocks = 128;

struct Fiber {
  Context context{};
  char* stack = nullptr;
  uint3 index{};
  bool is_done = false;
  const unsigned* gate = nullptr;  ///< It waits until this differs from `round`.
  unsigned round = 0;
};

struct Warp {
  unsigned arrived = 0;
  unsigned round = 0;
  std::uint64_t offers[2][32];  ///< By the round's parity: a fast lane may be one round ahead.
};

struct Block {
  const std::function<void()>* body = nullptr;
  std::vector<Fiber> fibers;
  std::vector<Warp> warps;
  std::vector<char*> spare_stacks;
  Context scheduler{};
  Fiber* running = nullptr;
  std::size_t live = 0;
  std::size_t arrived = 0;
  unsigned round = 0;
  int votes = 0;
  int last_votes = 0;
  std::size_t spins = 0;
};

thread_local Block* this_block = nullptr;
std::mutex spare_mutex;
auto& spare_blocks = *new std::vector<std::unique_ptr<Block>>;

uint3 unflatten(std::size_t index, dim3 size) {
  return make_uint3(index % size.x, index / size.x % size.y, index / size.x / size.y);
}

std::size_t volume(dim3 size) { return std::size_t{size.x} * size.y * size.z; }

void suspend(const unsigned* gate) {
  Fiber& fiber = *this_block->running;
  fiber.gate = gate;
  if (gate != nullptr) fiber.round = *gate;
  switch_context(fiber.context, this_block->scheduler);
}

void open_barrier_if_full(Block& block) {
  if (block.arrived == 0 || block.arrived < block.live) return;
  block.last_votes = block.votes;
  block.arrived = block.votes = 0;
  ++block.round;
}

void fiber_main() {
  (*this_block->body)();
  this_block->running->is_done = true;
  suspend(nullptr);
}

void resume(Block& block, Fiber& fiber) {
  if (fiber.stack == nullptr) {
    if (block.spare_stacks.empty()) block.spare_stacks.push_back(new char[kStackBytes]);
    fiber.stack = block.spare_stacks.back();
    block.spare_stacks.pop_back();
    make_context(fiber.context, fiber.stack, kStackBytes, fiber_main);
  }
  block.running = &fiber;
  threadIdx = fiber.index;
  switch_context(block.scheduler, fiber.context);
  if (!fiber.is_done) return;
  block.spare_stacks.push_back(fiber.stack);
  --block.live;
  open_barrier_if_full(block);
}

/// Gives every thread that can run one turn, and returns how many did.
std::size_t sweep(Block& block) {
  const std::size_t count = block.fibers.size();
  const bool is_reversed = random_below(2) == 0;
  std::size_t turns = 0;
  block.spins = 0;
  for (std::size_t i = 0; i < count; ++i) {
    Fiber& fiber = block.fibers[is_reversed ? count - 1 - i : i];
    if (fiber.is_done || (fiber.gate != nullptr && *fiber.gate == fiber.round)) continue;
    resume(block, fiber);
    ++turns;
  }
  return turns;
}

class Grid {
 public:
  Grid(dim3 grid_size, dim3 block_size, const std::function<void()>& body)
      : grid_size_(grid_size), block_size_(block_size), body_(body), order_(volume(grid_size)) {
    std::iota(order_.begin(), order_.end(), 0);
    for (std::size_t i = order_.size(); i > 1; --i)
      std::swap(order_[i - 1], order_[random_below(i)]);
  }

  void run() {
    work();
    if (is_stuck_) throw std::runtime_error("a kernel's threads wait at different barriers");
  }

 private:
  void work() {
    std::unique_lock lock(spare_mutex);
    if (spare_blocks.empty()) spare_blocks.push_back(std::make_unique<Block>());
    std::unique_ptr<Block> block = std::move(spare_blocks.back());
    spare_blocks.pop_back();
    lock.unlock();
    this_block = block.get();
    blockDim = block_size_;
    gridDim = grid_size_;
    std::thread helper;
    for (std::size_t i = next_++; i < order_.size(); i = next_++) {
      blockIdx = unflatten(order_[i], grid_size_);
      run_block(*block, helper);
    }
    if (helper.joinable()) helper.join();
    lock.lock();
    spare_blocks.push_back(std::move(block));
  }

  void run_block(Block& block, std::thread& helper) {
    block.body = &body_;
    block.live = volume(block_size_);
    block.arrived = block.votes = 0;
    block.fibers.assign(block.live, {});
    block.warps.assign((block.live + 31) / 32, {});
    for (std::size_t i = 0; i < block.live; ++i) block.fibers[i].index = unflatten(i, block_size_);
    for (int stalls = 0; block.live > 0 && !is_stuck_;) {
      const std::size_t turns = sweep(block);
      if (turns == 0) is_stuck_ = true;
      stalls = turns == block.spins ? stalls + 1 : 0;
      if (stalls == 0) continue;
      if (!helper.joinable() && next_ < order_.size() && ++resident_ <= kResidentBlocks) {
        helper = std::thread([this, salt = random_below(1 << 30)] {
          seed_thread(salt);
          work();
        });
      }
      std::this_thread::sleep_for(std::chrono::microseconds(std::min(20 * stalls, 2000)));
    }
    // The threads of a stuck kernel never finish.
    for (const Fiber& fiber : block.fibers) {
      if (!fiber.is_done) delete[] fiber.stack;
    }
  }

  dim3 grid_size_;
  dim3 block_size_;
  const std::function<void()>& body_;
  std::vector<std::size_t> order_;
  std::atomic<std::size_t> next_ = 0;
  std::atomic<int> resident_ = 1;
  std::atomic<bool> is_stuck_ = false;
};

}  // namespace

int block_barrier(bool vote) {
  Block& block = *this_block;
  block.votes += vote;
  ++block.arrived;
  const unsigned round = block.round;
  open_barrier_if_full(block);
  if (block.round == round) suspend(&block.round);
  return block.last_votes;
}

std::uint64_t warp_exchange(unsigned mask, std::uint64_t value, unsigned lane) {
  const std::size_t thread = this_block->running - this_block->fibers.data();
  Warp& warp = this_block->warps[thread / 32];
  std::uint64_t* offers = warp.offers[warp.round % 2];
  offers[thread % 32] = value;
  warp.arrived |= 1U << (thread % 32);
  if (warp.arrived == mask) {
    warp.arrived = 0;
    ++warp.round;
  } else {
    suspend(&warp.round);
  }
  return offers[lane];
}

void yield_spinning() {
  ++this_block->spins;
  suspend(nullptr);
}

cudaError_t launch(const cudaLaunchConfig_t& config, const void* kernel,
                   std::function<void()> thread_body) {
  return api("cudaLaunchKernelExC", [&] {
    const dim3 grid = config.gridDim;
    const dim3 block = config.blockDim;
    require(volume(grid) > 0 && grid.x < 1U << 31 && grid.y < 1U << 16 && grid.z < 1U << 16 &&
                volume(block) > 0 && volume(block) <= 1024 && block.z <= 64,
            cudaErrorInvalidConfiguration, "the grid or the block has an impossible shape");
    require(config.dynamicSmemBytes == 0, cudaErrorNotSupported,
            "dynamic shared memory is not simulated");
    require(device_of_stream(config.stream) == current_device(), cudaErrorInvalidResourceHandle,
            "the stream is not one of the current device's");
    submit(config.stream, {Activity::Kind::kKernel, symbol_name(kernel), grid, block},
           [grid, block, body = std::move(thread_body)] { Grid(grid, block, body).run(); });
  });
}

}  // namespace weft::sim

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* attributes, const void* kernel) {
  return weft::sim::api(__func__, [&] {
    weft::sim::require(kernel != nullptr, cudaErrorInvalidDeviceFunction, "a null kernel");
    *attributes = {.maxThreadsPerBlock = 1024};
  });
}
