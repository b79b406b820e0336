#include "sconce/devices/prim/resample.h"

#include "sconce/devices/prim/copy.h"
#include "sconce/devices/prim/dispatch.h"
#include "sconce/devices/prim/image.h"

namespace sconce::prim {

absl::StatusOr<Tensor> resample(Context& context, const Tensor& x, const Resample& parameters,
                                Ints sizes) {
  SCONCE_REQUIRE(is_floating(x.dtype()) || x.dtype() == DType::kUInt8 || x.dtype() == DType::kInt8,
                 "resizing takes floats or 8-bit integers, not ", x.dtype());
  for (const int64_t size : sizes) {
    SCONCE_REQUIRE(size > 0, "the output sizes must be positive, but they are ", sizes);
  }
  SCONCE_ASSIGN_OR_RETURN(Tensor result, empty_image(context, x, sizes, x.dtype()));
  SCONCE_RETURN_IF_ERROR(launch(context, parameters, {&x, 1}, {&result, 1}));
  return result;
}

absl::StatusOr<Tensor> grid_sample(Context& context, const Tensor& x, const Tensor& grid,
                                   const GridSample& parameters) {
  SCONCE_REQUIRE(x.dim() == 4 || x.dim() == 5, "input must have 4 or 5 dimensions, but it is ", x);
  SCONCE_RETURN_IF_ERROR(check_image(x));
  SCONCE_REQUIRE(grid.dim() == x.dim() && grid.size(0) == x.size(0) && grid.size(-1) == x.dim() - 2,
                 "grid must have the rank and batch size of input and a last size of ", x.dim() - 2,
                 ", but it is ", grid, " and input is ", x);
  SCONCE_REQUIRE(is_floating(x.dtype()) && grid.dtype() == x.dtype(),
                 "input and grid must have one floating dtype, not ", x.dtype(), " and ",
                 grid.dtype());
  SCONCE_REQUIRE(x.dim() == 4 || parameters.filter != GridSample::Filter::kCubic,
                 "bicubic sampling takes only inputs of 4 dimensions");
  Shape sizes = {x.size(0), x.size(1)};
  for (int64_t d = 1; d < grid.dim() - 1; ++d) sizes.push_back(grid.size(d));
  SCONCE_ASSIGN_OR_RETURN(Tensor result, empty(context, sizes, x.dtype(), x.device()));
  SCONCE_RETURN_IF_ERROR(launch(context, parameters, {x, grid}, {&result, 1}));
  return result;
}

}  // namespace sconce::prim
