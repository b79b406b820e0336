#include <atomic>

#include "sconce/devices/cpu/quantized/integer_kernels.h"

namespace sconce::cpu {
namespace {

std::atomic<bool> allows_dot = true;

}  // namespace

bool uses_dot_instructions() {
#if defined(__x86_64__)
  return allows_dot.load(std::memory_order_relaxed) && active_isa() == Isa::kAvx512 &&
         __builtin_cpu_supports("avx512vnni") != 0;
#else
  return false;
#endif
}

void allow_dot_instructions(bool is_allowed) { allows_dot = is_allowed; }

}  // namespace sconce::cpu
