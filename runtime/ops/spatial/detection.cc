// torchvision's operators on boxes.
#include "sconce/devices/prim/copy.h"
#include "sconce/devices/prim/dispatch.h"
#include "sconce/devices/prim/image.h"
#include "sconce/devices/prim/promotion.h"
#include "sconce/devices/prim/view.h"
#include "sconce/runtime/ops/spatial/box_routines.h"
#include "sconce/runtime/ops/spatial/tables.h"

namespace sconce::ops {
namespace {

using TensorPair = std::pair<Tensor, Tensor>;

// Both as the routines take them.
absl::StatusOr<std::array<Tensor, 2>> prepare(Context& context, const Tensor& a, const Tensor& b) {
  SCONCE_REQUIRE(is_floating(a.dtype()) && has_arithmetic(a.dtype()) && b.dtype() == a.dtype(),
                 "both tensors must have one floating dtype, but they are ", a, " and ", b);
  std::array<Tensor, 2> tensors = {a, b};
  for (Tensor& tensor : tensors) {
    SCONCE_ASSIGN_OR_RETURN(tensor, prim::to_dtype(context, tensor, compute_dtype(a.dtype())));
    SCONCE_ASSIGN_OR_RETURN(tensor, prim::contiguous(context, tensor));
  }
  return tensors;
}

absl::StatusOr<Tensor> nms(Context& context, const Tensor& boxes, const Tensor& scores,
                           double iou_threshold) {
  SCONCE_REQUIRE(boxes.dim() == 2 && boxes.size(1) == 4 && scores.dim() == 1 &&
                     scores.size(0) == boxes.size(0),
                 "boxes must have shape [n, 4] and scores [n], not ", boxes.sizes(), " and ",
                 scores.sizes());
  SCONCE_ASSIGN_OR_RETURN(const auto inputs, prepare(context, boxes, scores));
  SCONCE_ASSIGN_OR_RETURN(Tensor order,
                          prim::empty(context, scores.sizes(), DType::kInt64, boxes.device()));
  if (order.numel() == 0) return order;
  SCONCE_ASSIGN_OR_RETURN(const Tensor kept,
                          prim::empty(context, {}, DType::kInt64, boxes.device()));
  SCONCE_RETURN_IF_ERROR(
      prim::launch(context, suppression_routine(iou_threshold), inputs, {order, kept}));
  SCONCE_ASSIGN_OR_RETURN(const Scalar count, prim::item(context, kept));
  return prim::narrow(context, order, 0, 0, count.to_int());
}

absl::StatusOr<TensorPair> pool_regions(Context& context, const Tensor& x, const Tensor& regions,
                                        int64_t height, int64_t width,
                                        const RegionPooling& pooling) {
  SCONCE_REQUIRE(x.dim() == 4 && regions.dim() == 2 && regions.size(1) == 5,
                 "input must have 4 dimensions and rois shape [n, 5], not ", x.sizes(), " and ",
                 regions.sizes());
  SCONCE_RETURN_IF_ERROR(prim::check_image(x));
  SCONCE_ASSIGN_OR_RETURN(const int64_t bins, count_elements({height, width}));
  const int64_t sharing = pooling.position_sensitive ? bins : 1;
  SCONCE_REQUIRE(sharing > 0 && x.size(1) % sharing == 0, "the ", x.size(1),
                 " channels must be a multiple of the ", bins, " bins");
  SCONCE_ASSIGN_OR_RETURN(auto inputs, prepare(context, x, regions));
  constexpr int64_t kPixelsForABin = 8;  // Transposing that many costs what a bin saves.
  if (pooling.interpolates && !pooling.position_sensitive && x.device().is_cpu() &&
      x.size(1) >= kLeastInnermostChannels &&
      regions.size(0) >= x.numel() / x.size(1) / kPixelsForABin / std::max<int64_t>(bins, 1)) {
    SCONCE_ASSIGN_OR_RETURN(inputs[0],
                            prim::contiguous(context, inputs[0], MemoryFormat::kChannelsLast));
  }

  const Shape sizes = {regions.size(0), x.size(1) / sharing, height, width};
  SCONCE_ASSIGN_OR_RETURN(Tensor values,
                          prim::empty(context, sizes, inputs[0].dtype(), x.device()));
  Tensor sources;
  if (pooling.position_sensitive || !pooling.interpolates) {
    SCONCE_ASSIGN_OR_RETURN(sources, prim::empty(context, sizes, DType::kInt32, x.device()));
  }
  SCONCE_RETURN_IF_ERROR(prim::launch(context, region_routine(pooling), inputs, {values, sources}));
  SCONCE_ASSIGN_OR_RETURN(values, prim::to_dtype(context, values, x.dtype()));
  return TensorPair(values, sources);
}

absl::StatusOr<Tensor> roi_align(Context& context, const Tensor& x, const Tensor& regions,
                                 double spatial_scale, int64_t height, int64_t width,
                                 int64_t sampling_ratio, bool aligned) {
  const RegionPooling pooling = {.interpolates = true,
                                 .aligned = aligned,
                                 .sampling_ratio = sampling_ratio,
                                 .spatial_scale = spatial_scale};
  SCONCE_ASSIGN_OR_RETURN(const TensorPair results,
                          pool_regions(context, x, regions, height, width, pooling));
  return results.first;
}

absl::StatusOr<TensorPair> ps_roi_align(Context& context, const Tensor& x, const Tensor& regions,
                                        double spatial_scale, int64_t height, int64_t width,
                                        int64_t sampling_ratio) {
  return pool_regions(context, x, regions, height, width,
                      {.interpolates = true,
                       .position_sensitive = true,
                       .aligned = true,
                       .sampling_ratio = sampling_ratio,
                       .spatial_scale = spatial_scale});
}

template <bool kPositionSensitive>
absl::StatusOr<TensorPair> roi_pool(Context& context, const Tensor& x, const Tensor& regions,
                                    double spatial_scale, int64_t height, int64_t width) {
  return pool_regions(context, x, regions, height, width,
                      {.position_sensitive = kPositionSensitive, .spatial_scale = spatial_scale});
}

absl::StatusOr<Tensor> new_empty(Context& context, const Tensor& x, Ints sizes) {
  return prim::full(context, sizes, 0, x.dtype(), x.device());
}

// Early releases of torchvision had no `aligned`, and made empty batches with an operator of their
// own.
constexpr OpDef kOps[] = {
    define_op<nms>("torchvision::nms(Tensor dets, Tensor scores, float iou_threshold) -> Tensor"),
    define_op<roi_align>(
        "torchvision::roi_align(Tensor input, Tensor rois, float spatial_scale, int pooled_height, "
        "int pooled_width, int sampling_ratio, bool aligned=False) -> Tensor"),
    define_op<ps_roi_align>(
        "torchvision::ps_roi_align(Tensor input, Tensor rois, float spatial_scale, "
        "int pooled_height, int pooled_width, int sampling_ratio) -> (Tensor, Tensor)"),
    define_op<roi_pool<false>>(
        "torchvision::roi_pool(Tensor input, Tensor rois, float spatial_scale, int pooled_height, "
        "int pooled_width) -> (Tensor, Tensor)"),
    define_op<roi_pool<true>>(
        "torchvision::ps_roi_pool(Tensor input, Tensor rois, float spatial_scale, "
        "int pooled_height, int pooled_width) -> (Tensor, Tensor)"),
    define_op<new_empty>("torchvision::_new_empty_tensor_op(Tensor input, int[] shape) -> Tensor"),
};

}  // namespace

OpDefs detection_ops() { return kOps; }

}  // namespace sconce::ops
