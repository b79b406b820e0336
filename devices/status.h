// Builds and passes on errors. Internal.
#ifndef SCONCE_DEVICES_STATUS_H_
#define SCONCE_DEVICES_STATUS_H_

#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "sconce/devices/abseil.h"

namespace sconce {

// Some builds of Abseil have a string_view of their own, which does not convert by itself.
inline absl::string_view to_absl(std::string_view text) { return {text.data(), text.size()}; }
inline std::string_view to_std(absl::string_view text) { return {text.data(), text.size()}; }

// One part of a message: text, a number, a list of sizes, or anything with a to_string().
// It is formatted out of line, which keeps the thousands of error paths small.
class Piece {
 public:
  template <typename T>
  Piece(const T& value) : value_(&value), append_(&append<T>) {}  // NOLINT: implicit on purpose.
  Piece(const char* text) : value_(text), append_(&append_c_string) {}  // NOLINT

  void append_to(std::string& out) const { append_(value_, out); }

 private:
  static void append_c_string(const void* text, std::string& out);
  static void append_int(int64_t value, std::string& out);
  static void append_double(double value, std::string& out);
  static void append_sizes(absl::Span<const int64_t> sizes, std::string& out);

  template <typename T>
  static void append(const void* erased, std::string& out) {
    const T& value = *static_cast<const T*>(erased);
    if constexpr (std::same_as<T, char>) {
      out += value;
    } else if constexpr (std::integral<T>) {
      append_int(static_cast<int64_t>(value), out);
    } else if constexpr (std::floating_point<T>) {
      append_double(value, out);
    } else if constexpr (std::convertible_to<const T&, std::string_view>) {
      out += value;
    } else if constexpr (std::same_as<T, absl::string_view>) {
      out += to_std(value);
    } else if constexpr (std::convertible_to<const T&, absl::Span<const int64_t>>) {
      append_sizes(value, out);
    } else {
      out += to_string(value);
    }
  }

  const void* value_;
  void (*append_)(const void*, std::string&);
};

std::string join_pieces(std::initializer_list<Piece> pieces);
[[gnu::cold]] absl::Status make_error(absl::StatusCode code, std::initializer_list<Piece> pieces);

template <typename... T>
[[gnu::always_inline]] inline std::string concat(const T&... parts) {
  return join_pieces({Piece(parts)...});
}

#define SCONCE_DEFINE_ERROR(function, code)                                \
  template <typename... T>                                                 \
  [[gnu::always_inline]] inline absl::Status function(const T&... parts) { \
    return make_error(absl::StatusCode::code, {Piece(parts)...});          \
  }
SCONCE_DEFINE_ERROR(invalid_argument, kInvalidArgument)
SCONCE_DEFINE_ERROR(out_of_range, kOutOfRange)
SCONCE_DEFINE_ERROR(not_found, kNotFound)
SCONCE_DEFINE_ERROR(unimplemented, kUnimplemented)
SCONCE_DEFINE_ERROR(failed_precondition, kFailedPrecondition)
SCONCE_DEFINE_ERROR(data_loss, kDataLoss)
SCONCE_DEFINE_ERROR(resource_exhausted, kResourceExhausted)
SCONCE_DEFINE_ERROR(internal_error, kInternal)
#undef SCONCE_DEFINE_ERROR

// `status` with `prefix` before its message and `suffix` after it.
absl::Status annotate(const absl::Status& status, std::string_view prefix,
                      std::string_view suffix = {});

// Joins `items` with `separator` between them.
std::string join(absl::Span<const std::string> items, std::string_view separator);

}  // namespace sconce

#define SCONCE_RETURN_IF_ERROR(...)             \
  do {                                          \
    absl::Status sconce_status = (__VA_ARGS__); \
    if (!sconce_status.ok()) [[unlikely]] {     \
      return sconce_status;                     \
    }                                           \
  } while (false)

#define SCONCE_JOIN_TOKENS_INNER(a, b) a##b
#define SCONCE_JOIN_TOKENS(a, b) SCONCE_JOIN_TOKENS_INNER(a, b)
#define SCONCE_ASSIGN_OR_RETURN_INNER(holder, target, ...) \
  auto holder = (__VA_ARGS__);                             \
  if (!holder.ok()) [[unlikely]] {                         \
    return holder.status();                                \
  }                                                        \
  target = *std::move(holder)

// SCONCE_ASSIGN_OR_RETURN(Tensor y, prim::clone(context, x));
#define SCONCE_ASSIGN_OR_RETURN(target, ...)                                             \
  SCONCE_ASSIGN_OR_RETURN_INNER(SCONCE_JOIN_TOKENS(sconce_result_, __COUNTER__), target, \
                                __VA_ARGS__)

// Returns InvalidArgument, with the remaining arguments as its message, unless `condition` holds.
#define SCONCE_REQUIRE(condition, ...)                \
  do {                                                \
    if (!(condition)) [[unlikely]] {                  \
      return ::sconce::invalid_argument(__VA_ARGS__); \
    }                                                 \
  } while (false)

#endif  // SCONCE_DEVICES_STATUS_H_
