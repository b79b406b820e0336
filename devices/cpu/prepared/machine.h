// What decides how layers are cut into blocks. Nothing here comes from timing, so a model's sums
// are added in the same order on every run.
#ifndef SCONCE_DEVICES_CPU_PREPARED_MACHINE_H_
#define SCONCE_DEVICES_CPU_PREPARED_MACHINE_H_

#include <algorithm>
#include <cstdint>

#include "sconce/devices/cpu/prepared/kernels.h"

namespace sconce::cpu::prepared {

struct Machine {
  static Machine current();  // With the kernels of the active instruction set.

  Isa isa;
  ProductKernels products;
  RowKernels rows;
  int64_t l1_floats;
  int64_t l2_floats;
  bool is_paired = false;  // Its products take two bfloat16 in each float.

  int64_t lanes() const { return products.lanes; }
  int64_t panel_columns() const { return products.lanes * products.panel_vectors; }

  // Rough cycles, for comparing one way to compute a layer with another.
  double multiply_cycles(int64_t rows, int64_t depth, int64_t columns) const;
  double fetch_cycles(int64_t floats) const;  // From beyond this core's caches.
};

// The cycles of a product whose weights are fetched while it runs.
inline double overlapped(double multiplying, double fetching) {
  return std::max(multiplying, fetching) + std::min(multiplying, fetching) / 4;
}

// How many of `threads` have enough of a share in `cycles` of work to repay waking them.
int64_t useful_threads(int64_t threads, double cycles);

inline constexpr int64_t kLineFloats = 16;

inline int64_t divide_up(int64_t a, int64_t b) { return (a + b - 1) / b; }
inline int64_t round_up(int64_t a, int64_t b) { return divide_up(a, b) * b; }

// The size of the fewest equal blocks, of at most `limit`, that cover `count`.
inline int64_t even_block(int64_t count, int64_t limit) {
  return divide_up(count, divide_up(count, std::max<int64_t>(limit, 1)));
}

struct Range {
  int64_t begin = 0;
  int64_t end = 0;

  int64_t size() const { return end - begin; }
};

inline Range share_of(int64_t count, int64_t part, int64_t parts) {
  return {count * part / parts, count * (part + 1) / parts};
}

}  // namespace sconce::cpu::prepared

#endif  // SCONCE_DEVICES_CPU_PREPARED_MACHINE_H_
