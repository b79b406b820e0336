// Keeps the compiled stretches that recur.
#ifndef SCONCE_DEVICES_PLAN_STRETCH_CACHE_H_
#define SCONCE_DEVICES_PLAN_STRETCH_CACHE_H_

#include <cstdint>
#include <memory>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "sconce/devices/plan/key.h"
#include "sconce/devices/support/memory_budget.h"

namespace sconce::plan {

// A stretch is kept once it has come twice with the same numbers at sizes that are known, as the
// layers of a decoder do for each token, or from the first if it is costly to compile. When the
// cache is full, those go that have not been used since it was last full. Any thread may use it.
class StretchCache final : public Cache {
 public:
  // Whether sizes with this hash have been noted before.
  bool note_sizes(uint64_t hash);

  // Null if there is none, or if other threads have them all.
  std::shared_ptr<Executable> take(const Key& key, uint64_t hash);
  void give_back(Key key, uint64_t hash, size_t launches, bool is_costly,
                 std::shared_ptr<Executable> executable);

  void give_way() override;

 private:
  struct Entry {
    Key key;
    size_t launches = 0;
    std::shared_ptr<const void> charge;
    std::vector<std::shared_ptr<Executable>> idle;
    bool is_in_use = true;
  };

  bool make_room(size_t launches);

  Mutex mutex_;
  absl::flat_hash_map<uint64_t, Entry> entries_;
  absl::flat_hash_set<uint64_t> seen_once_;
  absl::flat_hash_set<uint64_t> known_sizes_;
  size_t launches_ = 0;
};

}  // namespace sconce::plan

#endif  // SCONCE_DEVICES_PLAN_STRETCH_CACHE_H_
