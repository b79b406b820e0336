// A GPU's rewrites of a recording. Each saves launches.
#ifndef SCONCE_DEVICES_GPU_PLAN_PASSES_H_
#define SCONCE_DEVICES_GPU_PLAN_PASSES_H_

#include "sconce/devices/gpu/gpu.h"
#include "sconce/devices/plan/graph.h"

namespace sconce::gpu {

using plan::Graph;
using plan::Node;
using plan::Uses;
using plan::View;

// weights.cc. What these make is kept with the weights, for all sizes.

// Moves a batch norm into the weights of the convolution before it.
void fold_batch_norms(Graph& graph, Gpu& gpu);

// Lays out the weights of a convolution whose channels are innermost as its kernel reads them.
void lay_out_weights(Graph& graph, Gpu& gpu);

// Makes one batched product of small layers with the same input, such as attention's three.
void stack_sibling_products(Graph& graph, Gpu& gpu);

// epilogues.cc

// Gives a product or convolution the elementwise programs that follow it.
enum class Programs : uint8_t { kKnownToLibraries, kAny };
void fuse_epilogues(Graph& graph, Gpu& gpu, Programs programs);

}  // namespace sconce::gpu

#endif  // SCONCE_DEVICES_GPU_PLAN_PASSES_H_
