// c10::IValue: any value that a method takes or gives.
#ifndef SCONCE_RUNTIME_TORCH_IVALUE_H_
#define SCONCE_RUNTIME_TORCH_IVALUE_H_

#include "sconce/runtime/torch/printing.h"
#include "sconce/runtime/torch/type.h"

namespace torch {
struct SCONCE_TORCH_TAG CustomClassHolder {
  virtual ~CustomClassHolder() = default;
};
}  // namespace torch

namespace torch::jit {
using torch::CustomClassHolder;
class Module;
}  // namespace torch::jit

namespace c10 {

class IValue;
template <typename T>
class SCONCE_TORCH_TAG List;
template <typename Key, typename Item>
class SCONCE_TORCH_TAG Dict;

namespace ivalue {

class Tuple;
class Object;

class ConstantString {
 public:
  explicit ConstantString(std::string text) : text_(std::move(text)) {}

  const std::string& string() const { return text_; }
  std::string_view string_view() const { return text_; }
  operator const std::string&() const { return text_; }  // NOLINT(google-explicit-constructor)
  friend std::ostream& operator<<(std::ostream& out, const ConstantString& s) {
    return out << s.text_;
  }

 private:
  std::string text_;
};

}  // namespace ivalue

namespace bridge {
struct Contents;
}  // namespace bridge

// Tensors, lists and dicts are references, which the program and the model share.
class IValue {
 public:
  IValue() = default;

  // NOLINTBEGIN(google-explicit-constructor): arguments convert implicitly.
  IValue(nullopt_t) {}
  IValue(const at::Tensor& tensor) : held_(tensor), is_undefined_tensor_(!tensor.defined()) {}
  IValue(const Scalar& number) : held_(bridge::handle_of(number)) {}
  template <typename T, std::enable_if_t<std::is_arithmetic_v<T>, int> = 0>
  IValue(T number) : IValue(Scalar(number)) {}
  template <typename T>
  IValue(std::complex<T> number) : IValue(Scalar(number)) {}
  IValue(ScalarType type) : IValue(static_cast<int64_t>(type)) {}
  IValue(Layout layout) : IValue(static_cast<int64_t>(layout)) {}
  IValue(MemoryFormat format) : IValue(static_cast<int64_t>(format)) {}
  IValue(const Device& device) : held_(device.handle()) {}
  IValue(std::string_view text) : IValue(bridge::Handle::text(text)) {}
  IValue(const std::string& text) : IValue(std::string_view(text)) {}
  IValue(const char* text) : IValue(std::string_view(text)) {}
  IValue(const intrusive_ptr<ivalue::ConstantString>& text) : IValue(text->string()) {}
  template <typename T,
            std::enable_if_t<std::is_convertible_v<T*, torch::CustomClassHolder*>, int> = 0>
  IValue(const intrusive_ptr<T>& instance);  // See custom_class.h.
  IValue(const intrusive_ptr<ivalue::Tuple>& tuple);
  IValue(const intrusive_ptr<ivalue::Object>& object);

  template <typename T>
  IValue(const optional<T>& value) : IValue(value ? IValue(*value) : IValue()) {}
  template <typename... Items>
  IValue(const std::tuple<Items...>& items);
  template <typename T>
  IValue(const List<T>& list) : IValue(list.ivalue()) {}
  template <typename T>
  IValue(const std::vector<T>& items) : IValue(List<T>::of(items)) {}
  template <typename T>
  IValue(ArrayRef<T> items) : IValue(List<T>::of(items)) {}
  template <typename T, size_t kSize>
  IValue(const std::array<T, kSize>& items) : IValue(List<T>::of(items)) {}
  template <typename Key, typename Item>
  IValue(const Dict<Key, Item>& dict) : IValue(dict.ivalue()) {}
  template <typename Key, typename Item>
  IValue(const std::unordered_map<Key, Item>& entries) : IValue(Dict<Key, Item>()) {
    for (const auto& [key, item] : entries) Dict<Key, Item>::view(*this).insert(key, item);
  }
  // NOLINTEND(google-explicit-constructor)

