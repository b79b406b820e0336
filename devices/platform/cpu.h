// What this CPU can do. Internal.
#ifndef SCONCE_DEVICES_PLATFORM_CPU_H_
#define SCONCE_DEVICES_PLATFORM_CPU_H_

#include <cstdint>

namespace sconce::platform {

// Each is true only if the system also saves the registers that it needs.
struct CpuFeatures {
  bool avx2 = false;    // With FMA, BMI2 and F16C.
  bool avx512 = false;  // F, VL, DQ and BW.
  bool avx512_vnni = false;
  bool avx512_bfloat16 = false;
  bool neon = false;
  bool neon_dot_product = false;
  bool neon_bfloat16 = false;
};

const CpuFeatures& cpu_features();

// The bytes of one core's data cache at level 1 or 2. Not positive if the system will not say.
int64_t cache_bytes(int level);

// For a loop that waits on another thread.
inline void relax() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("yield");
#endif
}

}  // namespace sconce::platform

#endif  // SCONCE_DEVICES_PLATFORM_CPU_H_
