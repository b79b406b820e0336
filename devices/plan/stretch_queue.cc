#include "sconce/devices/plan/stretch_queue.h"

#include <algorithm>

#include "sconce/devices/plan/computed_weights.h"
#include "sconce/devices/plan/index_check.h"
#include "sconce/devices/plan/weight.h"
#include "sconce/devices/prim/promotion.h"
#include "sconce/devices/status.h"
#include "sconce/devices/tensors/tensor_encoding.h"

namespace sconce::plan {
namespace {

// More than one pass through a large model, so a call with these is a loop that will use its
// weights again.
constexpr int64_t kLaunchesToWarmUp = 3000;

constexpr size_t kMostLaunches = 4096;
constexpr size_t kMostBytesHeld = size_t{64} << 20;

// Planning a launch costs about as much as a pass over this many elements.
constexpr int64_t kLeastElementsOfLargeResult = 8192;
constexpr size_t kLeastBytesOfLargeWeight = size_t{16} << 10;

// Each large launch carries the stretch across some small ones, as those of a gate or a cutoff.
constexpr int kSmallLaunchesForALarge = 10;
constexpr int kMostSmallLaunches = 80;

constexpr size_t kWeightOfLayer = 1;

bool is_product(Primitive primitive) {
  return primitive == Primitive::kMatmul || primitive == Primitive::kConvolution;
}

const Tensor& first_output(const Launch& launch) {
  return *std::ranges::find_if(launch.outputs, &Tensor::defined);
}

// What a launch's work is in proportion to.
const Tensor& selection_of(const Launch& launch) {
  return launch.primitive == Primitive::kScatter ? launch.inputs[0] : first_output(launch);
}

void note_weights(const Launch& launch) {
  for (const Tensor& input : launch.inputs) {
    if (input.defined()) __builtin_prefetch(input.storage()->attachment());
  }
  for (size_t i = 0; i < launch.inputs.size(); ++i) {
    Weight* weight =
        launch.inputs[i].defined() ? Weight::find(*launch.inputs[i].storage()) : nullptr;
    if (weight != nullptr) weight->note_use(i == kWeightOfLayer && is_product(launch.primitive));
  }
}

// Whether the CPU has a faster kernel for it, over packed weights.
bool is_layer(const Launch& launch) {
  const bool takes_floats =
      is_product(launch.primitive) || launch.primitive == Primitive::kRecurrent;
  if (takes_floats ? compute_dtype(launch.inputs[0].dtype()) != DType::kFloat32
                   : launch.primitive != Primitive::kQuantizedConvolution)
    return false;
  const Storage& storage = *launch.inputs[kWeightOfLayer].storage();
  const Weight* weight = Weight::find(storage);
  return weight != nullptr && weight->is_worth_packing() &&
         (launch.primitive != Primitive::kMatmul || storage.size() >= kLeastBytesOfLargeWeight);
}

bool has_parts(const Tensor& tensor) {
  return tensor.defined() && encoding_of(tensor) != nullptr && !encoding_of(tensor)->parts.empty();
}

// Another storage may wrap the same memory of the application's, and an encoding's parts are read
// without being named.
bool reaches_unnamed_storages(const Launch& launch) {
  return std::ranges::any_of(launch.inputs, has_parts) ||
         std::ranges::any_of(launch.outputs, [](const Tensor& output) {
           return output.defined() && (output.storage()->is_volatile() || has_parts(output));
         });
}

}  // namespace

bool StretchQueue::must_follow_stretch(const Launch& launch) const {
  if (stretch_.launches() == 0) return false;
  const auto is_awaited = [this](const Tensor& input) {
    return input.defined() && stretch_.writes(*input.storage());
  };
  // Changes to what outlives the stretch keep their order, in case the call is cancelled.
  const auto is_in_the_way = [this](const Tensor& output) {
    return output.defined() && !output.storage()->is_blank() &&
           (stretch_.has_effects() || stretch_.reads_or_writes(*output.storage()));
  };
  return std::ranges::any_of(launch.inputs, is_awaited) ||
         std::ranges::any_of(launch.outputs, is_in_the_way);
}

// Only a large gather or scatter on the CPU is looked into.
bool StretchQueue::has_indices_in_range(const Launch& launch) {
  const prim::Addressing* addressing = addressing_of(launch);
  if (addressing == nullptr || !launch.outputs[0].device().is_cpu()) return false;
  const Tensor& selection = selection_of(launch);
  const Tensors indices = launch.inputs.subspan(1);
  if (selection.numel() < kLeastElementsOfLargeResult) return false;
  for (const Tensor& index : indices) {
    if (!is_quick_to_check(index.sizes(), index.strides(), selection.sizes())) return false;
    if (stretch_.writes(*index.storage()) && !flush("a launch's indices must be checked").ok())
      return false;
  }
  const Tensor& table = launch.reads_outputs ? launch.outputs[0] : launch.inputs[0];
  return check_indices(*addressing, table.sizes(), indices).ok();
}

bool StretchQueue::gains_by_waiting(const Launch& launch, Device device, bool follows) {
  if (!device.is_cpu()) return true;  // There every launch is costly.
  const bool is_large = selection_of(launch).numel() >= kLeastElementsOfLargeResult;
  const bool can_be_fused = is_product(launch.primitive) ||
                            launch.primitive == Primitive::kElementwise ||
                            launch.primitive == Primitive::kGather;
  const bool has_faster_kernel = is_layer(launch);
  // Convolutions of any size gain by handing each other their own layout.
  if ((is_large && (can_be_fused || small_launches_allowed_ > 0)) ||
      (has_faster_kernel && launch.primitive == Primitive::kConvolution)) {
    small_launches_allowed_ =
        std::min(small_launches_allowed_ + kSmallLaunchesForALarge, kMostSmallLaunches);
    return true;
  }
  if (!follows || small_launches_allowed_ == 0) return has_faster_kernel;
  --small_launches_allowed_;
  return true;
}

absl::StatusOr<bool> StretchQueue::take(const Launch& launch, bool is_staged) {
  SCONCE_RETURN_IF_ERROR(failure_);
  const Device device = first_output(launch).device();
  if (device.is_meta()) return false;
  note_weights(launch);
  shared_.lineage.follow(launch);
  if (++launches_seen_ == kLaunchesToWarmUp) shared_.is_warm = true;
  if (!shared_.is_warm) return false;
  if (reaches_unnamed_storages(launch)) {
    SCONCE_RETURN_IF_ERROR(
        flush("a launch writes the application's memory or has quantized parts"));
    return false;
  }
  if (reuse_computed_weight(context_, launch)) return true;

  const bool may_fail = can_fail(launch) && !has_indices_in_range(launch);
  SCONCE_RETURN_IF_ERROR(failure_);
  const bool follows = must_follow_stretch(launch);
  const char* obstacle = is_staged                    ? "a launch goes through the CPU"
                         : may_fail                   ? "a launch can fail"
                         : !has_key(launch.primitive) ? "no pass plans this primitive"
                         : !gains_by_waiting(launch, device, follows)
                             ? "the launches are too small to gain"
                             : nullptr;
  if (obstacle != nullptr) {
    // Under a limit, a large launch must find all the working memory that it would have had.
    const bool needs_room = MemoryBudget::current() != nullptr &&
                            first_output(launch).numel() >= kLeastElementsOfLargeResult;
    if (follows || needs_room) SCONCE_RETURN_IF_ERROR(flush(obstacle));
    return false;
  }
  if (device != stretch_.device()) SCONCE_RETURN_IF_ERROR(flush("the device changes"));
  stretch_.add(launch, listener_ == nullptr ? 0 : listener_->current_origin());
  if (stretch_.launches() == kMostLaunches || stretch_.held_bytes() > kMostBytesHeld) {
    SCONCE_RETURN_IF_ERROR(flush("it is full"));
  }
  return true;
}

absl::Status StretchQueue::flush(std::string_view reason) {
  if (stretch_.launches() == 0) return failure_;
  if (listener_ != nullptr) listener_->on_stretch_end(stretch_.launches(), reason);
  const RuntimeScope unwatched;
  Context own = {.threads = context_.threads, .allows_bfloat16 = context_.allows_bfloat16};
  small_launches_allowed_ = 0;
  return failure_ = stretch_.run(own, shared_.lineage, *shared_.cache, listener_);
}

absl::Status StretchQueue::on_host_access(const Storage& storage) {
  shared_.lineage.note_read(storage);
  // The host may also be about to write what the stretch has yet to read.
  return stretch_.reads_or_writes(storage) ? flush("the host reads a tensor") : failure_;
}

}  // namespace sconce::plan
