#include "sconce/devices/platform/cpu.h"

#ifdef __x86_64__
#include <cpuid.h>
#elif defined(__aarch64__) && defined(__linux__)
#include <sys/auxv.h>
#endif

namespace sconce::platform {
namespace {

#ifdef __x86_64__

struct Leaf {
  unsigned a = 0, b = 0, c = 0, d = 0;
};

// All zeros if the CPU has no such leaf.
Leaf cpuid(unsigned number, unsigned part) {
  Leaf leaf;
  __get_cpuid_count(number, part, &leaf.a, &leaf.b, &leaf.c, &leaf.d);
  return leaf;
}

bool has_all(unsigned bits, unsigned wanted) { return (bits & wanted) == wanted; }

CpuFeatures detect() {
  constexpr unsigned kAvxRegisters = 0x06;
  constexpr unsigned kAvx512Registers = 0xe6;
  CpuFeatures has;
  if (!has_all(cpuid(1, 0).c, bit_OSXSAVE | bit_AVX | bit_FMA | bit_F16C)) return has;
  unsigned saved = 0;
  asm("xgetbv" : "=a"(saved) : "c"(0) : "edx");
  const Leaf extended = cpuid(7, 0);
  has.avx2 = has_all(saved, kAvxRegisters) && has_all(extended.b, bit_AVX2 | bit_BMI2);
  has.avx512 = has.avx2 && has_all(saved, kAvx512Registers) &&
               has_all(extended.b, bit_AVX512F | bit_AVX512VL | bit_AVX512DQ | bit_AVX512BW);
  has.avx512_vnni = has.avx512 && has_all(extended.c, bit_AVX512VNNI);
  has.avx512_bfloat16 = has.avx512 && extended.a >= 1 && has_all(cpuid(7, 1).a, bit_AVX512BF16);
  return has;
}

#elif defined(__aarch64__) && defined(__linux__)
CpuFeatures detect() {
  // HWCAP_ASIMDDP and HWCAP2_BF16, which old headers lack.
  constexpr unsigned long kDotProduct = 1 << 20;
  constexpr unsigned long kBfloat16 = 1 << 14;
  return {.neon = true,
          .neon_dot_product = (getauxval(AT_HWCAP) & kDotProduct) != 0,
          .neon_bfloat16 = (getauxval(AT_HWCAP2) & kBfloat16) != 0};
}
#elif defined(__aarch64__) && defined(__APPLE__)
CpuFeatures detect() { return {.neon = true, .neon_dot_product = true}; }
#elif defined(__aarch64__)
CpuFeatures detect() { return {.neon = true}; }
#else
CpuFeatures detect() { return {}; }
#endif

}  // namespace

const CpuFeatures& cpu_features() {
  static const CpuFeatures features = detect();
  return features;
}

}  // namespace sconce::platform
