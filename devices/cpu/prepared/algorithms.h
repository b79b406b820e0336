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

// The side of the fastest tile, or 0 if the direct way is better.
int64_t best_winograd_tile(const Machine& machine, const Layer& layer, int64_t pool_size);
Prepared prepare_winograd(const Machine& machine, const Layer& layer, int64_t tile,
                          ThreadPool* pool);

// For an x of bfloat16.
Prepared prepare_paired(const Machine& machine, const Layer& layer, ThreadPool* pool);

// The same for an x of float32, which it rounds first.
bool suits_bfloat16(const Machine& machine, const Layer& layer);
Prepared prepare_bfloat16(const Machine& machine, const Layer& layer, ThreadPool* pool);

bool extends_chain(const Machine& machine, absl::Span<const Layer> chain, const Layer& next);
Prepared prepare_chain(const Machine& machine, absl::Span<const Layer> layers, ThreadPool* pool);

}  // namespace sconce::cpu::prepared

#endif  // SCONCE_DEVICES_CPU_PREPARED_ALGORITHMS_H_
