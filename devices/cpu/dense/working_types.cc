#include "sconce/devices/cpu/dense/working_types.h"

#include <array>
#include <vector>

#include "sconce/devices/prim/copy.h"
#include "sconce/devices/prim/expr.h"
#include "sconce/devices/prim/promotion.h"
#include "sconce/devices/prim/view.h"
#include "sconce/devices/status.h"

namespace sconce::cpu {
namespace {

Launch with_tensors(Launch launch, Tensors inputs, Tensors outputs) {
  launch.inputs = inputs;
  launch.outputs = outputs;
  return launch;
}

// Converts each element once, however often broadcasting repeats it.
absl::StatusOr<Tensor> widen(Context& context, const Tensor& x, DType dtype) {
  if (!x.defined() || x.dtype() == dtype || !repeats_elements(x)) {
    return prim::to_dtype(context, x, dtype);
  }
  Shape sizes = to_shape(x.sizes());
  for (int64_t d = 0; d < x.dim(); ++d) {
    if (x.stride(d) == 0 && sizes[d] > 1) sizes[d] = 1;
  }
  SCONCE_ASSIGN_OR_RETURN(Tensor once,
                          prim::as_strided(context, x, sizes, x.strides(), x.storage_offset()));
  SCONCE_ASSIGN_OR_RETURN(once, prim::to_dtype(context, once, dtype));
  return prim::expand(context, once, x.sizes());
}

absl::StatusOr<Tensor> empty_as(Context& context, const Tensor& x, DType dtype) {
  if (!x.defined()) return x;
  return prim::empty_strided(context, x.sizes(), x.strides(), dtype, x.device());
}

absl::Status run_widened(Context& context, const Launch& launch, const TypedKernels& kernels,
                         DType dtype) {
  std::vector<Tensor> inputs(launch.inputs.size());
  std::vector<Tensor> outputs(launch.outputs.size());
  for (size_t i = 0; i < inputs.size(); ++i) {
    SCONCE_ASSIGN_OR_RETURN(inputs[i], widen(context, launch.inputs[i], dtype));
  }
  for (size_t i = 0; i < outputs.size(); ++i) {
    SCONCE_ASSIGN_OR_RETURN(outputs[i], empty_as(context, launch.outputs[i], dtype));
  }
  SCONCE_RETURN_IF_ERROR(run_typed(context, with_tensors(launch, inputs, outputs), kernels));
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (!outputs[i].defined()) continue;
    SCONCE_RETURN_IF_ERROR(prim::copy(context, launch.outputs[i], outputs[i]));
  }
  return absl::OkStatus();
}

// Views of the real and imaginary parts.
absl::StatusOr<std::array<Tensor, 2>> parts_of(Context& context, const Tensor& x) {
  std::array<Tensor, 2> parts;
  if (!x.defined()) return parts;
  SCONCE_ASSIGN_OR_RETURN(const Tensor pairs, prim::view_as_real(context, x));
  for (const int part : {0, 1}) {
    SCONCE_ASSIGN_OR_RETURN(parts[part], prim::select(context, pairs, -1, part));
  }
  return parts;
}

absl::Status run_complex(Context& context, const Launch& launch, const TypedKernels& kernels) {
  SCONCE_ASSIGN_OR_RETURN(const auto a, parts_of(context, launch.inputs[0]));
  SCONCE_ASSIGN_OR_RETURN(const auto b, parts_of(context, launch.inputs[1]));
  SCONCE_ASSIGN_OR_RETURN(const auto addend, parts_of(context, launch.inputs[2]));
  SCONCE_ASSIGN_OR_RETURN(const auto out, parts_of(context, launch.outputs[0]));
  SCONCE_ASSIGN_OR_RETURN(const Tensor first, empty_as(context, launch.outputs[0], a[0].dtype()));
  SCONCE_ASSIGN_OR_RETURN(const Tensor second, empty_as(context, launch.outputs[0], a[0].dtype()));
  for (const int part : {0, 1}) {
    SCONCE_RETURN_IF_ERROR(
        run_typed(context, with_tensors(launch, {a[0], b[part], addend[part]}, {first}), kernels));
    SCONCE_RETURN_IF_ERROR(
        run_typed(context, with_tensors(launch, {a[1], b[1 - part], Tensor()}, {second}), kernels));
    const prim::Expr sum = part == 0 ? prim::Expr(first) - second : prim::Expr(first) + second;
    SCONCE_RETURN_IF_ERROR(prim::evaluate_into(context, sum, out[part]));
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status run_typed(Context& context, const Launch& launch, const TypedKernels& kernels) {
  const DType dtype = launch.outputs[0].dtype();
  if (dtype == DType::kFloat32) return kernels.float32(context, launch);
  if (dtype == DType::kFloat64) return kernels.float64(context, launch);
  if (is_floating(dtype)) return run_widened(context, launch, kernels, DType::kFloat32);
  if (kernels.integer == nullptr) return unimplemented(launch.primitive, " does not take ", dtype);
  if (dtype == DType::kInt64) return kernels.integer(context, launch);
  if (is_integer(dtype)) return run_widened(context, launch, kernels, DType::kInt64);
  if (dtype == DType::kComplex32) return run_widened(context, launch, kernels, DType::kComplex64);
  return run_complex(context, launch, kernels);
}

}  // namespace sconce::cpu
