#include "sconce/devices/prim/dispatch.h"

#include <algorithm>

#include "sconce/devices/prim/growth.h"
#include "sconce/devices/prim/launch_queue.h"
#include "sconce/devices/prim/staging.h"
#include "sconce/devices/prim/tape.h"
#include "sconce/devices/registry.h"
#include "sconce/devices/support/host_access.h"
#include "sconce/devices/support/interruption.h"

namespace sconce::prim {
namespace {

const Tensor* find_labelled(Tensors tensors) {
  const auto is_labelled = [](const Tensor& t) {
    return t.defined() && !t.storage()->label().empty();
  };
  const auto* found = std::find_if(tensors.begin(), tensors.end(), is_labelled);
  return found == tensors.end() ? nullptr : found;
}

absl::Status refuse_fallback(const Launch& launch, const Tensor& first) {
  std::vector<std::string> operands;
  for (const Tensor& input : launch.inputs) {
    if (!input.defined()) continue;
    const std::string& label = input.storage()->label();
    operands.push_back(label.empty() ? to_string(input) : concat(label, " (", input, ")"));
  }
  if (operands.empty()) operands.push_back(to_string(first));
  return unimplemented(first.device(), " does not compute ", launch.primitive, " for ",
                       join(operands, ", "),
                       ", and strict mode forbids staging it through the CPU. Turn strict mode "
                       "off, or use a device that supports it");
}

// What is computed from an unbound weight keeps its name, for the error that it will meet.
void pass_on_label(const Launch& launch) {
  const Tensor* unbound = find_labelled(launch.inputs);
  if (unbound == nullptr) return;
  for (const Tensor& output : launch.outputs) {
    if (output.defined() && output.storage()->label().empty()) {
      output.storage()->set_label(unbound->storage()->label());
    }
  }
}

absl::Status run(Context& context, const Launch& launch, const Tensor* first) {
  if (is_interrupted()) return Interruption::current()->status();
  const auto has_elements = [](const Tensor& t) { return t.defined() && t.numel() > 0; };
  if (std::none_of(launch.outputs.begin(), launch.outputs.end(), has_elements)) {
    return absl::OkStatus();
  }

  const Device device = first->device();
  Backend& backend = *find_backend(device);
  const bool staged = !backend.supports(launch);
  if (staged && context.forbids_host_fallback) return refuse_fallback(launch, *first);
  context.host_fallbacks += staged ? 1 : 0;

  for (const Tensor& output : launch.outputs) {
    if (output.defined()) SCONCE_RETURN_IF_ERROR(output.storage()->make_writable());
  }

  // A kernel may be built from other primitives, which are its own business.
  Observer* observer = std::exchange(context.observer, nullptr);
  const RuntimeScope unwatched;
  if (observer != nullptr) observer->before_launch(launch);
  const std::vector<Tensor> in_blocks = read_from_blocks(launch);
  Launch actual = launch;
  if (!in_blocks.empty()) actual.inputs = in_blocks;
  LaunchQueue* queue = std::exchange(context.queue, nullptr);
  const absl::StatusOr<bool> is_queued = queue != nullptr ? queue->take(actual, staged) : false;
  const bool runs_now = is_queued.ok() && !*is_queued;
  absl::Status status = !runs_now ? is_queued.status()
                        : staged  ? run_on_host(context, actual)
                                  : backend.run(context, std::max(device.index(), 0), actual);
  context.queue = queue;
  context.observer = observer;

  for (const Tensor& output : launch.outputs) {
    if (output.defined()) output.storage()->mark_changed();
  }
  if (device.is_meta()) pass_on_label(launch);
  if (observer != nullptr && runs_now && status.ok()) observer->on_launch(launch, staged);
  return status;
}

}  // namespace

absl::Status check_same_device(const Tensor& a, const Tensor& b) {
  if (a.device() == b.device()) return absl::OkStatus();
  const Storage& hollow = *(a.is_meta() ? a : b).storage();
  if (hollow.device().is_meta() && !hollow.label().empty()) {
    return failed_precondition(hollow.label(),
                               " was saved on meta and has no data, so it cannot be used with "
                               "real tensors. Fill it with bind_weights or --weights");
  }
  return invalid_argument("expected all tensors on one device, but found ", a.device(), " and ",
                          b.device(), ". Move the inputs to the module's device");
}

absl::Status dispatch(Context& context, const Launch& launch) {
  const Tensor* first = nullptr;
  bool meets_history = false;
  for (const Tensors tensors : {launch.outputs, launch.inputs}) {
    for (const Tensor& tensor : tensors) {
      if (!tensor.defined()) continue;
      if (first == nullptr) first = &tensor;
      if (tensor.device() != first->device()) return check_same_device(*first, tensor);
      if (tensor.is_sparse() || tensor.storage()->is_deferred()) {
        return unimplemented(launch.primitive, " needs strided tensors that hold data, not ",
                             tensor);
      }
      meets_history |= tensor.impl()->is_tracked() || root_of(tensor).is_tracked();
    }
  }
  if (context.tape != nullptr && (meets_history || context.tape->is_engaged())) [[unlikely]] {
    return context.tape->record_launch(context, launch,
                                       [&] { return run(context, launch, first); });
  }
  return run(context, launch, first);
}

}  // namespace sconce::prim
