// What torch.nn.functional.interpolate calls, in every spelling.
#include "sconce/devices/prim/image.h"
#include "sconce/devices/prim/pool.h"
#include "sconce/devices/prim/resample.h"
#include "sconce/runtime/ops/spatial/tables.h"

namespace sconce::ops {
namespace {

using prim::Resample;
using Filter = Resample::Filter;
using Scale = std::optional<double>;
using Scales = absl::Span<const double>;
using OptionalScales = const std::optional<std::vector<double>>&;

struct Mode {
  std::string_view name;
  Filter filter;
  int64_t rank;  // 0 for any.
  bool antialias = false;
};

constexpr Mode kNearest = {"nearest", Filter::kNearest, 0};
constexpr Mode kNearestExact = {"nearest-exact", Filter::kNearestExact, 0};
constexpr Mode kLinear = {"linear", Filter::kLinear, 1};
constexpr Mode kBilinear = {"bilinear", Filter::kLinear, 2};
constexpr Mode kTrilinear = {"trilinear", Filter::kLinear, 3};
constexpr Mode kBicubic = {"bicubic", Filter::kCubic, 2};
constexpr Mode kSmoothBilinear = {"bilinear", Filter::kLinear, 2, true};
constexpr Mode kSmoothBicubic = {"bicubic", Filter::kCubic, 2, true};

// Where a size stays or doubles, some of PyTorch's kernels take a short cut that overlooks the
// scale. Which kernel runs depends on the layout and the sizes.
bool overlooks_scale(const Mode& mode, const Tensor& x, Ints sizes, int64_t d) {
  constexpr int64_t kSmallImage = 128;
  const bool stays = sizes[d] == x.size(d + 2);
  if (mode.antialias || mode.filter == Filter::kLinear) return stays;
  if (mode.filter != Filter::kNearest || !(stays || sizes[d] == 2 * x.size(d + 2))) return false;
  return (prefers_channels_last(x) && x.size(1) > 3) ||
         (sizes.size() == 2 && sizes[0] <= kSmallImage && sizes[1] <= kSmallImage - sizes[0]);
}

absl::Status check_input(const Mode& mode, int64_t rank, const Tensor& x) {
  SCONCE_REQUIRE(x.dim() == rank + 2, mode.name, " resizing needs an input of ", rank + 2,
                 " dimensions here, but its shape is ", x.sizes());
  return prim::check_image(x);
}

// PyTorch rounds and clamps an 8-bit image between resizing its width and its height.
absl::StatusOr<Tensor> resize_bytes(Context& context, const Tensor& x, const Resample& resample,
                                    Ints sizes) {
  Tensor image = x;
  for (const int d : {1, 0}) {
    Resample along = resample;
    along.scales[1 - d] = 0;
    if (sizes[d] == x.size(d + 2)) along.scales[d] = 0;
    if (sizes[d] == x.size(d + 2) && sizes[1 - d] != x.size(3 - d)) continue;
    SCONCE_ASSIGN_OR_RETURN(
        image, prim::resample(context, image, along, {d == 0 ? sizes[0] : x.size(2), sizes[1]}));
  }
  return image;
}

// `scales` is empty or has one for each spatial dimension.
absl::StatusOr<Tensor> resize(Context& context, const Mode& mode, int64_t rank, const Tensor& x,
                              Ints output_size, bool align_corners, Scales scales) {
  SCONCE_RETURN_IF_ERROR(check_input(mode, rank, x));
  SCONCE_ASSIGN_OR_RETURN(const Shape sizes, for_each_axis("output_size", output_size, rank));
  SCONCE_RETURN_IF_ERROR(count_elements(sizes).status());
  Resample resample = {mode.filter, align_corners, mode.antialias};
  for (size_t d = 0; d < scales.size(); ++d) {
    if (scales[d] > 0 && !overlooks_scale(mode, x, sizes, d)) resample.scales[d] = scales[d];
  }
  const bool blends = mode.filter == Filter::kLinear || mode.filter == Filter::kCubic;
  if (blends && rank == 2 && x.dtype() == DType::kUInt8)
    return resize_bytes(context, x, resample, sizes);
  return prim::resample(context, x, resample, sizes);
}

absl::StatusOr<Shape> size_from_either(const Tensor& x, OptionalInts size, OptionalScales scales) {
  SCONCE_REQUIRE(size.has_value() != scales.has_value(),
                 "give either the output size or the scale factors, and not both");
  if (size) return *size;
  SCONCE_REQUIRE(scales->size() + 2 == x.dim(), "there are ", scales->size(),
                 " scale factors, but an input of shape ", x.sizes(),
                 " needs one for each spatial dimension");
  Shape sizes;
  for (const double scale : *scales) {
    sizes.push_back(truncate_to_int(static_cast<double>(x.size(sizes.size() + 2)) * scale));
  }
  return sizes;
}

absl::StatusOr<Tensor> resize_by_either(Context& context, const Mode& mode, int64_t rank,
                                        const Tensor& x, OptionalInts size, bool align_corners,
                                        OptionalScales scales) {
  SCONCE_ASSIGN_OR_RETURN(const Shape sizes, size_from_either(x, size, scales));
  return resize(context, mode, rank, x, sizes, align_corners, scales ? Scales(*scales) : Scales());
}

template <const Mode& kMode, typename... S>
absl::StatusOr<Tensor> upsample(Context& context, const Tensor& x, Ints size, bool align_corners,
                                const S&... scales) {
  return resize(context, kMode, sizeof...(S), x, size, align_corners, {scales.value_or(0)...});
}

template <const Mode& kMode, typename... S>
absl::StatusOr<Tensor> nearest(Context& context, const Tensor& x, Ints size, const S&... scales) {
  return upsample<kMode>(context, x, size, false, scales...);
}

template <const Mode& kMode>
absl::StatusOr<Tensor> upsample_vec(Context& context, const Tensor& x, OptionalInts size,
                                    bool align_corners, OptionalScales scales) {
  return resize_by_either(context, kMode, kMode.rank, x, size, align_corners, scales);
}

template <const Mode& kMode, int kRank>
absl::StatusOr<Tensor> nearest_vec(Context& context, const Tensor& x, OptionalInts size,
                                   OptionalScales scales) {
  return resize_by_either(context, kMode, kRank, x, size, false, scales);
}

// None, a list of numbers, or one number for all `rank` dimensions.
std::optional<std::vector<double>> scales_from(const Value& value, int64_t rank) {
  if (value.is_none()) return std::nullopt;
  if (value.is_number()) return std::vector<double>(rank, value.as_scalar().to_double());
  std::vector<double> scales;
  for (const Value& item : value.items()) scales.push_back(item.as_scalar().to_double());
  return scales;
}

std::optional<Shape> size_from(const Value& value) {
  if (value.is_none()) return std::nullopt;
  return value.is_int() ? Shape{value.as_int()} : Unbox<Shape>::get(value);
}

// Old scripts call this in place of the Python function. It keeps the scale factors only if
// recompute_scale_factor is false in so many words.
absl::StatusOr<Tensor> interpolate(Context& context, const Tensor& x, const Value& size,
                                   const Value& scale_factor, std::string_view name,
                                   const std::optional<bool>& align_corners,
                                   const std::optional<bool>& recompute_scale_factor,
                                   bool antialias) {
  SCONCE_RETURN_IF_ERROR(prim::check_image(x));
  const int64_t rank = x.dim() - 2;
  const std::optional<std::vector<double>> scales = scales_from(scale_factor, rank);
  SCONCE_ASSIGN_OR_RETURN(Shape sizes, size_from_either(x, size_from(size), scales));
  if (name == "area") {
    SCONCE_ASSIGN_OR_RETURN(sizes, for_each_axis("size", sizes, rank));
    return prim::pool(context, x, {.kind = prim::Pool::Kind::kAverage, .adaptive = true}, sizes);
  }
  for (const Mode* mode : {&kNearest, &kNearestExact, &kLinear, &kBilinear, &kTrilinear, &kBicubic,
                           &kSmoothBilinear, &kSmoothBicubic}) {
    if (mode->name != name || mode->antialias != antialias) continue;
    SCONCE_REQUIRE(mode->rank != 0 || !align_corners, "mode ", name, " takes no align_corners");
    const bool keeps_scales = scales && recompute_scale_factor == false;
    return resize(context, *mode, mode->rank != 0 ? mode->rank : rank, x, sizes,
                  align_corners.value_or(false), keeps_scales ? Scales(*scales) : Scales());
  }
  return invalid_argument(
      "mode must be nearest, nearest-exact, area, linear, bilinear, trilinear "
      "or bicubic, and with antialias bilinear or bicubic, but it is ",
      name);
}

absl::StatusOr<Tensor> old_upsample(Context& context, const Tensor& x, const Value& size,
                                    const Value& scale_factor, std::string_view mode,
                                    const std::optional<bool>& align_corners) {
  return interpolate(context, x, size, scale_factor, mode, align_corners, {}, false);
}

absl::StatusOr<Tensor> old_nearest(Context& context, const Tensor& x, const Value& size,
                                   const Value& scale_factor) {
  return old_upsample(context, x, size, scale_factor, kNearest.name, {});
}

absl::StatusOr<Tensor> old_bilinear(Context& context, const Tensor& x, const Value& size,
                                    const Value& scale_factor) {
  return old_upsample(context, x, size, scale_factor, kBilinear.name, true);
}

constexpr OpDef kOps[] = {
    define_op<nearest<kNearest, Scale>>(
        "aten::upsample_nearest1d(Tensor self, int[1] output_size, float? scales=None) -> Tensor"),
    define_op<nearest_vec<kNearest, 1>>(
        "aten::upsample_nearest1d.vec(Tensor input, int[]? output_size, float[]? scale_factors) "
        "-> Tensor"),
    define_op<nearest<kNearest, Scale, Scale>>(
        "aten::upsample_nearest2d(Tensor self, int[2] output_size, float? scales_h=None, "
        "float? scales_w=None) -> Tensor"),
    define_op<nearest_vec<kNearest, 2>>(
        "aten::upsample_nearest2d.vec(Tensor input, int[]? output_size, float[]? scale_factors) "
        "-> Tensor"),
    define_op<nearest<kNearest, Scale, Scale, Scale>>(
        "aten::upsample_nearest3d(Tensor self, int[3] output_size, float? scales_d=None, "
        "float? scales_h=None, float? scales_w=None) -> Tensor"),
    define_op<nearest_vec<kNearest, 3>>(
        "aten::upsample_nearest3d.vec(Tensor input, int[]? output_size, float[]? scale_factors) "
        "-> Tensor"),
    define_op<nearest<kNearestExact, Scale>>(
        "aten::_upsample_nearest_exact1d(Tensor self, int[1] output_size, float? scales=None) "
        "-> Tensor"),
    define_op<nearest_vec<kNearestExact, 1>>(
        "aten::_upsample_nearest_exact1d.vec(Tensor input, int[]? output_size, "
        "float[]? scale_factors) -> Tensor"),
    define_op<nearest<kNearestExact, Scale, Scale>>(
        "aten::_upsample_nearest_exact2d(Tensor self, int[2] output_size, float? scales_h=None, "
        "float? scales_w=None) -> Tensor"),
    define_op<nearest_vec<kNearestExact, 2>>(
        "aten::_upsample_nearest_exact2d.vec(Tensor input, int[]? output_size, "
        "float[]? scale_factors) -> Tensor"),
    define_op<nearest<kNearestExact, Scale, Scale, Scale>>(
        "aten::_upsample_nearest_exact3d(Tensor self, int[3] output_size, float? scales_d=None, "
        "float? scales_h=None, float? scales_w=None) -> Tensor"),
    define_op<nearest_vec<kNearestExact, 3>>(
        "aten::_upsample_nearest_exact3d.vec(Tensor input, int[]? output_size, "
        "float[]? scale_factors) -> Tensor"),

    define_op<upsample<kLinear, Scale>>(
        "aten::upsample_linear1d(Tensor self, int[1] output_size, bool align_corners, "
        "float? scales=None) -> Tensor"),
    define_op<upsample_vec<kLinear>>(
        "aten::upsample_linear1d.vec(Tensor input, int[]? output_size, bool align_corners, "
        "float[]? scale_factors) -> Tensor"),
    define_op<upsample<kBilinear, Scale, Scale>>(
        "aten::upsample_bilinear2d(Tensor self, int[2] output_size, bool align_corners, "
        "float? scales_h=None, float? scales_w=None) -> Tensor"),
    define_op<upsample_vec<kBilinear>>(
        "aten::upsample_bilinear2d.vec(Tensor input, int[]? output_size, bool align_corners, "
        "float[]? scale_factors) -> Tensor"),
    define_op<upsample<kTrilinear, Scale, Scale, Scale>>(
        "aten::upsample_trilinear3d(Tensor self, int[3] output_size, bool align_corners, "
        "float? scales_d=None, float? scales_h=None, float? scales_w=None) -> Tensor"),
    define_op<upsample_vec<kTrilinear>>(
        "aten::upsample_trilinear3d.vec(Tensor input, int[]? output_size, bool align_corners, "
        "float[]? scale_factors) -> Tensor"),
    define_op<upsample<kBicubic, Scale, Scale>>(
        "aten::upsample_bicubic2d(Tensor self, int[2] output_size, bool align_corners, "
        "float? scales_h=None, float? scales_w=None) -> Tensor"),
    define_op<upsample_vec<kBicubic>>(
        "aten::upsample_bicubic2d.vec(Tensor input, int[]? output_size, bool align_corners, "
        "float[]? scale_factors) -> Tensor"),
    define_op<upsample<kSmoothBilinear, Scale, Scale>>(
        "aten::_upsample_bilinear2d_aa(Tensor self, int[2] output_size, bool align_corners, "
        "float? scales_h=None, float? scales_w=None) -> Tensor"),
    define_op<upsample_vec<kSmoothBilinear>>(
        "aten::_upsample_bilinear2d_aa.vec(Tensor input, int[]? output_size, bool align_corners, "
        "float[]? scale_factors) -> Tensor"),
    define_op<upsample<kSmoothBicubic, Scale, Scale>>(
        "aten::_upsample_bicubic2d_aa(Tensor self, int[2] output_size, bool align_corners, "
        "float? scales_h=None, float? scales_w=None) -> Tensor"),
    define_op<upsample_vec<kSmoothBicubic>>(
        "aten::_upsample_bicubic2d_aa.vec(Tensor input, int[]? output_size, bool align_corners, "
        "float[]? scale_factors) -> Tensor"),

    define_op<interpolate>(
        "aten::__interpolate(Tensor input, int? size=None, float? scale_factor=None, "
        "str mode=\"nearest\", bool? align_corners=None, bool? recompute_scale_factor=None, "
        "bool antialias=False) -> Tensor"),
    define_op<interpolate>(
        "aten::__interpolate.scale_list(Tensor input, int? size=None, "
        "float[]? scale_factor=None, str mode=\"nearest\", bool? align_corners=None, "
        "bool? recompute_scale_factor=None, bool antialias=False) -> Tensor"),
    define_op<interpolate>(
        "aten::__interpolate.size_list(Tensor input, int[]? size=None, float? scale_factor=None, "
        "str mode=\"nearest\", bool? align_corners=None, bool? recompute_scale_factor=None, "
        "bool antialias=False) -> Tensor"),
    define_op<interpolate>(
        "aten::__interpolate.size_list_scale_list(Tensor input, int[]? size=None, "
        "float[]? scale_factor=None, str mode=\"nearest\", bool? align_corners=None, "
        "bool? recompute_scale_factor=None, bool antialias=False) -> Tensor"),
    define_op<old_upsample>(
        "aten::__upsample(Tensor input, int? size=None, int? scale_factor=None, "
        "str mode=\"nearest\", bool? align_corners=None) -> Tensor"),
    define_op<old_upsample>(
        "aten::__upsample.size_list(Tensor input, int[]? size=None, int? scale_factor=None, "
        "str mode=\"nearest\", bool? align_corners=None) -> Tensor"),
    define_op<old_nearest>(
        "aten::__upsample_nearest(Tensor input, int? size=None, int? scale_factor=None) -> Tensor"),
    define_op<old_nearest>("aten::__upsample_nearest.size_list(Tensor input, int[]? size=None, "
                           "int? scale_factor=None) -> Tensor"),
    define_op<old_bilinear>(
        "aten::__upsample_bilinear(Tensor input, int? size=None, int? scale_factor=None) "
        "-> Tensor"),
    define_op<old_bilinear>("aten::__upsample_bilinear.scale_list(Tensor input, int? size=None, "
                            "int[]? scale_factor=None) -> Tensor"),
    define_op<old_bilinear>("aten::__upsample_bilinear.size_list(Tensor input, int[]? size=None, "
                            "int? scale_factor=None) -> Tensor"),
    define_op<old_bilinear>(
        "aten::__upsample_bilinear.size_list_scale_list(Tensor input, int[]? size=None, "
        "int[]? scale_factor=None) -> Tensor"),
};

}  // namespace

OpDefs resizing_ops() { return kOps; }

}  // namespace sconce::ops
