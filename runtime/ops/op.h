// How an operator is defined: a schema beside a plain function.
//
//   absl::StatusOr<Tensor> mm(Context& context, const Tensor& a, const Tensor& b) { ... }
//   constexpr OpDef kOps[] = {define_op<mm>("aten::mm(Tensor self, Tensor mat2) -> Tensor")};
//
// The function takes an optional Context& or CallContext&, then the schema's arguments in order as
// the types of unbox.h. It may leave out trailing ones that it ignores. It returns Status, void,
// or a type of box.h, plain or in a StatusOr. The runtime adds the operator's name and source line
// to errors.
//
// From each schema the table derives `name_` (in place), `out=`, and for a view `name_copy`, so
// only variants that behave differently are defined by hand.
#ifndef SCONCE_RUNTIME_OPS_OP_H_
#define SCONCE_RUNTIME_OPS_OP_H_

#include <type_traits>
#include <utility>

#include "sconce/devices/status.h"
#include "sconce/runtime/ops/box.h"
#include "sconce/runtime/ops/call.h"
#include "sconce/runtime/ops/unbox.h"

namespace sconce::ops {

// What an operator depends on, other than its arguments' shapes and values.
enum class Sees : uint8_t {
  kValuesOnly,
  kStorage,  // Where its tensors lie in their storages.
  kProcess,  // Identities, counters or the state of a generator, so no plan can repeat it.
};

struct OpDef {
  const char* schema;
  absl::Status (*invoke)(const Call& call);
  const char* alias_of = nullptr;
  int below_version = 0;
  Sees sees = Sees::kValuesOnly;
};

using OpDefs = absl::Span<const OpDef>;

namespace detail {

template <typename T>
using UnboxFor = Unbox<std::remove_cvref_t<T>>;

template <typename R>
struct Finish {
  static absl::Status with(const Call& call, R&& result) { return box(call, 0, std::move(result)); }
};
template <typename R>
struct Finish<absl::StatusOr<R>> {
  [[gnu::noinline]] static absl::Status with(const Call& call, absl::StatusOr<R>&& result) {
    return result.ok() ? box(call, 0, *std::move(result)) : std::move(result).status();
  }
};
template <>
struct Finish<absl::Status> {
  static absl::Status with(const Call& call, absl::Status&& status) { return std::move(status); }
};

// One copy serves every operator with the same C++ signature.
template <typename R, typename... A, typename F, size_t... I, typename... C>
[[gnu::noinline]] absl::Status unbox_and_call(F* function, const Call& call,
                                              std::index_sequence<I...>, C&... context) {
  static constexpr Acceptor kAcceptors[] = {&UnboxFor<A>::accepts..., nullptr};
  if (!accepts_arguments(call, kAcceptors)) return wrong_arguments();
  [[maybe_unused]] const Value* const* arguments = call.arguments.data();
  if constexpr (std::is_void_v<R>) {
    function(context..., UnboxFor<A>::get(*arguments[I])...);
    return absl::OkStatus();
  } else {
    return Finish<R>::with(call, function(context..., UnboxFor<A>::get(*arguments[I])...));
  }
}

template <typename R, typename... A>
absl::Status invoke(R (*function)(A...), const Call& call) {
  return unbox_and_call<R, A...>(function, call, std::index_sequence_for<A...>());
}
template <typename R, typename... A>
absl::Status invoke(R (*function)(Context&, A...), const Call& call) {
  return unbox_and_call<R, A...>(function, call, std::index_sequence_for<A...>(), call.context);
}
template <typename R, typename... A>
absl::Status invoke(R (*function)(CallContext&, A...), const Call& call) {
  return unbox_and_call<R, A...>(function, call, std::index_sequence_for<A...>(), call.context);
}
// For variadic operators, which read the arguments and write the results themselves.
inline absl::Status invoke(absl::Status (*function)(const Call&), const Call& call) {
  return function(call);
}

template <auto kFunction>
absl::Status thunk(const Call& call) {
  return invoke(kFunction, call);
}

}  // namespace detail

template <auto kFunction>
constexpr OpDef define_op(const char* schema, Sees sees = Sees::kValuesOnly) {
  return {schema, &detail::thunk<kFunction>, nullptr, 0, sees};
}

// An old meaning, which comes first in files whose version is below `version`.
template <auto kFunction>
constexpr OpDef define_upgrader(const char* schema, int version) {
  return {schema, &detail::thunk<kFunction>, nullptr, version};
}

// Gives `name` every overload of `target`: define_alias("aten::absolute", "aten::abs").
constexpr OpDef define_alias(const char* name, const char* target) {
  return {name, nullptr, target};
}

}  // namespace sconce::ops

#endif  // SCONCE_RUNTIME_OPS_OP_H_
