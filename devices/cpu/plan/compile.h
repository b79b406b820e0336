#ifndef SCONCE_DEVICES_CPU_PLAN_COMPILE_H_
#define SCONCE_DEVICES_CPU_PLAN_COMPILE_H_

#include <memory>
#include <optional>

#include "sconce/devices/backend.h"
#include "sconce/devices/plan/recording.h"

namespace sconce::cpu::plan {

// Rewrites `recording`, packs its weights and lays it out in one arena. `backend` runs whatever is
// not a prepared layer, and must outlive the result.
absl::StatusOr<std::shared_ptr<Executable>> compile(Backend& backend, Context& context,
                                                    const Recording& recording);

// Runs a product or convolution whose weight is parked on the packed weights that replace it, so
// that a new shape does not bring the originals back. Gives nothing if no prepared layer can.
std::optional<absl::Status> run_packed(Backend& backend, Context& context, const Launch& launch);

}  // namespace sconce::cpu::plan

#endif  // SCONCE_DEVICES_CPU_PLAN_COMPILE_H_
