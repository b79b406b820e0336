// Operators that copy one tensor's elements to new places: repeating, turning and padding.
#include <algorithm>

#include "sconce/devices/prim/assemble.h"
#include "sconce/devices/prim/copy.h"
#include "sconce/devices/prim/reduce.h"
#include "sconce/devices/prim/view.h"
#include "sconce/runtime/ops/shape/tables.h"

namespace sconce::ops {
namespace {

using prim::PadMode;

absl::StatusOr<Tensor> repeat(Context& context, const Tensor& x, Ints repeats) {
  const int64_t lead = std::ssize(repeats) - x.dim();
  SCONCE_REQUIRE(lead >= 0, "the repeats ", repeats, " are fewer than the dimensions of ", x);
  // The copy sees each dimension as two: the repeats, which stand still in `x`, and its own.
  Shape sizes, split_sizes, split_strides;
  const auto add_split = [&](int64_t size, int64_t stride) {
    if (size == 1) return;
    split_sizes.push_back(size);
    split_strides.push_back(stride);
  };
  for (int64_t d = 0; d < std::ssize(repeats); ++d) {
    const int64_t size = d < lead ? 1 : x.size(d - lead);
    SCONCE_REQUIRE(
        repeats[d] >= 0 && !__builtin_mul_overflow(size, repeats[d], &sizes.emplace_back()),
        "the repeats ", repeats, " are negative or too large");
    add_split(repeats[d], 0);
    if (d >= lead) add_split(size, x.stride(d - lead));
  }
  SCONCE_ASSIGN_OR_RETURN(Tensor result, prim::empty(context, sizes, x.dtype(), x.device()));
  if (result.numel() == 0) return result;
  SCONCE_ASSIGN_OR_RETURN(const Tensor to, prim::view(context, result, split_sizes));
  SCONCE_ASSIGN_OR_RETURN(const Tensor from, prim::as_strided(context, x, split_sizes,
                                                              split_strides, x.storage_offset()));
  SCONCE_RETURN_IF_ERROR(prim::copy(context, to, from));
  return result;
}

absl::StatusOr<Tensor> tile(Context& context, const Tensor& x, Ints dims) {
  Shape repeats(std::max<int64_t>(x.dim() - std::ssize(dims), 0), 1);
  repeats.insert(repeats.end(), dims.begin(), dims.end());
  return repeat(context, x, repeats);
}

absl::StatusOr<Tensor> sum_to_size(Context& context, const Tensor& x, Ints sizes) {
  const int64_t lead = x.dim() - std::ssize(sizes);
  bool fits = lead >= 0;
  Shape summed;
  for (int64_t d = 0; fits && d < x.dim(); ++d) {
    if (d >= lead && sizes[d - lead] == x.size(d)) continue;
    fits = d < lead || sizes[d - lead] == 1;
    summed.push_back(d);
  }
  SCONCE_REQUIRE(fits, "the size ", sizes, " does not expand to the shape ", x.sizes());
  if (summed.empty() && !sizes.empty()) return x;
  SCONCE_ASSIGN_OR_RETURN(const Tensor sums, prim::reduce(context, prim::Reduce::kSum, x, summed));
  return prim::reshape(context, sums, sizes);
}

template <int64_t kDim>
absl::StatusOr<Tensor> flip_along(Context& context, const Tensor& x) {
  SCONCE_REQUIRE(x.dim() > kDim, "a tensor of shape ", x.sizes(), " has too few dimensions");
  return prim::flip(context, x, {kDim});
}

absl::StatusOr<Tensor> rot90(Context& context, const Tensor& x, int64_t k, Ints plane) {
  SCONCE_REQUIRE(plane.size() == 2 && x.dim() >= 2, "a rotation needs two dimensions, but got ",
                 plane, " of shape ", x.sizes());
  SCONCE_RETURN_IF_ERROR(wrap_dims(plane, x.dim()).status());
  const int64_t turns = k & 3;
  if (turns == 0) return prim::clone(context, x, MemoryFormat::kContiguous);
  if (turns == 2) return prim::flip(context, x, plane);
  SCONCE_ASSIGN_OR_RETURN(const Tensor flipped,
                          prim::flip(context, x, {plane[turns == 1 ? 1 : 0]}));
  return prim::transpose(context, flipped, plane[0], plane[1]);
}

absl::StatusOr<Tensor> roll(Context& context, const Tensor& x, Ints shifts, Ints dims) {
  SCONCE_REQUIRE(!shifts.empty() && shifts.size() == std::max<size_t>(dims.size(), 1),
                 "the shifts ", shifts, " and the dimensions ", dims, " do not pair up");
  if (dims.empty()) {
    SCONCE_ASSIGN_OR_RETURN(const Tensor flat, prim::reshape(context, x, {-1}));
    SCONCE_ASSIGN_OR_RETURN(const Tensor rolled, prim::roll(context, flat, 0, shifts[0]));
    return prim::view(context, rolled, x.sizes());
  }
  Tensor result = x;
  for (size_t i = 0; i < dims.size(); ++i) {
    SCONCE_ASSIGN_OR_RETURN(result, prim::roll(context, result, dims[i], shifts[i]));
  }
  return result;
}

absl::StatusOr<Tensor> pad_with_constant(Context& context, const Tensor& x, Ints padding,
                                         Scalar value) {
  return prim::pad(context, x, padding, PadMode::kConstant, value);
}

// Pads one to three dimensions that follow the channels, and perhaps a batch.
absl::StatusOr<Tensor> pad_spatially(Context& context, const Tensor& x, Ints padding,
                                     PadMode mode) {
  const int64_t spatial = std::ssize(padding) / 2;
  const int64_t lead = x.dim() - spatial;
  SCONCE_REQUIRE(spatial >= 1 && spatial <= 3 && (lead == 1 || lead == 2), "the padding ", padding,
                 " does not fit the shape ", x.sizes(),
                 ": unless it is constant, it covers 1 to 3 ",
                 "dimensions after the channels and an optional batch");
  return prim::pad(context, x, padding, mode);
}

template <PadMode kMode, size_t kAmounts>
absl::StatusOr<Tensor> pad_exactly(Context& context, const Tensor& x, Ints padding) {
  if (padding.size() == 1) return pad_spatially(context, x, Shape(kAmounts, padding[0]), kMode);
  SCONCE_REQUIRE(padding.size() == kAmounts, "expected ", kAmounts, " amounts, not ", padding);
  return pad_spatially(context, x, padding, kMode);
}

absl::StatusOr<Tensor> pad_circularly(Context& context, const Tensor& x, Ints padding) {
  return pad_spatially(context, x, padding, PadMode::kCircular);
}

// In the order of PyTorch's codes.
constexpr std::pair<std::string_view, PadMode> kPadModes[] = {
    {"reflect", PadMode::kReflect},
    {"replicate", PadMode::kReplicate},
    {"circular", PadMode::kCircular},
    {"constant", PadMode::kConstant},
};

absl::StatusOr<Tensor> pad_by_code(Context& context, const Tensor& x, Ints padding, int64_t code,
                                   const std::optional<double>& value) {
  SCONCE_REQUIRE(code >= 0 && code < std::ssize(kPadModes),
                 "the mode must be constant, reflect, replicate or circular");
  const auto [name, mode] = kPadModes[code];
  if (mode == PadMode::kConstant) return pad_with_constant(context, x, padding, value.value_or(0));
  SCONCE_REQUIRE(value.value_or(0) == 0, name, " padding takes no value");
  return pad_spatially(context, x, padding, mode);
}

absl::StatusOr<Tensor> pad(Context& context, const Tensor& x, Ints padding, std::string_view mode,
                           const std::optional<double>& value) {
  const auto* found = std::find_if(std::begin(kPadModes), std::end(kPadModes),
                                   [&](const auto& known) { return known.first == mode; });
  return pad_by_code(context, x, padding, found - kPadModes, value);
}

constexpr OpDef kOps[] = {
    define_op<repeat>("aten::repeat(Tensor self, int[] repeats) -> Tensor"),
    define_op<tile>("aten::tile(Tensor self, int[] dims) -> Tensor"),
    define_op<sum_to_size>("aten::sum_to_size(Tensor(a) self, int[] size) -> Tensor"),

    define_op<prim::flip>("aten::flip(Tensor self, int[] dims) -> Tensor"),
    define_op<flip_along<0>>("aten::flipud(Tensor self) -> Tensor"),
    define_op<flip_along<1>>("aten::fliplr(Tensor self) -> Tensor"),
    define_op<rot90>("aten::rot90(Tensor self, int k=1, int[] dims=[0, 1]) -> Tensor"),
    define_op<roll>("aten::roll(Tensor self, int[1] shifts, int[1] dims=[]) -> Tensor"),

    define_op<pad>(
        "aten::pad(Tensor self, int[] pad, str mode=\"constant\", float? value=None) -> Tensor"),
    define_op<pad_by_code>(
        "aten::_pad_enum(Tensor self, int[] pad, int mode, float? value=None) -> Tensor"),
    define_op<pad_with_constant>(
        "aten::constant_pad_nd(Tensor self, int[] pad, Scalar value=0) -> Tensor"),
    define_op<pad_circularly>("aten::_pad_circular(Tensor self, int[] pad) -> Tensor"),
    define_op<pad_exactly<PadMode::kReflect, 2>>(
        "aten::reflection_pad1d(Tensor self, int[2] padding) -> Tensor"),
    define_op<pad_exactly<PadMode::kReflect, 4>>(
        "aten::reflection_pad2d(Tensor self, int[4] padding) -> Tensor"),
    define_op<pad_exactly<PadMode::kReflect, 6>>(
        "aten::reflection_pad3d(Tensor self, int[6] padding) -> Tensor"),
    define_op<pad_exactly<PadMode::kReplicate, 2>>(
        "aten::replication_pad1d(Tensor self, int[2] padding) -> Tensor"),
    define_op<pad_exactly<PadMode::kReplicate, 4>>(
        "aten::replication_pad2d(Tensor self, int[4] padding) -> Tensor"),
    define_op<pad_exactly<PadMode::kReplicate, 6>>(
        "aten::replication_pad3d(Tensor self, int[6] padding) -> Tensor"),
};

}  // namespace

OpDefs rearrange_ops() { return kOps; }

}  // namespace sconce::ops
