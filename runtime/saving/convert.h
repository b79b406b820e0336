#ifndef SCONCE_RUNTIME_SAVING_CONVERT_H_
#define SCONCE_RUNTIME_SAVING_CONVERT_H_

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "sconce/archive/limits.h"
#include "sconce/ir/placement.h"
#include "sconce/runtime/saving/checkpoint.h"

namespace sconce {

struct ConvertOptions {
  // The devices need not be present. In a model, meta takes only the parameters and buffers that
  // bind_weights can bring back; whatever else is sent there goes to the CPU.
  DeviceRequest devices;

  // For a model: a state_dict or safetensors file to bind first.
  std::string weights;

  // For a checkpoint.
  CheckpointFormat format = CheckpointFormat::kZip;

  // Told every few megabytes how many bytes are written, out of about how many. The two are equal
  // only at the end.
  std::function<void(uint64_t written, uint64_t total)> on_progress;

  archive::Limits file_limits;
};

// Copies a model or checkpoint of any generation into a file that today's PyTorch reads, with its
// devices rewritten. It runs no code and holds one storage in memory at a time. The two paths may
// be the same, and a failure leaves whatever was at `to` as it was.
absl::Status convert(std::string_view from, std::string_view to,
                     const ConvertOptions& options = {});

}  // namespace sconce

#endif  // SCONCE_RUNTIME_SAVING_CONVERT_H_
