#include "sconce/devices/registry.h"

#include <algorithm>
#include <atomic>
#include <map>
#include <mutex>

#include "sconce/devices/cpu/cpu_backend.h"
#include "sconce/devices/meta/meta_backend.h"
#include "sconce/devices/status.h"
#include "sconce/devices/support/guest.h"
#include "sconce/devices/support/mutex.h"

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

// Registers the driver's backend on first use, unless its name is taken. Returns why it is absent.
absl::Status open_once(const internal::Driver& driver) {
  static std::mutex mutex;
  static auto& failures = *new std::map<std::string_view, absl::Status>;
  SCONCE_ASSIGN_OR_RETURN(const Device type, Device::parse(driver.name));
  const std::lock_guard lock(mutex);
  if (find_entry(type) != nullptr) return absl::OkStatus();
  absl::Status& failure = failures[driver.name];
  if (failure.ok()) {
    absl::StatusOr<std::unique_ptr<Backend>> backend = as_guest(driver.open);
    failure = backend.ok() ? register_backend(driver.name, *std::move(backend)) : backend.status();
  }
  return failure;
}

absl::Status open_driver_of(Device device) {
  for (const internal::Driver& driver : internal::linked_drivers()) {
    if (driver.name == device.type()) return open_once(driver);
  }
  return absl::OkStatus();
}

const Entry* find_or_open_entry(Device device) {
  if (const Entry* entry = find_entry(device)) return entry;
  open_driver_of(device).IgnoreError();
  return find_entry(device);
}

absl::Status absent(Device device) {
  std::vector<std::string> names;
  for (const Device present : present_devices()) names.push_back(to_string(present));
  const absl::Status driver = open_driver_of(device);
  const std::string reason = driver.ok() ? "" : concat(" (", driver.message(), ")");
  const std::string plugin =
      driver.ok() && find_entry(device) == nullptr
          ? concat(", or load the plug-in that provides ", device.type(), " (--plugin)")
          : "";
  return not_found("the device ", device, " is not present", reason, "; this machine has ",
                   join(names, ", "),
                   ". Choose one of those with --device or jit_load(path, device)", plugin);
}

}  // namespace

[[gnu::weak]] absl::Span<const internal::Driver> internal::linked_drivers() { return {}; }

std::vector<internal::AbsentDriver> internal::absent_drivers() {
  std::vector<AbsentDriver> absent;
  for (const Driver& driver : linked_drivers()) {
    const absl::Status status = open_once(driver);
    if (!status.ok()) absent.push_back({driver.name, std::string(status.message())});
  }
  return absent;
}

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

  static Mutex mutex;
  const std::lock_guard lock(mutex);
  for (const Device spelling : spellings) {
    if (spelling.is_cpu() || spelling.is_meta() || find_entry(spelling) != nullptr) {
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
  const Entry* entry = find_or_open_entry(device);
  if (entry == nullptr || device.index() >= entry->count) return absent(device);
  return entry->type.with_index(std::max(device.index(), 0));
}

Backend* find_backend(Device device) {
  if (device.is_cpu()) return &cpu::backend();
  if (device.is_meta()) return &meta::backend();
  const Entry* entry = find_or_open_entry(device);
  return entry == nullptr ? nullptr : entry->backend;
}

std::vector<Device> present_devices() {
  for (const internal::Driver& driver : internal::linked_drivers()) open_once(driver).IgnoreError();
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
