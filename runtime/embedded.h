// For programs that sconce_embedded_binary builds with `embed = True`.
#ifndef SCONCE_RUNTIME_EMBEDDED_H_
#define SCONCE_RUNTIME_EMBEDDED_H_

#include <string_view>

#include "absl/types/span.h"
#include "sconce/runtime/jit_load.h"

namespace sconce {

// Loads the archive of that file name, such as "policy.pt", from the program's read-only data. Its
// weights are used where they lie. Returns NotFound, listing those that there are.
absl::StatusOr<Module> load_embedded(std::string_view name, const LoadOptions& options = {});

namespace internal {

struct EmbeddedArchive {
  std::string_view name;
  const char* begin;
  const char* end;
};

// Defined by the generated source.
absl::Span<const EmbeddedArchive> embedded_archives();

}  // namespace internal
}  // namespace sconce

#endif  // SCONCE_RUNTIME_EMBEDDED_H_