  bool isNone() const { return is(SCONCE_KIND_NONE); }
  bool isBool() const { return is(SCONCE_KIND_BOOL); }
  bool isInt() const { return is(SCONCE_KIND_INT); }
  bool isDouble() const { return is(SCONCE_KIND_FLOAT); }
  bool isComplexDouble() const { return is(SCONCE_KIND_COMPLEX); }
  bool isScalar() const { return isBool() || isInt() || isDouble() || isComplexDouble(); }
  bool isDevice() const { return is(SCONCE_KIND_DEVICE); }
  bool isTensor() const { return is(SCONCE_KIND_TENSOR); }
  bool isString() const { return is(SCONCE_KIND_STRING); }
  bool isTuple() const { return is(SCONCE_KIND_TUPLE); }
  bool isList() const { return is(SCONCE_KIND_LIST); }
  bool isGenericDict() const { return is(SCONCE_KIND_DICT); }
  bool isObject() const { return is(SCONCE_KIND_OBJECT); }
  bool isEnum() const { return is(SCONCE_KIND_ENUM); }
  bool isFuture() const { return is(SCONCE_KIND_FUTURE); }
  bool isBoolList() const { return is_list_of("bool"); }
  bool isIntList() const { return is_list_of("int"); }
  bool isDoubleList() const { return is_list_of("float"); }
  bool isTensorList() const { return is_list_of("Tensor"); }
  bool isOptionalTensorList() const { return is_list_of("Optional[Tensor]"); }
  bool isModule() const;
  bool isCustomClass() const {
    return isObject() && type()->str().rfind("__torch__.torch.classes.", 0) == 0;
  }
  bool isSameIdentity(const IValue& other) const {
    return sconce_value_is_same(handle().get(), other.handle().get());
  }

  std::string tagKind() const { return tag_of(kind()); }
  TypePtr type() const;

  // Each throws for a value of another kind. A reference lasts as long as the value, or as the
  // container that it came from holds it.

  bool toBool() const { return sconce_value_as_bool(expect(SCONCE_KIND_BOOL).get()); }
  int64_t toInt() const { return sconce_value_as_int(expect(SCONCE_KIND_INT).get()); }
  double toDouble() const { return sconce_value_as_float(expect(SCONCE_KIND_FLOAT).get()); }
  std::complex<double> toComplexDouble() const {
    return bridge::scalar_in(expect(SCONCE_KIND_COMPLEX)).toComplexDouble();
  }
  Scalar toScalar() const { return bridge::scalar_in(handle()); }
  ScalarType toScalarType() const { return static_cast<ScalarType>(toInt()); }
  Device toDevice() const { return Device(expect(SCONCE_KIND_DEVICE)); }

  const at::Tensor& toTensor() const& {
    expect(SCONCE_KIND_TENSOR);
    return held_;
  }
  at::Tensor& toTensor() & { return const_cast<at::Tensor&>(std::as_const(*this).toTensor()); }
  at::Tensor toTensor() && { return std::move(toTensor()); }

  intrusive_ptr<ivalue::ConstantString> toString() const;
  const std::string& toStringRef() const { return toString()->string(); }
  std::string_view toStringView() const { return toStringRef(); }

  intrusive_ptr<ivalue::Tuple> toTuple() const;
  ivalue::Tuple& toTupleRef() const { return *toTuple(); }
  intrusive_ptr<ivalue::Object> toObject() const;
  template <typename T>
  intrusive_ptr<T> toCustomClass() const;
  torch::jit::Module toModule() const;

  List<IValue> toList() const;
  ArrayRef<IValue> toListRef() const;
  List<bool> toBoolList() const;
  List<int64_t> toIntList() const;
  List<double> toDoubleList() const;
  List<at::Tensor> toTensorList() const;
  List<optional<at::Tensor>> toOptionalTensorList() const;
  std::vector<int64_t> toIntVector() const;
  std::vector<double> toDoubleVector() const;
  std::vector<at::Tensor> toTensorVector() const;
  Dict<IValue, IValue> toGenericDict() const;

  // Any type that an IValue can be made from.
  template <typename T>
  T to() const;
  template <typename T>
  optional<T> toOptional() const {
    return to<optional<T>>();
  }

