#ifndef SCONCE_DEVICES_PLAN_LAYOUT_H_
#define SCONCE_DEVICES_PLAN_LAYOUT_H_

#include "absl/functional/function_ref.h"
#include "sconce/devices/plan/graph.h"

namespace sconce::plan {

// Which of a backend's convolutions write their channels innermost.
struct ChannelsLast {
  absl::FunctionRef<bool(const Graph&, const Node&)> is_layer;
  absl::FunctionRef<bool(DType)> has_layers_of;
};

// Gives that layout to those layers' results, and to the temporaries that are made from them. Where
// the caller or a primitive needs the original one, it adds a copy.
void put_channels_last(Graph& graph, const ChannelsLast& wishes);

View add_channels_last(Graph& graph, const View& like);

}  // namespace sconce::plan

#endif  // SCONCE_DEVICES_PLAN_LAYOUT_H_
