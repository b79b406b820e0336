// Sums of products over labelled dimensions: what einsum and its relatives come down to.
#ifndef SCONCE_RUNTIME_OPS_MATRIX_CONTRACTION_H_
#define SCONCE_RUNTIME_OPS_MATRIX_CONTRACTION_H_

#include <vector>

#include "sconce/devices/context.h"

namespace sconce::ops {

// A tensor with a label, any number, for each dimension.
struct Factor {
  Tensor tensor;
  Shape labels;
};

// Multiplies the factors, of which there is at least one, and sums over the labels that are not in
// `output`. Dimensions with one label broadcast between factors, and within a factor they stand for
// its diagonal. The labels of `output` are distinct; one that no factor has is of size 1. The
// result is a view if there is nothing to compute.
absl::StatusOr<Tensor> contract(Context& context, std::vector<Factor> factors, Ints output);

}  // namespace sconce::ops

#endif  // SCONCE_RUNTIME_OPS_MATRIX_CONTRACTION_H_
