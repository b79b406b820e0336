// The float32 kernels that are compiled for each instruction set.
#ifndef SCONCE_DEVICES_CPU_ELEMENTWISE_VECTOR_KERNELS_H_
#define SCONCE_DEVICES_CPU_ELEMENTWISE_VECTOR_KERNELS_H_

#include "sconce/devices/cpu/elementwise/tile.h"
#include "sconce/devices/cpu/isa.h"
#include "sconce/devices/prim/opcode.h"

namespace sconce::cpu {

// Both tiles have a column step of 1. For `transpose` the source has that row step instead, and the
// tiles are at least 4 by 4.
struct VectorConverters {
  TileConverter from_bool;
  TileConverter from_uint8;
  TileConverter from_float16;
  TileConverter from_bfloat16;
  TileConverter to_bool;
  TileConverter to_float16;
  TileConverter to_bfloat16;
  TileConverter transpose;  // Of any 4-byte elements.
};

SCONCE_DECLARE_FOR_EACH_ISA(const VectorConverters& vector_converters())

// Null for a step that has no float32 kernel.
SCONCE_DECLARE_FOR_EACH_ISA(StepFunction float32_step(prim::Opcode opcode))

}  // namespace sconce::cpu

#endif  // SCONCE_DEVICES_CPU_ELEMENTWISE_VECTOR_KERNELS_H_
