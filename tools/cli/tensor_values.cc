#include "sconce/tools/cli/tensor_values.h"

#include <algorithm>

#include "sconce/devices/prim/copy.h"
#include "sconce/devices/status.h"
#include "sconce/runtime/operator_call.h"

namespace sconce::cli {
namespace {

absl::Status flatten(const Value& nested, Ints sizes, std::vector<Scalar>& numbers) {
  if (sizes.empty()) {
    SCONCE_REQUIRE(nested.is_number(), "a tensor holds numbers, not ", nested);
    numbers.push_back(nested.as_scalar());
    return absl::OkStatus();
  }
  SCONCE_REQUIRE(nested.is_list() && std::ssize(nested.items()) == sizes[0],
                 "the rows of a tensor must be equally long, but ", nested, " is no list of ",
                 sizes[0]);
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
  if (numbers.empty() || has(DType::kFloat64)) return DType::kFloat32;
  return has(DType::kInt64) ? DType::kInt64 : DType::kBool;
}

void* address_of(const Tensor& plain, int64_t index) {
  return static_cast<char*>(plain.raw_data()) + index * element_size(plain.dtype());
}

Value nest(const Tensor& plain, Ints sizes, int64_t& next) {
  if (sizes.empty()) return element_at(plain, next++);
  std::vector<Value> items;
  items.reserve(sizes[0]);
  for (int64_t i = 0; i < sizes[0]; ++i) items.push_back(nest(plain, sizes.subspan(1), next));
  return Value::list(std::move(items));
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
  for (int64_t i = 0; i < tensor.numel(); ++i) numbers[i].store(chosen, address_of(tensor, i));
  return tensor;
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

absl::StatusOr<Value> nested_values(const Tensor& tensor) {
  SCONCE_ASSIGN_OR_RETURN(const Tensor plain, plain_tensor(tensor));
  int64_t next = 0;
  return nest(plain, plain.sizes(), next);
}

}  // namespace sconce::cli
