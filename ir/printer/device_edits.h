#ifndef SCONCE_IR_PRINTER_DEVICE_EDITS_H_
#define SCONCE_IR_PRINTER_DEVICE_EDITS_H_

#include "sconce/ir/graph.h"

namespace sconce::ir {

// Does to source text what remap_devices does to graphs. A device that the code computes goes
// through a function that holds the request's device and map; its callback is not asked.
absl::Status remap_source(Sources& sources, const DeviceRequest& request,
                          const SchemaTable& schemas, int file_version);

}  // namespace sconce::ir

#endif  // SCONCE_IR_PRINTER_DEVICE_EDITS_H_
