#include "sconce/devices/cpu/prepared/machine.h"

#include "sconce/devices/platform/cpu.h"

namespace sconce::cpu::prepared {
namespace {

struct CacheBytes {
  int64_t l1 = 32 << 10;
  int64_t l2 = 512 << 10;
};

CacheBytes read_cache_bytes() {
  CacheBytes bytes;
  // Some systems answer 0, and some hypervisors nonsense.
  const int64_t l1 = platform::cache_bytes(1);
  const int64_t l2 = platform::cache_bytes(2);
  if (l1 > 0) bytes.l1 = std::clamp<int64_t>(l1, 16 << 10, 128 << 10);
  if (l2 > 0) bytes.l2 = std::clamp<int64_t>(l2, 256 << 10, 2 << 20);
  return bytes;
}

}  // namespace

Machine Machine::current() {
  static const CacheBytes bytes = read_cache_bytes();
  constexpr int64_t kFloatBytes = sizeof(float);
  return {.isa = active_isa(),
          .products = SCONCE_FOR_ACTIVE_ISA(prepared_product_kernels()),
          .rows = SCONCE_FOR_ACTIVE_ISA(prepared_row_kernels()),
          .l1_floats = bytes.l1 / kFloatBytes,
          .l2_floats = bytes.l2 / kFloatBytes};
}

double Machine::multiply_cycles(int64_t rows, int64_t depth, int64_t columns) const {
  // Two multiplications start each cycle. Fewer than four rows wait for their weights instead.
  return 0.5 * static_cast<double>(std::max<int64_t>(rows, 4)) * static_cast<double>(depth) *
         static_cast<double>(divide_up(columns, lanes()));
}

double Machine::fetch_cycles(int64_t floats) const {
  constexpr double kFloatsPerCycle = 1.25;
  return static_cast<double>(floats) / kFloatsPerCycle;
}

int64_t useful_threads(int64_t threads, double cycles) {
  constexpr double kLeastCyclesPerThread = 5000;
  return static_cast<int64_t>(
      std::clamp(cycles / kLeastCyclesPerThread, 1.0, static_cast<double>(threads)));
}

}  // namespace sconce::cpu::prepared
