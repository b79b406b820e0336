// c10::List and c10::Dict, and the conversions from an IValue to any C++ type.
#ifndef SCONCE_RUNTIME_TORCH_CONTAINERS_H_
#define SCONCE_RUNTIME_TORCH_CONTAINERS_H_

#include "sconce/runtime/torch/ivalue.h"

namespace c10 {
namespace bridge {

template <typename T, template <typename...> class Template>
inline constexpr bool kIs = false;
template <template <typename...> class Template, typename... Parameters>
inline constexpr bool kIs<Template<Parameters...>, Template> = true;

// Null where only the items can tell.
template <typename T>
TypePtr type_for() {
  if constexpr (std::is_same_v<T, bool>) return BoolType::get();
  if constexpr (std::is_integral_v<T>) return IntType::get();
  if constexpr (std::is_floating_point_v<T>) return FloatType::get();
  if constexpr (std::is_same_v<T, std::string>) return StringType::get();
  if constexpr (std::is_same_v<T, at::Tensor>) return TensorType::get();
  if constexpr (std::is_same_v<T, optional<at::Tensor>>)
    return OptionalType::create(TensorType::get());
  return nullptr;
}

template <typename T>
struct Number {
  explicit Number(T number) : number(number) {}
  operator T() const { return number; }  // NOLINT(google-explicit-constructor)
  T number;
};

// What list[i] gives: the item, and an assignment to it changes the list.
template <typename T>
class ListItem : public std::conditional_t<std::is_class_v<T>, T, Number<T>> {
  using Base = std::conditional_t<std::is_class_v<T>, T, Number<T>>;

 public:
  ListItem(const List<T>& list, size_t index) : Base(list.get(index)), list_(list), index_(index) {}
  ListItem(const ListItem&) = default;

  IValue get() const { return list_.item(index_); }
  void operator=(const T& item) && { list_.set(index_, item); }
  void operator=(const ListItem& item) && { list_.set(index_, item); }

 private:
  List<T> list_;
  size_t index_;
};

}  // namespace bridge

// A reference: copies are the same list, and so is what a model was given or gave.
template <typename T>
class SCONCE_TORCH_TAG List {
 public:
  using value_type = T;
  using size_type = size_t;

  List() : List(bridge::type_for<T>()) {}
  explicit List(const TypePtr& item_type) : value_(bridge::new_list()) {
    if (item_type) value_.contents().declared_type = ListType::create(item_type);
  }
  List(std::initializer_list<T> items) : List(of(items)) {}
  explicit List(ArrayRef<T> items) : List(of(items)) {}

  size_t size() const { return value_.handle().size(); }
  bool empty() const { return size() == 0; }
  T get(size_t index) const { return item(index).template to<T>(); }
  T extract(size_t index) const { return get(index); }
  bridge::ListItem<T> operator[](size_t index) const { return {*this, index}; }
  auto begin() const { return bridge::IndexIterator<List, T>(*this, 0); }
  auto end() const { return bridge::IndexIterator<List, T>(*this, size()); }
  std::vector<T> vec() const {
    std::vector<T> items;
    for (size_t i = 0; i < size(); ++i) items.push_back(get(i));
    return items;
  }
  TypePtr elementType() const { return value_.type()->containedTypes().at(0); }
  List copy() const { return of(vec()); }
  bool is(const List& other) const { return value_.isSameIdentity(other.value_); }

  void set(size_t index, const T& item) const {
    checked(index);
    bridge::check(sconce_list_set(value_.handle().get(), index, IValue(item).handle().get()));
  }
  void push_back(const T& item) const { value_.handle().append(IValue(item).handle().get()); }
  template <typename... Arguments>
  void emplace_back(Arguments&&... arguments) const {
    push_back(T(std::forward<Arguments>(arguments)...));
  }
  void append(const List& other) const {
    for (const T& item : other.vec()) push_back(item);
  }
  template <typename Iterator>
  Iterator erase(const Iterator& position) const {
    sconce_list_erase(value_.handle().get(), position.position());
    return position;
  }
  void pop_back() const { sconce_list_erase(value_.handle().get(), size() - 1); }
  void resize(size_t count, const T& filler = T()) const {
    while (size() > count) pop_back();
    while (size() < count) push_back(filler);
  }
  void clear() const {
    while (!empty()) pop_back();
  }
  void reserve(size_t /*count*/) const {}

