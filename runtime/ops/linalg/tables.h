// The linear algebra operators, by file.
#ifndef SCONCE_RUNTIME_OPS_LINALG_TABLES_H_
#define SCONCE_RUNTIME_OPS_LINALG_TABLES_H_

#include "sconce/runtime/ops/op.h"

namespace sconce::ops::linalg {

OpDefs solving_ops();
OpDefs factoring_ops();
OpDefs spectrum_ops();
OpDefs conditioning_ops();
OpDefs vector_ops();

// The operator that gives only the first `kCount` results of `kFunction`.
template <auto kFunction, size_t kCount>
struct Leading;
template <size_t kAll, typename... A,
          absl::StatusOr<std::array<Tensor, kAll>> (*kFunction)(Context&, A...), size_t kCount>
struct Leading<kFunction, kCount> {
  static absl::StatusOr<std::array<Tensor, kCount>> results(Context& context, A... arguments) {
    SCONCE_ASSIGN_OR_RETURN(const auto all, kFunction(context, arguments...));
    std::array<Tensor, kCount> kept;
    for (size_t i = 0; i < kCount; ++i) kept[i] = all[i];
    return kept;
  }
};

template <auto kFunction, size_t kCount = 1>
constexpr OpDef define_leading(const char* schema) {
  return define_op<Leading<kFunction, kCount>::results>(schema);
}

}  // namespace sconce::ops::linalg

#endif  // SCONCE_RUNTIME_OPS_LINALG_TABLES_H_
