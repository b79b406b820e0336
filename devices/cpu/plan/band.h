// Nodes that take turns on a block of rows at a time. What they hand each other stays in the cache,
// and is never stored whole unless something else reads it. So a graph network's gather, products
// and scatter keep no tensor with a row for each edge. Threads take blocks of their own, and
// add what they scatter to tables of their own.
#ifndef SCONCE_DEVICES_CPU_PLAN_BAND_H_
#define SCONCE_DEVICES_CPU_PLAN_BAND_H_

#include <vector>

#include "sconce/devices/backend.h"
#include "sconce/devices/cpu/plan/row_split.h"

namespace sconce::cpu::plan {

// None of its members can fail.
struct Band final : sconce::plan::Fusion {
  struct Member {
    Node node;  // Its views are of `buffers`.
    RowSplit split;
  };

  struct Buffer {
    // An external is the operand of the band's node with that number, counting inputs first.
    Recording::Buffer whole;
    int64_t row_bytes = 0;  // 0 unless it is divided.
  };

  explicit Band(Backend& own) : backend(own) {}

  absl::StatusOr<std::unique_ptr<sconce::plan::Kernel>> prepare(Context& context) const override;

  Backend& backend;
  std::vector<Member> members;
  std::vector<Buffer> buffers;
  int64_t rows = 0;
  int64_t block_rows = 0;
};

}  // namespace sconce::cpu::plan

#endif  // SCONCE_DEVICES_CPU_PLAN_BAND_H_
