// Lets Sconce call a program's C++ functions, and works out their schemas. Internal.
#ifndef SCONCE_RUNTIME_TORCH_CALLBACK_H_
#define SCONCE_RUNTIME_TORCH_CALLBACK_H_

#include "sconce/runtime/torch/containers.h"

namespace c10::bridge {

using Callback = std::function<IValue(const std::vector<IValue>&)>;

// A SconceFunction whose context is a Callback. No exception may pass through the C API.
inline SconceStatus* call_back(void* context, const SconceValue* const* arguments, size_t count,
                               SconceValue** out) noexcept {
  try {
    std::vector<IValue> values;
    for (size_t i = 0; i < count; ++i) values.emplace_back(Handle::share(arguments[i]));
    *out = sconce_value_share((*static_cast<Callback*>(context))(values).handle().get());
    return nullptr;
  } catch (const std::exception& error) {
    return sconce_status_new(SCONCE_STATUS_INVALID_ARGUMENT, error.what());
  } catch (...) {
    return sconce_status_new(SCONCE_STATUS_UNKNOWN, "it threw something that is no std::exception");
  }
}

template <typename T>
void release(void* owned) {
  delete static_cast<T*>(owned);
}

// Registrations last until the process ends.
inline Callback* for_ever(Callback callback) {
  static auto* const mutex = new std::mutex;
  static auto* const all = new std::deque<Callback>;
  const std::lock_guard lock(*mutex);
  return &all->emplace_back(std::move(callback));
}

// Such as "mine.Queue", once torch::class_ has been given T.
template <typename T>
std::string& class_name() {
  static std::string name;
  return name;
}

template <typename T>
const std::string& registered_name() {
  TORCH_CHECK(!class_name<T>().empty(), "the class ", typeid(T).name(),
              " must be registered with torch::class_ first");
  return class_name<T>();
}

template <typename T>
std::string schema_type();

template <typename... Items>
std::string schema_types(const std::tuple<Items...>*) {
  return Join(", ", std::vector<std::string>{schema_type<std::decay_t<Items>>()...});
}

template <typename T>
std::string schema_type() {
  if constexpr (std::is_same_v<T, bool>) {
    return "bool";
  } else if constexpr (std::is_integral_v<T> || std::is_enum_v<T>) {
    return "int";
  } else if constexpr (std::is_floating_point_v<T>) {
    return "float";
  } else if constexpr (std::is_same_v<T, std::string> || std::is_same_v<T, std::string_view>) {
    return "str";
  } else if constexpr (std::is_same_v<T, at::Tensor>) {
    return "Tensor";
  } else if constexpr (std::is_same_v<T, Scalar>) {
    return "Scalar";
  } else if constexpr (std::is_same_v<T, Device>) {
    return "Device";
  } else if constexpr (std::is_same_v<T, IValue>) {
    return "Any";
  } else if constexpr (kIs<T, std::shared_ptr>) {
    return "__torch__.torch.classes." + registered_name<typename T::element_type>();
  } else if constexpr (kIs<T, std::optional>) {
    return schema_type<typename T::value_type>() + "?";
  } else if constexpr (kIs<T, std::tuple>) {
    return "(" + schema_types(static_cast<T*>(nullptr)) + ")";
  } else if constexpr (kIs<T, Dict> || kIs<T, std::unordered_map>) {
    return "Dict(" + schema_type<typename T::key_type>() + ", " +
           schema_type<typename T::mapped_type>() + ")";
  } else {
    static_assert(kIs<T, std::vector> || kIs<T, List> || kIs<T, ArrayRef>,
                  "a model has no such type");
    return schema_type<typename T::value_type>() + "[]";
  }
}

// What an argument of type T is kept as during a call.
template <typename T>
auto held_as(const IValue& value) {
  if constexpr (kIs<T, ArrayRef>) {
    return value.to<std::vector<typename T::value_type>>();
  } else {
    return value.to<T>();
  }
}

template <typename Signature>
struct Native;

template <typename Result, typename... Parameters>
struct Native<std::function<Result(Parameters...)>> {
  // "(Tensor _0, int _1) -> Tensor", without the first `skipped` parameters. A tuple is several
  // results of an operator, but one of a method.
  static std::string signature(size_t skipped = 0, const std::vector<std::string>& labels = {}) {
    std::vector<std::string> parameters = {schema_type<std::decay_t<Parameters>>()...};
    parameters.erase(parameters.begin(), parameters.begin() + skipped);
    for (size_t i = 0; i < parameters.size(); ++i)
      parameters[i] += i < labels.size() ? ' ' + labels[i] : c10::str(" _", i + skipped);
    std::string result = "()";
    if constexpr (!std::is_void_v<Result>) result = schema_type<std::decay_t<Result>>();
    return c10::str('(', Join(", ", parameters), ") -> ",
                    skipped > 0 && kIs<Result, std::tuple> ? '(' + result + ')' : result);
  }

  template <typename Function>
  static Callback callback(Function function) {
    return [function](const std::vector<IValue>& values) mutable {
      TORCH_CHECK(values.size() == sizeof...(Parameters), "the function takes ",
                  sizeof...(Parameters), " arguments, but its schema has ", values.size());
      return call(function, values, std::index_sequence_for<Parameters...>());
    };
  }

 private:
  template <typename Function, size_t... kIndices>
  static IValue call(Function& function, [[maybe_unused]] const std::vector<IValue>& values,
                     std::index_sequence<kIndices...>) {
    std::tuple<decltype(held_as<std::decay_t<Parameters>>(IValue()))...> held{
        held_as<std::decay_t<Parameters>>(values[kIndices])...};
    if constexpr (std::is_void_v<Result>) {
      std::apply(function, held);
      return {};
    } else {
      return std::apply(function, held);
    }
  }
};

// Of a function or a lambda.
template <typename Function>
using NativeOf = Native<decltype(std::function(std::declval<Function>()))>;

}  // namespace c10::bridge

#endif  // SCONCE_RUNTIME_TORCH_CALLBACK_H_
