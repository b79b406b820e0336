#include "sconce/archive/zip/checksum.h"

#include <zlib.h>

#ifdef __x86_64__
#include <wmmintrin.h>
#endif

namespace sconce::archive {
namespace {

uint32_t extend_with_tables(uint32_t crc, const void* data, size_t bytes) {
  // Given a null pointer, zlib would start afresh.
  return bytes == 0 ? crc : crc32_z(crc, static_cast<const Bytef*>(data), bytes);
}

#ifdef __x86_64__

constexpr int kLanes = 8;  // Enough to hide the latency of the multiplier.
constexpr size_t kBlockBytes = kLanes * sizeof(__m128i);

// x^exponent modulo the CRC's polynomial, bit-reversed like the data. The shift makes up for the
// place that a product of two reversed numbers loses.
constexpr int64_t power_of_x(int exponent) {
  uint32_t power = 0x80000000;
  for (int i = 0; i < exponent; ++i) power = (power >> 1) ^ ((power & 1) != 0 ? 0xedb88320 : 0);
  return int64_t{power} << 1;
}

// Multiplying a block by x^(its bits) and adding the next leaves the remainder as it was, so any
// number of blocks fold into one, which the tables finish.
[[gnu::target("pclmul")]] uint32_t extend_by_folding(uint32_t crc, const void* data,
                                                     size_t blocks) {
  constexpr int64_t kForLowHalf = power_of_x(8 * kBlockBytes + 32);
  constexpr int64_t kForHighHalf = power_of_x(8 * kBlockBytes - 32);
  const __m128i factors = _mm_set_epi64x(kForHighHalf, kForLowHalf);
  const auto* next = static_cast<const __m128i_u*>(data);
  __m128i folded[kLanes];
  for (__m128i& lane : folded) lane = _mm_loadu_si128(next++);
  folded[0] ^= _mm_cvtsi32_si128(static_cast<int>(~crc));
  while (--blocks > 0) {
#pragma GCC unroll kLanes
    for (__m128i& lane : folded) {
      lane = _mm_clmulepi64_si128(lane, factors, 0x00) ^ _mm_clmulepi64_si128(lane, factors, 0x11) ^
             _mm_loadu_si128(next++);
    }
  }
  return extend_with_tables(~uint32_t{0}, folded, kBlockBytes);
}

#endif

}  // namespace

uint32_t extend_crc(uint32_t crc, const void* data, size_t bytes) {
#ifdef __x86_64__
  if (bytes >= 2 * kBlockBytes && __builtin_cpu_supports("pclmul")) {
    const size_t rest = bytes % kBlockBytes;
    return extend_with_tables(extend_by_folding(crc, data, bytes / kBlockBytes),
                              static_cast<const char*>(data) + (bytes - rest), rest);
  }
#endif
  return extend_with_tables(crc, data, bytes);
}

}  // namespace sconce::archive
