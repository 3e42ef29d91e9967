#include "profiler/replay/share.h"

#include "profiler/replay/parcel.h"

namespace weft::replay {
namespace {

template <typename Carrier, typename AnySignature>
void carry_signature(Carrier& carry, AnySignature& signature) {
  carry(signature.op, signature.dtype, signature.reduce_op, signature.group, signature.peer,
        signature.in_elems, signature.out_elems, signature.in_parts, signature.out_parts);
}

}  // namespace

std::string pack_share(const Plan& plan, int rank) {
  Packer pack;
  pack(plan.groups.size());
  for (const Group& group : plan.groups) pack(group.ranks);
  pack(plan.signatures.size());
  for (const Signature& signature : plan.signatures) carry_signature(pack, signature);
  pack(plan.ranks.at(rank));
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
