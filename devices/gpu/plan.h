#ifndef SCONCE_DEVICES_GPU_PLAN_H_
#define SCONCE_DEVICES_GPU_PLAN_H_

#include <memory>

#include "sconce/devices/backend.h"
#include "sconce/devices/plan/recording.h"

namespace sconce::gpu {

// Joins the recording's elementwise steps and batch norms, and lays its temporaries out in one
// arena.
absl::StatusOr<std::shared_ptr<Executable>> compile_plan(Backend& backend, Context& context,
                                                         const Recording& recording);

}  // namespace sconce::gpu

#endif  // SCONCE_DEVICES_GPU_PLAN_H_
