// The kernels that are compiled for each instruction set.
#ifndef SCONCE_DEVICES_CPU_ELEMENTWISE_VECTOR_KERNELS_H_
#define SCONCE_DEVICES_CPU_ELEMENTWISE_VECTOR_KERNELS_H_

#include "sconce/devices/cpu/elementwise/tile.h"
#include "sconce/devices/cpu/isa.h"
#include "sconce/devices/dtype.h"
#include "sconce/devices/prim/opcode.h"

namespace sconce::cpu {

// Null for a step that has no vector kernel for elements of that dtype.
SCONCE_DECLARE_FOR_EACH_ISA(StepFunction vector_step(DType lanes, prim::Opcode opcode))

// Null unless one kernel gives second(first(...), c), or for a `second` with one operand
// second(first(a)). Such a `second` is commutative.
SCONCE_DECLARE_FOR_EACH_ISA(StepFunction vector_pair(DType lanes, prim::Opcode first,
                                                     prim::Opcode second))

// Several steps of a common operator, done as one. idioms.cc spells each out.
enum class Idiom : uint8_t {
  kHardSigmoid,
  kHardSwish,
  kSoftplus,
  kSoftplusGradient,
  kNanToZero,
  kLerp
};
SCONCE_DECLARE_FOR_EACH_ISA(StepFunction vector_idiom(DType lanes,
                                                      Idiom idiom))  // It may give null.

// Null unless a power with this exponent is plain arithmetic, as it is in PyTorch.
SCONCE_DECLARE_FOR_EACH_ISA(StepFunction vector_power(DType lanes, double exponent))

// Parts of vector_step, vector_pair and vector_idiom. Each may give null.
SCONCE_DECLARE_FOR_EACH_ISA(StepFunction double_function_step(prim::Opcode opcode))
SCONCE_DECLARE_FOR_EACH_ISA(StepFunction double_softplus_step())
SCONCE_DECLARE_FOR_EACH_ISA(StepFunction double_idiom_step(Idiom idiom))

// result = a * b, with no cost for each row. The column steps are 1, or 0 for one
// of the factors.
using ShortProduct = void (*)(Tile result, Tile a, Tile b, TileSize size);
SCONCE_DECLARE_FOR_EACH_ISA(ShortProduct short_product(DType dtype))  // It may give null.

// clamp(round((value(a) + value(b)) * factor) + zero_point, lowest, highest) in float32, where a
// byte's value is (byte - zero_point) * scale. No step overflows, and the result fits a byte.
struct ByteSum {
  struct Term {
    float zero_point, scale;
  } terms[2];
  float factor, zero_point, lowest, highest;
};
SCONCE_DECLARE_FOR_EACH_ISA(void add_bytes(const ByteSum& sum, const uint8_t* a, const uint8_t* b,
                                           uint8_t* to, int64_t count))

// Casts `count` neighbouring elements.
using RunCast = void (*)(const void* from, void* to, int64_t count);

// For two different real dtypes. Null for uint64, and for the rarer pairs, which take two casts
// through int64 or float32.
SCONCE_DECLARE_FOR_EACH_ISA(RunCast run_cast(DType from, DType to))

// Copies elements of 4 or 8 bytes between planes of at least 4 by 4, where the source has a row
// step of 1 and the target a column step of 1.
SCONCE_DECLARE_FOR_EACH_ISA(void transpose_tile(size_t bytes, const Tile& from, const Tile& to,
                                                TileSize size))

}  // namespace sconce::cpu

#endif  // SCONCE_DEVICES_CPU_ELEMENTWISE_VECTOR_KERNELS_H_
