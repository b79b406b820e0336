#include "sconce/runtime/embedded.h"

#include "sconce/devices/status.h"

namespace sconce {

absl::StatusOr<Module> load_embedded(std::string_view name, const LoadOptions& options) {
  std::vector<std::string> names;
  for (const internal::EmbeddedArchive& archive : internal::embedded_archives()) {
    if (archive.name == name) {
      return jit_load(lend_memory(archive.begin, archive.end - archive.begin), options);
    }
    names.emplace_back(archive.name);
  }
  return not_found("this program holds no archive named ", name, ", but ",
                   names.empty() ? "none" : join(names, ", "),
                   ". Add it to the archives of its sconce_embedded_binary, with embed = True");
}

}  // namespace sconce
