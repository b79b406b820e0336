#include "sconce/devices/prim/image.h"

#include "sconce/devices/prim/copy.h"
#include "sconce/devices/status.h"

namespace sconce::prim {

absl::Status check_image(const Tensor& x) {
  SCONCE_REQUIRE(x.dim() >= 3 && x.dim() <= 5,
                 "expected a batch, channels and 1 to 3 spatial dimensions, but the shape is ",
                 x.sizes());
  for (const int64_t size : x.sizes().subspan(2)) {
    SCONCE_REQUIRE(size >= 1 && size <= kMaxSpatialSize, "each spatial size must be from 1 to ",
                   kMaxSpatialSize, ", but the shape is ", x.sizes());
  }
  return absl::OkStatus();
}

absl::StatusOr<Tensor> empty_image(Context& context, const Tensor& x, Ints sizes, DType dtype) {
  SCONCE_RETURN_IF_ERROR(check_image(x));
  SCONCE_REQUIRE(sizes.size() == x.dim() - 2, "an input of shape ", x.sizes(), " needs ",
                 x.dim() - 2, " output sizes, not ", sizes);
  Shape shape = {x.size(0), x.size(1)};
  for (const int64_t size : sizes) {
    SCONCE_REQUIRE(size >= 0 && size <= kMaxSpatialSize, "each output size must be from 0 to ",
                   kMaxSpatialSize, ", but they are ", sizes);
    shape.push_back(size);
  }
  if (!prefers_channels_last(x)) return empty(context, shape, dtype, x.device());
  SCONCE_RETURN_IF_ERROR(count_elements(shape).status());
  return empty_strided(context, shape, channels_last_strides(shape), dtype, x.device());
}

}  // namespace sconce::prim
