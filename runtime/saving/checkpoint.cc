#include "sconce/runtime/saving/checkpoint.h"

#include "sconce/archive/read.h"
#include "sconce/devices/status.h"
#include "sconce/devices/support/guest.h"
#include "sconce/ir/passes/remap_devices.h"
#include "sconce/runtime/load/loaded_program.h"
#include "sconce/runtime/load/place.h"
#include "sconce/runtime/saving/save_program.h"

namespace sconce {
namespace {

absl::StatusOr<Value> load_from(const absl::StatusOr<std::shared_ptr<const ByteSource>>& source,
                                const DeviceRequest& devices) {
  SCONCE_RETURN_IF_ERROR(source.status());
  SCONCE_ASSIGN_OR_RETURN(const DeviceRequest request, internal::resolve_request(devices));
  SCONCE_ASSIGN_OR_RETURN(const Value saved, archive::read_value(*source));
  SCONCE_ASSIGN_OR_RETURN(const std::vector<Value> values, ir::remap_values({saved}, request));
  Context context;
  SCONCE_RETURN_IF_ERROR(place_storages(context, values));
  return values[0];
}

}  // namespace

absl::Status save(const Value& value, std::string_view path, CheckpointFormat format) {
  return as_guest(
      [&] { return archive::write_checkpoint(value, path, internal::dialect_of(format)); });
}

absl::Status save(const Value& value, std::ostream& stream, CheckpointFormat format) {
  return as_guest(
      [&] { return archive::write_checkpoint(value, stream, internal::dialect_of(format)); });
}

absl::StatusOr<Value> load(std::string_view path, const DeviceRequest& devices) {
  return as_guest([&] { return load_from(open_file(path), devices); });
}

absl::StatusOr<Value> load(std::istream& stream, const DeviceRequest& devices) {
  return as_guest([&] { return load_from(read_stream(stream), devices); });
}

absl::StatusOr<Value> load(std::string_view path, Device device) {
  return load(path, DeviceRequest{device});
}

absl::StatusOr<Value> load(std::istream& stream, Device device) {
  return load(stream, DeviceRequest{device});
}

}  // namespace sconce
