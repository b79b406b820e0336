// Predictable calls, for audio callbacks and control loops.
#ifndef SCONCE_RUNTIME_PREPARE_H_
#define SCONCE_RUNTIME_PREPARE_H_

#include <cstdint>
#include <memory>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "sconce/runtime/module.h"

namespace sconce {

// One method of a module, planned for known shapes, with all the memory that it needs. It shares
// the module's state. One thread may use it at a time.
class PreparedCall {
 public:
  PreparedCall(PreparedCall&& other) noexcept;
  PreparedCall& operator=(PreparedCall&& other) noexcept;
  ~PreparedCall();

  // Runs the method, and copies the tensors of its result, in order, into `outputs`: CPU tensors of
  // their shapes and dtypes, which may be among the arguments too. Other outputs are refused before
  // anything has run, if the arguments are like the examples. Arguments that are not still work, as
  // an ordinary call.
  absl::Status run(absl::Span<const Value> arguments, absl::Span<const Tensor> outputs);

  // How many runs have been such ordinary calls, which allocate.
  int64_t unplanned_runs() const;

  // Internal.
  class State;
  explicit PreparedCall(std::unique_ptr<State> state);

 private:
  std::unique_ptr<State> state_;
};

// Rehearses the method on copies of `examples`, and then puts the module's state back as it was. It
// needs the module to itself. Call it on the thread that will make the calls, since some kernels
// keep their working memory by thread.
//
// Numbers among the arguments and the module's attributes may change from run to run, as long as
// the method only does arithmetic with them. One that decides a size or a branch must keep its
// value.
//
// Returns the error of the call, or FailedPrecondition, with the reason, if it cannot be planned:
// if it branches on a tensor's values, for example, or is not on the CPU.
absl::StatusOr<PreparedCall> prepare(const Module& module, std::string_view method,
                                     const std::vector<Value>& examples);

struct VaryingDimension {
  size_t argument;  // Its place among the examples.
  int64_t dimension;
};

// The same, for contiguous arguments whose `varying` dimensions share any size from 1 to the
// examples', which is at most 4,096. Each size is planned now, which takes time and memory.
absl::StatusOr<PreparedCall> prepare_varying(const Module& module, std::string_view method,
                                             const std::vector<Value>& examples,
                                             const std::vector<VaryingDimension>& varying);

}  // namespace sconce

#endif  // SCONCE_RUNTIME_PREPARE_H_
