#include "sconce/devices/prim/pool.h"

#include "sconce/devices/prim/dispatch.h"
#include "sconce/devices/prim/image.h"

namespace sconce::prim {
namespace {

absl::Status check_axis(const Pool::Axis& axis) {
  for (const int64_t value : {axis.kernel, axis.stride, axis.dilation}) {
    SCONCE_REQUIRE(
        value >= 1 && value <= INT32_MAX,
        "kernel_size, stride and dilation must be positive and fit 32 bits, but they are ",
        axis.kernel, ", ", axis.stride, " and ", axis.dilation);
  }
  SCONCE_REQUIRE(axis.padding >= 0 && axis.padding <= axis.kernel / 2,
                 "padding must be from 0 to half of kernel_size, which is ", axis.kernel,
                 ", but it is ", axis.padding);
  return absl::OkStatus();
}

absl::StatusOr<Tensor> empty_result(Context& context, const Tensor& x, Ints sizes) {
  SCONCE_REQUIRE(is_floating(x.dtype()) || (is_integer(x.dtype()) && x.dtype() != DType::kUInt64),
                 "pooling takes floats or integers, not ", x.dtype());
  return empty_image(context, x, sizes, x.dtype());
}

}  // namespace

absl::StatusOr<Shape> pooled_sizes(const Tensor& x, const Pool& parameters, bool ceil_mode) {
  SCONCE_RETURN_IF_ERROR(check_image(x));
  Shape sizes;
  Shape kernel;
  for (int64_t d = 2; d < x.dim(); ++d) {
    const Pool::Axis& axis = parameters.axes[d - 2];
    SCONCE_RETURN_IF_ERROR(check_axis(axis));
    const int64_t reach = axis.dilation * (axis.kernel - 1) + 1;
    const int64_t room = x.size(d) + 2 * axis.padding - reach + (ceil_mode ? axis.stride - 1 : 0);
    SCONCE_REQUIRE(room >= 0, "a window that spans ", reach, " does not fit a spatial size of ",
                   x.size(d), " with padding ", axis.padding, "; the input is too small");
    const int64_t last = room / axis.stride;
    const bool starts_outside = ceil_mode && last * axis.stride >= x.size(d) + axis.padding;
    sizes.push_back(starts_outside ? last : last + 1);
    kernel.push_back(axis.kernel);
  }
  SCONCE_RETURN_IF_ERROR(count_elements(kernel).status());
  return sizes;
}

absl::StatusOr<Tensor> pool(Context& context, const Tensor& x, const Pool& parameters, Ints sizes) {
  SCONCE_ASSIGN_OR_RETURN(Tensor result, empty_result(context, x, sizes));
  SCONCE_RETURN_IF_ERROR(launch(context, parameters, {&x, 1}, {result, Tensor()}));
  return result;
}

absl::StatusOr<std::pair<Tensor, Tensor>> pool_with_indices(Context& context, const Tensor& x,
                                                            const Pool& parameters, Ints sizes) {
  SCONCE_ASSIGN_OR_RETURN(const Tensor result, empty_result(context, x, sizes));
  SCONCE_ASSIGN_OR_RETURN(const Tensor indices, empty_image(context, x, sizes, DType::kInt64));
  SCONCE_RETURN_IF_ERROR(launch(context, parameters, {&x, 1}, {result, indices}));
  return std::pair(result, indices);
}

}  // namespace sconce::prim
