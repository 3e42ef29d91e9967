#pragma once

#include <span>
#include <vector>

#include "profiler/bench/memory.h"
#include "profiler/replay/plan/plan.h"
#include "weft/point_to_point.h"

/// What a call reads and writes, and what it should leave there.
namespace weft::replay {

/// A call's buffers. As in PyTorch, all-reduces, broadcast and reduce work in place.
struct Operands {
  Buffer in;
  Buffer out;
};

/// The bytes that both take, padded so that what follows is aligned.
std::size_t room_for(const Signature& signature);
Operands operands_at(const bench::Region& arena, std::size_t offset, const Signature& signature);

/// Makes the library's calls on one group. One thread at a time uses it, and each call blocks.
class Caller {
 public:
  explicit Caller(Communicator comm) : comm_(std::move(comm)) {}

  void call(const Signature& signature, const Operands& operands);
  /// Collects sends and receives, which exchange() then makes as one send_recv().
  void add_message(const Signature& signature, const Operands& operands);
  void exchange();

  Communicator& comm() { return comm_; }

 private:
  void call_with_lists(const Signature& signature, const Operands& operands);

  Communicator comm_;
  // Kept, so that a call allocates nothing here.
  std::vector<ConstBuffer> ins_;
  std::vector<Buffer> outs_;
  std::vector<std::size_t> in_rows_;
  std::vector<std::size_t> out_rows_;
  std::vector<Send> sends_;
  std::vector<Recv> recvs_;
};

/// One call as one member of its group sees it. All that take part use the same seed.
struct Trial {
  const Signature* signature = nullptr;
  Operands operands;
  int rank = 0;
  int ranks = 1;
  std::uint64_t seed = 0;
};

/// Writes the inputs, and spoils the output.
void prepare(bench::Memory& memory, const Trial& trial);
/// Elements of the output that are wrong, after prepare() and the call.
std::int64_t count_wrong(const bench::Memory& memory, const Trial& trial);

}  // namespace weft::replay
