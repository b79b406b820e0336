// The vector code that filters lines of 8-bit samples side by side.
#ifndef SCONCE_DEVICES_CPU_SPATIAL_BYTE_KERNELS_H_
#define SCONCE_DEVICES_CPU_SPATIAL_BYTE_KERNELS_H_

#include <array>
#include <cstdint>

#include "sconce/devices/cpu/isa.h"

namespace sconce::cpu {

inline constexpr int64_t kByteLines = 16;
using ByteSlice = std::array<uint8_t, kByteLines>;  // One sample of each line.

// Output i weighs count[i] inputs from first[i] on. Its weight k is at k * pitch + i.
struct ByteWindows {
  const int32_t* first;
  const int32_t* count;
  const int16_t* weights;
  int64_t pitch;
  int precision;  // The weights' fractional bits.
};

using ByteLineFilter = void (*)(const ByteWindows& windows, const ByteSlice* inputs,
                                ByteSlice* outputs, int64_t length);
SCONCE_DECLARE_FOR_EACH_ISA(ByteLineFilter byte_line_filter())

}  // namespace sconce::cpu

#endif  // SCONCE_DEVICES_CPU_SPATIAL_BYTE_KERNELS_H_
