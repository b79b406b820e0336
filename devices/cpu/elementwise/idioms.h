// Finds the idioms in an elementwise program.
#ifndef SCONCE_DEVICES_CPU_ELEMENTWISE_IDIOMS_H_
#define SCONCE_DEVICES_CPU_ELEMENTWISE_IDIOMS_H_

#include <bitset>
#include <cstdint>
#include <optional>

#include "sconce/devices/cpu/elementwise/vector_kernels.h"
#include "sconce/devices/prim/elementwise.h"

namespace sconce::cpu {

using StepSet = std::bitset<prim::Elementwise::kMaxSteps>;

struct FoundIdiom {
  Idiom idiom;
  uint8_t operands[3];  // Slots. Those past its arity repeat the first.
  StepSet inner_steps;  // All but the last.
};

// The idiom that ends in step `last`, if its inner steps are all `available`.
std::optional<FoundIdiom> find_idiom(const prim::Elementwise& program, int last, StepSet available);

// If the whole program is such a sum of its first two inputs, whatever their dtypes.
std::optional<ByteSum> find_byte_sum(const prim::Elementwise& program);

}  // namespace sconce::cpu

#endif  // SCONCE_DEVICES_CPU_ELEMENTWISE_IDIOMS_H_
