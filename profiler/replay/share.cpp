#include "profiler/replay/share.h"

#include <algorithm>
#include <set>

#include "profiler/replay/parcel.h"

namespace weft::replay {
namespace {

template <typename Carrier, typename AnySignature>
void carry_signature(Carrier& carry, AnySignature& signature) {
  carry(signature.op, signature.dtype, signature.reduce_op, signature.group, signature.peer,
        signature.in_elems, signature.out_elems, signature.in_parts, signature.out_parts);
}

}  // namespace

std::vector<std::uint32_t> signatures_of(const Plan& plan, int rank) {
  std::set<std::uint32_t> used;
  for (const Call& call : plan.ranks.at(rank)) used.insert(call.signature);
  return {used.begin(), used.end()};
}

std::string pack_share(const Plan& plan, int rank) {
  Packer pack;
  pack(plan.groups.size());
  for (const Group& group : plan.groups) pack(group.ranks);
  const std::vector<std::uint32_t> own = signatures_of(plan, rank);
  pack(own.size());
  for (const std::uint32_t place : own) carry_signature(pack, plan.signatures[place]);
  std::vector<Call> calls = plan.ranks[rank];
  for (Call& call : calls) {
    call.signature = std::lower_bound(own.begin(), own.end(), call.signature) - own.begin();
  }
  pack(calls);
  return pack.take();
}

Share unpack_share(std::string_view bytes) {
  Unpacker unpack(bytes);
  Share share;
  share.groups.resize(unpack.length());
  for (std::vector<int>& ranks : share.groups) unpack(ranks);
  share.signatures.resize(unpack.length());
  for (Signature& signature : share.signatures) carry_signature(unpack, signature);
  unpack(share.calls);
  return share;
}

}  // namespace weft::replay