  // Internal.
  template <typename Items>
  static List of(const Items& items) {
    List list;
    for (const T& item : items) list.push_back(item);
    return list;
  }
  static List view(const IValue& value) {
    value.expect(SCONCE_KIND_LIST);
    return List(value, View());
  }
  IValue item(size_t index) const { return value_.part(checked(index)); }
  const IValue& ivalue() const { return value_; }

 private:
  struct View {
    explicit View() = default;
  };
  List(IValue value, View) : value_(std::move(value)) {}

  const SconceValue* checked(size_t index) const {
    if (index >= size()) {
      throw std::out_of_range(str("index ", index, " is out of range for ", size(), " items"));
    }
    return sconce_value_item(value_.handle().get(), index);
  }

  IValue value_;
};

template <typename T>
std::ostream& operator<<(std::ostream& out, const List<T>& list) {
  return out << list.ivalue();
}

// A reference too. It keeps the order in which its keys came.
template <typename Key, typename Item>
class SCONCE_TORCH_TAG Dict {
 public:
  using key_type = Key;
  using mapped_type = Item;
  using size_type = size_t;

  class Entry {
   public:
    Key key() const { return key_.template to<Key>(); }
    Item value() const { return Dict::view(dict_).at(key()); }
    void setValue(const Item& item) const { Dict::view(dict_).insert_or_assign(key(), item); }

   protected:
    Entry(IValue dict, IValue key) : dict_(std::move(dict)), key_(std::move(key)) {}

    IValue dict_;
    IValue key_;
  };

  class iterator : Entry {
   public:
    using iterator_category = std::forward_iterator_tag;
    using value_type = Entry;
    using difference_type = std::ptrdiff_t;
    using pointer = const Entry*;
    using reference = const Entry&;

    const Entry& operator*() const { return *this; }
    const Entry* operator->() const { return this; }
    iterator& operator++() {
      const bridge::Handle& dict = this->dict_.handle();
      const SconceValue* item = sconce_value_find(dict.get(), this->key_.handle().get());
      // find() does not learn the position, and an erasure changes it.
      if (sconce_value_item(dict.get(), index_) != item) index_ = 0;
      while (sconce_value_item(dict.get(), index_) != item) ++index_;
      return *this = Dict::view(this->dict_).at_position(index_ + 1);
    }
    iterator operator++(int) {
      iterator before = *this;
      ++*this;
      return before;
    }
    bool operator==(const iterator& other) const { return item() == other.item(); }
    bool operator!=(const iterator& other) const { return item() != other.item(); }

   private:
    friend Dict;
    iterator(const IValue& dict, const IValue& key, size_t index)
        : Entry(dict, key), index_(index) {}
    const SconceValue* item() const {
      if (index_ == kEnd) return nullptr;
      return sconce_value_find(this->dict_.handle().get(), this->key_.handle().get());
    }

    size_t index_;
  };
  using const_iterator = iterator;

  Dict() : Dict(bridge::type_for<Key>(), bridge::type_for<Item>()) {}
  Dict(const TypePtr& key, const TypePtr& item) : value_(bridge::new_dict()) {
    if (key && item) value_.contents().declared_type = DictType::create(key, item);
  }

