#ifndef SCONCE_RUNTIME_JIT_LOAD_H_
#define SCONCE_RUNTIME_JIT_LOAD_H_

#include <cstddef>
#include <iosfwd>
#include <memory>
#include <string_view>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "sconce/archive/byte_source.h"
#include "sconce/runtime/load_options.h"
#include "sconce/runtime/module.h"

namespace sconce {

// Loads a TorchScript archive, which need not be trusted, and puts it on a device: the one named,
// those that `options` asks for, or else the ones it was saved on. Once this returns the module no
// longer needs the file, stream or bytes. Safe to call from any thread.
//
// Returns NotFound for a missing file or an absent device, InvalidArgument if it is not
// TorchScript, DataLoss if it is damaged, and ResourceExhausted if it does not fit. An operator
// that Sconce lacks is an error only when a call reaches it.
absl::StatusOr<Module> jit_load(std::string_view path, const LoadOptions& options = {});
absl::StatusOr<Module> jit_load(std::istream& stream, const LoadOptions& options = {});
absl::StatusOr<Module> jit_load(absl::Span<const std::byte> bytes, const LoadOptions& options = {});
absl::StatusOr<Module> jit_load(std::shared_ptr<const ByteSource> source,
                                const LoadOptions& options = {});

// The same from any of those sources, onto one device.
template <typename Source>
absl::StatusOr<Module> jit_load(Source&& source, Device device) {
  LoadOptions options;
  options.devices.device = device;
  return jit_load(std::forward<Source>(source), options);
}

template <typename Source>
absl::StatusOr<Module> jit_load(Source&& source, std::string_view device) {
  const absl::StatusOr<Device> parsed = Device::parse(device);
  if (!parsed.ok()) return parsed.status();
  return jit_load(std::forward<Source>(source), *parsed);
}

}  // namespace sconce

#endif  // SCONCE_RUNTIME_JIT_LOAD_H_
