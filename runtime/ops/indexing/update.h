// Defines an operator and its in-place form from one function that updates its first tensor. The
// in-place form that the table would derive copies the whole tensor twice, to change a few
// elements.
#ifndef SCONCE_RUNTIME_OPS_INDEXING_UPDATE_H_
#define SCONCE_RUNTIME_OPS_INDEXING_UPDATE_H_

#include "sconce/devices/prim/copy.h"
#include "sconce/runtime/ops/op.h"

namespace sconce::ops {
namespace detail {

template <auto kUpdate>
struct Forms;

template <typename... A, absl::Status (*kUpdate)(Context&, const Tensor&, A...)>
struct Forms<kUpdate> {
  static absl::StatusOr<Tensor> in_place(Context& context, const Tensor& x, A... arguments) {
    SCONCE_RETURN_IF_ERROR(kUpdate(context, x, arguments...));
    return x;
  }

  template <MemoryFormat kFormat>
  static absl::StatusOr<Tensor> on_copy(Context& context, const Tensor& x, A... arguments) {
    SCONCE_ASSIGN_OR_RETURN(const Tensor copy, prim::clone(context, x, kFormat));
    return in_place(context, copy, arguments...);
  }
};

}  // namespace detail

template <auto kUpdate>
constexpr OpDef define_in_place(const char* schema) {
  return define_op<detail::Forms<kUpdate>::in_place>(schema);
}

template <auto kUpdate, MemoryFormat kFormat = MemoryFormat::kContiguous>
constexpr OpDef define_on_copy(const char* schema) {
  return define_op<detail::Forms<kUpdate>::template on_copy<kFormat>>(schema);
}

}  // namespace sconce::ops

#endif  // SCONCE_RUNTIME_OPS_INDEXING_UPDATE_H_
