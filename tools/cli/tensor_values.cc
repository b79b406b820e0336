#include "sconce/tools/cli/tensor_values.h"

#include <algorithm>
#include <cmath>

#include "sconce/devices/prim/copy.h"
#include "sconce/devices/status.h"
#include "sconce/runtime/ops/table/operator_call.h"

namespace sconce::cli {
namespace {

// In the spellings of to_json too.
std::optional<Scalar> number_in(const Value& value) {
  if (value.is_number()) return value.as_scalar();
  const std::string_view text = value.as_string();
  if (text == "nan") return NAN;
  if (text == "inf" || text == "-inf") return text == "inf" ? INFINITY : -INFINITY;
  const auto part = [&value](const char* name) {
    return value.find(name) == nullptr ? std::nullopt : number_in(*value.find(name));
  };
  const std::optional<Scalar> real = part("real");
  const std::optional<Scalar> imag = part("imag");
  if (!real || !imag) return std::nullopt;
  return Scalar::complex(real->to_double(), imag->to_double());
}

absl::Status flatten(const Value& nested, Ints sizes, std::vector<Scalar>& numbers) {
  if (sizes.empty()) {
    const std::optional<Scalar> number = number_in(nested);
    SCONCE_REQUIRE(number, "a tensor holds numbers, not ", nested.is_string() ? "the string " : "",
                   to_string(nested).substr(0, 80));
    numbers.push_back(*number);
    return absl::OkStatus();
  }
  SCONCE_REQUIRE(nested.is_list() && std::ssize(nested.items()) == sizes[0],
                 "the rows of a tensor must be equally long, but ", to_string(nested).substr(0, 80),
                 " is no list of ", sizes[0]);
  for (const Value& item : nested.items()) {
    SCONCE_RETURN_IF_ERROR(flatten(item, sizes.subspan(1), numbers));
  }
  return absl::OkStatus();
}

DType inferred_dtype(const std::vector<Scalar>& numbers) {
  const auto has = [&numbers](DType dtype) {
    return std::any_of(numbers.begin(), numbers.end(),
                       [dtype](const Scalar& number) { return number.dtype() == dtype; });
  };
  if (has(DType::kComplex128)) return DType::kComplex64;
  if (numbers.empty() || has(DType::kFloat64)) return DType::kFloat32;
  return has(DType::kInt64) ? DType::kInt64 : DType::kBool;
}

// A float may be rounded, but nothing may be cut off, wrap around or overflow.
bool is_kept(Scalar given, Scalar stored) {
  if (given.imag() != 0 && !stored.is_complex()) return false;
  if (stored.is_int() || stored.is_bool()) {
    return stored.to_int() == given.to_int() && stored.to_double() == given.to_double();
  }
  return std::isfinite(stored.to_double()) == std::isfinite(given.to_double());
}

void* address_of(const Tensor& plain, int64_t index) {
  return static_cast<char*>(plain.raw_data()) + index * element_size(plain.dtype());
}

}  // namespace

absl::StatusOr<Tensor> tensor_from_values(const Value& nested, std::optional<DType> dtype) {
  Shape sizes;
  for (const Value* level = &nested; level->is_list(); level = level->items().data()) {
    sizes.push_back(std::ssize(level->items()));
    if (sizes.back() == 0) break;
  }
  std::vector<Scalar> numbers;
  SCONCE_RETURN_IF_ERROR(flatten(nested, sizes, numbers));
  const DType chosen = dtype.value_or(inferred_dtype(numbers));
  SCONCE_REQUIRE(has_arithmetic(chosen) && !is_quantized(chosen), "a tensor of ", chosen,
                 " must come from a file");
  SCONCE_ASSIGN_OR_RETURN(Tensor tensor, Tensor::empty(sizes, chosen));
  for (int64_t i = 0; i < tensor.numel(); ++i) {
    numbers[i].store(chosen, address_of(tensor, i));
    SCONCE_REQUIRE(is_kept(numbers[i], element_at(tensor, i)), chosen, " cannot hold ",
                   Value(numbers[i]), ". Choose another dtype, as in '[1.5]:float64'");
  }
  return tensor;
}

absl::StatusOr<Tensor> tensor_from_fields(const Value& fields) {
  const Value* name = fields.find("dtype");
  const Value* shape = fields.find("shape");
  const Value* values = fields.find("values");
  const std::optional<DType> dtype = dtype_from_name(name == nullptr ? "" : name->as_string());
  SCONCE_REQUIRE(dtype && values != nullptr,
                 R"(write a tensor as a list, or as {"dtype": "float32", "values": [1, 2]})");
  SCONCE_ASSIGN_OR_RETURN(const Tensor tensor, tensor_from_values(*values, dtype));
  if (shape == nullptr) return tensor;
  SCONCE_REQUIRE(shape->is_list(), "the shape must be a list of sizes");
  Shape sizes;
  for (const Value& size : shape->items()) sizes.push_back(size.is_int() ? size.as_int() : -2);
  SCONCE_REQUIRE(tensor.dim() == 1 || tensor.numel() == 0 || tensor.sizes() == Ints(sizes),
                 "the values have the shape ", tensor.sizes(), ", not ", *shape);
  Context context;
  return prim::reshape(context, tensor, sizes);
}

absl::StatusOr<Tensor> plain_tensor(const Tensor& tensor) {
  Value plain = tensor;
  if (tensor.is_sparse() || is_quantized(tensor.dtype())) {
    const char* name = tensor.is_sparse() ? "aten::to_dense" : "aten::dequantize";
    SCONCE_ASSIGN_OR_RETURN(plain, internal::call_operator(name, {plain}));
  }
  SCONCE_REQUIRE(has_arithmetic(plain.as_tensor().dtype()), "the values of ", tensor,
                 " cannot be shown; write them to a .pt file");
  Context context;
  return prim::read(context, plain.as_tensor());
}

Scalar element_at(const Tensor& plain, int64_t index) {
  return Scalar::load(plain.dtype(), address_of(plain, index));
}

}  // namespace sconce::cli
