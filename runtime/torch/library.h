// TORCH_LIBRARY and its kin: a program's own operators.
#ifndef SCONCE_RUNTIME_TORCH_LIBRARY_H_
#define SCONCE_RUNTIME_TORCH_LIBRARY_H_

#include "sconce/runtime/torch/autograd.h"
#include "sconce/runtime/torch/custom_class.h"

namespace c10 {

enum class DispatchKey : uint16_t {
  CPU,
  CUDA,
  Meta,
  PrivateUse1,
  Autograd,
  AutogradCPU,
  AutogradCUDA,
  CompositeExplicitAutograd,
  CompositeImplicitAutograd,
  CatchAll
};

namespace bridge {

inline bool& is_below_autograd() {
  thread_local bool is_below = false;
  return is_below;
}

// The functions of one operator. They may be registered before or after its schema.
class Kernels {
 public:
  static Kernels& of(const std::string& name) {
    static auto* const all = new std::map<std::string, Kernels>;
    const std::lock_guard lock(mutex());
    return (*all)[name];
  }

  void set(DispatchKey key, Callback kernel) {
    const std::lock_guard lock(mutex());
    by_key_[key] = for_ever(std::move(kernel));
  }

  IValue run(const std::vector<IValue>& arguments) const {
    return choose(device_among(arguments))(arguments);
  }

 private:
  static std::mutex& mutex() {
    static auto* const shared = new std::mutex;
    return *shared;
  }

  // As in libtorch, any other device wins over the CPU.
  static Device device_among(ArrayRef<IValue> values) {
    for (const IValue& value : values) {
      const Device device = value.isTensor()       ? value.toTensor().device()
                            : value.isTensorList() ? device_among(value.toListRef())
                                                   : kCPU;
      if (!device.is_cpu()) return device;
    }
    return kCPU;
  }

  const Callback& choose(const Device& device) const {
    using Key = DispatchKey;
    std::vector<Key> keys = {device.is_cpu()    ? Key::CPU
                             : device.is_cuda() ? Key::CUDA
                             : device.is_meta() ? Key::Meta
                                                : Key::PrivateUse1,
                             Key::CompositeExplicitAutograd, Key::CompositeImplicitAutograd,
                             Key::CatchAll};
    if (!is_below_autograd()) {
      keys.insert(keys.begin(), Key::Autograd);
      if (device.is_cpu() || device.is_cuda())
        keys.insert(keys.begin(), device.is_cpu() ? Key::AutogradCPU : Key::AutogradCUDA);
    }
    const std::lock_guard lock(mutex());
    for (const Key key : keys) {
      if (const auto found = by_key_.find(key); found != by_key_.end()) return *found->second;
    }
    throw NotImplementedError(
        c10::str("it has no function for ", device, ". Register one with TORCH_LIBRARY_IMPL"));
  }

  std::map<DispatchKey, const Callback*> by_key_;
};

template <typename Signature>
class TypedOperator;

template <typename Result, typename... Parameters>
class TypedOperator<Result(Parameters...)> {
 public:
  explicit TypedOperator(std::string name) : name_(std::move(name)) {}

  Result call(Parameters... arguments) const {
    const std::vector<IValue> values = {IValue(arguments)...};
    const std::vector<const SconceValue*> pointers = pointers_to(values);
    [[maybe_unused]] const IValue result(Handle::from(sconce_operator_run, name_.c_str(),
                                                      pointers.data(), pointers.size(), nullptr));
    if constexpr (!std::is_void_v<Result>) return result.to<Result>();
  }

 private:
  std::string name_;
};

}  // namespace bridge

template <typename Signature>
using TypedOperatorHandle = bridge::TypedOperator<Signature>;

// The arguments choose among an operator's overloads.
class SCONCE_TORCH_TAG OperatorHandle {
 public:
  explicit OperatorHandle(std::string name) : name_(std::move(name)) {}

  template <typename Signature>
  TypedOperatorHandle<Signature> typed() const {
    return TypedOperatorHandle<Signature>(name_);
  }

 private:
  std::string name_;
};

struct SCONCE_TORCH_TAG Dispatcher {
  static Dispatcher& singleton() {
    static Dispatcher shared;
    return shared;
  }

  OperatorHandle findSchemaOrThrow(const char* name, const char* /*overload*/) const {
    TORCH_CHECK(sconce_operator_exists(name), "there is no operator named ", name);
    return OperatorHandle(name);
  }
};

}  // namespace c10

