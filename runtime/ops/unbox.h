// The C++ types that an operator's function can take, by schema type:
//
//   Tensor        const Tensor& (plain only), AnyTensor (sparse and quantized too)
//   Operand       const Expr&, which also takes a Tensor or a Scalar
//   int           int64_t; DType, Layout or MemoryFormat for those codes
//   float, bool   double, bool
//   Scalar        Scalar, which also takes int, float, bool and complex
//   str, Device   std::string_view, Device
//   int[]         Ints
//   Tensor[]      Tensors
//   Tensor?[]     OptionalTensors
//   float[]       const std::vector<double>&
//   T?            const std::optional<T>&, or OptionalInts
//   t[], Dict     ir::List&, ir::Dict&
//   anything      const Value&
//
// Values are checked here whatever their static types claim, so no program can confuse them.
#ifndef SCONCE_RUNTIME_OPS_UNBOX_H_
#define SCONCE_RUNTIME_OPS_UNBOX_H_

#include <optional>
#include <string_view>
#include <vector>

#include "sconce/devices/prim/expr.h"
#include "sconce/devices/prim/strides.h"
#include "sconce/runtime/ops/call.h"

namespace sconce::ops {

using prim::Expr;

struct AnyTensor : Tensor {};

struct OptionalTensors {
  std::vector<Tensor> items;  // Undefined where the list has None.
};

using OptionalInts = const std::optional<Shape>&;
using OptionalTensor = const std::optional<Tensor>&;

template <typename T>
struct Unbox;

#define SCONCE_DECLARE_UNBOX(T, Result)      \
  template <>                                \
  struct Unbox<T> {                          \
    static bool accepts(const Value& value); \
    static Result get(const Value& value);   \
  }
SCONCE_DECLARE_UNBOX(Tensor, const Tensor&);
SCONCE_DECLARE_UNBOX(AnyTensor, AnyTensor);
SCONCE_DECLARE_UNBOX(Expr, Expr);
SCONCE_DECLARE_UNBOX(int64_t, int64_t);
SCONCE_DECLARE_UNBOX(DType, DType);
SCONCE_DECLARE_UNBOX(Layout, Layout);
SCONCE_DECLARE_UNBOX(MemoryFormat, MemoryFormat);
SCONCE_DECLARE_UNBOX(double, double);
SCONCE_DECLARE_UNBOX(bool, bool);
SCONCE_DECLARE_UNBOX(Scalar, Scalar);
SCONCE_DECLARE_UNBOX(std::string_view, std::string_view);
SCONCE_DECLARE_UNBOX(Device, Device);
SCONCE_DECLARE_UNBOX(Shape, Shape);
SCONCE_DECLARE_UNBOX(Tensors, std::vector<Tensor>);
SCONCE_DECLARE_UNBOX(OptionalTensors, OptionalTensors);
SCONCE_DECLARE_UNBOX(std::vector<double>, std::vector<double>);
SCONCE_DECLARE_UNBOX(ir::List, ir::List&);
SCONCE_DECLARE_UNBOX(ir::Dict, ir::Dict&);
SCONCE_DECLARE_UNBOX(Value, const Value&);
#undef SCONCE_DECLARE_UNBOX

template <>
struct Unbox<Ints> : Unbox<Shape> {};

template <typename T>
struct Unbox<std::optional<T>> {
  static_assert(std::is_same_v<T, std::remove_cvref_t<decltype(Unbox<T>::get(Value()))>>,
                "the optional would view a temporary");
  static bool accepts(const Value& value) { return value.is_none() || Unbox<T>::accepts(value); }
  static std::optional<T> get(const Value& value) {
    if (value.is_none()) return std::nullopt;
    return Unbox<T>::get(value);
  }
};

using Acceptor = bool (*)(const Value&);

// `acceptors` ends with null.
bool accepts_arguments(const Call& call, const Acceptor* acceptors);

// What a function gives for arguments that it cannot take, before it has done anything.
absl::Status wrong_arguments();
bool is_wrong_arguments(const absl::Status& status);

}  // namespace sconce::ops

#endif  // SCONCE_RUNTIME_OPS_UNBOX_H_
