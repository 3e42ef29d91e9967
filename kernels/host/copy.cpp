#include "kernels/host/copy.h"

#include <array>
#include <cstdint>
#include <cstring>

#if defined(__x86_64__)
#include <cpuid.h>
#include <immintrin.h>
#endif

namespace weft::kernels {
namespace {

#if defined(__x86_64__)
constexpr std::size_t kCacheLine = 64;

[[gnu::target("avx2")]] void copy_line(std::byte* to, const std::byte* from, bool past_cache) {
  const __m256i low = _mm256_loadu_si256(reinterpret_cast<const __m256i*>(from));
  const __m256i high = _mm256_loadu_si256(reinterpret_cast<const __m256i*>(from) + 1);
  auto* const out = reinterpret_cast<__m256i*>(to);
  past_cache ? _mm256_stream_si256(out, low) : _mm256_storeu_si256(out, low);
  past_cache ? _mm256_stream_si256(out + 1, high) : _mm256_storeu_si256(out + 1, high);
  asm volatile("" ::: "memory");  // Or the compiler turns the loop back into memcpy.
}

// Whole lines of `to`, after a first and before a last copy that overlap them.
template <bool kPastCache>
[[gnu::target("avx2")]] void copy_lines(std::byte* to, const std::byte* from, std::size_t bytes) {
  std::size_t done = -reinterpret_cast<std::uintptr_t>(to) % kCacheLine;
  if (done > 0) copy_line(to, from, false);
  for (; done + kCacheLine <= bytes; done += kCacheLine)
    copy_line(to + done, from + done, kPastCache);
  if (done < bytes) copy_line(to + bytes - kCacheLine, from + bytes - kCacheLine, false);
  if (kPastCache) _mm_sfence();
}

bool is_zen5_or_later() {
  constexpr unsigned kZen5Family = 0x1A;
  std::array<unsigned, 4> words{};
  __get_cpuid(1, words.data(), &words[1], &words[2], &words[3]);
  const unsigned family = (words[0] >> 8U & 0xFU) + (words[0] >> 20U & 0xFFU);
  return __builtin_cpu_is("amd") && family >= kZen5Family;
}

bool suits_rep_movsb(std::size_t bytes) {
  constexpr std::size_t kLeastBytes = 4096;  // It is slow to start.
  if (bytes < kLeastBytes) return false;
  static const bool is_fast = is_zen5_or_later();
  return is_fast;
}
#endif

template <bool kPastCache>
void copy_with_best(void* to, const void* from, std::size_t bytes) {
#if defined(__x86_64__)
  if (!kPastCache && suits_rep_movsb(bytes)) {
    asm volatile("rep movsb" : "+D"(to), "+S"(from), "+c"(bytes) : : "memory");
    return;
  }
  constexpr std::size_t kLeastBytes = 8 * kCacheLine;  // Less would be mostly head and tail.
  if (bytes >= kLeastBytes && __builtin_cpu_supports("avx2")) {
    copy_lines<kPastCache>(static_cast<std::byte*>(to), static_cast<const std::byte*>(from), bytes);
    return;
  }
#endif
  if (bytes > 0) std::memcpy(to, from, bytes);
}

}  // namespace

void copy(void* to, const void* from, std::size_t bytes) { copy_with_best<false>(to, from, bytes); }

void copy_past_cache(void* to, const void* from, std::size_t bytes) {
  copy_with_best<true>(to, from, bytes);
}

}  // namespace weft::kernels