namespace at {

// While it lives, an operator's Autograd function is passed over.
class SCONCE_TORCH_TAG AutoDispatchBelowAutograd {
 public:
  explicit AutoDispatchBelowAutograd(bool on = true)
      : was_below_(std::exchange(bridge::is_below_autograd(), on)) {}
  AutoDispatchBelowAutograd(const AutoDispatchBelowAutograd&) = delete;
  AutoDispatchBelowAutograd& operator=(const AutoDispatchBelowAutograd&) = delete;
  ~AutoDispatchBelowAutograd() { bridge::is_below_autograd() = was_below_; }

 private:
  const bool was_below_;
};

using AutoDispatchBelowADInplaceOrView = AutoDispatchBelowAutograd;
using AutoNonVariableTypeMode = AutoDispatchBelowAutograd;

}  // namespace at

namespace torch {

class SCONCE_TORCH_TAG Library {
 public:
  // Internal.
  Library(std::string space, DispatchKey key, void (*fill)(Library&) = nullptr)
      : space_(std::move(space)), key_(key) {
    if (fill != nullptr) fill(*this);
  }

  Library& def(const std::string& schema) {
    const bridge::Kernels& kernels = kernels_of(schema);
    bridge::Callback* const run = bridge::for_ever(
        [&kernels](const std::vector<IValue>& arguments) { return kernels.run(arguments); });
    bridge::check(sconce_register_operator(qualified(schema).c_str(), bridge::call_back, run));
    return *this;
  }

  // Given only a name, it takes the schema from the function's type.
  template <typename Function>
  Library& def(const std::string& name_or_schema, Function function) {
    const bool is_name = name_or_schema.find('(') == std::string::npos;
    return def(is_name ? name_or_schema + bridge::NativeOf<Function>::signature() : name_or_schema)
        .impl(name_or_schema, function);
  }

  template <typename Function>
  Library& impl(const std::string& name, Function function) {
    return impl(name, key_, function);
  }
  template <typename Function>
  Library& impl(const std::string& name, DispatchKey key, Function function) {
    kernels_of(name).set(key, bridge::NativeOf<Function>::callback(function));
    return *this;
  }

  template <typename T>
  torch::class_<T> class_(const std::string& name) {
    return {space_, name};
  }

 private:
  std::string qualified(const std::string& text) const {
    return text.find("::") < text.find('(') ? text : space_ + "::" + text;
  }
  bridge::Kernels& kernels_of(const std::string& text) const {
    return bridge::Kernels::of(qualified(text.substr(0, text.find_first_of(" ("))));
  }

  std::string space_;
  DispatchKey key_;
};

// The older way.
struct SCONCE_TORCH_TAG RegisterOperators {
  RegisterOperators() = default;
  template <typename Function>
  RegisterOperators(const std::string& name_or_schema, Function function) {
    op(name_or_schema, function);
  }

  template <typename Function>
  RegisterOperators op(const std::string& name_or_schema, Function function) const {
    Library("", DispatchKey::CatchAll).def(name_or_schema, function);
    return {};
  }
};

}  // namespace torch

// The block that follows is the body of a function, which runs before main. The middle macro lets
// __COUNTER__ become its number.
#define SCONCE_LIBRARY_NUMBERED(space, key, parameter, number)                       \
  static void sconce_fill_library_##number(torch::Library&);                         \
  static const torch::Library sconce_library_##number(#space, c10::DispatchKey::key, \
                                                      sconce_fill_library_##number); \
  void sconce_fill_library_##number(torch::Library& parameter)
#define SCONCE_LIBRARY(...) SCONCE_LIBRARY_NUMBERED(__VA_ARGS__)

#define TORCH_LIBRARY_IMPL(space, key, parameter) SCONCE_LIBRARY(space, key, parameter, __COUNTER__)
#define TORCH_LIBRARY(space, parameter) TORCH_LIBRARY_IMPL(space, CatchAll, parameter)
#define TORCH_LIBRARY_FRAGMENT(space, parameter) TORCH_LIBRARY(space, parameter)
#define TORCH_FN(function) function
#define TORCH_SELECTIVE_NAME(name) name
#define TORCH_SELECTIVE_SCHEMA(schema) schema

#endif  // SCONCE_RUNTIME_TORCH_LIBRARY_H_
