// torch::class_: a C++ class whose objects a model can make, hold and save.
#ifndef SCONCE_RUNTIME_TORCH_CUSTOM_CLASS_H_
#define SCONCE_RUNTIME_TORCH_CUSTOM_CLASS_H_

#include "sconce/runtime/torch/callback.h"

namespace c10 {

template <typename T, std::enable_if_t<std::is_convertible_v<T*, torch::CustomClassHolder*>, int>>
IValue::IValue(const intrusive_ptr<T>& instance) {
  const std::string& name = bridge::registered_name<T>();
  *this = IValue(bridge::Handle(sconce_instance_new(name.c_str(), new intrusive_ptr<T>(instance),
                                                    bridge::release<intrusive_ptr<T>>)));
}

template <typename T>
intrusive_ptr<T> IValue::toCustomClass() const {
  void* instance = nullptr;
  bridge::check(
      sconce_instance_get(handle().get(), bridge::registered_name<T>().c_str(), &instance));
  return *static_cast<intrusive_ptr<T>*>(instance);
}

}  // namespace c10

namespace torch {

template <typename T, typename... Arguments>
IValue make_custom_class(Arguments&&... arguments) {
  return make_intrusive<T>(std::forward<Arguments>(arguments)...);
}

namespace detail {
template <typename... Parameters>
struct SCONCE_TORCH_TAG Constructor {};
}  // namespace detail

template <typename... Parameters>
detail::Constructor<Parameters...> init() {
  return {};
}

// Names a method's argument. With `= value` it gives it a default, which is a number, a bool, a
// string or None.
class SCONCE_TORCH_TAG arg {
 public:
  explicit arg(std::string name) : label_(std::move(name)) {}
  arg& operator=(const IValue& value) {
    label_ +=
        value.isString() ? c10::str('=', std::quoted(value.toStringRef())) : c10::str('=', value);
    return *this;
  }
  static IValue none() { return {}; }

  const std::string& label() const { return label_; }  // Internal.

 private:
  std::string label_;
};

template <typename T>
class SCONCE_TORCH_TAG class_ {
  static_assert(std::is_base_of_v<CustomClassHolder, T>,
                "the class must derive from torch::CustomClassHolder");
  using Self = intrusive_ptr<T>;
  using Names = std::initializer_list<arg>;

 public:
  class_(const std::string& space, const std::string& name, const std::string& /*doc*/ = "") {
    bridge::class_name<T>() = space + '.' + name;
  }

  template <typename... Parameters>
  class_& def(detail::Constructor<Parameters...>, const std::string& /*doc*/ = "",
              Names names = {}) {
    return add("__init__", names, [](const IValue& self, Parameters... arguments) {
      set_up(self, make_intrusive<T>(std::forward<Parameters>(arguments)...));
    });
  }

  // A member function, or a function whose first parameter is the object.
  template <typename Function>
  class_& def(const std::string& name, Function function, const std::string& /*doc*/ = "",
              Names names = {}) {
    return add(name, names, unbound(function));
  }

  template <typename Get, typename Set>
  class_& def_pickle(Get get_state, Set from_state) {
    using State = std::decay_t<decltype(get_state(std::declval<Self&>()))>;
    add("__getstate__", {}, get_state);
    return add("__setstate__", {}, [from_state](const IValue& self, State state) {
      set_up(self, from_state(std::move(state)));
    });
  }

 private:
  static void set_up(const IValue& object, Self instance) {
    bridge::check(sconce_instance_set(object.handle().get(), new Self(std::move(instance)),
                                      bridge::release<Self>));
  }

  template <typename Function>
  static Function unbound(Function function) {
    return function;
  }
  template <typename Result, typename Owner, typename... Parameters>
  static auto unbound(Result (Owner::*method)(Parameters...)) {
    return [method](const Self& self, Parameters... arguments) -> Result {
      return (*self.*method)(std::forward<Parameters>(arguments)...);
    };
  }
  template <typename Result, typename Owner, typename... Parameters>
  static auto unbound(Result (Owner::*method)(Parameters...) const) {
    return [method](const Self& self, Parameters... arguments) -> Result {
      return (*self.*method)(std::forward<Parameters>(arguments)...);
    };
  }

  template <typename Function>
  class_& add(const std::string& name, Names names, Function function) {
    using Native = bridge::NativeOf<Function>;
    std::vector<std::string> labels;
    for (const arg& each : names) labels.push_back(each.label());
    const std::string schema = name + Native::signature(1, labels);
    bridge::check(sconce_register_method(bridge::class_name<T>().c_str(), schema.c_str(),
                                         bridge::call_back,
                                         bridge::for_ever(Native::callback(function))));
    return *this;
  }
};

namespace jit {
using torch::class_;
using torch::init;
}  // namespace jit

}  // namespace torch

#endif  // SCONCE_RUNTIME_TORCH_CUSTOM_CLASS_H_
