// Records the launches and views of one call as nodes. Internal.
#ifndef SCONCE_RUNTIME_GRADIENTS_CALL_TAPE_H_
#define SCONCE_RUNTIME_GRADIENTS_CALL_TAPE_H_

#include <cstdint>
#include <memory>
#include <string_view>

#include "sconce/devices/prim/tape.h"

namespace sconce::gradients {

class Node;
class Savings;
struct Resources;

// It costs nothing until it meets a tracked tensor. The nodes belong to the tensors, and outlive
// it.
class CallTape final : public Tape {
 public:
  // `resources` may be null, and must otherwise outlive this.
  explicit CallTape(const std::shared_ptr<const Resources>* resources = nullptr);
  ~CallTape() override;

  // For errors, and for the few rules that depend on it. The name must last for ever.
  void begin_operator(std::string_view name) { operator_name_ = name; }

  absl::Status record_launch(Context& context, const Launch& launch,
                             absl::FunctionRef<absl::Status()> compute) override;
  absl::Status record_view(Context& context, const Tensor& viewed, const Tensor& view) override;
  absl::Status record_dependence(Context& context, const Tensor& result,
                                 const Tensor& operand) override;

 private:
  absl::Status enrol(Node& node);
  absl::Status run(Context& context, const Launch& launch,
                   absl::FunctionRef<absl::Status()> compute);

  const std::shared_ptr<const Resources>* resources_;
  std::string_view operator_name_;
  std::unique_ptr<Savings> savings_;
};

// The mode in which this thread's calls start.
bool& thread_gradient_mode();

}  // namespace sconce::gradients

#endif  // SCONCE_RUNTIME_GRADIENTS_CALL_TAPE_H_
