// torchaudio's recursive filter, on which its biquads and de-emphasis rest.
#include <algorithm>

#include "sconce/devices/prim/copy.h"
#include "sconce/devices/prim/dispatch.h"
#include "sconce/devices/prim/host_routine.h"
#include "sconce/devices/prim/promotion.h"
#include "sconce/runtime/ops/spectral/tables.h"

namespace sconce::ops {
namespace {

// a[0] y[t] = sum of b[k] x[t - k], less the sum of a[k] y[t - k] for k from 1.
template <typename T>
void filter_rows(const Launch& launch) {
  const Tensors inputs = launch.inputs;
  const int64_t length = inputs[0].size(-1);
  const int64_t order = inputs[1].size(-1);
  const int64_t filters = inputs[1].numel() / order;
  for (int64_t row = 0; row < inputs[0].numel() / length; ++row) {
    const T* x = inputs[0].data<T>() + row * length;
    const T* a = inputs[1].data<T>() + row % filters * order;
    const T* b = inputs[2].data<T>() + row % filters * order;
    T* y = launch.outputs[0].data<T>() + row * length;
    for (int64_t t = 0; t < length; ++t) {
      T sum = b[0] * x[t];
      for (int64_t k = std::min(t, order - 1); k > 0; --k) sum += b[k] * x[t - k] - a[k] * y[t - k];
      y[t] = sum / a[0];
    }
  }
}

absl::Status run_filter(Context& context, const Launch& launch) {
  (launch.inputs[0].dtype() == DType::kFloat64 ? filter_rows<double> : filter_rows<float>)(launch);
  return absl::OkStatus();
}

// The coefficients are one vector, or one for each channel.
absl::StatusOr<Tensor> lfilter(Context& context, const Tensor& x, const Tensor& a,
                               const Tensor& b) {
  SCONCE_REQUIRE(x.dim() >= 2 && is_floating(x.dtype()),
                 "the waveform must be floating and [..., channels, time], not ", x);
  SCONCE_REQUIRE(a.sizes() == b.sizes() && a.numel() > 0 &&
                     (a.dim() == 1 || (a.dim() == 2 && a.size(0) == x.size(-2))),
                 "both sets of coefficients must be [order + 1] or [channels, order + 1], not ",
                 a.sizes(), " and ", b.sizes());
  const DType dtype = compute_dtype(x.dtype());
  Tensor inputs[] = {x, a, b};
  for (Tensor& input : inputs) {
    SCONCE_ASSIGN_OR_RETURN(input, prim::to_dtype(context, input, dtype));
    SCONCE_ASSIGN_OR_RETURN(input, prim::contiguous(context, input));
  }
  SCONCE_ASSIGN_OR_RETURN(const Tensor y, prim::empty(context, x.sizes(), dtype, x.device()));
  SCONCE_RETURN_IF_ERROR(
      prim::launch(context, prim::HostRoutine{"recursive filter", run_filter}, inputs, {&y, 1}));
  return prim::to_dtype(context, y, x.dtype());
}

constexpr OpDef kOps[] = {
    define_op<lfilter>(
        "torchaudio::_lfilter(Tensor waveform, Tensor a_coeffs, Tensor b_coeffs) -> Tensor"),
};

}  // namespace

OpDefs filter_ops() { return kOps; }

}  // namespace sconce::ops
