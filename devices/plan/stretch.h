// Launches that have been put off, and how they are run.
#ifndef SCONCE_DEVICES_PLAN_STRETCH_H_
#define SCONCE_DEVICES_PLAN_STRETCH_H_

#include <vector>

#include "absl/container/flat_hash_map.h"
#include "sconce/devices/plan/lineage.h"
#include "sconce/devices/plan/planner.h"
#include "sconce/devices/plan/stretch_cache.h"

namespace sconce::plan {

class Stretch {
 public:
  explicit Stretch(bool allows_winograd);

  size_t launches() const { return recording_.steps.size(); }
  Device device() const { return recording_.device; }

  // Of the storages that it keeps from being freed, weights apart.
  size_t held_bytes() const { return held_bytes_; }

  bool reads_or_writes(const Storage& storage) const {
    return buffers_.contains(&storage.source());
  }
  bool writes(const Storage& storage) const;

  // Whether it changes a storage that held values before it.
  bool has_effects() const { return has_effects_; }

  // A blank output gives up its memory. It gets that back only if something outside the stretch
  // still refers to it when that runs.
  void add(const Launch& launch, int origin);

  // Leaves it empty. After a failure, the results that were not computed are on meta.
  absl::Status run(Context& context, const Lineage& lineage, StretchCache& cache,
                   Executable::Listener* listener);

 private:
  struct Held {
    Ref<Storage> storage;
    bool is_written = false;
    bool is_new = false;  // It was blank.
  };

  Recording::View view_of(const Tensor& tensor, bool is_written);
  absl::Status classify_buffers();
  uint64_t hash_of_sizes() const;
  Key key() const;
  absl::Status run_compiled(Context& context, StretchCache& cache, Executable::Listener* listener,
                            bool& has_begun);
  absl::Status run_as_launched(Context& context, Executable::Listener* listener);

  Recording recording_;
  std::vector<Held> held_;  // By buffer.
  absl::flat_hash_map<const Storage*, int> buffers_;
  size_t held_bytes_ = 0;
  bool has_effects_ = false;
};

}  // namespace sconce::plan

#endif  // SCONCE_DEVICES_PLAN_STRETCH_H_
