#pragma once

#include <array>
#include <cstdint>
#include <string_view>

/// How the two ends of a connection show each other that they know the job's secret:
///
///   caller    Hello       who calls whom, and a random number
///   listener  Challenge   another random number
///   caller    Proof       an HMAC of both messages
///   listener  Verdict     its answer, and an HMAC of that and both messages
///
/// Each end's own random number makes an old proof worthless to it, and a proof covers the role of
/// its maker, so it cannot be sent back. A listener proves nothing to a caller that has not.
namespace weft::core::tcp {

using Magic = std::array<char, 8>;
using Nonce = std::array<unsigned char, 32>;
using Proof = std::array<unsigned char, 32>;

inline constexpr Magic kHelloMagic = {'w', 'e', 'f', 't', ' ', '2', ' ', '?'};
inline constexpr Magic kChallengeMagic = {'w', 'e', 'f', 't', ' ', '2', ' ', '!'};

Nonce fresh_nonce();

struct Hello {
  Magic magic = kHelloMagic;
  std::uint64_t job = 0;
  std::int32_t rank = 0;
  std::int32_t ranks = 0;
  std::int32_t callee = 0;
  std::uint32_t port = 0;  ///< Where the caller listens, in network order.
  Nonce nonce{};
};

struct Challenge {
  Magic magic = kChallengeMagic;
  Nonce nonce{};
};

/// What a proof says. Only kOtherSecret comes without one.
enum class Claim : std::uint64_t { kCalling, kAdmitted, kOtherJob, kOtherSecret };

struct Verdict {
  Claim claim = Claim::kOtherSecret;
  Proof proof{};
};

class Prover {
 public:
  explicit Prover(std::string_view secret);

  Proof prove(Claim claim, const Hello& hello, const Challenge& challenge) const;
  /// Takes the same time wherever the proof is wrong.
  bool accepts(const Proof& proof, Claim claim, const Hello& hello,
               const Challenge& challenge) const;

 private:
  std::array<unsigned char, 32> key_{};
};

}  // namespace weft::core::tcp
