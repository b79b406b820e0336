// Conversions among numbers, strings, lists and tensors.
#include "absl/strings/numbers.h"
#include "sconce/devices/prim/copy.h"
#include "sconce/devices/prim/default_dtype.h"
#include "sconce/devices/prim/promotion.h"
#include "sconce/devices/tensors/tracking.h"
#include "sconce/ir/containers.h"
#include "sconce/runtime/ops/language/tables.h"
#include "sconce/runtime/ops/language/text.h"

namespace sconce::ops {
namespace {

using OptionalDType = const std::optional<DType>&;
using OptionalDevice = const std::optional<Device>&;

// To numbers.

absl::StatusOr<Scalar> number_in(Context& context, const Value& value) {
  if (value.is_tensor()) {
    SCONCE_ASSIGN_OR_RETURN(const Tensor plain, real_values(context, value.as_tensor()));
    return Unbox<Tensor>::accepts(plain) ? prim::item(context, plain) : wrong_arguments();
  }
  if (!value.is_number()) return wrong_arguments();
  return value.as_scalar();
}

absl::StatusOr<Scalar> real_number_in(Context& context, const Value& value) {
  SCONCE_ASSIGN_OR_RETURN(const Scalar number, number_in(context, value));
  SCONCE_REQUIRE(number.imag() == 0, Value(number), " is not a real number");
  return number;
}

absl::StatusOr<bool> to_bool(Context& context, const Value& value) {
  SCONCE_ASSIGN_OR_RETURN(const Scalar number, number_in(context, value));
  return number.to_bool();
}

absl::StatusOr<int64_t> to_int(Context& context, const Value& value) {
  if (value.is_string()) {
    int64_t parsed = 0;
    SCONCE_REQUIRE(absl::SimpleAtoi(to_absl(value.as_string()), &parsed),
                   "ValueError: invalid literal for int(): '", value, "'");
    return parsed;
  }
  SCONCE_ASSIGN_OR_RETURN(const Scalar number, real_number_in(context, value));
  SCONCE_REQUIRE(
      !value.is_tensor() || number.to_int() != INT64_MIN || number.to_double() == -0x1p63,
      Value(number), " does not fit an int");
  return number.to_int();
}

absl::StatusOr<double> to_float(Context& context, const Value& value) {
  if (value.is_string()) {
    double parsed = 0;
    SCONCE_REQUIRE(absl::SimpleAtod(to_absl(value.as_string()), &parsed),
                   "ValueError: could not convert string to float: '", value, "'");
    return parsed;
  }
  SCONCE_ASSIGN_OR_RETURN(const Scalar number, real_number_in(context, value));
  return number.to_double();
}

absl::StatusOr<Scalar> to_complex(Context& context, const Value& value) {
  SCONCE_ASSIGN_OR_RETURN(const Scalar number, number_in(context, value));
  return Scalar::complex(number.to_double(), number.imag());
}

absl::StatusOr<Scalar> complex_of_parts(Context& context, const Value& real, const Value& imag) {
  SCONCE_ASSIGN_OR_RETURN(const double x, to_float(context, real));
  SCONCE_ASSIGN_OR_RETURN(const double y, to_float(context, imag));
  return Scalar::complex(x, y);
}

// A tensor that is passed where a number is wanted.
template <auto kConvert>
auto implicitly(Context& context, const Value& value) -> decltype(kConvert(context, value)) {
  SCONCE_REQUIRE(!value.is_tensor() || value.as_tensor().dim() == 0, value,
                 " cannot stand for a number; only a 0-dimensional tensor can");
  return kConvert(context, value);
}

absl::StatusOr<int64_t> exact_int(Context& context, const Value& value) {
  SCONCE_REQUIRE(!value.is_tensor() || is_integer(value.as_tensor().dtype()), value,
                 " cannot stand for an int");
  return to_int(context, value);
}

absl::StatusOr<std::string> text_at_width(Context& context, const AnyTensor& x,
                                          OptionalTensor dense, int64_t line) {
  SCONCE_REQUIRE(!dense || dense->sizes() == x.sizes(), *dense, " cannot hold the elements of ", x);
  return tensor_text(context, x, dense.value_or(Tensor()), line);
}

// Tensors to lists.

// Also counts lists that hold nothing, of which an empty tensor can have any number.
absl::Status check_list_sizes(Ints sizes) {
  double count = 1;
  for (const int64_t size : sizes) {
    SCONCE_RETURN_IF_ERROR(check_length(count *= static_cast<double>(size), kMaxListLength));
  }
  return absl::OkStatus();
}

Value nest(const Tensor& host, int64_t dim, const ir::TypePtr& type, int64_t& position) {
  if (dim == host.dim()) {
    const auto* bytes = static_cast<const char*>(host.raw_data());
    return Scalar::load(host.dtype(), bytes + position++ * element_size(host.dtype()));
  }
  std::vector<Value> items(host.size(dim));
  for (Value& item : items) item = nest(host, dim + 1, type->children[0], position);
  return ir::make_list(type->children[0], std::move(items));
}

ir::TypeKind kind_of_elements(DType dtype) {
  if (dtype == DType::kBool) return ir::TypeKind::kBool;
  if (is_complex(dtype)) return ir::TypeKind::kComplex;
  return is_floating(dtype) ? ir::TypeKind::kFloat : ir::TypeKind::kInt;
}

absl::StatusOr<Value> to_list(Context& context, const Tensor& x, int64_t depth,
                              std::string_view element) {
  ir::TypePtr type = ir::simple_type(kind_of_elements(x.dtype()));
  SCONCE_REQUIRE(depth == x.dim() && to_string(*type) == element && has_arithmetic(x.dtype()), x,
                 " does not match its annotation: ", depth, " levels of lists of ", element);
  SCONCE_RETURN_IF_ERROR(check_list_sizes(x.sizes()));
  SCONCE_ASSIGN_OR_RETURN(const Tensor host, prim::read(context, x));
  for (int64_t d = 0; d < depth; ++d) type = ir::list_of(type);
  int64_t position = 0;
  return nest(host, 0, type, position);
}

absl::StatusOr<Value> to_int_list(Context& context, const Tensor& x) {
  return to_list(context, x, 1, "int");
}

// Numbers and lists to tensors.

absl::Status store(const Value& data, const Tensor& host, int64_t dim, int64_t& position) {
  if (dim == host.dim()) {
    SCONCE_REQUIRE(data.is_number(), "a tensor is made of numbers, not of ", data);
    SCONCE_REQUIRE(!data.is_complex() || is_complex(host.dtype()), data, " does not fit ",
                   host.dtype());
    auto* bytes = static_cast<char*>(host.raw_data());
    data.as_scalar().store(host.dtype(), bytes + position++ * element_size(host.dtype()));
    return absl::OkStatus();
  }
  SCONCE_REQUIRE(data.is_list() && std::ssize(data.items()) == host.size(dim),
                 "expected a list of length ", host.size(dim), " at dimension ", dim, ", not ",
                 data);
  for (const Value& item : data.items())
    SCONCE_RETURN_IF_ERROR(store(item, host, dim + 1, position));
  return absl::OkStatus();
}

// `first` is the first number, or else an empty list, which has only its type to go by.
DType natural_dtype(const Value& first) {
  if (!first.is_list()) return default_dtype(first.as_scalar());
  const ir::Type* type = first.as_list()->element_type.get();
  while (type != nullptr && type->kind == ir::TypeKind::kList) type = type->children[0].get();
  for (const DType dtype : {DType::kBool, DType::kInt64, DType::kComplex64}) {
    if (type != nullptr && type->kind == kind_of_elements(dtype)) return dtype;
  }
  return default_dtype();
}

absl::StatusOr<Tensor> as_tensor(Context& context, const Value& data, OptionalDType dtype,
                                 OptionalDevice device) {
  Shape sizes;
  const Value* first = &data;
  while (first->is_list() && sizes.size() <= kMaxRank) {
    sizes.push_back(std::ssize(first->items()));
    if (sizes.back() == 0) break;
    first = first->items().data();
  }
  SCONCE_RETURN_IF_ERROR(check_list_sizes(sizes));
  const DType chosen = dtype.value_or(natural_dtype(*first));
  SCONCE_REQUIRE(has_arithmetic(chosen) && !is_quantized(chosen),
                 "numbers cannot make a tensor of ", chosen);
  SCONCE_ASSIGN_OR_RETURN(const Tensor host, prim::empty(context, sizes, chosen, Device::cpu()));
  int64_t position = 0;
  SCONCE_RETURN_IF_ERROR(store(data, host, 0, position));
  return prim::to_device(context, host, device.value_or(Device::cpu()));
}

absl::StatusOr<Tensor> tensor(Context& context, const Value& data, OptionalDType dtype,
                              OptionalDevice device, bool requires_grad) {
  SCONCE_ASSIGN_OR_RETURN(Tensor made, as_tensor(context, data, dtype, device));
  SCONCE_RETURN_IF_ERROR(mark_leaf(made, requires_grad));
  return made;
}

absl::StatusOr<Tensor> convert_tensor(Context& context, const Tensor& x, OptionalDType dtype,
                                      OptionalDevice device) {
  SCONCE_ASSIGN_OR_RETURN(const Tensor cast, prim::to_dtype(context, x, dtype.value_or(x.dtype())));
  return prim::to_device(context, cast, device.value_or(x.device()));
}

absl::StatusOr<Tensor> number_to_tensor(Scalar number) {
  return Tensor::full({}, number, number.dtype());
}

absl::StatusOr<Tensor> int_list_to_tensor(Context& context, const Value& list) {
  return as_tensor(context, list, DType::kInt32, std::nullopt);
}

absl::StatusOr<Tensor> shape_as_tensor(AnyTensor x) {
  return Tensor::copy_of(x.sizes().data(), x.dim(), {x.dim()}, DType::kInt64);
}

#define SCONCE_PLACE "*, ScalarType? dtype=None, Device? device=None"

constexpr OpDef kOps[] = {
    define_op<number_in>("aten::item(Tensor self) -> Scalar"),
    define_alias("aten::_local_scalar_dense", "aten::item"),
    define_op<to_bool>("aten::Bool(Union(Tensor, Scalar, bool) a) -> bool"),
    define_op<to_bool>("aten::is_nonzero(Tensor self) -> bool"),
    define_op<to_int>("aten::Int(Union(Tensor, Scalar, bool, str) a) -> int"),
    define_op<to_float>("aten::Float(Union(Tensor, Scalar, bool, str) a) -> float"),
    define_op<to_complex>("aten::Complex(Union(Tensor, Scalar, bool) a) -> complex"),
    define_op<complex_of_parts>("aten::Complex.parts(Union(Tensor, Scalar, bool) x, Union(Tensor, "
                                "Scalar, bool) y) -> complex"),
    define_op<implicitly<exact_int>>("aten::IntImplicit(Tensor a) -> int"),
    define_op<implicitly<to_float>>("aten::FloatImplicit(Tensor a) -> float"),
    define_op<implicitly<to_complex>>("aten::ComplexImplicit(Tensor a) -> complex"),
    define_op<implicitly<number_in>>("aten::ScalarImplicit(Tensor a) -> Scalar"),
    define_op<text_of>("aten::str(Any elem) -> str"),
    define_op<text_at_width>("sconce::tensor_text(Tensor self, Tensor? dense, int line) -> str"),

    define_op<to_list>("prim::tolist(Tensor self, int depth, str element) -> Any"),
    define_op<to_int_list>("aten::_tensor_to_list(Tensor self) -> int[]"),

    define_op<tensor>("aten::tensor.number(Union(Scalar, bool) t, " SCONCE_PLACE
                      ", bool requires_grad=False) -> Tensor"),
    define_op<tensor>("aten::tensor(t[] data, " SCONCE_PLACE
                      ", bool requires_grad=False) -> Tensor"),
    define_op<convert_tensor>("aten::as_tensor(Tensor(a) data, " SCONCE_PLACE ") -> Tensor(a)"),
    define_op<as_tensor>("aten::as_tensor.number(Union(Scalar, bool) t, " SCONCE_PLACE
                         ") -> Tensor"),
    define_op<as_tensor>("aten::as_tensor.list(t[] data, " SCONCE_PLACE ") -> Tensor"),
    define_op<number_to_tensor>("prim::NumToTensor(Union(Scalar, bool) a) -> Tensor"),
    define_op<int_list_to_tensor>("aten::_list_to_tensor(int[] self) -> Tensor"),
    define_op<shape_as_tensor>("aten::_shape_as_tensor(Tensor self) -> Tensor"),
};

}  // namespace

OpDefs conversion_ops() { return kOps; }

}  // namespace sconce::ops
