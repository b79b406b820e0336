// Operators that move the pixels of an image between its channels, rows and columns.
#include <array>

#include "sconce/devices/prim/assemble.h"
#include "sconce/devices/prim/copy.h"
#include "sconce/devices/prim/index.h"
#include "sconce/devices/prim/view.h"
#include "sconce/runtime/ops/shape/tables.h"

namespace sconce::ops {
namespace {

constexpr int64_t kLargestFactor = int64_t{1} << 29;  // A product of two cannot overflow.

// A copy of `x` that is seen as `parts`, has those put in `order`, and is then seen as `sizes`.
absl::StatusOr<Tensor> shuffle(Context& context, const Tensor& x, Ints parts, Ints order,
                               Ints sizes) {
  SCONCE_ASSIGN_OR_RETURN(Tensor result, prim::reshape(context, x, parts));
  SCONCE_ASSIGN_OR_RETURN(result, prim::permute(context, result, order));
  SCONCE_ASSIGN_OR_RETURN(result, prim::clone(context, result, MemoryFormat::kContiguous));
  SCONCE_ASSIGN_OR_RETURN(result, prim::view(context, result, sizes));
  const bool channels_last = x.dim() == 4 && prefers_channels_last(x);
  return channels_last ? prim::contiguous(context, result, MemoryFormat::kChannelsLast) : result;
}

// The shape of `x` with its last `count` sizes replaced.
Shape with_last_sizes(const Tensor& x, int64_t count, Ints last) {
  Shape sizes = to_shape(x.sizes().first(x.dim() - count));
  sizes.insert(sizes.end(), last.begin(), last.end());
  return sizes;
}

absl::Status check_pixel_factor(const Tensor& x, int64_t factor) {
  SCONCE_REQUIRE(x.dim() >= 3, "expected channels, height and width, not the shape ", x.sizes());
  SCONCE_REQUIRE(factor > 0 && factor <= kLargestFactor, "the factor ", factor, " is out of range");
  // Only an empty tensor can be too large here, and still divide by the factor.
  return x.numel() > 0 ? absl::OkStatus()
                       : count_elements(with_last_sizes(x, 0, {factor, factor})).status();
}

absl::StatusOr<Tensor> pixel_shuffle(Context& context, const Tensor& x, int64_t r) {
  SCONCE_RETURN_IF_ERROR(check_pixel_factor(x, r));
  SCONCE_REQUIRE(x.size(-3) % (r * r) == 0, x.size(-3), " channels do not divide by ", r * r,
                 ", the square of the factor");
  const int64_t images = product(x.sizes().first(x.dim() - 3));
  const int64_t channels = x.size(-3) / (r * r);
  const int64_t height = x.size(-2);
  const int64_t width = x.size(-1);
  return shuffle(context, x, {images, channels, r, r, height, width}, {0, 1, 4, 2, 5, 3},
                 with_last_sizes(x, 3, {channels, height * r, width * r}));
}

absl::StatusOr<Tensor> pixel_unshuffle(Context& context, const Tensor& x, int64_t r) {
  SCONCE_RETURN_IF_ERROR(check_pixel_factor(x, r));
  SCONCE_REQUIRE(x.size(-2) % r == 0 && x.size(-1) % r == 0, "the height and width of ", x.sizes(),
                 " do not divide by ", r);
  const int64_t images = product(x.sizes().first(x.dim() - 3));
  const int64_t channels = x.size(-3);
  const int64_t height = x.size(-2) / r;
  const int64_t width = x.size(-1) / r;
  return shuffle(context, x, {images, channels, height, r, width, r}, {0, 1, 3, 5, 2, 4},
                 with_last_sizes(x, 3, {channels * r * r, height, width}));
}

absl::StatusOr<Tensor> channel_shuffle(Context& context, const Tensor& x, int64_t groups) {
  SCONCE_REQUIRE(x.dim() > 2, "expected a batch, channels and more, not the shape ", x.sizes());
  SCONCE_REQUIRE(groups > 0 && x.size(1) % groups == 0, x.size(1), " channels do not divide into ",
                 groups, " groups");
  const int64_t pixels = product(x.sizes().subspan(2));
  return shuffle(context, x, {x.size(0), groups, x.size(1) / groups, pixels}, {0, 2, 1, 3},
                 x.sizes());
}

using Pair = std::array<int64_t, 2>;  // For the height and the width.

absl::StatusOr<Pair> parse_pair(const char* name, Ints values, int64_t least) {
  bool fit = values.size() == 1 || values.size() == 2;
  for (const int64_t value : values) fit &= value >= least && value <= kLargestFactor;
  SCONCE_REQUIRE(fit, name, " must be one or two numbers from ", least, " to ", kLargestFactor,
                 ", not ", values);
  return Pair{values.front(), values.back()};
}

// The patches of a sliding window.
struct Patches {
  Pair kernel;
  Pair dilation;
  Pair padding;
  Pair stride;

