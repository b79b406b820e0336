#ifndef SCONCE_DEVICES_CPU_PLAN_COMPILE_H_
#define SCONCE_DEVICES_CPU_PLAN_COMPILE_H_

#include <memory>

#include "sconce/devices/backend.h"
#include "sconce/devices/recording.h"

namespace sconce::cpu::plan {

// Rewrites `recording`, packs its weights and lays it out in one arena. `backend` runs whatever is
// not a prepared layer, and must outlive the result.
absl::StatusOr<std::shared_ptr<Executable>> compile(Backend& backend, ThreadPool* pool,
                                                    const Recording& recording);

}  // namespace sconce::cpu::plan

#endif  // SCONCE_DEVICES_CPU_PLAN_COMPILE_H_
