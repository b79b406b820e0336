// Copying a tensor, and converting it to another dtype, device or memory format.
#include "sconce/devices/prim/copy.h"
#include "sconce/devices/tensors/tensor_encoding.h"
#include "sconce/devices/tensors/tracking.h"
#include "sconce/runtime/ops/creation/float8.h"
#include "sconce/runtime/ops/creation/number_range.h"
#include "sconce/runtime/ops/creation/options.h"
#include "sconce/runtime/ops/creation/tables.h"

namespace sconce::ops {
namespace {

using Converted = absl::StatusOr<Tensor>;

// The format that PyTorch would say `x` is in, although it may have gaps.
MemoryFormat apparent_format(const Tensor& x) {
  if (!prefers_channels_last(x)) return MemoryFormat::kContiguous;
  return x.dim() == 4 ? MemoryFormat::kChannelsLast : MemoryFormat::kChannelsLast3d;
}

Converted convert_sparse(Context& context, const Tensor& x, DType dtype) {
  SCONCE_ASSIGN_OR_RETURN(const Tensor copy, prim::clone(context, x));
  Encoding encoding = *encoding_of(copy);
  SCONCE_ASSIGN_OR_RETURN(encoding.parts.back(),
                          prim::to_dtype(context, encoding.parts.back(), dtype));
  return make_sparse(x.layout(), x.sizes(), std::move(encoding.parts), encoding.is_coalesced);
}

// `x` itself if it is as asked already, unless `copy` is set.
Converted convert(Context& context, const Tensor& x, const Options& to, bool copy) {
  SCONCE_ASSIGN_OR_RETURN(Tensor moved, prim::to_device(context, x, to.device));
  const bool is_new = !moved.is_same(x);
  if (to.dtype == x.dtype()) {
    const bool is_laid_out =
        to.format == MemoryFormat::kPreserve || x.is_sparse() ||
        (is_new ? is_contiguous_as(moved, to.format) : apparent_format(x) == to.format);
    if (is_laid_out && (is_new || !copy)) return moved;
    return prim::clone(context, moved, to.format);
  }
  SCONCE_REQUIRE(!is_quantized(x.dtype()) && !is_quantized(to.dtype), x.dtype(),
                 " cannot be converted to ", to.dtype, "; use quantize_per_tensor or dequantize");
  if (x.is_sparse()) return convert_sparse(context, moved, to.dtype);
  SCONCE_ASSIGN_OR_RETURN(Tensor result,
                          prim::empty_like(context, moved, to.dtype, moved.device(), to.format));
  SCONCE_RETURN_IF_ERROR(copy_converting(context, result, moved));
  return result;
}

Converted to_device(Context& context, const AnyTensor& x, OptionalDevice device,
                    OptionalDType dtype, bool non_blocking, bool copy, OptionalFormat format) {
  const Options options = {dtype.value_or(x.dtype()), device.value_or(x.device()),
                           format.value_or(MemoryFormat::kPreserve)};
  return convert(context, x, options, copy);
}

Converted to_dtype(Context& context, const AnyTensor& x, OptionalDType dtype, bool non_blocking,
                   bool copy, OptionalFormat format) {
  return to_device(context, x, {}, dtype, non_blocking, copy, format);
}

Converted to_other(Context& context, const AnyTensor& x, const AnyTensor& other, bool non_blocking,
                   bool copy, OptionalFormat format) {
  return to_device(context, x, other.device(), other.dtype(), non_blocking, copy, format);
}

Converted to_itself(Context& context, const AnyTensor& x, bool non_blocking, bool copy) {
  return convert(context, x, options_of(x), copy);
}

Converted to_options(Context& context, const AnyTensor& x, OptionalDType dtype,
                     OptionalLayout layout, OptionalDevice device, const Value& pin_memory,
                     bool non_blocking, bool copy, OptionalFormat format) {
  SCONCE_REQUIRE(layout.value_or(x.layout()) == x.layout(),
                 "it cannot change the layout; use to_sparse or to_dense");
  return to_device(context, x, device, dtype, non_blocking, copy, format);
}

Converted to_copy(Context& context, const AnyTensor& x, OptionalDType dtype, OptionalLayout layout,
                  OptionalDevice device, const Value& pin_memory, bool non_blocking,
                  OptionalFormat format) {
  return to_options(context, x, dtype, layout, device, pin_memory, non_blocking, true, format);
}

Converted type_as(Context& context, const AnyTensor& x, const AnyTensor& other) {
  return convert(context, x, options_of(other), false);
}

template <DType kDType>
Converted cast(Context& context, const AnyTensor& x) {
  return convert(context, x, {kDType, x.device()}, false);
}

Converted to_complex_half(Context& context, const AnyTensor& x, OptionalFormat format) {
  return to_dtype(context, x, DType::kComplex32, false, false, format);
}

Converted to_cpu(Context& context, const AnyTensor& x) {
  return prim::to_device(context, x, Device::cpu());
}

Converted to_cuda(Context& context, const AnyTensor& x) {
  SCONCE_ASSIGN_OR_RETURN(const Device cuda, Device::parse("cuda"));
  return prim::to_device(context, x, x.device().has_type_of(cuda) ? x.device() : cuda);
}

Converted autocast_down(Context& context, const Tensor& x, bool on_accelerator, bool on_cpu,
                        DType accelerator_dtype, DType cpu_dtype) {
  const bool is_cpu = x.device().is_cpu();
  if (x.dtype() != DType::kFloat32 || !(is_cpu ? on_cpu : on_accelerator)) return x;
  return prim::to_dtype(context, x, is_cpu ? cpu_dtype : accelerator_dtype);
}

Converted autocast_up(Context& context, const Tensor& x, bool on_accelerator, bool on_cpu) {
  const bool is_reduced = x.dtype() == DType::kFloat16 || x.dtype() == DType::kBFloat16;
  if (!is_reduced || !(x.device().is_cpu() ? on_cpu : on_accelerator)) return x;
  return prim::to_dtype(context, x, DType::kFloat32);
}

Converted clone(Context& context, const AnyTensor& x, OptionalFormat format) {
  const bool packs = is_quantized(x.dtype());  // As in PyTorch.
  return prim::clone(context, x,
                     format.value_or(packs ? MemoryFormat::kContiguous : MemoryFormat::kPreserve));
}

Converted contiguous(Context& context, const AnyTensor& x, MemoryFormat format) {
  SCONCE_REQUIRE(!x.is_sparse(), "a sparse tensor has no strides; call to_dense first");
  return prim::contiguous(context, x, format);
}

Tensor pinned(const AnyTensor& x) { return x; }

Converted overwrite(Context& context, const Tensor& x, const Value& source) {
  if (!Unbox<Expr>::accepts(source)) return wrong_arguments();
  if (source.is_tensor()) {
    SCONCE_RETURN_IF_ERROR(copy_converting(context, x, source.as_tensor()));
  } else {
    SCONCE_RETURN_IF_ERROR(check_fits(source.as_scalar(), x.dtype()));
    SCONCE_RETURN_IF_ERROR(prim::fill(context, x, source.as_scalar()));
  }
  return x;
}

Converted fill(Context& context, const Tensor& x, const Value& value) {
  SCONCE_REQUIRE(!value.is_tensor() || value.as_tensor().dim() == 0,
                 "value must have no dimensions, but is ", value.as_tensor());
  return overwrite(context, x, value);
}

Converted fill_with_zero(Context& context, const Tensor& x) {
  SCONCE_RETURN_IF_ERROR(prim::fill(context, x, 0));
  return x;
}

template <Converted (*kWrite)(Context&, const Tensor&, const Value&)>
Converted into_new(Context& context, const Tensor& x, const Value& source) {
  SCONCE_ASSIGN_OR_RETURN(const Tensor result, prim::empty_like(context, x, x.dtype(), x.device()));
  return kWrite(context, result, source);
}

Converted zeroed(Context& context, const Tensor& x) { return into_new<fill>(context, x, Value(0)); }

absl::Status set_data(const AnyTensor& x, const AnyTensor& data) {
  if (is_tracked(x) && x.impl()->tracking != Tracking::kLeaf) {
    return unimplemented("the data of a tensor with a history cannot be replaced. Use copy_");
  }
  // A leaf's history says what form its gradient has.
  if (x.dtype() != data.dtype() || x.device() != data.device() || x.sizes() != data.sizes() ||
      x.strides() != data.strides() || x.storage_offset() != data.storage_offset())
    x.impl()->history = nullptr;
  rebind(x, detached(data));
  return absl::OkStatus();
}

#define SCONCE_HOW_TO_COPY \
  "bool non_blocking=False, bool copy=False, MemoryFormat? memory_format=None) -> Tensor(a)"
#define SCONCE_CAST(dtype, name)                    \
  define_op<cast<DType::dtype>>("aten::_cast_" name \
                                "(Tensor(a) self, bool non_blocking=False) -> Tensor(a)")

constexpr OpDef kOps[] = {
    define_op<to_dtype>(
        "aten::to.dtype(Tensor(a) self, ScalarType? dtype=None, " SCONCE_HOW_TO_COPY),
    define_op<to_device>("aten::to.device(Tensor(a) self, Device? device, ScalarType? "
                         "dtype=None, " SCONCE_HOW_TO_COPY),
    define_op<to_other>("aten::to.other(Tensor(a) self, Tensor other, " SCONCE_HOW_TO_COPY),
    define_op<to_options>("aten::to.dtype_layout(Tensor(a) self, *, " SCONCE_OPTIONS
                          ", " SCONCE_HOW_TO_COPY),
    define_op<to_itself>(
        "aten::to.prim_other(Tensor(a) self, bool non_blocking, bool copy=False) -> Tensor(a)"),
    define_op<to_copy>("aten::_to_copy(Tensor self, *, " SCONCE_OPTIONS
                       ", bool non_blocking=False, MemoryFormat? memory_format=None) -> Tensor"),
    define_op<type_as>("aten::type_as(Tensor(a) self, Tensor other) -> Tensor(a)"),
    define_op<to_cpu>("aten::cpu(Tensor(a) self) -> Tensor(a)"),
    define_op<to_cuda>("aten::cuda(Tensor(a) self) -> Tensor(a)"),
    define_op<pinned>("aten::pin_memory(Tensor(a) self, Device? device=None) -> Tensor(a)"),
    SCONCE_CAST(kUInt8, "Byte"),
    SCONCE_CAST(kInt8, "Char"),
    SCONCE_CAST(kInt16, "Short"),
    SCONCE_CAST(kInt32, "Int"),
    SCONCE_CAST(kInt64, "Long"),
    SCONCE_CAST(kFloat16, "Half"),
    SCONCE_CAST(kFloat32, "Float"),
    SCONCE_CAST(kFloat64, "Double"),
    define_op<to_complex_half>(
        "aten::chalf(Tensor(a) self, *, MemoryFormat? memory_format=None) -> Tensor(a)"),
    define_op<autocast_down>(
        "aten::_autocast_to_reduced_precision(Tensor(a) self, bool cuda_enabled, bool cpu_enabled, "
        "ScalarType cuda_dtype, ScalarType cpu_dtype) -> Tensor(a)"),
    define_op<autocast_up>("aten::_autocast_to_full_precision(Tensor(a) self, bool cuda_enabled, "
                           "bool cpu_enabled) -> Tensor(a)"),

    define_op<clone>("aten::clone(Tensor self, *, MemoryFormat? memory_format=None) -> Tensor"),
    define_alias("aten::_lazy_clone", "aten::clone"),
    define_op<contiguous>("aten::contiguous(Tensor(a) self, *, MemoryFormat "
                          "memory_format=contiguous_format) -> Tensor(a)"),
    define_op<overwrite>(
        "aten::copy_(Tensor(a!) self, Operand src, bool non_blocking=False) -> Tensor(a!)"),
    define_op<into_new<overwrite>>(
        "aten::copy(Tensor self, Tensor src, bool non_blocking=False) -> Tensor"),
    define_op<set_data>("aten::set_data(Tensor(a!) self, Tensor(a) new_data) -> ()"),

    define_op<fill>("aten::fill_(Tensor(a!) self, Operand value) -> Tensor(a!)"),
    define_op<into_new<fill>>("aten::fill(Tensor self, Operand value) -> Tensor"),
    define_op<fill_with_zero>("aten::zero_(Tensor(a!) self) -> Tensor(a!)"),
    define_op<zeroed>("aten::zero(Tensor self) -> Tensor"),
    define_alias("aten::_no_grad_fill_", "aten::fill_"),
    define_alias("aten::_no_grad_zero_", "aten::zero_"),
};

#undef SCONCE_HOW_TO_COPY
#undef SCONCE_CAST

}  // namespace

OpDefs copy_ops() { return kOps; }

}  // namespace sconce::ops
