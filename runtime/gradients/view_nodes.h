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

// Whether it is a view of some elements of another view, as x[:, a:b] is of x[:].
bool is_part_of_a_view(const Node& node);

// A node that gives such a part's gradient straight to what the other view is of, or null.
Ref<Node> without_middle_view(const Node& part);

}  // namespace sconce::gradients

#endif  // SCONCE_RUNTIME_GRADIENTS_VIEW_NODES_H_
