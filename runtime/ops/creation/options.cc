#include "sconce/runtime/ops/creation/options.h"

#include <algorithm>
#include <numeric>

#include "sconce/devices/prim/copy.h"
#include "sconce/devices/prim/generator.h"
#include "sconce/devices/prim/view.h"

namespace sconce::ops {

absl::StatusOr<Options> choose_options(Options defaults, OptionalDType dtype, OptionalLayout layout,
                                       OptionalDevice device, OptionalFormat format) {
  if (layout.value_or(Layout::kStrided) != Layout::kStrided) {
    return unimplemented("it makes only strided tensors; call to_sparse on the result");
  }
  SCONCE_REQUIRE(!dtype || !is_quantized(*dtype), "a ", *dtype,
                 " tensor needs a scale and a zero point; quantize a float tensor instead");
  return Options{dtype.value_or(defaults.dtype), device.value_or(defaults.device),
                 format.value_or(defaults.format)};
}

absl::StatusOr<Tensor> lay_out_like(Context& context, const Tensor& values, const Tensor& model,
                                    MemoryFormat format) {
  if (format == MemoryFormat::kPreserve && model.strides() == values.strides()) return values;
  SCONCE_ASSIGN_OR_RETURN(
      Tensor result, prim::empty_like(context, model, values.dtype(), values.device(), format));
  SCONCE_RETURN_IF_ERROR(prim::copy(context, result, values));
  return result;
}

absl::StatusOr<Tensor> draw_as_laid_out(Context& context, const Tensor& model,
                                        absl::FunctionRef<absl::StatusOr<Tensor>(Ints)> draw) {
  const prim::Generator* generator = prim::Generator::current();
  if (model.is_contiguous() || generator == nullptr || !generator->is_seeded())
    return draw(model.sizes());
  Shape order(model.dim());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&model](int64_t d) { return model.stride(d); });
  Shape sizes;
  Shape places(model.dim());
  for (const int64_t d : order) {
    places[d] = std::ssize(sizes);
    sizes.push_back(model.size(d));
  }
  SCONCE_ASSIGN_OR_RETURN(const Tensor values, draw(sizes));
  return prim::permute(context, values, places);
}

}  // namespace sconce::ops