  size_t size() const { return value_.handle().size(); }
  bool empty() const { return size() == 0; }
  iterator begin() const { return at_position(0); }
  iterator end() const { return {value_, IValue(), kEnd}; }
  bool contains(const Key& key) const { return look_up(key) != nullptr; }
  iterator find(const Key& key) const { return contains(key) ? iterator(value_, key, 0) : end(); }
  Item at(const Key& key) const {
    const SconceValue* found = look_up(key);
    if (found == nullptr) throw std::out_of_range(str("the dict has no key ", IValue(key)));
    return value_.part(found).template to<Item>();
  }
  TypePtr keyType() const { return value_.type()->containedTypes().at(0); }
  TypePtr valueType() const { return value_.type()->containedTypes().at(1); }
  Dict copy() const {
    Dict other;
    for (const Entry& entry : *this) other.insert(entry.key(), entry.value());
    return other;
  }

  std::pair<iterator, bool> insert_or_assign(const Key& key, const Item& item) const {
    const bool is_new = !contains(key);
    bridge::check(sconce_dict_set(value_.handle().get(), IValue(key).handle().get(),
                                  IValue(item).handle().get()));
    return {find(key), is_new};
  }
  std::pair<iterator, bool> insert(const Key& key, const Item& item) const {
    return contains(key) ? std::pair(find(key), false) : insert_or_assign(key, item);
  }
  // These take whatever a key and an item can be made from, even explicitly.
  template <typename K, typename I,
            typename = std::enable_if_t<!std::is_convertible_v<const K&, Key> ||
                                        !std::is_convertible_v<const I&, Item>>>
  std::pair<iterator, bool> insert_or_assign(const K& key, const I& item) const {
    return insert_or_assign(Key(key), Item(item));
  }
  template <typename K, typename I,
            typename = std::enable_if_t<!std::is_convertible_v<const K&, Key> ||
                                        !std::is_convertible_v<const I&, Item>>>
  std::pair<iterator, bool> insert(const K& key, const I& item) const {
    return insert(Key(key), Item(item));
  }
  size_t erase(const Key& key) const {
    return sconce_dict_erase(value_.handle().get(), IValue(key).handle().get()) ? 1 : 0;
  }
  void erase(const iterator& position) const { erase(position->key()); }
  void clear() const {
    while (!empty()) erase(at_position(size() - 1));
  }
  void reserve(size_t /*count*/) const {}

  // Internal.
  static Dict view(const IValue& value) {
    value.expect(SCONCE_KIND_DICT);
    return Dict(value);
  }
  const IValue& ivalue() const { return value_; }

 private:
  static constexpr size_t kEnd = SIZE_MAX;

  explicit Dict(IValue value) : value_(std::move(value)) {}

  const SconceValue* look_up(const Key& key) const {
    return sconce_value_find(value_.handle().get(), IValue(key).handle().get());
  }
  iterator at_position(size_t index) const {
    if (index >= size()) return end();
    return {value_, value_.part(sconce_value_key(value_.handle().get(), index)), index};
  }

