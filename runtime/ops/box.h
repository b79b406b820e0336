// The C++ types that an operator's function can return: whatever converts to a Value (an undefined
// Tensor is None), Expr, DType, Shape, std::vector<Tensor>, or a std::tuple, std::pair or
// std::array of those for several results.
#ifndef SCONCE_RUNTIME_OPS_BOX_H_
#define SCONCE_RUNTIME_OPS_BOX_H_

#include <array>
#include <tuple>
#include <utility>
#include <vector>

#include "sconce/devices/prim/expr.h"
#include "sconce/runtime/ops/call.h"

namespace sconce::ops {

// Each stores result number `index` of the call.
absl::Status box(const Call& call, size_t index, Value&& value);
absl::Status box(const Call& call, size_t index, const Shape& numbers);
absl::Status box(const Call& call, size_t index, const std::vector<Tensor>& tensors);
absl::Status box_formula(const Call& call, size_t index, const prim::Expr& formula);

template <typename T>
concept HasSeveralResults = requires {
  std::tuple_size<T>::value;
};

template <typename T>
requires(!std::is_reference_v<T>) absl::Status box(const Call& call, size_t index, T&& result) {
  if constexpr (std::is_same_v<T, prim::Expr>) {
    return box_formula(call, index, result);
  } else if constexpr (std::is_same_v<T, Shape> || std::is_same_v<T, std::vector<Tensor>>) {
    return box(call, index, std::as_const(result));
  } else if constexpr (std::is_enum_v<T>) {
    return box(call, index, Value(static_cast<int64_t>(result)));
  } else if constexpr (HasSeveralResults<T>) {
    absl::Status status;
    std::apply([&](auto&... each) { (status.Update(box(call, index++, std::move(each))), ...); },
               result);
    return status;
  } else {
    return box(call, index, Value(std::forward<T>(result)));
  }
}

}  // namespace sconce::ops

#endif  // SCONCE_RUNTIME_OPS_BOX_H_
