#ifndef SCONCE_IR_PASSES_REMAP_DEVICES_H_
#define SCONCE_IR_PASSES_REMAP_DEVICES_H_

#include <vector>

#include "sconce/ir/placement.h"
#include "sconce/ir/program.h"
#include "sconce/ir/schema.h"

namespace sconce::ir {

struct Remapped {
  Program program;
  RemapReport report;
  std::vector<Placement> placements;  // All that were found, as they were.
};

// A copy of `program` with every placement rewritten as `request` says. It is pure: no data moves
// and no device need be present. A tensor that changes device gets a deferred storage, shared as
// the old one was. One on meta stays there.
absl::StatusOr<Remapped> remap_devices(const Program& program, const DeviceRequest& request,
                                       const SchemaTable& schemas);

// The same for values that have no code. What they share, the copies share.
absl::StatusOr<std::vector<Value>> remap_values(absl::Span<const Value> values,
                                                const DeviceRequest& request);

// Where `request` sends one placement.
Device decide(const DeviceRequest& request, const Placement& placement);

// The position of `device` if the operator makes a tensor with no other to take a device from,
// else -1.
int factory_device_parameter(const Schema& schema);

}  // namespace sconce::ir

#endif  // SCONCE_IR_PASSES_REMAP_DEVICES_H_
