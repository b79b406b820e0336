// torch.fft, and the functions on pairs of reals that it replaced in PyTorch 1.8.
#include <algorithm>

#include "sconce/devices/prim/assemble.h"
#include "sconce/devices/prim/copy.h"
#include "sconce/devices/prim/default_dtype.h"
#include "sconce/devices/prim/view.h"
#include "sconce/runtime/ops/spectral/tables.h"
#include "sconce/runtime/ops/spectral/transform.h"

namespace sconce::ops {
namespace {

using Kind = prim::Fft::Kind;
using Scaling = Transform::Scaling;
using Norm = const std::optional<std::string_view>&;
using enum prim::Fft::Kind;

constexpr bool kForward = false;
constexpr bool kInverse = true;

absl::StatusOr<Shape> last_dims(int64_t count, int64_t rank) {
  SCONCE_REQUIRE(count >= 0 && count <= rank, "cannot transform ", count,
                 " dimensions of a signal that has ", rank);
  Shape dims;
  for (int64_t d = rank - count; d < rank; ++d) dims.push_back(d);
  return dims;
}

absl::StatusOr<Tensor> transform_by_norm(Context& context, const Tensor& x, Kind kind, bool inverse,
                                         OptionalInts lengths, OptionalInts dim, Norm norm) {
  const std::string_view name = norm.value_or("backward");
  SCONCE_REQUIRE(name == "backward" || name == "forward" || name == "ortho",
                 "norm must be backward, forward or ortho, not ", name);
  const Transform how = {kind, inverse,
                         scaling_if(name == "ortho", inverse != (name == "forward"))};
  SCONCE_ASSIGN_OR_RETURN(const Shape dims,
                          dim ? *dim : last_dims(lengths ? lengths->size() : x.dim(), x.dim()));
  return transform(context, x, how, dims, lengths ? Ints(*lengths) : Ints());
}

template <Kind kKind, bool kDirection>
absl::StatusOr<Tensor> fftn(Context& context, const Tensor& x, OptionalInts lengths,
                            OptionalInts dim, Norm norm) {
  return transform_by_norm(context, x, kKind, kDirection, lengths, dim, norm);
}

template <Kind kKind, bool kDirection>
absl::StatusOr<Tensor> fft(Context& context, const Tensor& x, const std::optional<int64_t>& length,
                           int64_t dim, Norm norm) {
  SCONCE_REQUIRE(length != -1, "the number of points must be positive, not -1");
  return fftn<kKind, kDirection>(context, x, Shape{length.value_or(-1)}, Shape{dim}, norm);
}

absl::StatusOr<Tensor> transform_by_code(Context& context, const Tensor& x, Kind kind, bool inverse,
                                         int64_t normalization, Ints dims, Ints lengths = {}) {
  SCONCE_REQUIRE(normalization >= 0 && normalization <= 2, "normalization must be 0, 1 or 2, not ",
                 normalization);
  return transform(context, x, {kind, inverse, static_cast<Scaling>(normalization)}, dims, lengths);
}

absl::StatusOr<Tensor> fft_c2c(Context& context, const Tensor& x, Ints dims, int64_t normalization,
                               bool forward) {
  return transform_by_code(context, x, kComplex, !forward, normalization, dims);
}

absl::StatusOr<Tensor> fft_r2c(Context& context, const Tensor& x, Ints dims, int64_t normalization,
                               bool onesided) {
  return transform_by_code(context, x, onesided ? kFromReal : kComplex, kForward, normalization,
                           dims);
}

absl::StatusOr<Tensor> fft_c2r(Context& context, const Tensor& x, Ints dims, int64_t normalization,
                               int64_t last_length) {
  Shape lengths(dims.size(), -1);
  if (!lengths.empty()) lengths.back() = last_length;
  return transform_by_code(context, x, kToReal, kInverse, normalization, dims, lengths);
}

template <bool kDirection>
absl::StatusOr<Tensor> fftshift(Context& context, const Tensor& x, OptionalInts dim) {
  SCONCE_ASSIGN_OR_RETURN(const Shape dims, dim ? *dim : last_dims(x.dim(), x.dim()));
  SCONCE_REQUIRE(!dims.empty() && x.dim() > 0, "there must be at least one dimension to shift");
  Tensor result = x;
  for (const int64_t given : dims) {
    SCONCE_ASSIGN_OR_RETURN(const int64_t d, wrap_dim(given, x.dim()));
    const int64_t half = x.size(d) / 2;
    SCONCE_ASSIGN_OR_RETURN(result, prim::roll(context, result, d, kDirection ? -half : half));
  }
  return result;
}

template <bool kOneSided>
absl::StatusOr<Expr> fftfreq(Context& context, int64_t n, double spacing,
                             const std::optional<DType>& dtype, const Value& layout,
                             const std::optional<Device>& device) {
  const DType type = dtype.value_or(default_dtype());
  SCONCE_REQUIRE(n >= 0, "n must not be negative, but it is ", n);
  SCONCE_REQUIRE(is_floating(type) || is_complex(type), "frequencies cannot be held in ", type);
  SCONCE_ASSIGN_OR_RETURN(const Tensor positions,
                          prim::sequence(context, kOneSided ? n / 2 + 1 : n, 0, 1, DType::kInt64,
                                         device.value_or(Device::cpu())));
  const Expr bins =
      kOneSided ? positions : where(Expr(positions) < n - n / 2, positions, Expr(positions) - n);
  SCONCE_ASSIGN_OR_RETURN(const Tensor cycles, prim::evaluate(context, bins.to(type)));
  return Expr(cycles) * (1 / (static_cast<double>(n) * spacing));
}

absl::StatusOr<Tensor> transform_to_pairs(Context& context, const Tensor& x, Kind kind,
                                          bool inverse, int64_t signal_ndim, bool normalized) {
  SCONCE_ASSIGN_OR_RETURN(const Shape dims, last_dims(signal_ndim, x.dim()));
  SCONCE_ASSIGN_OR_RETURN(
      const Tensor result,
      transform(context, x, {kind, inverse, scaling_if(normalized, inverse)}, dims));
  return prim::view_as_real(context, result);
}

template <bool kDirection>
absl::StatusOr<Tensor> old_fft(Context& context, const Tensor& pairs, int64_t signal_ndim,
                               bool normalized) {
  SCONCE_ASSIGN_OR_RETURN(const Tensor x, complex_from_pairs(context, pairs));
  return transform_to_pairs(context, x, kComplex, kDirection, signal_ndim, normalized);
}

absl::StatusOr<Tensor> old_rfft(Context& context, const Tensor& x, int64_t signal_ndim,
                                bool normalized, bool onesided) {
  return transform_to_pairs(context, x, onesided ? kFromReal : kComplex, kForward, signal_ndim,
                            normalized);
}

absl::StatusOr<Tensor> old_irfft(Context& context, const Tensor& pairs, int64_t signal_ndim,
                                 bool normalized, bool onesided, Ints signal_sizes) {
  SCONCE_ASSIGN_OR_RETURN(const Tensor x, complex_from_pairs(context, pairs));
  SCONCE_ASSIGN_OR_RETURN(const Shape dims, last_dims(signal_ndim, x.dim()));
  const Ints lengths =
      onesided || !signal_sizes.empty() ? signal_sizes : x.sizes().last(dims.size());
  // Without sizes these releases took a one-sided spectrum to be of a signal of odd length.
  Shape odd(dims.size(), -1);
  if (!dims.empty()) odd.back() = 2 * std::min(x.size(-1), INT64_MAX / 2) - 1;
  return transform(context, x, {kToReal, kInverse, scaling_if(normalized, kInverse)}, dims,
                   lengths.empty() ? odd : lengths);
}

constexpr OpDef kOps[] = {
    define_op<fft<kComplex, kForward>>(
        "aten::fft_fft(Tensor self, int? n=None, int dim=-1, str? norm=None) -> Tensor"),
    define_op<fft<kComplex, kInverse>>(
        "aten::fft_ifft(Tensor self, int? n=None, int dim=-1, str? norm=None) -> Tensor"),
    define_op<fft<kFromReal, kForward>>(
        "aten::fft_rfft(Tensor self, int? n=None, int dim=-1, str? norm=None) -> Tensor"),
    define_op<fft<kToReal, kInverse>>(
        "aten::fft_irfft(Tensor self, int? n=None, int dim=-1, str? norm=None) -> Tensor"),
    define_op<fft<kToReal, kForward>>(
        "aten::fft_hfft(Tensor self, int? n=None, int dim=-1, str? norm=None) -> Tensor"),
    define_op<fft<kFromReal, kInverse>>(
        "aten::fft_ihfft(Tensor self, int? n=None, int dim=-1, str? norm=None) -> Tensor"),

    define_op<fftn<kComplex, kForward>>(
        "aten::fft_fft2(Tensor self, int[1]? s=None, int[1] dim=[-2, -1], str? norm=None) "
        "-> Tensor"),
    define_op<fftn<kComplex, kInverse>>(
        "aten::fft_ifft2(Tensor self, int[1]? s=None, int[1] dim=[-2, -1], str? norm=None) "
        "-> Tensor"),
    define_op<fftn<kFromReal, kForward>>(
        "aten::fft_rfft2(Tensor self, int[1]? s=None, int[1] dim=[-2, -1], str? norm=None) "
        "-> Tensor"),
    define_op<fftn<kToReal, kInverse>>(
        "aten::fft_irfft2(Tensor self, int[1]? s=None, int[1] dim=[-2, -1], str? norm=None) "
        "-> Tensor"),
    define_op<fftn<kToReal, kForward>>(
        "aten::fft_hfft2(Tensor self, int[1]? s=None, int[1] dim=[-2, -1], str? norm=None) "
        "-> Tensor"),
    define_op<fftn<kFromReal, kInverse>>(
        "aten::fft_ihfft2(Tensor self, int[1]? s=None, int[1] dim=[-2, -1], str? norm=None) "
        "-> Tensor"),

    define_op<fftn<kComplex, kForward>>(
        "aten::fft_fftn(Tensor self, int[1]? s=None, int[1]? dim=None, str? norm=None) -> Tensor"),
    define_op<fftn<kComplex, kInverse>>(
        "aten::fft_ifftn(Tensor self, int[1]? s=None, int[1]? dim=None, str? norm=None) -> Tensor"),
    define_op<fftn<kFromReal, kForward>>(
        "aten::fft_rfftn(Tensor self, int[1]? s=None, int[1]? dim=None, str? norm=None) -> Tensor"),
    define_op<fftn<kToReal, kInverse>>(
        "aten::fft_irfftn(Tensor self, int[1]? s=None, int[1]? dim=None, str? norm=None) "
        "-> Tensor"),
    define_op<fftn<kToReal, kForward>>(
        "aten::fft_hfftn(Tensor self, int[1]? s=None, int[1]? dim=None, str? norm=None) -> Tensor"),
    define_op<fftn<kFromReal, kInverse>>(
        "aten::fft_ihfftn(Tensor self, int[1]? s=None, int[1]? dim=None, str? norm=None) "
        "-> Tensor"),

    define_op<fft_c2c>(
        "aten::_fft_c2c(Tensor self, int[] dim, int normalization, bool forward) -> Tensor"),
    define_op<fft_r2c>(
        "aten::_fft_r2c(Tensor self, int[] dim, int normalization, bool onesided) -> Tensor"),
    define_op<fft_c2r>(
        "aten::_fft_c2r(Tensor self, int[] dim, int normalization, int last_dim_size) -> Tensor"),

    define_op<fftshift<kForward>>("aten::fft_fftshift(Tensor self, int[1]? dim=None) -> Tensor"),
    define_op<fftshift<kInverse>>("aten::fft_ifftshift(Tensor self, int[1]? dim=None) -> Tensor"),
    define_op<fftfreq<false>>(
        "aten::fft_fftfreq(int n, float d=1., *, ScalarType? dtype=None, Layout? layout=None, "
        "Device? device=None, bool? pin_memory=None) -> Tensor"),
    define_op<fftfreq<true>>(
        "aten::fft_rfftfreq(int n, float d=1., *, ScalarType? dtype=None, Layout? layout=None, "
        "Device? device=None, bool? pin_memory=None) -> Tensor"),

    define_op<old_fft<kForward>>(
        "aten::fft(Tensor self, int signal_ndim, bool normalized=False) -> Tensor"),
    define_op<old_fft<kInverse>>(
        "aten::ifft(Tensor self, int signal_ndim, bool normalized=False) -> Tensor"),
    define_op<old_rfft>(
        "aten::rfft(Tensor self, int signal_ndim, bool normalized=False, bool onesided=True) "
        "-> Tensor"),
    define_op<old_irfft>(
        "aten::irfft(Tensor self, int signal_ndim, bool normalized=False, bool onesided=True, "
        "int[] signal_sizes=[]) -> Tensor"),
};

}  // namespace

OpDefs fourier_ops() { return kOps; }

}  // namespace sconce::ops
