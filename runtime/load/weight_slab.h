// Where a model's weights go in the host's memory. Internal.
#ifndef SCONCE_RUNTIME_LOAD_WEIGHT_SLAB_H_
#define SCONCE_RUNTIME_LOAD_WEIGHT_SLAB_H_

#include <memory>
#include <vector>

#include "absl/types/span.h"
#include "sconce/devices/storage.h"
#include "sconce/devices/support/slab.h"

namespace sconce {

// Most of the time of reading weights is the system's, in faulting their pages in. So those for the
// CPU share a slab, if together they fill a huge page. It lasts while they are being placed.
class WeightSlab {
 public:
  explicit WeightSlab(absl::Span<Storage* const> deferred);
  WeightSlab(const WeightSlab&) = delete;
  ~WeightSlab();

  // What to place that one of the storages in, or null if it has no part here.
  DeviceMemory* memory_for(size_t index) const;

 private:
  class Reserved;

  std::shared_ptr<Slab> slab_;
  std::vector<Ref<Reserved>> parts_;
};

}  // namespace sconce

#endif  // SCONCE_RUNTIME_LOAD_WEIGHT_SLAB_H_
