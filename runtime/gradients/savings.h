// The tensors that gradient rules will read, kept as they were. Internal.
//
// While the call that saved a tensor runs, a write to its storage first gives it a copy of its own,
// so code that works in place gets the right gradient. A later write is noticed, and is an error.
#ifndef SCONCE_RUNTIME_GRADIENTS_SAVINGS_H_
#define SCONCE_RUNTIME_GRADIENTS_SAVINGS_H_

#include <cstdint>
#include <memory>

#include "absl/container/flat_hash_map.h"
#include "sconce/devices/context.h"

namespace sconce::gradients {

class SavedTensor {
 public:
  explicit SavedTensor(const Tensor& tensor) { hold(tensor); }

  // FailedPrecondition if it has changed.
  absl::StatusOr<Tensor> get() const;

 private:
  friend class Savings;

  void hold(const Tensor& tensor);

  Tensor alias_;
  uint32_t version_;
  bool was_volatile_;
};

// Lets gradients read `storage` as it is now, if it had the version `since` when they saved it.
void overlook_changes(const Storage& storage, uint32_t since);

class Savings {
 public:
  std::shared_ptr<const SavedTensor> save(const Tensor& tensor);

  // Before a write. The context must have no tape.
  absl::Status protect_from_write(Context& context, const Storage& storage);

 private:
  void forget_dropped();

  absl::flat_hash_map<uint64_t, absl::InlinedVector<std::weak_ptr<SavedTensor>, 1>> by_serial_;
  size_t until_forgetting_ = 0;
};

}  // namespace sconce::gradients

#endif  // SCONCE_RUNTIME_GRADIENTS_SAVINGS_H_
