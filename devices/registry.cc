#include "sconce/devices/registry.h"

#include <algorithm>
#include <atomic>
#include <mutex>

#include "sconce/devices/cpu/cpu_backend.h"
#include "sconce/devices/meta/meta_backend.h"
#include "sconce/devices/status.h"

namespace sconce {
namespace {

// Entries are only ever added, so readers walk the list without a lock.
struct Entry {
  Device spelling;
  Device type;
  Backend* backend;
  int count;
  const Entry* next;
};

std::atomic<const Entry*> newest_entry{nullptr};

const Entry* find_entry(Device device) {
  const Entry* entry = newest_entry.load(std::memory_order_acquire);
  while (entry != nullptr && !entry->spelling.has_type_of(device)) entry = entry->next;
  return entry;
}

absl::Status absent(Device device) {
  std::vector<std::string> names;
  for (const Device present : present_devices()) names.push_back(to_string(present));
  return not_found("the device ", device, " is not present; this machine has ", join(names, ", "),
                   ". Choose one of those with --device or jit_load(path, device), or load the "
                   "plug-in that provides ",
                   device.type(), " (--plugin)");
}

}  // namespace

absl::Status register_backend(std::string_view name, std::unique_ptr<Backend> backend,
                              BackendOptions options) {
  SCONCE_ASSIGN_OR_RETURN(const Device type, Device::parse(name));
  SCONCE_REQUIRE(!type.has_index(), "a backend's name has no index; register '", type.type(), "'");
  SCONCE_REQUIRE(backend != nullptr, "the backend for '", name, "' is null");
  const int count = backend->device_count();
  SCONCE_REQUIRE(count >= 1 && count <= Device::kMaxIndex + 1, "the backend '", name, "' has ",
                 count, " devices; it must have from 1 to ", Device::kMaxIndex + 1);
  std::vector<Device> spellings = {type};
  SCONCE_ASSIGN_OR_RETURN(const Device private_use, Device::parse("privateuseone"));
  if (options.is_privateuseone && type != private_use) spellings.push_back(private_use);

  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  for (const Device spelling : spellings) {
    if (find_backend(spelling) != nullptr) {
      return make_error(absl::StatusCode::kAlreadyExists,
                        {"a backend named '", spelling, "' is registered already"});
    }
  }
  Backend* kept = backend.release();  // Tensors may outlive any owner.
  for (const Device spelling : spellings) {
    newest_entry.store(new Entry{spelling, type, kept, count, newest_entry.load()});
  }
  return absl::OkStatus();
}

absl::StatusOr<Device> resolve_device(Device device) {
  if (device.is_cpu() || device.is_meta()) return device.without_index();
  const Entry* entry = find_entry(device);
  if (entry == nullptr || device.index() >= entry->count) return absent(device);
  return entry->type.with_index(std::max(device.index(), 0));
}

Backend* find_backend(Device device) {
  if (device.is_cpu()) return &cpu::backend();
  if (device.is_meta()) return &meta::backend();
  const Entry* entry = find_entry(device);
  return entry == nullptr ? nullptr : entry->backend;
}

std::vector<Device> present_devices() {
  std::vector<Device> devices;
  for (const Entry* entry = newest_entry.load(); entry != nullptr; entry = entry->next) {
    if (entry->spelling != entry->type) continue;
    for (int i = entry->count - 1; i >= 0; --i) devices.push_back(*entry->type.with_index(i));
  }
  devices.push_back(Device::meta());
  devices.push_back(Device::cpu());
  std::reverse(devices.begin(), devices.end());
  return devices;
}

}  // namespace sconce