  IValue value_;
};

namespace impl {

using GenericList = List<IValue>;
using GenericDict = Dict<IValue, IValue>;

template <typename T>
List<T> toTypedList(const GenericList& list) {
  return List<T>::view(list.ivalue());
}
template <typename T>
GenericList toList(const List<T>& list) {
  return GenericList::view(list.ivalue());
}
template <typename Key, typename Item>
Dict<Key, Item> toTypedDict(const GenericDict& dict) {
  return Dict<Key, Item>::view(dict.ivalue());
}
template <typename Key, typename Item>
GenericDict toGenericDict(const Dict<Key, Item>& dict) {
  return GenericDict::view(dict.ivalue());
}

}  // namespace impl

template <typename T>
T IValue::to() const {
  if constexpr (std::is_same_v<T, IValue>) {
    return *this;
  } else if constexpr (std::is_same_v<T, at::Tensor>) {
    return toTensor();
  } else if constexpr (std::is_same_v<T, bool>) {
    return toBool();
  } else if constexpr (std::is_integral_v<T> || std::is_enum_v<T>) {
    return static_cast<T>(toInt());
  } else if constexpr (std::is_floating_point_v<T>) {
    return static_cast<T>(toDouble());
  } else if constexpr (bridge::kIs<T, std::complex>) {
    return T(toComplexDouble());
  } else if constexpr (std::is_same_v<T, Scalar>) {
    return toScalar();
  } else if constexpr (std::is_same_v<T, Device>) {
    return toDevice();
  } else if constexpr (std::is_same_v<T, std::string> || std::is_same_v<T, std::string_view>) {
    return toStringRef();
  } else if constexpr (std::is_same_v<T, intrusive_ptr<ivalue::Tuple>>) {
    return toTuple();
  } else if constexpr (bridge::kIs<T, std::shared_ptr>) {
    return toCustomClass<typename T::element_type>();
  } else if constexpr (bridge::kIs<T, std::optional>) {
    return isNone() ? T() : T(to<typename T::value_type>());
  } else if constexpr (bridge::kIs<T, List> || bridge::kIs<T, Dict>) {
    return T::view(*this);
  } else if constexpr (bridge::kIs<T, std::vector>) {
    return List<typename T::value_type>::view(*this).vec();
  } else if constexpr (bridge::kIs<T, std::unordered_map>) {
    T map;
    for (const auto& entry : to<Dict<typename T::key_type, typename T::mapped_type>>()) {
      map.emplace(entry.key(), entry.value());
    }
    return map;
  } else {
    static_assert(bridge::kIs<T, std::tuple>, "an IValue cannot be converted to this type");
    const ivalue::TupleElements& elements = toTupleRef().elements();
    T tuple;
    TORCH_CHECK(elements.size() == std::tuple_size_v<T>, "the tuple has ", elements.size(),
                " items, not ", std::tuple_size_v<T>);
    auto next = elements.begin();
    std::apply(
        [&next](auto&... items) {
          ((items = (next++)->template to<std::decay_t<decltype(items)>>()), ...);
        },
        tuple);
    return tuple;
  }
}

inline List<IValue> IValue::toList() const { return to<List<IValue>>(); }
inline List<bool> IValue::toBoolList() const { return to_list_of<bool>("bool"); }
inline List<int64_t> IValue::toIntList() const { return to_list_of<int64_t>("int"); }
inline List<double> IValue::toDoubleList() const { return to_list_of<double>("float"); }
inline List<at::Tensor> IValue::toTensorList() const { return to_list_of<at::Tensor>("Tensor"); }
inline List<optional<at::Tensor>> IValue::toOptionalTensorList() const {
  return to_list_of<optional<at::Tensor>>("Optional[Tensor]");
}
inline std::vector<int64_t> IValue::toIntVector() const { return toIntList().vec(); }
inline std::vector<double> IValue::toDoubleVector() const { return toDoubleList().vec(); }
inline std::vector<at::Tensor> IValue::toTensorVector() const { return toTensorList().vec(); }
inline Dict<IValue, IValue> IValue::toGenericDict() const { return to<Dict<IValue, IValue>>(); }

// Tensors are equal if all their elements are.
inline bool operator==(const IValue& a, const IValue& b) {
  if (a.handle().kind() != b.handle().kind()) return false;
  if (a.isTensor()) return a.toTensor().equal(b.toTensor());
  if (a.isString()) return a.toStringRef() == b.toStringRef();
  if (a.isDouble()) return a.toDouble() == b.toDouble();
  if (a.isList()) return a.toListRef() == b.toListRef();
  if (a.isTuple())
    return a.toTuple()->elements().asArrayRef() == b.toTuple()->elements().asArrayRef();
  if (!a.isGenericDict()) return a.isSameIdentity(b);
  const impl::GenericDict first = a.toGenericDict(), second = b.toGenericDict();
  return first.size() == second.size() &&
         std::all_of(first.begin(), first.end(), [&](const auto& e) {
           return second.contains(e.key()) && second.at(e.key()) == e.value();
         });
}
inline bool operator!=(const IValue& a, const IValue& b) { return !(a == b); }

}  // namespace c10

#endif  // SCONCE_RUNTIME_TORCH_CONTAINERS_H_
