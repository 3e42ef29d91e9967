#include "profiler/import/dumps/watchdog_log.h"
#include "tests/fuzz/hang.h"

namespace weft::fuzz {
namespace {

calls::Evidence evidence_in_pieces(std::string_view input, std::size_t piece_bytes) {
  readers::WatchdogLog log;
  for (std::size_t at = 0; at < input.size(); at += piece_bytes)
    log.add(input.substr(at, piece_bytes));
  log.end_file();
  return log.evidence();
}

std::vector<std::int64_t> numbers_of(const calls::Evidence& evidence) {
  std::vector<std::int64_t> numbers = {evidence.rank_count};
  for (const calls::Dump& dump : evidence.dumps) {
    for (const calls::Entry& entry : dump.entries)
      numbers.insert(numbers.end(), {dump.rank, entry.group, entry.number});
  }
  return numbers;
}

void check_log(std::string_view input) {
  calls::Evidence whole = evidence_in_pieces(input, input.size());
  require(numbers_of(whole) == numbers_of(evidence_in_pieces(input, 7)),
          "it does not matter where the text is cut");
  check_diagnosis(std::move(whole));
}

}  // namespace

Target log_target() {
  const std::string caught =
      "] Watchdog caught collective operation timeout: WorkNCCL(SeqNum=8, OpType=";
  const std::string first =
      "[rank0]:[Rank 0" + caught + "ALLREDUCE, NumelIn=4, NumelOut=4, Timeout(ms)=9)\n";
  const std::string second =
      "[rank2]:[rank1]:[Rank 2" + caught + "_ALLGATHER_BASE, NumelIn=4, NumelOut=16,\n";
  const std::string status =
      "[rank0]:[PG ID 0 PG GUID 0(default_pg) Rank 0] work sequence id: 8 last enqueued work: 9, "
      "last completed work: 7\n";
  const std::string old =
      "[rank3]:[PG 2 (tp) Rank 1] Timeout at NCCL work: 4, last enqueued NCCL work: 4, last "
      "completed NCCL work: 3.\n";
  const std::string idle =
      "[rank1]:[PG 0 Rank 1] Last enqueued NCCL work: 7, last completed NCCL work: 7.\n";
  return {check_log,
          {first + status + idle, first + second + old + "NCCL INFO nranks 6 \n",
           "[PG 1 Rank 1] exception: [Rank 1" + caught + "RE" + first + "CV, \r" + old + status}};
}

}  // namespace weft::fuzz
