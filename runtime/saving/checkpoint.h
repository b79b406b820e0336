// Saves and loads values as torch.save and torch.load do. Safe to call from any thread.
#ifndef SCONCE_RUNTIME_SAVING_CHECKPOINT_H_
#define SCONCE_RUNTIME_SAVING_CHECKPOINT_H_

#include <cstdint>
#include <iosfwd>
#include <string_view>

#include "absl/status/statusor.h"
#include "sconce/ir/placement.h"
#include "sconce/ir/value.h"

namespace sconce {

enum class CheckpointFormat : uint8_t {
  kZip,
  kLegacy,  // For PyTorch before 1.6.
};

// Writes a file that torch.load(weights_only=True) reads. Tensors may be on any device, and keep
// it, their views and their shared storages. Named tuples become tuples, and enum members their
// values. A failure leaves whatever was at `path` as it was. Open a file stream in binary mode.
//
// Returns InvalidArgument for a script object, a future, or a container that holds itself.
absl::Status save(const Value& value, std::string_view path,
                  CheckpointFormat format = CheckpointFormat::kZip);
absl::Status save(const Value& value, std::ostream& stream,
                  CheckpointFormat format = CheckpointFormat::kZip);

// Reads a torch.save file in either format, a .npy file, or a safetensors file, none of which need
// be trusted. Tensors go where `devices` says, or else where they were saved; those saved on meta
// stay there. The errors are those of jit_load.
absl::StatusOr<Value> load(std::string_view path, const DeviceRequest& devices = {});
absl::StatusOr<Value> load(std::istream& stream, const DeviceRequest& devices = {});
absl::StatusOr<Value> load(std::string_view path, Device device);
absl::StatusOr<Value> load(std::istream& stream, Device device);

}  // namespace sconce

#endif  // SCONCE_RUNTIME_SAVING_CHECKPOINT_H_
