// Remembers what calls can change in a program, to put it back in the same places. Internal.
#ifndef SCONCE_RUNTIME_LOAD_STATE_SNAPSHOT_H_
#define SCONCE_RUNTIME_LOAD_STATE_SNAPSHOT_H_

#include <cstdint>
#include <utility>
#include <vector>

#include "sconce/ir/program.h"

namespace sconce::internal {

class StateSnapshot {
 public:
  // Without `has_state` it is empty.
  static absl::StatusOr<StateSnapshot> take(const ir::Program& program, bool has_state);

  absl::Status restore() const;

 private:
  struct Container {
    Value value;
    std::vector<Value> items;  // Or an object's slots.
    std::vector<std::pair<Value, Value>> entries;
  };

  struct Bytes {
    Ref<Storage> storage;
    Ref<Storage> copy;
    uint32_t version;
  };

  std::vector<Container> containers_;
  std::vector<std::pair<Tensor, Tensor>> views_;  // Each tensor, and an alias of it as it was.
  std::vector<Bytes> bytes_;
};

}  // namespace sconce::internal

#endif  // SCONCE_RUNTIME_LOAD_STATE_SNAPSHOT_H_
