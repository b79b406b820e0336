#include "sconce/runtime/jit_load.h"

#include "sconce/devices/status.h"
#include "sconce/devices/support/guest.h"
#include "sconce/devices/support/host_access.h"
#include "sconce/runtime/interpreter/pending_states.h"
#include "sconce/runtime/load/loaded_program.h"
#include "sconce/runtime/ops/table/read_program.h"

namespace sconce {
namespace {

absl::StatusOr<ir::Program> read_within_limits(const std::shared_ptr<const ByteSource>& source,
                                               const LoadOptions& options) {
  const auto budget =
      options.max_memory ? std::make_shared<MemoryBudget>(*options.max_memory) : nullptr;
  const MemoryBudget::Scope charged(budget.get());
  return internal::read_program(source, options.file_limits);
}

absl::StatusOr<Module> load(const std::shared_ptr<const ByteSource>& source,
                            const LoadOptions& options) {
  const RuntimeScope scope;
  const internal::Deadline deadline(options);
  const internal::DeadlineScope limited(deadline);
  SCONCE_ASSIGN_OR_RETURN(const ir::Program program, read_within_limits(source, options));
  SCONCE_ASSIGN_OR_RETURN(std::shared_ptr<internal::LoadedProgram> loaded,
                          internal::LoadedProgram::load(program, options, deadline));
  SCONCE_RETURN_IF_ERROR(internal::run_pending_states(*loaded, deadline));
  return Module(std::move(loaded));
}

}  // namespace

absl::StatusOr<Module> jit_load(std::string_view path, const LoadOptions& options) {
  SCONCE_ASSIGN_OR_RETURN(std::shared_ptr<const ByteSource> source, open_file(path));
  return jit_load(std::move(source), options);
}

absl::StatusOr<Module> jit_load(std::istream& stream, const LoadOptions& options) {
  SCONCE_ASSIGN_OR_RETURN(std::shared_ptr<const ByteSource> source, read_stream(stream));
  return jit_load(std::move(source), options);
}

absl::StatusOr<Module> jit_load(absl::Span<const std::byte> bytes, const LoadOptions& options) {
  return jit_load(view_memory(bytes.data(), bytes.size()), options);
}

absl::StatusOr<Module> jit_load(std::shared_ptr<const ByteSource> source,
                                const LoadOptions& options) {
  SCONCE_REQUIRE(source != nullptr, "jit_load was given a null source");
  return as_guest([&] { return load(source, options); });
}

}  // namespace sconce
