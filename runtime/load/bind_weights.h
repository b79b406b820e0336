// Fills a program's tensors from named weights. Internal.
#ifndef SCONCE_RUNTIME_LOAD_BIND_WEIGHTS_H_
#define SCONCE_RUNTIME_LOAD_BIND_WEIGHTS_H_

#include <string>
#include <string_view>
#include <vector>

#include "sconce/devices/context.h"
#include "sconce/ir/program.h"
#include "sconce/runtime/named.h"

namespace sconce::internal {

// The tensors of a state_dict or safetensors file. Their bytes are read when they are bound.
absl::StatusOr<Named<Tensor>> read_weights(std::string_view path);

// A copy of `program` in which the named tensors hold `weights`, on `device`, with their views and
// ties. `program` is left as it is.
absl::StatusOr<ir::Program> bind_weights(Context& context, const ir::Program& program,
                                         const Named<Tensor>& weights, Device device);

// The paths of the tensors on meta, each tensor once.
std::vector<std::string> unbound_weights(const ir::Program& program);

}  // namespace sconce::internal

#endif  // SCONCE_RUNTIME_LOAD_BIND_WEIGHTS_H_
