// The arguments with which every factory ends. The one named `device` is what remap_devices
// rewrites.
#ifndef SCONCE_RUNTIME_OPS_CREATION_OPTIONS_H_
#define SCONCE_RUNTIME_OPS_CREATION_OPTIONS_H_

#include <optional>

#include "absl/functional/function_ref.h"
#include "sconce/devices/prim/default_dtype.h"
#include "sconce/runtime/ops/op.h"

#define SCONCE_PLACE "Layout? layout=None, Device? device=None, bool? pin_memory=None"
#define SCONCE_OPTIONS "ScalarType? dtype=None, " SCONCE_PLACE
#define SCONCE_INT64_OPTIONS "ScalarType? dtype=long, " SCONCE_PLACE
#define SCONCE_LIKE_OPTIONS SCONCE_OPTIONS ", MemoryFormat? memory_format=None"
#define SCONCE_GENERATOR "Generator? generator=None"

namespace sconce::ops {

using OptionalDType = const std::optional<DType>&;
using OptionalLayout = const std::optional<Layout>&;
using OptionalDevice = const std::optional<Device>&;
using OptionalFormat = const std::optional<MemoryFormat>&;

struct Options {
  DType dtype = default_dtype();
  Device device = Device::cpu();
  MemoryFormat format = MemoryFormat::kPreserve;
};

// `defaults` with whatever was asked for. Refuses a layout other than strided.
absl::StatusOr<Options> choose_options(Options defaults, OptionalDType dtype, OptionalLayout layout,
                                       OptionalDevice device, OptionalFormat format = {});

inline Options options_of(const Tensor& x) { return {x.dtype(), x.device()}; }

// `values`, a new tensor with the shape of `model`, with the strides of empty_like(model).
absl::StatusOr<Tensor> lay_out_like(Context& context, const Tensor& values, const Tensor& model,
                                    MemoryFormat format = MemoryFormat::kPreserve);

// Random numbers in the shape of `model`. A seed gives PyTorch's only if they are drawn in the
// order in which the elements of such a tensor lie. `draw` is given the sizes in that order.
absl::StatusOr<Tensor> draw_as_laid_out(Context& context, const Tensor& model,
                                        absl::FunctionRef<absl::StatusOr<Tensor>(Ints)> draw);

}  // namespace sconce::ops

#endif  // SCONCE_RUNTIME_OPS_CREATION_OPTIONS_H_
