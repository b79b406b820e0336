#include "sconce/devices/cpu/isa.h"

#include <atomic>
#include <cstdlib>
#include <cstring>

namespace sconce::cpu {
namespace {

Isa choose_isa() {
  const char* wanted = std::getenv("SCONCE_ISA");
  Isa best = Isa::kPortable;
  if (const std::optional<Isa> only = only_linked_isa()) return *only;
  for (const Isa isa : kAllIsas) {
    if (!is_available(isa)) continue;
    best = isa;
    if (wanted != nullptr && std::strcmp(wanted, to_string(isa)) == 0) break;
  }
  return best;
}

std::atomic<Isa>& active() {
  static std::atomic<Isa> isa = choose_isa();
  return isa;
}

}  // namespace

[[gnu::weak]] std::optional<Isa> only_linked_isa() { return std::nullopt; }

const char* to_string(Isa isa) {
  constexpr const char* kNames[] = {"portable", "neon", "avx2", "avx512"};
  return kNames[static_cast<int>(isa)];
}

bool is_available(Isa isa) {
#if defined(__x86_64__)
  __builtin_cpu_init();
  // Every CPU with these also has F16C, which not all compilers can ask about.
  const bool avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
                    __builtin_cpu_supports("bmi2");
  if (isa == Isa::kAvx2) return avx2;
  if (isa == Isa::kAvx512) {
    return avx2 && __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512vl") &&
           __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512bw");
  }
#elif defined(__aarch64__)
  if (isa == Isa::kNeon) return true;
#endif
  return isa == Isa::kPortable;
}

Isa active_isa() { return active().load(std::memory_order_relaxed); }

void set_active_isa(Isa isa) { active().store(isa, std::memory_order_relaxed); }

}  // namespace sconce::cpu