  // Internal.
  explicit IValue(bridge::Handle handle);
  const bridge::Handle& handle() const { return held_.handle(); }
  bridge::Contents& contents() const { return *contents_; }
  IValue part(const SconceValue* borrowed) const;  // An item or a key of this container.
  const bridge::Handle& expect(SconceKind kind) const {
    TORCH_CHECK(is(kind), "Expected ", tag_of(kind), " but got ", tagKind());
    return handle();
  }

 private:
  static const char* tag_of(SconceKind kind) {
    constexpr const char* kTags[] = {
        "None",   "Bool",        "Int",   "Double",      "Device", "Tensor", "ComplexDouble",
        "String", "GenericList", "Tuple", "GenericDict", "Object", "Enum",   "Future"};
    return kind >= 0 && kind <= SCONCE_KIND_FUTURE ? kTags[kind] : "Unknown";
  }
  SconceKind kind() const { return is_undefined_tensor_ ? SCONCE_KIND_TENSOR : handle().kind(); }
  bool is(SconceKind wanted) const { return kind() == wanted; }
  bool is_list_of(const std::string& item) const {
    return isList() && type()->annotation_str() == "List[" + item + "]";
  }
  template <typename T>
  List<T> to_list_of(const char* item) const {
    TORCH_CHECK(is_list_of(item), "Expected List[", item, "] but got ", type()->annotation_str());
    return List<T>::view(*this);
  }

  at::Tensor held_;  // It holds a value of any kind, so that toTensor() has a tensor to refer to.
  std::shared_ptr<bridge::Contents> contents_;
  bool is_undefined_tensor_ = false;  // To a model it is None.
};

namespace bridge {

// The C++ objects that a string or a container lends out, made on first use. Copies of an IValue
// share them.
struct Contents {
  std::recursive_mutex mutex;
  intrusive_ptr<ivalue::ConstantString> string;
  intrusive_ptr<ivalue::Tuple> tuple;
  std::vector<IValue> items;
  std::unordered_map<const SconceValue*, IValue> parts;  // By where the container keeps them.
  std::shared_ptr<const torch::jit::Module> module;      // If it is a submodule.
  TypePtr declared_type;                                 // If the program made the container.
};

inline std::vector<const SconceValue*> pointers_to(const std::vector<IValue>& values) {
  std::vector<const SconceValue*> pointers;
  pointers.reserve(values.size());
  for (const IValue& value : values) pointers.push_back(value.handle().get());
  return pointers;
}

}  // namespace bridge

namespace ivalue {

struct TupleElements : std::vector<IValue> {
  std::vector<IValue> vec() const { return *this; }
  ArrayRef<IValue> asArrayRef() const { return {data(), size()}; }
};

class Tuple {
 public:
  static intrusive_ptr<Tuple> create(const std::vector<IValue>& items) {
    const std::vector<const SconceValue*> pointers = bridge::pointers_to(items);
    return IValue(bridge::Handle(sconce_tuple(pointers.data(), pointers.size()))).toTuple();
  }
  static intrusive_ptr<Tuple> create(const TupleElements& items) { return create(items.vec()); }
  static intrusive_ptr<Tuple> create(std::initializer_list<IValue> items) {
    return create(std::vector<IValue>(items));
  }
  template <typename... Items>
  static intrusive_ptr<Tuple> create(const Items&... items) {
    return create(std::vector<IValue>{IValue(items)...});
  }

  const TupleElements& elements() const { return elements_; }
  size_t size() const { return elements_.size(); }

  // Internal.
  explicit Tuple(bridge::Handle handle) : handle_(std::move(handle)) {
    for (size_t i = 0; i < handle_.size(); ++i) elements_.emplace_back(handle_.item(i));
  }
  const bridge::Handle& handle() const { return handle_; }

 private:
  bridge::Handle handle_;
  TupleElements elements_;
};

// An instance of a script class.
class Object {
 public:
  IValue getAttr(const std::string& name) const {
    const SconceValue* found = value_.handle().find(name);
    TORCH_CHECK(found != nullptr, this->name(), " has no attribute '", name, "'");
    return value_.part(found);
  }
  std::string name() const { return type()->annotation_str(); }
  TypePtr type() const { return value_.type(); }

  // Internal.
  explicit Object(IValue value) : value_(std::move(value)) {}
  const IValue& ivalue() const { return value_; }

