// Float32 layers whose shapes and weights are fixed, so that all but the arithmetic is done once.
#ifndef SCONCE_DEVICES_CPU_PREPARED_PREPARED_H_
#define SCONCE_DEVICES_CPU_PREPARED_PREPARED_H_

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string_view>

#include "sconce/devices/cpu/prepared/activation.h"
#include "sconce/devices/cpu/prepared/channel_values.h"
#include "sconce/devices/support/thread_pool.h"
#include "sconce/devices/tensor.h"

namespace sconce::cpu {

// y = activation(sum * scale + bias + residual), or with the residual added after the activation.
struct Epilogue {
  enum class Residual : uint8_t { kNone, kBeforeActivation, kAfterActivation };

  ChannelValues scale;  // For each output channel, or empty for 1.
  ChannelValues bias;   // The same, or empty for 0.
  Residual residual = Residual::kNone;
  Activation activation;
  ChannelValues slopes;  // Of a kPrelu, for each output channel, or empty for activation.a.
};

// A convolution over one or two dimensions that is not transposed, or a linear layer, which is a
// convolution with one tap over `width` rows. Only height may be 1 for lack of a dimension.
struct Layer {
  struct Axis {
    int64_t inputs = 1;
    int64_t outputs = 1;
    int64_t taps = 1;
    int64_t stride = 1;
    int64_t dilation = 1;
    int64_t padding = 0;  // At the start. Whatever else the outputs reach past the input is zero.
  };

  int64_t batch = 1;
  int64_t in_channels = 1;
  int64_t out_channels = 1;
  int64_t groups = 1;
  Axis height;
  Axis width;

  // [out_channels, in_channels / groups, height.taps, width.taps], with any strides. See
  // takes_weights_of.
  Tensor weight;

  // x has any strides, in elements, but is fastest with its channels innermost. y and the residual
  // are dense: [batch, height, width, channels].
  struct Strides {
    int64_t batch, height, width, channel;
  } x_strides;

  // x is bfloat16, and not float32. Its channels are then innermost, its other strides are even,
  // and the layer is neither gated nor chained. See takes_bfloat16_x.
  bool has_bfloat16_x = false;

  // x is first multiplied by a dense [batch, in_channels] gate. Only for layers with one tap and
  // one group.
  bool is_gated = false;

  Epilogue epilogue;

  bool allows_winograd = true;
  bool allows_bfloat16 = false;
  bool may_park_weight = false;  // See Storage::park.
};

struct LayerOperands {
  const float* x;         // Or pairs of bfloat16.
  const float* residual;  // Null if there is none. It may be x, and never overlaps y.
  const float* gate;
  float* y;
};

// Running one allocates nothing, takes no lock of its own and cannot fail, but stops at an
// interruption. It reads and writes nothing outside its operands, which need only be aligned as
// floats.
class PreparedLayers {
 public:
  virtual ~PreparedLayers() = default;
  virtual std::string_view name() const = 0;  // For profiles, such as "winograd".
  virtual size_t scratch_bytes()
      const = 0;  // It is aligned to 64 bytes, and arrives uninitialised.
  virtual void run(ThreadPool* pool, const LayerOperands& operands, void* scratch) const = 0;
};

// Whether prepare_layers should be given `next` together with `chain`, which is not empty. `next`
// is the only reader of the chain's result, and is not gated. Only the last layer of a chain may
// have a residual.
bool is_worth_chaining(absl::Span<const Layer> chain, const Layer& next);

// What the weights of Winograd's algorithm would take beside the layer's own, or 0.
int64_t winograd_bytes(const Layer& layer, ThreadPool* pool);

// float32, and the floats of 16 bits where there are kernels for them.
bool takes_weights_of(DType dtype);

// Whether layers that allow bfloat16 should be told so.
bool has_bfloat16_products();

// Whether this CPU can multiply such a layer's operands as they are, which is twice as fast.
bool takes_bfloat16_x(DType weight, int64_t group_channels);

// One layer, or a chain whose inner results stay in the cache. It will be run with pools of the
// size of `pool`. Packed weights are kept with the weight, for layers of any size.
absl::StatusOr<std::unique_ptr<PreparedLayers>> prepare_layers(absl::Span<const Layer> chain,
                                                               ThreadPool* pool);

}  // namespace sconce::cpu

#endif  // SCONCE_DEVICES_CPU_PREPARED_PREPARED_H_
