// The vectorised loops of the 8-bit layers.
#ifndef SCONCE_DEVICES_CPU_QUANTIZED_INTEGER_KERNELS_H_
#define SCONCE_DEVICES_CPU_QUANTIZED_INTEGER_KERNELS_H_

#include <cstdint>

#include "sconce/devices/cpu/isa.h"

namespace sconce::cpu {

// A block of a layer's output: some positions (rows) by some channels of one group (columns).
// See devices/prim/quantized.h for the weights and the arithmetic.
struct IntegerBlock {
  enum class Output : uint8_t { kInt32, kFloat32, kUInt8 };

  // Row r reads `run_steps` quads of bytes from each rows[r] + runs[i], one step of the weights
  // for each. In a depthwise layer a run is one step, and has a byte for each column, in whole
  // panels.
  const uint8_t* const* rows;
  int64_t row_count;
  const int64_t* runs;
  int64_t run_count;
  int64_t run_steps;

  // These start at the first column, which begins a panel.
  int64_t columns;
  const int32_t* weights;
  const int32_t* sums;
  const int32_t* zero_points;
  const float* scales;
  const float* bias;

  // With `zero_points`: for each row, the total of what it reads less the input's zero point.
  const int32_t* row_sums;

  float input_scale;
  int32_t input_zero_point;
  float output_scale;
  int32_t output_zero_point;
  bool relu;

  Output kind;
  void* output;
  int64_t output_stride;  // In elements.
};

// Some tiles of 2 x 2 outputs of a 3 x 3 convolution. See integer_winograd.h.
struct TileBlock {
  static constexpr int64_t kMostTiles = 54;
  static constexpr int64_t kPoints = 16;

  struct Tile {
    const uint8_t* input;  // The first of its 4 x 4 positions.
    int64_t row;           // Of the IntegerBlock: its first output.
    bool has_right;        // Whether its second column exists, and its second line.
    bool has_below;
  };

  const Tile* tiles;
  int64_t count;
  int64_t channels;  // A whole number of panels.
  int64_t input_line_stride;
  int64_t input_pixel_stride;
  int64_t output_width;
  int16_t* inputs;  // Room for [kPoints][count][channels].
  int32_t* sums;    // Room for [kPoints][count][16], aligned.
};

struct FloatRange {
  float min;
  float max;
};

struct IntegerKernels {
  using Kernel = void (*)(const IntegerBlock& block);

  Kernel multiply;
  Kernel multiply_depthwise;
  // Faster than `multiply`, but only if no two neighbouring inputs add up to more than 255, which
  // are_small() tells. May be null.
  Kernel multiply_small;
  // The block's weights are transformed ones, and its rows and runs are not read.
  void (*multiply_tiles)(const IntegerBlock& block, const TileBlock& tiles);

  // The range of the values and 0. It is NaN unless all are finite.
  FloatRange (*find_range)(const float* x, int64_t count);
  // y = x * inverse_scale + zero_point, rounded and clamped.
  void (*quantize)(const float* x, int64_t count, float inverse_scale, float zero_point,
                   uint8_t* y);
  bool (*are_small)(const uint8_t* x, int64_t count);
  uint32_t (*sum)(const uint8_t* x, int64_t count);
};

// With `uses_dot`, AVX-512 kernels use VNNI and NEON ones SDOT, which the CPU must have.
SCONCE_DECLARE_FOR_EACH_ISA(const IntegerKernels& integer_kernels(bool uses_dot))

// Reached through the table.
SCONCE_DECLARE_FOR_EACH_ISA(void multiply_tiles(const IntegerBlock& block, const TileBlock& tiles))

// The best for this CPU.
const IntegerKernels& active_integer_kernels();

// Whether that uses one of those.
bool uses_dot_instructions();

// For tests, while no kernel runs.
void allow_dot_instructions(bool is_allowed);

}  // namespace sconce::cpu

#endif  // SCONCE_DEVICES_CPU_QUANTIZED_INTEGER_KERNELS_H_
