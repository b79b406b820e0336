// For tests that try each instruction set in turn.
#ifndef SCONCE_DEVICES_CPU_TESTED_ISAS_H_
#define SCONCE_DEVICES_CPU_TESTED_ISAS_H_

#include <cstdio>
#include <cstdlib>
#include <vector>

#include "sconce/devices/cpu/isa.h"
#include "sconce/devices/platform/cpu.h"

namespace sconce::cpu {

// Those that this CPU has, or the one that SCONCE_ISA names. The first call prints the others, so
// that a pass claims no more.
inline const std::vector<Isa>& tested_isas() {
  static const std::vector<Isa> isas = [] {
    const auto is_tested = [](const char* name, bool is_present) {
      if (!is_present) std::printf("[  SKIPPED ] %s, which this CPU lacks\n", name);
      return is_present;
    };
    std::vector<Isa> present;
    for (const Isa isa : kAllIsas) {
      if (is_tested(to_string(isa), is_available(isa))) present.push_back(isa);
    }
    const platform::CpuFeatures& has = platform::cpu_features();
    is_tested("avx512 VNNI", has.avx512_vnni);
    is_tested("avx512 BF16", has.avx512_bfloat16);
    is_tested("neon dot products", has.neon_dot_product);
    is_tested("neon BF16", has.neon_bfloat16);
    return std::getenv("SCONCE_ISA") == nullptr ? present : std::vector{active_isa()};
  }();
  return isas;
}

}  // namespace sconce::cpu

#endif  // SCONCE_DEVICES_CPU_TESTED_ISAS_H_
