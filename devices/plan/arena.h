// Lays out blocks in one piece of memory, so that those which are never needed together share it.
#ifndef SCONCE_DEVICES_PLAN_ARENA_H_
#define SCONCE_DEVICES_PLAN_ARENA_H_

#include <cstddef>
#include <vector>

#include "sconce/devices/plan/graph.h"

namespace sconce::plan {

struct ArenaBlock {
  size_t bytes = 0;
  int first_step = -1;  // -1 if it is never needed.
  int last_step = -1;
  size_t offset = 0;  // The result, a multiple of 64.
};

// One for each buffer, of which only temporaries are ever needed.
std::vector<ArenaBlock> find_lifetimes(const Graph& graph);

// Returns the size of the arena.
size_t lay_out(std::vector<ArenaBlock>& blocks);

}  // namespace sconce::plan

#endif  // SCONCE_DEVICES_PLAN_ARENA_H_
