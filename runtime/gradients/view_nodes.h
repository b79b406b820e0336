// The nodes that only move elements about: views, and writes through them. Internal.
#ifndef SCONCE_RUNTIME_GRADIENTS_VIEW_NODES_H_
#define SCONCE_RUNTIME_GRADIENTS_VIEW_NODES_H_

#include "sconce/runtime/gradients/node.h"

namespace sconce::gradients {

// The same values as `source`, laid out as `geometry`. With no source they are constant.
Edge make_identity(Edge source, Geometry geometry);

// A view of the storage that `source` lies in.
Edge make_view(Edge source, Geometry view);

// `whole`, which held `before`, once `value` has been written to `part`. Either edge may be null.
absl::StatusOr<Edge> make_write(Edge before, const Geometry& whole, Edge value,
                                const Geometry& part);

}  // namespace sconce::gradients

#endif  // SCONCE_RUNTIME_GRADIENTS_VIEW_NODES_H_
