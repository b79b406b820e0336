// The CPU's own rewrites of a recording. compile.cc gives their order among the generic ones.
#ifndef SCONCE_DEVICES_CPU_PLAN_PASSES_H_
#define SCONCE_DEVICES_CPU_PLAN_PASSES_H_

#include "sconce/devices/backend.h"
#include "sconce/devices/cpu/plan/layer_chain.h"
#include "sconce/devices/plan/passes.h"

namespace sconce::cpu::plan {

// Lets a convolution supply the zeros that were put around its input.
void fold_padding(Graph& graph);

// Keeps the channels innermost from each convolution on, for as long as the primitives allow.
void put_channels_last(Graph& graph);

// Turns convolutions and products with constant weights, of float32 or 16 bits, into prepared
// layers.
void find_layers(Graph& graph);

// Moves batch norms, biases, residuals and activations into the layers before them.
void fuse_epilogues(Graph& graph);

// Moves a product with one factor for each image and channel into the layer after it.
void fuse_gates(Graph& graph);

void chain_layers(Graph& graph);
absl::Status add_extra_weights(Graph& graph, Backend& backend);

// See band.h. It comes last, since the other passes take every fusion for a layer.
void find_bands(Graph& graph, Backend& backend);

// Whether a packed form of this weight would take its place in memory.
bool can_be_replaced(Storage& storage);

// Whether find_layers takes this convolution, once its result has its channels innermost.
bool is_layer_convolution(const Graph& graph, const Node& node);

}  // namespace sconce::cpu::plan

#endif  // SCONCE_DEVICES_CPU_PLAN_PASSES_H_
