#include "core/backends/messages/wires/tcp/handshake.h"

#include <sodium.h>

#include <type_traits>

namespace weft::core::tcp {
namespace {

struct Transcript {
  Claim claim;
  Hello hello;
  Challenge challenge;
};

static_assert(std::has_unique_object_representations_v<Transcript>, "Padding would be hashed.");
static_assert(sizeof(Proof) == crypto_auth_BYTES);

}  // namespace

Nonce fresh_nonce() {
  Nonce nonce{};
  randombytes_buf(nonce.data(), nonce.size());
  return nonce;
}

Prover::Prover(std::string_view secret) {
  static_assert(sizeof(key_) == crypto_auth_KEYBYTES);
  crypto_generichash(key_.data(), key_.size(),
                     reinterpret_cast<const unsigned char*>(secret.data()), secret.size(), nullptr,
                     0);
}

Proof Prover::prove(Claim claim, const Hello& hello, const Challenge& challenge) const {
  const Transcript transcript{claim, hello, challenge};
  Proof proof{};
  crypto_auth(proof.data(), reinterpret_cast<const unsigned char*>(&transcript), sizeof(transcript),
              key_.data());
  return proof;
}

bool Prover::accepts(const Proof& proof, Claim claim, const Hello& hello,
                     const Challenge& challenge) const {
  return crypto_verify_32(proof.data(), prove(claim, hello, challenge).data()) == 0;
}

}  // namespace weft::core::tcp
