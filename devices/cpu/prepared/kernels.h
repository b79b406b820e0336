// The vector kernels under prepared layers. Offsets and strides count floats.
#ifndef SCONCE_DEVICES_CPU_PREPARED_KERNELS_H_
#define SCONCE_DEVICES_CPU_PREPARED_KERNELS_H_

#include <cstdint>

#include "sconce/devices/cpu/isa.h"
#include "sconce/devices/cpu/prepared/activation.h"
#include "sconce/devices/dtype.h"

namespace sconce::cpu::prepared {

// Where sums go: y = activation(sum + bias + early) + late. Null parts are left out.
struct Output {
  float* y = nullptr;
  int64_t stride = 0;           // Between the pixels of y, early and late.
  const float* bias = nullptr;  // Padded to whole vectors.
  const float* early = nullptr;
  const float* late = nullptr;
  Activation activation;
  const float* slopes = nullptr;  // In place of activation.a, and padded too.

  Output at(int64_t pixel, int64_t channel) const {
    const int64_t offset = pixel * stride + channel;
    return {y + offset,
            stride,
            bias == nullptr ? nullptr : bias + channel,
            early == nullptr ? nullptr : early + offset,
            late == nullptr ? nullptr : late + offset,
            activation,
            slopes == nullptr ? nullptr : slopes + channel};
  }
};

// Some rows times one panel of weights. Element (r, k) of the left side is
// x[row_offsets[r] + depth_offsets[k]], which expresses any convolution and any layout.
struct Product {
  const float* x;
  const int64_t* row_offsets;
  const int64_t* depth_offsets;
  int64_t rows;
  int64_t depth;
  int64_t columns;
  const float* weights;  // [depth][columns padded to whole vectors], aligned.
  Output output;
  const float* scale = nullptr;  // For each column, padded. It multiplies the sums, not the bias.

  // What the next product will read. It is fetched into the cache evenly during this one.
  const float* upcoming = nullptr;
  int64_t upcoming_count = 0;

  // A single row may meet more panels, which follow this one. All are whole and of the widest kind.
  int64_t panels = 1;
  int64_t panel_stride = 0;
};

// to[row_of[j] * to_stride + i] = from[i * from_stride + j * from_step] * scale[i], for i < count
// and j < length. Rows of `to` are padded with zeros to whole vectors if `pads`.
struct Transposition {
  const float* from;
  int64_t from_stride;
  int64_t from_step;
  int64_t count;
  int64_t length;
  float* to;
  int64_t to_stride;
  const int64_t* row_of = nullptr;  // Null for row j.
  const float* scale = nullptr;
  bool pads = false;
};

using Multiply = void (*)(const Product&);

struct ProductKernels {
  int64_t lanes;
  int64_t panel_vectors;  // The most in a panel.
  int64_t tile_rows;      // Of the widest panel.
  Multiply multiply;
  // The same where each float of x and of the weights holds two bfloat16. Null if there is none.
  Multiply multiply_pairs;
};

struct RowKernels {
  void (*transpose)(const Transposition&);
  // Fills dense rows with those of `from` times `gate`.
  void (*copy_gated)(const float* from, int64_t stride, const float* gate, int64_t pixels,
                     int64_t channels, float* to);
  // Rounds 2 * count floats to bfloat16.
  void (*round_to_pairs)(const float* from, int64_t count, float* to);
};

// One row of a depthwise convolution's result.
struct DepthwiseRow {
  const float* const* lines;  // The input rows that its taps reach, without those in the padding.
  int64_t line_count;
  int64_t pixel_stride;
  int64_t inputs, outputs, taps, stride, dilation, padding;  // Along the row.
  int64_t channels;
  // For each vector of channels: [line][tap][lane], starting with the first of `lines`.
  const float* weights;
  int64_t weights_per_vector;
  Output output;
};

struct DepthwiseKernels {
  void (*convolve)(const DepthwiseRow&);
};

// The sums of one tile at each of Winograd's points, and the outputs that they make.
struct WinogradTile {
  const float* sums;
  int64_t stride;  // Between points.
  int64_t channels;
  int64_t height, width;  // Of the part that lies inside the result.
  int64_t line_stride;
  Output output;
};

// A tile of `tile` outputs a side has a square of tile + 2 inputs a side, and as many points.
struct WinogradKernels {
  int64_t tile;
  // From [tap][count] to [point][count], for a count of whole vectors.
  void (*transform_weights)(const float* taps, int64_t count, float* to);
  // Writes whole vectors, with `stride` between points.
  void (*transform_inputs)(const float* const* pixels, int64_t channels, float* to, int64_t stride);
  void (*transform_outputs)(const WinogradTile&);
};

}  // namespace sconce::cpu::prepared

namespace sconce::cpu {
SCONCE_DECLARE_FOR_EACH_ISA(
    const prepared::WinogradKernels& prepared_winograd_kernels(int64_t tile))
SCONCE_DECLARE_FOR_EACH_ISA(const prepared::ProductKernels& prepared_product_kernels())
// For weights of that dtype, which lie two to a float. Null if there is none.
SCONCE_DECLARE_FOR_EACH_ISA(prepared::Multiply prepared_half_product(DType dtype))
SCONCE_DECLARE_FOR_EACH_ISA(const prepared::RowKernels& prepared_row_kernels())
SCONCE_DECLARE_FOR_EACH_ISA(const prepared::DepthwiseKernels& prepared_depthwise_kernels())
}  // namespace sconce::cpu

#endif  // SCONCE_DEVICES_CPU_PREPARED_KERNELS_H_
