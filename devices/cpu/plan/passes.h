// The rewrites that make a recording fast, in the order in which they run.
#ifndef SCONCE_DEVICES_CPU_PLAN_PASSES_H_
#define SCONCE_DEVICES_CPU_PLAN_PASSES_H_

#include "sconce/devices/backend.h"
#include "sconce/devices/cpu/plan/graph.h"

namespace sconce::cpu::plan {

// Gives a buffer that is wholly overwritten a new one for what it held before, so that in-place
// operators fuse like any other.
void separate_overwrites(Graph& graph);

void remove_unread_results(Graph& graph);

// Lets a convolution supply the zeros that were put around its input.
void fold_padding(Graph& graph);

// Finds a product, a softmax and another product that are attention.
void fuse_attention(Graph& graph);

// Keeps the channels innermost from each convolution on, for as long as the primitives allow.
void put_channels_last(Graph& graph);

// Reads from the source of a copy that changes neither dtype nor layout.
void skip_plain_copies(Graph& graph);

// Turns float32 convolutions and products with constant weights into prepared layers.
void find_layers(Graph& graph);

// Moves batch norms, biases, residuals and activations into the layers before them.
void fuse_epilogues(Graph& graph);

// Moves a product with one factor for each image and channel into the layer after it.
void fuse_gates(Graph& graph);

void fuse_elementwise(Graph& graph);
void chain_layers(Graph& graph);
absl::Status add_extra_weights(Graph& graph, Backend& backend);

// Whether find_layers takes this convolution, once its result has its channels innermost.
bool is_layer_convolution(const Graph& graph, const Node& node);

}  // namespace sconce::cpu::plan

#endif  // SCONCE_DEVICES_CPU_PLAN_PASSES_H_
