// Normalization layers and softmax, for real floating tensors.
#ifndef SCONCE_DEVICES_PRIM_NORMALIZE_H_
#define SCONCE_DEVICES_PRIM_NORMALIZE_H_

#include <cstdint>

#include "absl/status/statusor.h"
#include "sconce/devices/context.h"

namespace sconce::prim {

// y = (x - mean) / sqrt(variance + epsilon) * weight + bias, where the variance is the biased one.
//
// The inputs are x, weight, bias, mean and variance. Weight and bias are optional; mean and
// variance are given for kChannels alone. The outputs are y, laid out like x, and but for kChannels
// optionally each set's mean and its 1 / sqrt(variance + epsilon), in the order of the sets. x and
// y have one dtype. The other tensors are contiguous, and have its compute_dtype().
struct Normalize {
  static constexpr Primitive kPrimitive = Primitive::kNormalize;

  enum Kind : uint8_t {
    // x is contiguous, and each run of `size` elements is a set. Weight and bias are as long as
    // one.
    kRows,
    // The same, with the mean taken as 0.
    kRootMeanSquare,
    // x is [batch, channels, ...], contiguous or with its channels innermost. In each sample, each
    // run of `size` channels is a set. Weight and bias have one element for each channel.
    kGroups,
    // x is as for kGroups, and the other four inputs have one element for each channel.
    kChannels,
  };

  Kind kind;
  int64_t size;
  double epsilon;
};

// outputs[0] = exp(x) / sum(exp(x)) along `dim`, for x = inputs[0]. Both are contiguous, with one
// dtype and one shape of at least one dimension.
struct Softmax {
  static constexpr Primitive kPrimitive = Primitive::kSoftmax;

  enum Form : uint8_t {
    kPlain,
    kLog,   // The logarithm of that.
    kSafe,  // As kPlain, but 0 instead of NaN where all along `dim` is minus infinity.
  };

  Form form;
  int64_t dim;
};

// Either may be undefined. Any shape with the right number of elements will do.
struct Affine {
  Tensor weight;
  Tensor bias;
};

// The statistics are vectors with one element for each set, and undefined unless asked for.
struct Normalized {
  Tensor values;
  Tensor mean;
  Tensor inverse_deviation;
};

// Refuses a tensor that is not [batch, channels, ...].
absl::Status check_has_channels(const Tensor& x);

// For every kind but kChannels. Takes any strides.
absl::StatusOr<Normalized> normalize(Context& context, const Normalize& parameters, const Tensor& x,
                                     const Affine& affine, bool wants_statistics = false);

absl::StatusOr<Tensor> normalize_channels(Context& context, const Tensor& x, const Tensor& mean,
                                          const Tensor& variance, const Affine& affine,
                                          double epsilon);

absl::StatusOr<Tensor> softmax(Context& context, const Tensor& x, int64_t dim,
                               Softmax::Form form = Softmax::kPlain);

}  // namespace sconce::prim

#endif  // SCONCE_DEVICES_PRIM_NORMALIZE_H_
