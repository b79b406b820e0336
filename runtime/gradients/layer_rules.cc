// The gradients of products, convolutions, softmax and Fourier transforms.
#include <algorithm>

#include "sconce/devices/prim/assemble.h"
#include "sconce/devices/prim/convolution.h"
#include "sconce/devices/prim/copy.h"
#include "sconce/devices/prim/fft.h"
#include "sconce/devices/prim/matmul.h"
#include "sconce/devices/prim/normalize.h"
#include "sconce/devices/prim/reduce.h"
#include "sconce/devices/prim/view.h"
#include "sconce/runtime/gradients/rules.h"

namespace sconce::gradients {
namespace {

Reads each_reads_the_other(const Launch& launch, Mask tracked) {
  return {((tracked & bit(0)) != 0 ? bit(1) : 0) | ((tracked & bit(1)) != 0 ? bit(0) : 0)};
}

absl::StatusOr<Tensor> adjoint(Context& context, const Tensor& x) {
  SCONCE_ASSIGN_OR_RETURN(const Tensor turned, prim::transpose(context, x, -2, -1));
  return conjugate(context, turned);
}

// Whether the input is one matrix for the whole batch, whose gradient is then one product.
bool is_shared_matrix(const Step& step, int input) {
  const Geometry distinct = without_repeats(step.geometry(input));
  const Ints sizes = distinct.sizes;
  return step.is_folded(input) && product(sizes.first(sizes.size() - 2)) == 1;
}

absl::Status matmul(Step& step, const Launch& launch) {
  Context& context = step.context;
  Tensor g = step.gradient();
  SCONCE_RETURN_IF_ERROR(step.add(2, g));
  if (step.wants(0)) {
    SCONCE_ASSIGN_OR_RETURN(const Tensor right, adjoint(context, launch.inputs[1]));
    SCONCE_RETURN_IF_ERROR(step.add(0, prim::matmul(context, g, right)));
  }
  if (!step.wants(1)) return absl::OkStatus();
  Tensor left = launch.inputs[0];
  if (is_shared_matrix(step, 1)) {
    SCONCE_ASSIGN_OR_RETURN(left, prim::reshape(context, left, {-1, left.size(-1)}));
    SCONCE_ASSIGN_OR_RETURN(g, prim::reshape(context, g, {-1, g.size(-1)}));
  }
  SCONCE_ASSIGN_OR_RETURN(left, adjoint(context, left));
  return step.add(1, prim::matmul(context, left, g));
}

// A convolution whose result has exactly these spatial sizes.
absl::StatusOr<Tensor> convolve_to(Context& context, const Tensor& x, const Tensor& weight,
                                   const prim::Convolution& how, Ints sizes) {
  const size_t rank = sizes.size();
  Shape extra(rank);
  for (size_t d = 0; d < rank; ++d) {
    const int64_t reach = (weight.sizes()[d + 2] - 1) * how.dilation[d] + 1 - 2 * how.padding[d];
    const int64_t length = x.sizes()[d + 2];
    extra[d] = std::max<int64_t>(how.transposed ? sizes[d] - (length - 1) * how.stride[d] - reach
                                                : (sizes[d] - 1) * how.stride[d] + reach - length,
                                 0);
  }
  SCONCE_ASSIGN_OR_RETURN(Tensor y, prim::convolution(context, x, weight, {},
                                                      {.stride = {how.stride, rank},
                                                       .padding = {how.padding, rank},
                                                       .dilation = {how.dilation, rank},
                                                       .extra_padding = extra,
                                                       .groups = how.groups,
                                                       .transposed = how.transposed}));
  for (int64_t d = 0; d < std::ssize(sizes); ++d) {
    if (y.size(d + 2) == sizes[d]) continue;
    SCONCE_ASSIGN_OR_RETURN(y, prim::narrow(context, y, d + 2, 0, sizes[d]));
  }
  return y;
}

// The two sides correlate over the batch, which therefore trades places with the channels.
absl::StatusOr<Tensor> weight_gradient(Context& context, const Tensor& wide, const Tensor& narrow,
                                       prim::Convolution how, Ints sizes) {
  const int64_t batch = wide.size(0);
  Shape split = {batch, how.groups, sizes[1]};
  Shape merged = {sizes[1], how.groups * batch};
  for (Shape* shape : {&split, &merged}) {
    shape->insert(shape->end(), wide.sizes().begin() + 2, wide.sizes().end());
  }
  SCONCE_ASSIGN_OR_RETURN(Tensor x, prim::reshape(context, wide, split));
  SCONCE_ASSIGN_OR_RETURN(x, prim::transpose(context, x, 0, 2));
  SCONCE_ASSIGN_OR_RETURN(x, prim::reshape(context, x, merged));
  SCONCE_ASSIGN_OR_RETURN(const Tensor filters, prim::transpose(context, narrow, 0, 1));
  std::swap(how.stride, how.dilation);
  how.transposed = false;
  SCONCE_ASSIGN_OR_RETURN(x, convolve_to(context, x, filters, how, sizes.subspan(2)));
  return prim::transpose(context, x, 0, 1);
}

absl::Status convolution(Step& step, const Launch& launch) {
  Context& context = step.context;
  const prim::Convolution& how = *launch.as<prim::Convolution>();
  const Tensor& g = step.gradient();
  if (step.wants(0)) {
    prim::Convolution back = how;
    back.transposed = !how.transposed;
    SCONCE_ASSIGN_OR_RETURN(const Tensor weight, conjugate(context, launch.inputs[1]));
    SCONCE_RETURN_IF_ERROR(
        step.add(0, convolve_to(context, g, weight, back, step.sizes(0).subspan(2))));
  }
  if (step.wants(1)) {
    SCONCE_ASSIGN_OR_RETURN(const Tensor x, conjugate(context, launch.inputs[0]));
    SCONCE_RETURN_IF_ERROR(
        step.add(1, weight_gradient(context, how.transposed ? g : x, how.transposed ? x : g, how,
                                    step.sizes(1))));
  }
  if (!step.wants(2)) return absl::OkStatus();
  return step.add(2, prim::move_dim(context, g, 1, -1));
}

absl::Status softmax(Step& step, const Launch& launch) {
  Context& context = step.context;
  const auto [form, dim] = *launch.as<prim::Softmax>();
  const bool is_log = form == prim::Softmax::kLog;
  const Tensor& g = step.gradient();
  const Expr y = launch.outputs[0];
  SCONCE_ASSIGN_OR_RETURN(Tensor total, is_log ? g : prim::evaluate(context, y * g));
  SCONCE_ASSIGN_OR_RETURN(total, prim::reduce(context, prim::Reduce::kSum, total, {dim}, true));
  return step.add_formula(0, is_log ? g - exp(y) * total : y * (Expr(g) - total), g.sizes());
}

absl::Status fft(Step& step, const Launch& launch) {
  using Kind = prim::Fft::Kind;
  if (!step.wants(0)) return absl::OkStatus();
  Context& context = step.context;
  prim::Fft back = *launch.as<prim::Fft>();
  const bool is_from_half = back.kind == Kind::kToReal;
  back.kind = is_from_half ? Kind::kFromReal : Kind::kComplex;
  back.inverse = !back.inverse;
  SCONCE_ASSIGN_OR_RETURN(Tensor x, prim::fft(context, step.gradient(), -1, back));
  if (is_from_half) {
    // Each point but the first and the middle one also stood for its conjugate.
    SCONCE_ASSIGN_OR_RETURN(const Tensor inner,
                            prim::slice(context, x, -1, 1, (back.length + 1) / 2));
    SCONCE_RETURN_IF_ERROR(prim::evaluate_into(context, Expr(inner) * 2, inner));
  }
  const int64_t missing = step.sizes(0).back() - x.size(-1);
  return step.add(0, missing == 0 ? x : prim::pad(context, x, {0, missing}));
}

}  // namespace

const Rule kMatmulRule = {each_reads_the_other, matmul};
const Rule kConvolutionRule = {each_reads_the_other, convolution};
const Rule kSoftmaxRule = {always_reads<0, bit(0)>, softmax};
const Rule kFftRule = {always_reads<0>, fft};

}  // namespace sconce::gradients
