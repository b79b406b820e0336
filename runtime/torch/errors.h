// c10::Error, and the macros that throw it.
#ifndef SCONCE_RUNTIME_TORCH_ERRORS_H_
#define SCONCE_RUNTIME_TORCH_ERRORS_H_

#include "sconce/runtime/torch/standard.h"

namespace c10 {

template <typename... Parts>
std::string str(const Parts&... parts) {
  std::ostringstream text;
  static_cast<void>((text << ... << parts));
  return text.str();
}

class Error : public std::exception {
 public:
  explicit Error(std::string message) : message_(std::move(message)) {}

  const char* what() const noexcept override { return message_.c_str(); }
  const char* what_without_backtrace() const noexcept { return what(); }
  const std::string& msg() const { return message_; }

 private:
  std::string message_;
};

struct IndexError : Error {
  using Error::Error;
};

struct ValueError : Error {
  using Error::Error;
};

struct TypeError : Error {
  using Error::Error;
};

struct NotImplementedError : Error {
  using Error::Error;
};

struct OutOfMemoryError : Error {
  using Error::Error;
};

// Whatever libtorch does not have lives here. Internal.
namespace bridge {

template <typename... Parts>
[[noreturn]] void fail_check(const char* condition, const Parts&... parts) {
  throw Error(sizeof...(Parts) > 0
                  ? c10::str(parts...)
                  : c10::str("Expected ", condition, " to be true, but got false."));
}

}  // namespace bridge
}  // namespace c10

namespace at {
using namespace c10;  // NOLINT(google-build-using-namespace): libtorch's names nest like this.
}  // namespace at

namespace torch {
using namespace at;  // NOLINT(google-build-using-namespace)

namespace jit {

// A model has raised an exception. Any other failure inside it is a plain std::runtime_error.
struct JITException : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// Programs catch it around load. Here, code that does not compile is a c10::Error.
struct SCONCE_TORCH_TAG ErrorReport : std::exception {};

}  // namespace jit
}  // namespace torch

#define TORCH_CHECK(condition, ...)                                         \
  do {                                                                      \
    if (!(condition)) ::c10::bridge::fail_check(#condition, ##__VA_ARGS__); \
  } while (false)
#define TORCH_CHECK_WITH(Kind, condition, ...)                    \
  do {                                                            \
    if (!(condition)) throw ::c10::Kind(::c10::str(__VA_ARGS__)); \
  } while (false)
#define TORCH_CHECK_INDEX(...) TORCH_CHECK_WITH(IndexError, __VA_ARGS__)
#define TORCH_CHECK_VALUE(...) TORCH_CHECK_WITH(ValueError, __VA_ARGS__)
#define TORCH_CHECK_TYPE(...) TORCH_CHECK_WITH(TypeError, __VA_ARGS__)
#define TORCH_CHECK_NOT_IMPLEMENTED(...) TORCH_CHECK_WITH(NotImplementedError, __VA_ARGS__)
#define TORCH_INTERNAL_ASSERT TORCH_CHECK
#define AT_ASSERT TORCH_CHECK
#define AT_ASSERTM TORCH_CHECK
#define AT_ERROR(...) throw ::c10::Error(::c10::str(__VA_ARGS__))
#define C10_THROW_ERROR(Kind, message) throw ::c10::Kind(message)
#define TORCH_WARN(...) (std::cerr << "Warning: " << ::c10::str(__VA_ARGS__) << std::endl)
#define TORCH_WARN_ONCE(...)                                 \
  do {                                                       \
    static std::atomic<bool> has_warned{false};              \
    if (!has_warned.exchange(true)) TORCH_WARN(__VA_ARGS__); \
  } while (false)

#endif  // SCONCE_RUNTIME_TORCH_ERRORS_H_
