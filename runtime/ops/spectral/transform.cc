#include "sconce/runtime/ops/spectral/transform.h"

#include <algorithm>
#include <cmath>

#include "sconce/devices/prim/copy.h"
#include "sconce/devices/prim/promotion.h"
#include "sconce/devices/prim/view.h"
#include "sconce/devices/status.h"

namespace sconce::ops {
namespace {

using Kind = prim::Fft::Kind;
using Scaling = Transform::Scaling;

absl::StatusOr<Tensor> transform_along(Context& context, const Tensor& x, const Transform& how,
                                       Kind kind, int64_t dim, int64_t length) {
  SCONCE_REQUIRE(x.dim() > 0, "a Fourier transform needs at least one dimension");
  if (length == -1) {
    const int64_t size = std::min(x.size(dim), INT64_MAX / 2);
    length = kind == Kind::kToReal ? 2 * (size - 1) : size;
  }
  const auto points = static_cast<double>(std::max<int64_t>(length, 1));
  const double divisors[] = {1, std::sqrt(points), points};
  return prim::fft(context, x, dim,
                   {kind, how.inverse, length, 1 / divisors[static_cast<int>(how.scaling)]});
}

// PyTorch lays a result out with the transformed dimensions innermost, and code that views it
// relies on that.
absl::StatusOr<Tensor> with_innermost(Context& context, const Tensor& x, Ints dims, Kind kind) {
  const auto depth_of = [&](int64_t d) {
    if (kind != Kind::kComplex && d == dims.back()) return 2;
    return std::find(dims.begin(), dims.end(), d) != dims.end() ? 1 : 0;
  };
  Shape order;
  Shape back(x.dim());
  for (int depth = 0; depth <= 2; ++depth) {
    for (int64_t d = 0; d < x.dim(); ++d) {
      if (depth_of(d) != depth) continue;
      back[d] = static_cast<int64_t>(order.size());
      order.push_back(d);
    }
  }
  SCONCE_ASSIGN_OR_RETURN(Tensor ordered, prim::permute(context, x, order));
  SCONCE_ASSIGN_OR_RETURN(ordered, prim::contiguous(context, ordered));
  return prim::permute(context, ordered, back);
}

}  // namespace

Scaling scaling_if(bool normalized, bool inverse) {
  if (normalized) return Scaling::kRootOfLength;
  return inverse ? Scaling::kLength : Scaling::kNone;
}

absl::StatusOr<Tensor> transform(Context& context, const Tensor& x, const Transform& how, Ints dims,
                                 Ints lengths) {
  SCONCE_ASSIGN_OR_RETURN(const Shape axes, wrap_dims(dims, x.dim()));
  SCONCE_REQUIRE(lengths.empty() || lengths.size() == dims.size(), "there are ", lengths.size(),
                 " lengths for ", dims.size(), " dimensions; they must be as many");
  SCONCE_REQUIRE(!dims.empty() || how.kind == Kind::kComplex,
                 "a real transform needs at least one dimension");
  const DType floating = floating_dtype(x.dtype());
  const bool from_real = how.kind == Kind::kFromReal;
  SCONCE_ASSIGN_OR_RETURN(
      Tensor result, prim::to_dtype(context, x, from_real ? floating : complex_dtype(floating)));
  if (dims.empty()) return prim::clone(context, result);

  // The last dimension is the real one, so it goes first if the input is real.
  const size_t count = axes.size();
  for (size_t step = 0; step < count; ++step) {
    const size_t i = from_real ? count - 1 - step : step;
    SCONCE_ASSIGN_OR_RETURN(
        result, transform_along(context, result, how, i + 1 == count ? how.kind : Kind::kComplex,
                                axes[i], lengths.empty() ? -1 : lengths[i]));
  }
  if (count == 1) return result;
  return with_innermost(context, result, axes, how.kind);
}

absl::StatusOr<Tensor> complex_from_pairs(Context& context, const Tensor& pairs) {
  SCONCE_ASSIGN_OR_RETURN(const Tensor dense,
                          prim::clone(context, pairs, MemoryFormat::kContiguous));
  return prim::view_as_complex(context, dense);
}

}  // namespace sconce::ops
