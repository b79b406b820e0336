// Runs one of Sconce's operators on C++ arguments. Internal.
#ifndef SCONCE_RUNTIME_TORCH_OPERATOR_CALL_H_
#define SCONCE_RUNTIME_TORCH_OPERATOR_CALL_H_

#include "sconce/runtime/torch/options.h"
#include "sconce/runtime/torch/scalar.h"

namespace at {

class Generator;
class Tensor;
using TensorList = ArrayRef<Tensor>;

}  // namespace at

namespace c10::bridge {

// Stands for a trailing argument that was left out, so that the operator's default holds.
struct Omitted {};

// Whatever an operator can take. It lasts for one call, and so may borrow a tensor.
class Argument {
 public:
  // NOLINTBEGIN(google-explicit-constructor)
  Argument() = default;
  Argument(nullopt_t) {}
  Argument(Omitted) : is_omitted_(true) {}
  Argument(Handle value) : owned_(std::move(value)) {}
  Argument(const at::Tensor& tensor);
  Argument(const Scalar& number) : owned_(handle_of(number)) {}
  template <typename T, std::enable_if_t<std::is_arithmetic_v<T>, int> = 0>
  Argument(T number) : Argument(Scalar(number)) {}
  template <typename T, std::enable_if_t<std::is_enum_v<T>, int> = 0>
  Argument(T code) : Argument(static_cast<int64_t>(code)) {}
  Argument(const Device& device) : owned_(device.handle()) {}
  template <typename Text, typename = IfText<Text>>
  Argument(const Text& text) : owned_(Handle::text(text)) {}

  // It goes by keyword, since by position it would be taken for a dimension.
  Argument(optional<ScalarType> dtype) : Argument(dtype ? Argument(*dtype) : Argument()) {
    is_omitted_ = true;
  }
  template <typename T>
  Argument(const optional<T>& value) : Argument(value ? Argument(*value) : Argument()) {
    is_omitted_ = !value && std::is_same_v<T, at::Generator>;
  }
  template <typename T>
  Argument(ArrayRef<T> items) : owned_(new_list()) {
    for (const T& item : items) owned_.append(Argument(item).get());
  }
  template <typename T>
  Argument(const std::vector<T>& items) : Argument(ArrayRef<T>(items)) {}
  Argument(const at::Generator& generator);
  Argument(std::initializer_list<int64_t> items) : Argument(IntArrayRef(items)) {}
  Argument(std::initializer_list<at::Tensor> items);
  // NOLINTEND(google-explicit-constructor)

  const SconceValue* get() const { return borrowed_ != nullptr ? borrowed_ : owned_.get(); }
  bool is_omitted() const { return is_omitted_; }
  bool is_dtype_keyword() const { return is_omitted_ && get() != nullptr; }

 private:
  Handle owned_;
  const SconceValue* borrowed_ = nullptr;
  bool is_omitted_ = false;
};

using Arguments = std::initializer_list<Argument>;

inline Handle run(const char* name, Arguments arguments, const Handle& keywords = {}) {
  Handle dtype;
  std::array<const SconceValue*, 16> values;
  size_t count = 0;
  for (const Argument& argument : arguments) {
    if (!argument.is_omitted()) values.at(count++) = argument.get();
    if (argument.is_dtype_keyword()) (dtype = new_dict()).set("dtype", argument.get());
  }
  return Handle::from(sconce_operator_run, name, values.data(), count,
                      (dtype.get() != nullptr ? dtype : keywords).get());
}

// The same, for a result that is a tensor, a vector or tuple of them, or a number.
template <typename Result>
Result call(const char* name, Arguments arguments, const Handle& keywords = {});

// The dtype and the device, where they are given, as keywords.
inline Handle keywords_of(const TensorOptions& options) {
  Handle keywords = new_dict();
  if (options.has_dtype()) keywords.set("dtype", Argument(options.dtype().toScalarType()).get());
  if (options.has_device()) keywords.set("device", options.device().handle().get());
  return keywords;
}

}  // namespace c10::bridge

namespace c10 {

inline ScalarType promoteTypes(ScalarType a, ScalarType b) {
  return static_cast<ScalarType>(
      sconce_value_as_int(bridge::run("aten::promote_types", {a, b}).get()));
}

}  // namespace c10

#endif  // SCONCE_RUNTIME_TORCH_OPERATOR_CALL_H_
