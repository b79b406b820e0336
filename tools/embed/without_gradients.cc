// Stands in for the tape, so that the linker takes none of runtime/gradients.
#include "sconce/devices/status.h"
#include "sconce/runtime/gradients/call_tape.h"
#include "sconce/runtime/gradients/savings.h"

namespace sconce::gradients {
namespace {

absl::Status check_records_nothing(const Context& context) {
  if (!context.grad_enabled) return absl::OkStatus();
  return unimplemented(
      "this build leaves out gradients. Give its sconce_embedded_binary gradients = True");
}

}  // namespace

CallTape::CallTape(const std::shared_ptr<const Resources>* resources) : resources_(resources) {}
CallTape::~CallTape() = default;

absl::Status CallTape::record_launch(Context& context, const Launch& launch,
                                     absl::FunctionRef<absl::Status()> compute) {
  SCONCE_RETURN_IF_ERROR(check_records_nothing(context));
  return compute();
}

absl::Status CallTape::record_view(Context& context, const Tensor& viewed, const Tensor& view) {
  return check_records_nothing(context);
}

absl::Status CallTape::record_dependence(Context& context, const Tensor& result,
                                         const Tensor& operand) {
  return check_records_nothing(context);
}

bool& thread_gradient_mode() {
  thread_local bool is_on = true;
  return is_on;
}

}  // namespace sconce::gradients
