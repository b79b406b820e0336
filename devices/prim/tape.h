// What the prim:: layer tells of tracked tensors, so that they can be differentiated. Internal.
#ifndef SCONCE_DEVICES_PRIM_TAPE_H_
#define SCONCE_DEVICES_PRIM_TAPE_H_

#include <string_view>
#include <utility>

#include "absl/functional/function_ref.h"
#include "sconce/devices/context.h"
#include "sconce/devices/tensors/tracking.h"

namespace sconce {

class Tape {
 public:
  // Is told of each node of a backward pass, by the name of the operator that made it.
  class Watcher {
   public:
    virtual void begin_gradient(std::string_view name) = 0;
    virtual void end_gradient() = 0;

   protected:
    ~Watcher() = default;
  };

  virtual ~Tape() = default;

  // Once it has met a tracked tensor it must see every launch, since any may overwrite what it
  // kept.
  bool is_engaged() const { return is_engaged_; }

  // `compute` does what `launch` describes.
  virtual absl::Status record_launch(Context& context, const Launch& launch,
                                     absl::FunctionRef<absl::Status()> compute) = 0;
  virtual absl::Status record_view(Context& context, const Tensor& viewed, const Tensor& view) = 0;

  // `result` derives from `operand`, which is empty, so that no launch says so.
  virtual absl::Status record_dependence(Context& context, const Tensor& result,
                                         const Tensor& operand) = 0;

  Watcher* watcher = nullptr;

 protected:
  bool is_engaged_ = false;
};

inline absl::Status note_dependence(Context& context, const Tensor& result, const Tensor& operand) {
  if (context.tape == nullptr || !is_tracked(operand)) return absl::OkStatus();
  return context.tape->record_dependence(context, result, operand);
}

// Sets Context::grad_enabled while it lives.
class RecordingMode {
 public:
  RecordingMode(Context& context, bool is_on)
      : context_(context), was_on_(std::exchange(context.grad_enabled, is_on)) {}
  RecordingMode(const RecordingMode&) = delete;
  ~RecordingMode() { context_.grad_enabled = was_on_; }

 private:
  Context& context_;
  const bool was_on_;
};

}  // namespace sconce

#endif  // SCONCE_DEVICES_PRIM_TAPE_H_
