// All that the GPU backend asks of a driver.
#ifndef SCONCE_DEVICES_GPU_DRIVERS_QUEUE_H_
#define SCONCE_DEVICES_GPU_DRIVERS_QUEUE_H_

#include <cstddef>
#include <cstdint>
#include <string>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "sconce/devices/dtype.h"

namespace sconce::gpu {

// Every kernel runs in groups of this many threads.
inline constexpr int kGroupSize = 256;

// A byte of a device's memory. Adding to it moves within its block, and 0 is no byte at all.
using Address = uint64_t;

// A compiled kernel, which lasts as long as the process.
using Kernel = void*;

enum class Dialect : uint8_t { kOpenCl, kCuda };

struct Traits {
  std::string description;
  Dialect dialect = Dialect::kOpenCl;
  uint64_t memory_bytes = 0;
  bool has_double = false;
  bool has_wide_atomics = false;
};

// y = a @ b, or y += a @ b, for each of a run of matrices. y is contiguous. Steps count elements.
struct Product {
  struct Operand {
    Address first;
    int64_t matrix_step;
    int64_t row_step;
    int64_t column_step;
  };

  DType dtype;
  int64_t matrices;
  int64_t m;
  int64_t n;
  int64_t k;
  Operand a;
  Operand b;
  Address y;
  bool accumulates;
};

// One device, which does what it is given in order. One thread may use it at a time. Nothing is set
// up on the device before the first call that needs it.
class Queue {
 public:
  virtual ~Queue() = default;

  virtual const Traits& traits() const = 0;

  // Returns ResourceExhausted if there is no room.
  virtual absl::StatusOr<Address> allocate(size_t bytes) = 0;
  // Kernels that are still queued may be using the block.
  virtual void release(Address block) = 0;

  // These wait for all that was queued before them, and for themselves.
  virtual absl::Status write(Address to, const void* from, size_t bytes) = 0;
  virtual absl::Status read(Address from, void* to, size_t bytes) = 0;
  virtual absl::Status wait() = 0;

  virtual absl::StatusOr<Kernel> compile(const std::string& source, const std::string& entry) = 0;

  // The kernel takes each of `buffers`, and then one struct whose bytes are `parameters`.
  virtual absl::Status launch(Kernel kernel, int64_t groups, absl::Span<const Address> buffers,
                              absl::Span<const char> parameters) = 0;

  // Whether a vendor's library takes the product, and its launch.
  virtual bool can_multiply(const Product& product) { return false; }
  virtual absl::Status multiply(const Product& product) {
    return absl::UnimplementedError("the driver has no library for products");
  }
};

}  // namespace sconce::gpu

#endif  // SCONCE_DEVICES_GPU_DRIVERS_QUEUE_H_
