// Finds the layers whose results a model compares, rounds or turns into indices.
//
// Winograd's algorithm, or a division folded into weights, moves a result by no more than rounding
// does. But it turns an exact 0 into noise and an exact 1 into 0.99999994, and `== 0` or `floor`
// makes a wrong answer of that. So each storage carries a set of the layers that its values came
// through. A launch whose result can jump adds its inputs' sets to the program's, and layers in
// that stay exact from then on. The first call uses no shortcuts, so what it compares is known in
// time even across stretches and calls.
//
// A layer is known by a hash of its weight's shape, which holds for weights that each call computes
// anew. Layers that share a hash share their fate.
#ifndef SCONCE_DEVICES_PLAN_LINEAGE_H_
#define SCONCE_DEVICES_PLAN_LINEAGE_H_

#include <atomic>
#include <cstdint>

#include "sconce/devices/plan/recording.h"

namespace sconce::plan {

class Lineage {
 public:
  // Before each launch.
  void follow(const Launch& launch);

  // The host may do anything with what it reads.
  void note_read(const Storage& storage) { require_exact(storage.lineage()); }

  Exactness exactness_of(const Recording::Step& step) const;

  // Changes whenever an answer of exactness_of does.
  uint64_t exact_layers() const { return exact_.load(std::memory_order_relaxed); }

 private:
  void require_exact(uint64_t layers);

  std::atomic<uint64_t> exact_ = 0;
};

}  // namespace sconce::plan

#endif  // SCONCE_DEVICES_PLAN_LINEAGE_H_
