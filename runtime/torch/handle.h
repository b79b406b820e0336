// Owns the C API's values, and turns its errors into exceptions. Internal.
#ifndef SCONCE_RUNTIME_TORCH_HANDLE_H_
#define SCONCE_RUNTIME_TORCH_HANDLE_H_

#include "sconce/runtime/c/sconce.h"
#include "sconce/runtime/torch/errors.h"

namespace c10::bridge {

[[noreturn]] inline void raise(SconceStatus* status) {
  const std::unique_ptr<SconceStatus, void (*)(SconceStatus*)> owner(status, sconce_status_free);
  const SconceStatusCode code = sconce_status_code(status);
  const std::string message = sconce_status_message(status);
  if (sconce_status_is_from_model(status)) {
    if (code == SCONCE_STATUS_ABORTED) throw torch::jit::JITException(message);
    throw std::runtime_error(message);
  }
  if (code == SCONCE_STATUS_OUT_OF_RANGE) throw IndexError(message);
  if (code == SCONCE_STATUS_UNIMPLEMENTED) throw NotImplementedError(message);
  if (code == SCONCE_STATUS_RESOURCE_EXHAUSTED) throw OutOfMemoryError(message);
  throw Error(message);
}

inline void check(SconceStatus* status) {
  if (status != nullptr) raise(status);
}

// A reference to one value. Empty is None.
class Handle {
 public:
  Handle() = default;
  explicit Handle(SconceValue* owned) : value_(owned) {}
  Handle(const Handle& other) : Handle(share(other.value_)) {}
  Handle(Handle&& other) noexcept : value_(std::exchange(other.value_, nullptr)) {}
  Handle& operator=(Handle other) noexcept {
    std::swap(value_, other.value_);
    return *this;
  }
  ~Handle() { sconce_value_free(value_); }

  static Handle share(const SconceValue* borrowed) {
    return Handle(borrowed == nullptr ? nullptr : sconce_value_share(borrowed));
  }
  static Handle text(std::string_view text) {
    return Handle(sconce_string(text.data(), text.size()));
  }

  // Calls a function whose last parameter receives a value.
  template <typename Function, typename... Arguments>
  static Handle from(Function function, Arguments... arguments) {
    SconceValue* out = nullptr;
    check(function(arguments..., &out));
    return Handle(out);
  }

  SconceValue* get() const { return value_; }
  SconceKind kind() const { return sconce_value_kind(value_); }
  size_t size() const { return sconce_value_size(value_); }
  Handle item(size_t index) const { return share(sconce_value_item(value_, index)); }
  Handle key(size_t index) const { return share(sconce_value_key(value_, index)); }
  const SconceValue* find(std::string_view name) const {
    return sconce_value_find(value_, text(name).get());
  }

  std::string string() const {
    const char* bytes = sconce_value_as_string(value_);
    return bytes == nullptr ? std::string() : std::string(bytes, size());
  }
  std::string shown() const { return Handle(sconce_value_to_string(value_)).string(); }

  void append(const SconceValue* item) const { check(sconce_list_append(value_, item)); }
  void set(std::string_view name, const SconceValue* item) const {
    check(sconce_dict_set(value_, text(name).get(), item));
  }

 private:
  SconceValue* value_ = nullptr;
};

inline Handle new_list() { return Handle(sconce_list(nullptr, 0)); }
inline Handle new_dict() { return Handle(sconce_dict()); }

}  // namespace c10::bridge

#endif  // SCONCE_RUNTIME_TORCH_HANDLE_H_
