#include "sconce/runtime/ops/unbox.h"

#include <algorithm>

#include "sconce/devices/status.h"
#include "sconce/ir/containers.h"

namespace sconce::ops {
namespace {

constexpr char kWrongArguments[] = "it does not take these arguments";

bool is_list_of(const Value& value, Acceptor accepts) {
  return value.is_list() && std::all_of(value.items().begin(), value.items().end(), accepts);
}

}  // namespace

bool Unbox<Tensor>::accepts(const Value& value) {
  return value.is_tensor() && !value.as_tensor().impl()->encoding &&
         !is_quantized(value.as_tensor().dtype());
}
const Tensor& Unbox<Tensor>::get(const Value& value) { return value.as_tensor(); }

bool Unbox<AnyTensor>::accepts(const Value& value) { return value.is_tensor(); }
AnyTensor Unbox<AnyTensor>::get(const Value& value) { return {value.as_tensor()}; }

bool Unbox<Expr>::accepts(const Value& value) {
  return value.is_number() || Unbox<Tensor>::accepts(value);
}
Expr Unbox<Expr>::get(const Value& value) {
  return value.is_tensor() ? Expr(value.as_tensor()) : Expr(value.as_scalar());
}

bool Unbox<int64_t>::accepts(const Value& value) { return value.is_int(); }
int64_t Unbox<int64_t>::get(const Value& value) { return value.as_int(); }

bool Unbox<DType>::accepts(const Value& value) {
  return value.is_int() && dtype_from_code(value.as_int());
}
DType Unbox<DType>::get(const Value& value) { return static_cast<DType>(value.as_int()); }

bool Unbox<Layout>::accepts(const Value& value) {
  constexpr int64_t kMkldnn = 3;
  const int64_t code = value.as_int();
  return value.is_int() && code >= 0 && code <= static_cast<int64_t>(Layout::kSparseBsc) &&
         code != kMkldnn;
}
Layout Unbox<Layout>::get(const Value& value) { return static_cast<Layout>(value.as_int()); }

bool Unbox<MemoryFormat>::accepts(const Value& value) {
  return value.is_int() && value.as_int() >= 0 &&
         value.as_int() <= static_cast<int64_t>(MemoryFormat::kChannelsLast3d);
}
MemoryFormat Unbox<MemoryFormat>::get(const Value& value) {
  return static_cast<MemoryFormat>(value.as_int());
}

bool Unbox<double>::accepts(const Value& value) { return value.is_number() && !value.is_complex(); }
double Unbox<double>::get(const Value& value) { return value.as_scalar().to_double(); }

bool Unbox<bool>::accepts(const Value& value) { return value.is_bool(); }
bool Unbox<bool>::get(const Value& value) { return value.as_bool(); }

bool Unbox<Scalar>::accepts(const Value& value) { return value.is_number(); }
Scalar Unbox<Scalar>::get(const Value& value) { return value.as_scalar(); }

bool Unbox<std::string_view>::accepts(const Value& value) { return value.is_string(); }
std::string_view Unbox<std::string_view>::get(const Value& value) { return value.as_string(); }

bool Unbox<Device>::accepts(const Value& value) { return value.is_device(); }
Device Unbox<Device>::get(const Value& value) { return value.as_device(); }

bool Unbox<Shape>::accepts(const Value& value) {
  return is_list_of(value, Unbox<int64_t>::accepts);
}
Shape Unbox<Shape>::get(const Value& value) {
  Shape numbers;
  for (const Value& item : value.items()) numbers.push_back(item.as_int());
  return numbers;
}

bool Unbox<Tensors>::accepts(const Value& value) {
  return is_list_of(value, Unbox<Tensor>::accepts);
}
std::vector<Tensor> Unbox<Tensors>::get(const Value& value) {
  std::vector<Tensor> tensors;
  tensors.reserve(value.items().size());
  for (const Value& item : value.items()) tensors.push_back(item.as_tensor());
  return tensors;
}

bool Unbox<OptionalTensors>::accepts(const Value& value) {
  return is_list_of(value, Unbox<std::optional<Tensor>>::accepts);
}
OptionalTensors Unbox<OptionalTensors>::get(const Value& value) {
  return {Unbox<Tensors>::get(value)};
}

bool Unbox<std::vector<double>>::accepts(const Value& value) {
  return is_list_of(value, Unbox<double>::accepts);
}
std::vector<double> Unbox<std::vector<double>>::get(const Value& value) {
  std::vector<double> numbers;
  for (const Value& item : value.items()) numbers.push_back(Unbox<double>::get(item));
  return numbers;
}

bool Unbox<ir::List>::accepts(const Value& value) { return value.is_list(); }
ir::List& Unbox<ir::List>::get(const Value& value) { return *value.as_list(); }

bool Unbox<ir::Dict>::accepts(const Value& value) { return value.is_dict(); }
ir::Dict& Unbox<ir::Dict>::get(const Value& value) { return *value.as_dict(); }

bool Unbox<Value>::accepts(const Value& value) { return true; }
const Value& Unbox<Value>::get(const Value& value) { return value; }

bool accepts_arguments(const Call& call, const Acceptor* acceptors) {
  for (size_t i = 0; acceptors[i] != nullptr; ++i) {
    if (i >= call.arguments.size() || !acceptors[i](*call.arguments[i])) return false;
  }
  return true;
}

absl::Status wrong_arguments() { return absl::InvalidArgumentError(kWrongArguments); }

bool is_wrong_arguments(const absl::Status& status) { return status.message() == kWrongArguments; }

}  // namespace sconce::ops
