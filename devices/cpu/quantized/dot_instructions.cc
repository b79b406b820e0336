#include <atomic>

#include "sconce/devices/cpu/quantized/integer_kernels.h"
#include "sconce/devices/platform/cpu.h"

namespace sconce::cpu {
namespace {

std::atomic<bool> allows_dot = true;

}  // namespace

bool uses_dot_instructions() {
  const platform::CpuFeatures& has = platform::cpu_features();
  return allows_dot.load(std::memory_order_relaxed) &&
         (active_isa() == Isa::kAvx512 ? has.avx512_vnni
                                       : active_isa() == Isa::kNeon && has.neon_dot_product);
}

void allow_dot_instructions(bool is_allowed) { allows_dot = is_allowed; }

}  // namespace sconce::cpu
