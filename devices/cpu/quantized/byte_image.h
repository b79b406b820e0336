// The input of an 8-bit layer, in the form that its kernels read.
#ifndef SCONCE_DEVICES_CPU_QUANTIZED_BYTE_IMAGE_H_
#define SCONCE_DEVICES_CPU_QUANTIZED_BYTE_IMAGE_H_

#include <cstdint>
#include <optional>

#include "sconce/devices/cpu/quantized/integer_kernels.h"
#include "sconce/devices/cpu/scratch.h"
#include "sconce/devices/prim/quantized.h"

namespace sconce::cpu {

// One dimension of a layer's positions. The batch is one too, with a single tap.
struct LayerAxis {
  int64_t input_size = 1;
  int64_t input_stride = 0;
  int64_t output_size = 1;
  int64_t taps = 1;
  int64_t stride = 1;
  int64_t dilation = 1;
  int64_t spacing = 1;
  int64_t padding = 0;

  // The positions that outputs read, from the first to the last.
  int64_t reach() const { return (output_size - 1) * stride + (taps - 1) * dilation + 1; }
};

struct LayerShape {
  static constexpr int kAxes = 4;

  LayerAxis axes[kAxes];
  // As the weights are packed, so a depthwise layer has one group.
  int64_t groups;
  int64_t in;  // This and `out` count the channels of one group.
  int64_t out;
  int64_t padded_in;
  bool is_depthwise;
};

// Bytes with every position that an output reads, and `padded_in` channels of each group side by
// side. What the input lacks is its zero point. It is the input itself if that is so already.
class ByteImage {
 public:
  static absl::StatusOr<ByteImage> make(ThreadPool* threads, const IntegerKernels& kernels,
                                        const LayerShape& shape, const Tensor& x,
                                        const prim::IntegerLayer& layer);

  const uint8_t* data() const { return data_; }
  int64_t size() const { return size_; }
  int64_t stride(int axis) const { return strides_[axis]; }
  const prim::Quantization& quantization() const { return quantization_; }

 private:
  absl::Status quantize(ThreadPool* threads, const IntegerKernels& kernels, const Tensor& x,
                        bool reduces_range);
  absl::Status spread(ThreadPool* threads, const LayerShape& shape, int64_t channel_stride);

  const uint8_t* data_ = nullptr;
  int64_t size_ = 0;
  int64_t strides_[LayerShape::kAxes] = {};
  prim::Quantization quantization_;
  std::optional<Scratch> memory_;
};

}  // namespace sconce::cpu

#endif  // SCONCE_DEVICES_CPU_QUANTIZED_BYTE_IMAGE_H_
