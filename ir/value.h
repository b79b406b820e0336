#ifndef SCONCE_IR_VALUE_H_
#define SCONCE_IR_VALUE_H_

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "sconce/devices/tensor.h"

namespace sconce {

namespace ir {
struct List;
struct Tuple;
class Dict;
struct Object;
struct EnumMember;
struct Future;
}  // namespace ir

// Any value of a TorchScript program. Tensors, lists, dicts and objects are references, as in
// Python. Reading a value as a kind that it is not gives zero, false, or something empty or
// undefined, so test the kind where it is in doubt.
class Value {
 public:
  enum class Kind : uint8_t {
    kNone,
    kBool,
    kInt,
    kFloat,
    kDevice,
    kTensor,
    kComplex,
    kString,
    kList,
    kTuple,
    kDict,
    kObject,
    kEnum,
    kFuture,
  };

  // NOLINTBEGIN(google-explicit-constructor): arguments convert implicitly.
  Value() : bits_(0) {}
  Value(std::nullopt_t) : Value() {}
  template <std::integral T>
  Value(T number)
      : kind_(std::same_as<T, bool> ? Kind::kBool : Kind::kInt),
        bits_(static_cast<int64_t>(number)) {}
  Value(double number) : kind_(Kind::kFloat), real_(number) {}
  Value(Scalar number);
  Value(Device device) : kind_(Kind::kDevice), device_(device) {}
  Value(Tensor tensor);  // An undefined tensor gives None.
  Value(std::string text);
  Value(std::string_view text) : Value(std::string(text)) {}
  Value(const char* text) : Value(std::string(text)) {}
  // NOLINTEND(google-explicit-constructor)

  // A list or dict made here takes its element types from the parameter that it is passed to.
  static Value list(std::vector<Value> items);
  static Value tuple(std::vector<Value> items);
  static Value dict(std::vector<std::pair<Value, Value>> entries);

  Value(const Value& other);
  Value(Value&& other) noexcept;
  Value& operator=(const Value& other);
  Value& operator=(Value&& other) noexcept;
  ~Value() {
    if (kind_ >= Kind::kTensor) release();
  }

  Kind kind() const { return kind_; }
  bool is_none() const { return kind_ == Kind::kNone; }
  bool is_bool() const { return kind_ == Kind::kBool; }
  bool is_int() const { return kind_ == Kind::kInt; }
  bool is_float() const { return kind_ == Kind::kFloat; }
  bool is_complex() const { return kind_ == Kind::kComplex; }
  bool is_number() const { return is_int() || is_float() || is_bool() || is_complex(); }
  bool is_device() const { return kind_ == Kind::kDevice; }
  bool is_tensor() const { return kind_ == Kind::kTensor; }
  bool is_string() const { return kind_ == Kind::kString; }
  bool is_list() const { return kind_ == Kind::kList; }
  bool is_tuple() const { return kind_ == Kind::kTuple; }
  bool is_dict() const { return kind_ == Kind::kDict; }
  bool is_object() const { return kind_ == Kind::kObject; }

  bool as_bool() const { return is_bool() && bits_ != 0; }
  int64_t as_int() const { return is_int() ? bits_ : 0; }
  double as_float() const { return is_float() ? real_ : 0; }
  Scalar as_scalar() const;  // Any number.
  Device as_device() const { return is_device() ? device_ : Device(); }
  const Tensor& as_tensor() const { return is_tensor() ? tensor_ : undefined_tensor(); }
  std::string_view as_string() const;

  // The items of a list or tuple, or a dict's entries in order; valid until the container changes.
  absl::Span<const Value> items() const;
  absl::Span<const std::pair<Value, Value>> entries() const;

  // A dict's value for `key`, or a named tuple's or object's for the name `key`. Null if none.
  const Value* find(const Value& key) const;

  // Python's `is`: the same reference, or equal if this kind has no identity.
  bool is_same(const Value& other) const;

  // Internal: see containers.h. Each pointer is null for a value of another kind.
  // NOLINTBEGIN(google-explicit-constructor)
  Value(const Ref<ir::List>& list);
  Value(const Ref<ir::Tuple>& tuple);
  Value(const Ref<ir::Dict>& dict);
  Value(const Ref<ir::Object>& object);
  Value(const Ref<ir::EnumMember>& member);
  Value(const Ref<ir::Future>& future);
  // NOLINTEND(google-explicit-constructor)
  ir::List* as_list() const;
  ir::Tuple* as_tuple() const;
  ir::Dict* as_dict() const;
  ir::Object* as_object() const;
  ir::EnumMember* as_enum() const;
  ir::Future* as_future() const;
  const void* identity() const;  // What a reference points to, else null.

 private:
  Value(Kind kind, RefCounted* boxed);
  static const Tensor& undefined_tensor();
  void release();

  Kind kind_ = Kind::kNone;
  union {
    int64_t bits_;
    double real_;
    Device device_;
    Tensor tensor_;
    RefCounted* boxed_;
  };
};

// As TorchScript's str() and print() show it, but a tensor as its dtype and shape.
std::string to_string(const Value& value);

}  // namespace sconce

#endif  // SCONCE_IR_VALUE_H_
