// Runs the nodes of a graph in one arena, on any backend.
#ifndef SCONCE_DEVICES_PLAN_EXECUTOR_H_
#define SCONCE_DEVICES_PLAN_EXECUTOR_H_

#include <memory>

#include "sconce/devices/backend.h"
#include "sconce/devices/plan/graph.h"

namespace sconce::plan {

// `backend` runs whatever is no fusion, and must outlive the result, which is null if it declines a
// node.
absl::StatusOr<std::shared_ptr<Executable>> make_executable(Backend& backend, Context& context,
                                                            const Graph& graph);

// What Backend::compile gives, or for a backend that compiles nothing itself, what the passes that
// suit every device make of the recording. It may be null too.
absl::StatusOr<std::shared_ptr<Executable>> compile_for(Backend& backend, Context& context,
                                                        const Recording& recording);

}  // namespace sconce::plan

#endif  // SCONCE_DEVICES_PLAN_EXECUTOR_H_
