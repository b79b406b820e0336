// The built-in operators, by folder. Overloads are tried in this order, and in each table's own.
#ifndef SCONCE_RUNTIME_OPS_FAMILIES_H_
#define SCONCE_RUNTIME_OPS_FAMILIES_H_

#include <vector>

#include "sconce/runtime/ops/op.h"

namespace sconce::ops {

std::vector<OpDefs> language_family();
std::vector<OpDefs> pointwise_family();
std::vector<OpDefs> creation_family();
std::vector<OpDefs> shape_family();
std::vector<OpDefs> indexing_family();
std::vector<OpDefs> reduction_family();
std::vector<OpDefs> normalization_family();
std::vector<OpDefs> loss_family();
std::vector<OpDefs> matrix_family();
std::vector<OpDefs> layers_family();
std::vector<OpDefs> spatial_family();
std::vector<OpDefs> spectral_family();
std::vector<OpDefs> linalg_family();
std::vector<OpDefs> sparse_family();
std::vector<OpDefs> quantized_family();

// What stands in for an ordinary operator when one of its tensors is sparse or quantized. Each
// entry's schema is only a name: "aten::relu" for every overload, or "aten::add.Tensor" for one.
// It gets that operator's arguments, and can reach the operator itself through Call::plain.
std::vector<OpDefs> sparse_overrides();
std::vector<OpDefs> quantized_overrides();

}  // namespace sconce::ops

#endif  // SCONCE_RUNTIME_OPS_FAMILIES_H_
