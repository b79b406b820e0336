#include "sconce/devices/support/shared_library.h"

#include <dlfcn.h>

#include "sconce/devices/status.h"

namespace sconce {

absl::StatusOr<SharedLibrary> SharedLibrary::open(absl::Span<const std::string> names) {
  std::string first_failure;
  for (const std::string& name : names) {
    if (void* handle = dlopen(name.c_str(), RTLD_NOW | RTLD_LOCAL)) {
      return SharedLibrary(handle, name);
    }
    const char* failure = dlerror();
    if (first_failure.empty()) first_failure = failure == nullptr ? name : failure;
  }
  return not_found(first_failure);
}

void* SharedLibrary::find(const char* symbol) {
  void* address = dlsym(handle_, symbol);
  if (address == nullptr) status_.Update(not_found(name_, " is too old to have ", symbol));
  return address;
}

}  // namespace sconce
