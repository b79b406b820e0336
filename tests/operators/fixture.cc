#include "sconce/tests/operators/fixture.h"

#include <zlib.h>

#include "sconce/archive/read.h"
#include "sconce/devices/status.h"
#include "sconce/runtime/load/place.h"

namespace sconce::test {
namespace {

absl::StatusOr<std::string> read_gzip(const std::string& path) {
  gzFile file = gzopen(path.c_str(), "rb");
  if (file == nullptr) return not_found("cannot open ", path);
  std::string bytes;
  char block[1 << 14];
  for (int count = 0; (count = gzread(file, block, sizeof block)) > 0;) bytes.append(block, count);
  if (gzclose(file) != Z_OK) return data_loss(path, " is damaged");
  return bytes;
}

}  // namespace

Value field(const Value& record, std::string_view name) {
  const Value* found = record.find(name);
  return found != nullptr ? *found : Value();
}

absl::StatusOr<Fixture> Fixture::load(const std::string& path, const LoadOptions& options) {
  SCONCE_ASSIGN_OR_RETURN(const std::string bytes, read_gzip(path));
  SCONCE_ASSIGN_OR_RETURN(Value all, archive::read_value(view_memory(bytes.data(), bytes.size())));
  SCONCE_ASSIGN_OR_RETURN(all, copy_to_device(all, Device::cpu()));
  Fixture fixture = {field(all, "cases")};
  const Value archives = field(all, "archives");
  for (const Value& archive : archives.items()) {
    const Tensor& file = archive.as_tensor();
    fixture.modules.push_back(jit_load(view_memory(file.raw_data(), file.numel()), options));
  }
  SCONCE_REQUIRE(!fixture.cases.items().empty(), path, " holds no cases");
  SCONCE_RETURN_IF_ERROR(fixture.modules[0].status());
  return fixture;
}

}  // namespace sconce::test
