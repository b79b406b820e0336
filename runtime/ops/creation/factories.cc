// Tensors that hold one value throughout.
#include <algorithm>

#include "sconce/devices/prim/copy.h"
#include "sconce/devices/prim/default_dtype.h"
#include "sconce/devices/prim/promotion.h"
#include "sconce/devices/prim/strides.h"
#include "sconce/devices/prim/view.h"
#include "sconce/runtime/ops/creation/number_range.h"
#include "sconce/runtime/ops/creation/options.h"
#include "sconce/runtime/ops/creation/tables.h"

namespace sconce::ops {
namespace {

using Made = absl::StatusOr<Tensor>;

Made filled(Context& context, Made tensor, Scalar value) {
  if (!tensor.ok()) return tensor;
  SCONCE_RETURN_IF_ERROR(check_fits(value, tensor->dtype()));
  SCONCE_RETURN_IF_ERROR(prim::fill(context, *tensor, value));
  return tensor;
}

// A model must not see what the process has freed, so `empty` gives it zeros, between strides too.
Made cleared(Context& context, Made tensor) {
  if (!tensor.ok()) return tensor;
  if (has_arithmetic(tensor->dtype()) && is_dense(*tensor)) return filled(context, tensor, 0);
  const auto bytes = static_cast<int64_t>(tensor->storage()->size());
  const Made storage = prim::reinterpret(context, *tensor, DType::kUInt8, {bytes}, {1}, 0);
  SCONCE_RETURN_IF_ERROR(filled(context, storage, 0).status());
  return tensor;
}

template <auto kMake>
struct Cleared;

template <typename... Arguments, Made (*kMake)(Context&, Arguments...)>
struct Cleared<kMake> {
  static Made make(Context& context, Arguments... arguments) {
    return cleared(context, kMake(context, arguments...));
  }
};

Made empty(Context& context, Ints sizes, OptionalDType dtype, OptionalLayout layout,
           OptionalDevice device, const Value& pin_memory = {}, OptionalFormat format = {}) {
  SCONCE_ASSIGN_OR_RETURN(const Options options, choose_options({}, dtype, layout, device));
  if (format.value_or(MemoryFormat::kContiguous) == MemoryFormat::kContiguous) {
    return prim::empty(context, sizes, options.dtype, options.device);
  }
  SCONCE_REQUIRE(*format != MemoryFormat::kPreserve, "there is no memory format to preserve");
  SCONCE_ASSIGN_OR_RETURN(const Tensor shape,
                          prim::empty(context, sizes, options.dtype, Device::meta()));
  return prim::empty_like(context, shape, options.dtype, options.device, *format);
}

Made empty_strided(Context& context, Ints sizes, Ints strides, OptionalDType dtype,
                   OptionalLayout layout, OptionalDevice device) {
  SCONCE_ASSIGN_OR_RETURN(const Options options, choose_options({}, dtype, layout, device));
  SCONCE_REQUIRE(sizes.size() == strides.size(), "size ", sizes, " and stride ", strides,
                 " must have one length");
  return prim::empty_strided(context, sizes, strides, options.dtype, options.device);
}

// `order` lists the dimensions from the outermost in memory to the innermost.
Made empty_permuted(Context& context, Ints sizes, Ints order, OptionalDType dtype,
                    OptionalLayout layout, OptionalDevice device) {
  SCONCE_RETURN_IF_ERROR(count_elements(sizes).status());
  SCONCE_REQUIRE(order.size() == sizes.size(), "physical_layout must name each dimension once");
  SCONCE_ASSIGN_OR_RETURN(const Shape dims, wrap_dims(order, std::ssize(sizes)));
  Shape strides(sizes.size());
  int64_t stride = 1;
  for (auto d = dims.rbegin(); d != dims.rend(); ++d) {
    strides[*d] = stride;
    stride *= std::max<int64_t>(sizes[*d], 1);
  }
  return empty_strided(context, sizes, strides, dtype, layout, device);
}

Made full(Context& context, Ints sizes, Scalar value, OptionalDType dtype, OptionalLayout layout,
          OptionalDevice device) {
  return filled(context,
                empty(context, sizes, dtype.value_or(default_dtype(value)), layout, device), value);
}

Made full_of_floats(Context& context, Ints sizes, Scalar value, OptionalDType dtype,
                    OptionalLayout layout, OptionalDevice device) {
  return full(context, sizes, value, dtype.value_or(floating_dtype(default_dtype(value))), layout,
              device);
}

template <int kValue>
Made constant(Context& context, Ints sizes, OptionalDType dtype, OptionalLayout layout,
              OptionalDevice device) {
  return full_of_floats(context, sizes, kValue, dtype, layout, device);
}

Made scalar_tensor(Context& context, Scalar value, OptionalDType dtype, OptionalLayout layout,
                   OptionalDevice device) {
  return full(context, {}, value, dtype.value_or(default_dtype()), layout, device);
}

Made empty_like(Context& context, const Tensor& x, OptionalDType dtype, OptionalLayout layout,
                OptionalDevice device, const Value& pin_memory, OptionalFormat format) {
  SCONCE_ASSIGN_OR_RETURN(const Options options,
                          choose_options(options_of(x), dtype, layout, device, format));
  return prim::empty_like(context, x, options.dtype, options.device, options.format);
}

Made full_like(Context& context, const Tensor& x, Scalar value, OptionalDType dtype,
               OptionalLayout layout, OptionalDevice device, const Value& pin_memory,
               OptionalFormat format) {
  return filled(context, empty_like(context, x, dtype, layout, device, pin_memory, format), value);
}

template <int kValue>
Made constant_like(Context& context, const Tensor& x, OptionalDType dtype, OptionalLayout layout,
                   OptionalDevice device, const Value& pin_memory, OptionalFormat format) {
  return full_like(context, x, kValue, dtype, layout, device, pin_memory, format);
}

Made new_empty(Context& context, const AnyTensor& x, Ints sizes, OptionalDType dtype,
               OptionalLayout layout, OptionalDevice device) {
  return empty(context, sizes, dtype.value_or(x.dtype()), layout.value_or(x.layout()),
               device.value_or(x.device()));
}

Made new_empty_strided(Context& context, const Tensor& x, Ints sizes, Ints strides,
                       OptionalDType dtype, OptionalLayout layout, OptionalDevice device) {
  return empty_strided(context, sizes, strides, dtype.value_or(x.dtype()), layout,
                       device.value_or(x.device()));
}

Made new_full(Context& context, const AnyTensor& x, Ints sizes, Scalar value, OptionalDType dtype,
              OptionalLayout layout, OptionalDevice device) {
  return filled(context, new_empty(context, x, sizes, dtype, layout, device), value);
}

template <int kValue>
Made new_constant(Context& context, const AnyTensor& x, Ints sizes, OptionalDType dtype,
                  OptionalLayout layout, OptionalDevice device) {
  return new_full(context, x, sizes, kValue, dtype, layout, device);
}

Made eye(Context& context, int64_t rows, int64_t columns, OptionalDType dtype,
         OptionalLayout layout, OptionalDevice device) {
  SCONCE_ASSIGN_OR_RETURN(Tensor result,
                          constant<0>(context, {rows, columns}, dtype, layout, device));
  SCONCE_RETURN_IF_ERROR(filled(context, prim::diagonal(context, result, 0, 0, 1), 1).status());
  return result;
}

Made square_eye(Context& context, int64_t size, OptionalDType dtype, OptionalLayout layout,
                OptionalDevice device) {
  return eye(context, size, size, dtype, layout, device);
}

constexpr OpDef kOps[] = {
    define_op<Cleared<empty>::make>("aten::empty.memory_format(int[] size, *, " SCONCE_LIKE_OPTIONS
                                    ") -> Tensor"),
    define_op<Cleared<empty_strided>::make>(
        "aten::empty_strided(int[] size, int[] stride, *, " SCONCE_OPTIONS ") -> Tensor"),
    define_op<Cleared<empty_permuted>::make>(
        "aten::empty_permuted(int[] size, int[] physical_layout, *, " SCONCE_OPTIONS ") -> Tensor"),
    define_op<constant<0>>("aten::zeros(int[] size, *, " SCONCE_OPTIONS ") -> Tensor"),
    define_op<constant<1>>("aten::ones(int[] size, *, " SCONCE_OPTIONS ") -> Tensor"),
    define_op<full>("aten::full(int[] size, Scalar fill_value, *, " SCONCE_OPTIONS ") -> Tensor"),
    define_upgrader<full_of_floats>(
        "aten::full.full_0_4(int[] size, Scalar fill_value, *, " SCONCE_OPTIONS ") -> Tensor", 5),
    define_op<scalar_tensor>("aten::scalar_tensor(Scalar s, *, " SCONCE_OPTIONS ") -> Tensor"),
    define_op<square_eye>("aten::eye(int n, *, " SCONCE_OPTIONS ") -> Tensor"),
    define_op<eye>("aten::eye.m(int n, int m, *, " SCONCE_OPTIONS ") -> Tensor"),
    define_alias("aten::_efficientzerotensor", "aten::zeros"),

    define_op<Cleared<empty_like>::make>("aten::empty_like(Tensor self, *, " SCONCE_LIKE_OPTIONS
                                         ") -> Tensor"),
    define_op<constant_like<0>>("aten::zeros_like(Tensor self, *, " SCONCE_LIKE_OPTIONS
                                ") -> Tensor"),
    define_op<constant_like<1>>("aten::ones_like(Tensor self, *, " SCONCE_LIKE_OPTIONS
                                ") -> Tensor"),
    define_op<full_like>("aten::full_like(Tensor self, Scalar fill_value, *, " SCONCE_LIKE_OPTIONS
                         ") -> Tensor"),

    define_op<Cleared<new_empty>::make>(
        "aten::new_empty(Tensor self, int[] size, *, " SCONCE_OPTIONS ") -> Tensor"),
    define_op<Cleared<new_empty_strided>::make>(
        "aten::new_empty_strided(Tensor self, int[] size, int[] stride, *, " SCONCE_OPTIONS
        ") -> Tensor"),
    define_op<new_constant<0>>("aten::new_zeros(Tensor self, int[] size, *, " SCONCE_OPTIONS
                               ") -> Tensor"),
    define_op<new_constant<1>>("aten::new_ones(Tensor self, int[] size, *, " SCONCE_OPTIONS
                               ") -> Tensor"),
    define_op<new_full>(
        "aten::new_full(Tensor self, int[] size, Scalar fill_value, *, " SCONCE_OPTIONS
        ") -> Tensor"),
};

}  // namespace

OpDefs factory_ops() { return kOps; }

}  // namespace sconce::ops
