// Makes the calls of a case on one device. Internal.
#ifndef SCONCE_VERIFY_REPLAY_H_
#define SCONCE_VERIFY_REPLAY_H_

#include "sconce/runtime/interpreter/profiler.h"
#include "sconce/runtime/module.h"
#include "sconce/verify/case.h"
#include "sconce/verify/compare.h"
#include "sconce/verify/verify.h"

namespace sconce::verify::internal {

class Replay {
 public:
  // Loads the case's model onto `device`.
  static absl::StatusOr<Replay> start(const Case& recorded, Device device, const Options& options);

  const Module& module() const { return module_; }

  // Replaces the module with what loading a saved copy of it gives.
  absl::Status reload();

  // Fails if the call's files cannot be used. What the method itself gives is inside.
  absl::StatusOr<absl::StatusOr<Value>> make(const Call& call,
                                             sconce::internal::Profiler* profiler = nullptr) const;

  Comparison comparison(const Call& call) const;

 private:
  Replay(Module module, Options options)
      : module_(std::move(module)), options_(std::move(options)) {}

  Module module_;
  Options options_;
};

}  // namespace sconce::verify::internal

#endif  // SCONCE_VERIFY_REPLAY_H_
