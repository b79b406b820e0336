#include "sconce/ir/value.h"

#include <cstring>
#include <new>

#include "sconce/ir/containers.h"

namespace sconce {
namespace {

template <typename T>
struct Box final : RefCounted {
  explicit Box(T content) : content(std::move(content)) {}
  const T content;
};

}  // namespace

Value::Value(Kind kind, RefCounted* boxed) : kind_(kind), boxed_(boxed) { boxed->add_ref(); }

Value::Value(Scalar number) : Value() {
  if (number.is_complex()) {
    *this = Value(Kind::kComplex, new Box<Scalar>(number));
  } else if (number.is_float()) {
    *this = number.to_double();
  } else {
    *this = number.is_bool() ? Value(number.to_bool()) : Value(number.to_int());
  }
}

Value::Value(Tensor tensor) : Value() {
  if (!tensor.defined()) return;
  kind_ = Kind::kTensor;
  new (&tensor_) Tensor(std::move(tensor));
}

Value::Value(std::string text) : Value(Kind::kString, new Box<std::string>(std::move(text))) {}
Value::Value(const Ref<ir::List>& list) : Value(Kind::kList, list.get()) {}
Value::Value(const Ref<ir::Tuple>& tuple) : Value(Kind::kTuple, tuple.get()) {}
Value::Value(const Ref<ir::Dict>& dict) : Value(Kind::kDict, dict.get()) {}
Value::Value(const Ref<ir::Object>& object) : Value(Kind::kObject, object.get()) {}
Value::Value(const Ref<ir::EnumMember>& member) : Value(Kind::kEnum, member.get()) {}
Value::Value(const Ref<ir::Future>& future) : Value(Kind::kFuture, future.get()) {}

Value Value::list(std::vector<Value> items) { return ir::make_list(nullptr, std::move(items)); }

Value Value::tuple(std::vector<Value> items) {
  const Ref<ir::Tuple> tuple = make_ref<ir::Tuple>();
  tuple->items = std::move(items);
  return tuple;
}

Value Value::dict(std::vector<std::pair<Value, Value>> entries) {
  const Ref<ir::Dict> dict = make_ref<ir::Dict>();
  for (auto& [key, value] : entries) dict->set(std::move(key), std::move(value));
  return dict;
}

Value::Value(const Value& other) : kind_(other.kind_) {
  if (kind_ == Kind::kTensor) {
    new (&tensor_) Tensor(other.tensor_);
    return;
  }
  std::memcpy(&bits_, &other.bits_, sizeof bits_);
  if (kind_ > Kind::kTensor) boxed_->add_ref();
}

Value::Value(Value&& other) noexcept : kind_(std::exchange(other.kind_, Kind::kNone)) {
  if (kind_ == Kind::kTensor) {
    new (&tensor_) Tensor(std::move(other.tensor_));
  } else {
    std::memcpy(&bits_, &other.bits_, sizeof bits_);
  }
}

Value& Value::operator=(const Value& other) { return *this = Value(other); }

Value& Value::operator=(Value&& other) noexcept {
  Value taken(std::move(other));  // `other` may belong to what this value is about to release.
  this->~Value();
  new (this) Value(std::move(taken));
  return *this;
}

void Value::release() {
  if (kind_ == Kind::kTensor) {
    tensor_.~Tensor();
  } else {
    boxed_->drop_ref();
  }
}

const Tensor& Value::undefined_tensor() {
  static const Tensor undefined;
  return undefined;
}

Scalar Value::as_scalar() const {
  if (is_complex()) return static_cast<const Box<Scalar>*>(boxed_)->content;
  if (is_float()) return real_;
  return is_bool() ? Scalar(as_bool()) : Scalar(as_int());
}

std::string_view Value::as_string() const {
  if (!is_string()) return {};
  return static_cast<const Box<std::string>*>(boxed_)->content;
}

ir::List* Value::as_list() const { return is_list() ? static_cast<ir::List*>(boxed_) : nullptr; }
ir::Dict* Value::as_dict() const { return is_dict() ? static_cast<ir::Dict*>(boxed_) : nullptr; }

ir::Tuple* Value::as_tuple() const {
  return is_tuple() ? static_cast<ir::Tuple*>(boxed_) : nullptr;
}

ir::Object* Value::as_object() const {
  return is_object() ? static_cast<ir::Object*>(boxed_) : nullptr;
}

ir::EnumMember* Value::as_enum() const {
  return kind_ == Kind::kEnum ? static_cast<ir::EnumMember*>(boxed_) : nullptr;
}

ir::Future* Value::as_future() const {
  return kind_ == Kind::kFuture ? static_cast<ir::Future*>(boxed_) : nullptr;
}

const void* Value::identity() const {
  if (is_tensor()) return tensor_.impl();
  return kind_ > Kind::kTensor ? boxed_ : nullptr;
}

absl::Span<const Value> Value::items() const {
  if (is_list()) return as_list()->items;
  if (is_tuple()) return as_tuple()->items;
  return {};
}

absl::Span<const std::pair<Value, Value>> Value::entries() const {
  if (is_dict()) return as_dict()->entries();
  return {};
}

const Value* Value::find(const Value& key) const {
  if (is_dict()) return as_dict()->find(key);
  const ir::Type* type = is_object() ? as_object()->type.get() : nullptr;
  if (is_tuple()) type = as_tuple()->named_type.get();
  const int at = type == nullptr ? -1 : type->find_field(key.as_string());
  if (at < 0) return nullptr;
  return is_object() ? &as_object()->slots[at] : &items()[at];
}

bool Value::is_same(const Value& other) const {
  if (kind_ != other.kind_) return false;
  switch (kind_) {
    case Kind::kNone:
      return true;
    case Kind::kBool:
    case Kind::kInt:
      return bits_ == other.bits_;
    case Kind::kFloat:
    case Kind::kComplex:
      return as_scalar().to_double() == other.as_scalar().to_double() &&
             as_scalar().imag() == other.as_scalar().imag();
    case Kind::kDevice:
      return device_ == other.device_;
    case Kind::kString:
      return as_string() == other.as_string();
    case Kind::kEnum:
      return as_enum()->name == other.as_enum()->name &&
             same_type(*as_enum()->type, *other.as_enum()->type);
    default:
      return identity() == other.identity();
  }
}

}  // namespace sconce
