#include "sconce/devices/prim/fft.h"

#include "sconce/devices/prim/copy.h"
#include "sconce/devices/prim/dispatch.h"
#include "sconce/devices/prim/promotion.h"
#include "sconce/devices/prim/view.h"

namespace sconce::prim {

absl::StatusOr<Tensor> fft(Context& context, const Tensor& x, int64_t dim, const Fft& parameters) {
  constexpr int64_t kMaxLength = int64_t{1} << 31;  // Its square fits 64 bits.
  const bool from_real = parameters.kind == Fft::Kind::kFromReal;
  const DType real = real_dtype(x.dtype());
  SCONCE_REQUIRE(real == DType::kFloat32 || real == DType::kFloat64,
                 "a Fourier transform needs float32 or float64 precision, not ", x.dtype());
  SCONCE_REQUIRE(is_complex(x.dtype()) != from_real, "this transform takes a ",
                 from_real ? "real" : "complex", " tensor, not ", x);
  SCONCE_REQUIRE(x.dim() > 0, "a Fourier transform needs at least one dimension");
  SCONCE_REQUIRE(parameters.length >= 1 && parameters.length <= kMaxLength,
                 "the number of points must be from 1 to ", kMaxLength, ", not ",
                 parameters.length);

  SCONCE_ASSIGN_OR_RETURN(const Tensor rows, move_dim(context, x, dim, -1));
  Shape sizes = to_shape(rows.sizes());
  sizes.back() = from_real ? parameters.length / 2 + 1 : parameters.length;
  const DType dtype = parameters.kind == Fft::Kind::kToReal ? real : complex_dtype(real);
  SCONCE_ASSIGN_OR_RETURN(const Tensor result, empty(context, sizes, dtype, x.device()));
  SCONCE_RETURN_IF_ERROR(launch(context, parameters, {&rows, 1}, {&result, 1}));
  return move_dim(context, result, -1, dim);
}

}  // namespace sconce::prim