  Shape margins(int64_t sign) const {
    return {sign * padding[1], sign * padding[1], sign * padding[0], sign * padding[0]};
  }
};

absl::StatusOr<Patches> parse_patches(Ints kernel, Ints dilation, Ints padding, Ints stride) {
  Patches patches{};
  SCONCE_ASSIGN_OR_RETURN(patches.kernel, parse_pair("kernel_size", kernel, 1));
  SCONCE_ASSIGN_OR_RETURN(patches.dilation, parse_pair("dilation", dilation, 1));
  SCONCE_ASSIGN_OR_RETURN(patches.padding, parse_pair("padding", padding, 0));
  SCONCE_ASSIGN_OR_RETURN(patches.stride, parse_pair("stride", stride, 1));
  return patches;
}

// Views a padded [..., height, width] as [..., kernel rows, kernel columns, rows, columns].
absl::StatusOr<Tensor> view_patches(Context& context, Tensor x, const Patches& patches) {
  const int64_t first = x.dim() - 2;
  for (int64_t i = 0; i < 2; ++i) {
    const int64_t span = (patches.kernel[i] - 1) * patches.dilation[i] + 1;
    SCONCE_ASSIGN_OR_RETURN(x, prim::unfold(context, x, first + 2 * i, span, patches.stride[i]));
    SCONCE_ASSIGN_OR_RETURN(x, prim::slice(context, x, -1, 0, span, patches.dilation[i]));
    SCONCE_ASSIGN_OR_RETURN(x, prim::move_dim(context, x, -1, first + i));
  }
  return x;
}

absl::StatusOr<Tensor> im2col(Context& context, const Tensor& x, Ints kernel, Ints dilation,
                              Ints padding, Ints stride) {
  SCONCE_REQUIRE(x.dim() == 3 || x.dim() == 4, "expected an image or a batch, not ", x.sizes());
  SCONCE_ASSIGN_OR_RETURN(const Patches patches, parse_patches(kernel, dilation, padding, stride));
  SCONCE_ASSIGN_OR_RETURN(const Tensor padded, prim::pad(context, x, patches.margins(1)));
  SCONCE_ASSIGN_OR_RETURN(Tensor columns, view_patches(context, padded, patches));
  SCONCE_ASSIGN_OR_RETURN(columns, prim::contiguous(context, columns));
  const Ints last = columns.sizes().last(5);
  return prim::view(context, columns,
                    with_last_sizes(x, 3, {product(last.first(3)), product(last.last(2))}));
}

absl::StatusOr<Tensor> col2im(Context& context, const Tensor& x, Ints output_size, Ints kernel,
                              Ints dilation, Ints padding, Ints stride) {
  SCONCE_REQUIRE(x.dim() == 2 || x.dim() == 3, "expected columns or a batch, not ", x.sizes());
  SCONCE_ASSIGN_OR_RETURN(const Pair size, parse_pair("output_size", output_size, 0));
  SCONCE_ASSIGN_OR_RETURN(const Patches patches, parse_patches(kernel, dilation, padding, stride));
  const int64_t height = size[0] + 2 * patches.padding[0];
  const int64_t width = size[1] + 2 * patches.padding[1];

  // The patches of an image of pixel numbers say where each value belongs.
  SCONCE_ASSIGN_OR_RETURN(Tensor places,
                          prim::sequence(context, height * width, 0, 1, DType::kInt64, x.device()));
  SCONCE_ASSIGN_OR_RETURN(places, prim::view(context, places, {height, width}));
  SCONCE_ASSIGN_OR_RETURN(places, view_patches(context, places, patches));
  const int64_t area = product(patches.kernel);
  const int64_t count = places.numel() / area;
  SCONCE_REQUIRE(x.size(-2) % area == 0 && x.size(-1) == count, "the shape ", x.sizes(),
                 " should end in a multiple of the kernel's ", area, " elements, and ", count,
                 " patches");
  Shape sizes = with_last_sizes(x, 2, {x.size(-2) / area});
  const auto shaped = [&](Ints last) {
    Shape whole = sizes;
    whole.insert(whole.end(), last.begin(), last.end());
    return whole;
  };
  SCONCE_ASSIGN_OR_RETURN(const Tensor values, prim::reshape(context, x, shaped(places.sizes())));
  SCONCE_ASSIGN_OR_RETURN(Tensor image,
                          prim::full(context, shaped({height * width}), 0, x.dtype(), x.device()));
  SCONCE_RETURN_IF_ERROR(prim::index_add(context, image, -1, places, values));
  SCONCE_ASSIGN_OR_RETURN(image, prim::view(context, image, shaped({height, width})));
  return prim::pad(context, image, patches.margins(-1));
}

constexpr OpDef kOps[] = {
    define_op<pixel_shuffle>("aten::pixel_shuffle(Tensor self, int upscale_factor) -> Tensor"),
    define_op<pixel_unshuffle>(
        "aten::pixel_unshuffle(Tensor self, int downscale_factor) -> Tensor"),
    define_op<channel_shuffle>("aten::channel_shuffle(Tensor self, int groups) -> Tensor"),
    define_alias("aten::native_channel_shuffle", "aten::channel_shuffle"),
    define_op<im2col>("aten::im2col(Tensor self, int[2] kernel_size, int[2] dilation, "
                      "int[2] padding, int[2] stride) -> Tensor"),
    define_alias("aten::thnn_im2col", "aten::im2col"),
    define_op<col2im>("aten::col2im(Tensor self, int[2] output_size, int[2] kernel_size, "
                      "int[2] dilation, int[2] padding, int[2] stride) -> Tensor"),
    define_alias("aten::thnn_col2im", "aten::col2im"),
};

}  // namespace

OpDefs image_layout_ops() { return kOps; }

}  // namespace sconce::ops