 private:
  IValue value_;
};

}  // namespace ivalue

inline IValue::IValue(bridge::Handle handle) : held_(std::move(handle)) {
  if (held_.handle().kind() >= SCONCE_KIND_STRING) contents_ = std::make_shared<bridge::Contents>();
}

inline IValue::IValue(const intrusive_ptr<ivalue::Tuple>& tuple) : IValue(tuple->handle()) {
  contents_->tuple = tuple;
}

inline IValue::IValue(const intrusive_ptr<ivalue::Object>& object) : IValue(object->ivalue()) {}

template <typename... Items>
IValue::IValue(const std::tuple<Items...>& items)
    : IValue(std::apply(
          [](const Items&... each) { return ivalue::Tuple::create(std::vector<IValue>{each...}); },
          items)) {}

inline IValue IValue::part(const SconceValue* borrowed) const {
  if (sconce_value_kind(borrowed) < SCONCE_KIND_STRING)
    return IValue(bridge::Handle::share(borrowed));
  const std::lock_guard lock(contents_->mutex);
  IValue& kept = contents_->parts[borrowed];
  if (!sconce_value_is_same(kept.handle().get(), borrowed)) {
    kept = IValue(bridge::Handle::share(borrowed));
  }
  return kept;
}

inline bool IValue::isModule() const { return isObject() && contents_->module != nullptr; }

inline TypePtr IValue::type() const {
  if (isTensor()) return TensorType::get();
  if ((isList() || isGenericDict()) && contents_->declared_type) return contents_->declared_type;
  return bridge::type_named(bridge::Handle(sconce_value_type(handle().get())).string());
}

inline intrusive_ptr<ivalue::ConstantString> IValue::toString() const {
  const bridge::Handle& text = expect(SCONCE_KIND_STRING);
  const std::lock_guard lock(contents_->mutex);
  if (!contents_->string)
    contents_->string = std::make_shared<ivalue::ConstantString>(text.string());
  return contents_->string;
}

inline intrusive_ptr<ivalue::Tuple> IValue::toTuple() const {
  const bridge::Handle& tuple = expect(SCONCE_KIND_TUPLE);
  const std::lock_guard lock(contents_->mutex);
  if (!contents_->tuple) contents_->tuple = std::make_shared<ivalue::Tuple>(tuple);
  return contents_->tuple;
}

inline intrusive_ptr<ivalue::Object> IValue::toObject() const {
  expect(SCONCE_KIND_OBJECT);
  return std::make_shared<ivalue::Object>(*this);
}

inline ArrayRef<IValue> IValue::toListRef() const {
  const bridge::Handle& list = expect(SCONCE_KIND_LIST);
  const std::lock_guard lock(contents_->mutex);
  std::vector<IValue>& items = contents_->items;
  items.resize(list.size());
  for (size_t i = 0; i < items.size(); ++i) {
    const SconceValue* item = sconce_value_item(list.get(), i);
    if (!sconce_value_is_same(items[i].handle().get(), item)) items[i] = part(item);
  }
  return items;
}

namespace bridge {

inline void print(std::ostream& out, const Handle& value, int depth) {
  const SconceKind kind = value.kind();
  if (kind == SCONCE_KIND_TENSOR) {
    out << at::Tensor(value);
  } else if (kind < SCONCE_KIND_LIST || kind > SCONCE_KIND_DICT || depth > 32) {
    out << value.shown();  // It also ends a container that holds itself.
  } else {
    out << "[({"[kind - SCONCE_KIND_LIST];
    for (size_t i = 0; i < value.size(); ++i) {
      if (i > 0) out << ", ";
      if (kind == SCONCE_KIND_DICT) {
        print(out, value.key(i), depth + 1);
        out << ": ";
      }
      print(out, value.item(i), depth + 1);
    }
    if (kind == SCONCE_KIND_TUPLE && value.size() == 1) out << ',';
    out << "])}"[kind - SCONCE_KIND_LIST];
  }
}

}  // namespace bridge

inline std::ostream& operator<<(std::ostream& out, const IValue& value) {
  if (value.isTensor()) return out << value.toTensor();
  bridge::print(out, value.handle(), 0);
  return out;
}

}  // namespace c10

#endif  // SCONCE_RUNTIME_TORCH_IVALUE_H_
