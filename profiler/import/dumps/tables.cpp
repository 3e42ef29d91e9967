#include <algorithm>
#include <cctype>
#include <charconv>

#include "profiler/import/dumps/dump_file.h"
#include "profiler/import/input_error.h"
#include "profiler/import/json/scan.h"

namespace weft::readers {
namespace {

std::vector<int> members_in(std::string_view text) {
  std::vector<int> members;
  constexpr std::string_view kDigits = "0123456789";
  for (auto at = text.find_first_of(kDigits); at != std::string_view::npos;) {
    int rank = calls::kMostRanks;
    const char* end = std::from_chars(text.data() + at, text.data() + text.size(), rank).ptr;
    if (rank >= calls::kMostRanks) throw_dump_limit("ranks", calls::kMostRanks);
    members.push_back(rank);
    at = text.find_first_of(kDigits, end - text.data());
  }
  std::vector<int> sorted = members;
  std::ranges::sort(sorted);
  if (std::ranges::adjacent_find(sorted) != sorted.end())
    throw BadFile("is damaged: a group lists a rank twice. Copy it again.");
  return members;
}

}  // namespace

std::uint32_t DumpTables::group(std::string_view name, std::string_view description,
                                std::string_view members) {
  std::pair<std::string, std::string> key(name, members);
  std::erase_if(key.second,
                [](char letter) { return letter == ' ' || letter == '[' || letter == ']'; });
  const std::lock_guard lock(mutex_);
  if (const auto known = groups_.find(key); known != groups_.end()) return known->second;
  evidence_.groups.push_back(
      {.name = key.first,
       .description = std::string(description == "undefined" ? "" : description),
       .members = members_in(members),
       .local_id = std::numeric_limits<std::int64_t>::max()});
  return groups_[std::move(key)] = evidence_.groups.size() - 1;
}

void DumpTables::note_use(std::uint32_t group, std::int64_t local_id, bool has_messages) {
  const std::lock_guard lock(mutex_);
  calls::DumpedGroup& used = evidence_.groups[group];
  used.local_id = std::min(used.local_id, local_id);
  used.has_messages |= has_messages;
}

std::uint32_t DumpTables::signature(const std::string& key, calls::Signature signature) {
  const std::lock_guard lock(mutex_);
  const auto [found, is_new] = signatures_.try_emplace(key, evidence_.signatures.size());
  if (is_new) evidence_.signatures.push_back(std::move(signature));
  return found->second;
}

std::uint32_t DumpTables::source(const std::string& line) {
  const std::lock_guard lock(mutex_);
  const auto [found, is_new] = sources_.try_emplace(line, evidence_.sources.size());
  if (is_new) evidence_.sources.push_back(line);
  return found->second;
}

calls::Signature signature_of_op(std::string_view name) {
  using model::Op;
  calls::Signature signature;
  Op op = model::op_named(name);
  // NCCL's barrier is "all_reduce_barrier".
  if (op == Op::kUnknown) op = mentions(name, "barrier") ? Op::kBarrier : model::op_in_name(name);
  op = op_family(op);
  signature.op = op == Op::kUnknown ? name : op_name(op);
  // Without its peer, a message can only be compared by its name.
  if (op == Op::kUnknown || traits(op).is_message) {
    signature.arguments.reduction = signature.op;
  } else {
    signature.arguments.op = op;
  }
  // What ends a batch does not say what was in it.
  signature.arguments.is_stated = !name.empty() && name != "coalesced" && name != "COALESCED";
  if (name.empty()) signature.op = "call";
  return signature;
}

void set_sizes(calls::Signature& signature, std::string_view dtype, std::int64_t in_elems,
               std::int64_t out_elems) {
  using model::Op;
  calls::Arguments& arguments = signature.arguments;
  // Their tensors need not be alike: only the root of a scatter has an input.
  if (arguments.op == Op::kUnknown || arguments.op == Op::kBarrier || arguments.op == Op::kScatter)
    return;
  arguments.dtype = dtype;
  arguments.in_elems = in_elems;
  arguments.out_elems = traits(arguments.op).in_place && in_elems > 0 ? in_elems : out_elems;
}

}  // namespace weft::readers
