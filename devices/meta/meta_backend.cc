#include "sconce/devices/meta/meta_backend.h"

#include "sconce/devices/status.h"

namespace sconce::meta {
namespace {

class MetaBackend final : public Backend {
 public:
  std::string description(int index) const override { return "shapes and dtypes, with no data"; }

  absl::StatusOr<void*> allocate(int index, size_t bytes) override { return nullptr; }
  void release(int index, void* handle, size_t bytes) override {}

  absl::Status copy_from_host(int, void*, size_t, const void*, size_t) override {
    return absl::OkStatus();
  }
  absl::Status copy_to_host(int, void*, size_t, void*, size_t) override {
    return failed_precondition("a tensor on meta has no data to read");
  }

  bool supports(const Launch& launch) const override { return true; }
  absl::Status run(Context&, int, const Launch&) override { return absl::OkStatus(); }
};

}  // namespace

Backend& backend() {
  static auto* const instance = new MetaBackend;
  return *instance;
}

}  // namespace sconce::meta
