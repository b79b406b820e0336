// The ways to compute a layer. All but the direct one need x to have its channels innermost.
#ifndef SCONCE_DEVICES_CPU_PREPARED_ALGORITHMS_H_
#define SCONCE_DEVICES_CPU_PREPARED_ALGORITHMS_H_

#include <memory>

#include "sconce/devices/cpu/prepared/machine.h"
#include "sconce/devices/cpu/prepared/prepared.h"

namespace sconce::cpu::prepared {

using Prepared = absl::StatusOr<std::unique_ptr<PreparedLayers>>;

// A gated layer needs its channels innermost here too.
Prepared prepare_direct(const Machine& machine, const Layer& layer, ThreadPool* pool);

bool is_depthwise(const Layer& layer);
Prepared prepare_depthwise(const Machine& machine, const Layer& layer, ThreadPool* pool);

}  // namespace sconce::cpu::prepared

#endif  // SCONCE_DEVICES_CPU_PREPARED_ALGORITHMS_H_
