#include "sconce/devices/plan/arena.h"

#include <algorithm>

namespace sconce::plan {
namespace {

constexpr size_t kAlignment = 64;

size_t end_of(const ArenaBlock& block) {
  return block.offset + (block.bytes + kAlignment - 1) / kAlignment * kAlignment;
}

}  // namespace

std::vector<ArenaBlock> find_lifetimes(const Graph& graph) {
  std::vector<ArenaBlock> blocks(graph.buffers.size());
  for (int i = 0; i < std::ssize(graph.nodes); ++i) {
    for (const std::vector<View>* views : {&graph.nodes[i].inputs, &graph.nodes[i].outputs}) {
      for (const View& view : *views) {
        if (!view.defined() || !graph.buffers[view.buffer].is_temporary()) continue;
        ArenaBlock& block = blocks[view.buffer];
        block = {graph.buffers[view.buffer].bytes, block.first_step < 0 ? i : block.first_step, i};
      }
    }
  }
  return blocks;
}

// Each block takes the lowest gap that holds it, which keeps reusing memory that is in the cache.
size_t lay_out(std::vector<ArenaBlock>& blocks) {
  std::vector<ArenaBlock*> waiting;
  for (ArenaBlock& block : blocks) {
    if (block.first_step >= 0 && block.bytes > 0) waiting.push_back(&block);
  }
  std::stable_sort(waiting.begin(), waiting.end(), [](const ArenaBlock* a, const ArenaBlock* b) {
    return a->first_step < b->first_step;
  });
  std::vector<const ArenaBlock*> placed;  // By offset.
  size_t size = kAlignment;
  for (ArenaBlock* block : waiting) {
    std::erase_if(
        placed, [block](const ArenaBlock* other) { return other->last_step < block->first_step; });
    auto next = placed.begin();
    for (block->offset = 0; next != placed.end() && (*next)->offset < end_of(*block); ++next) {
      block->offset = end_of(**next);
    }
    placed.insert(next, block);
    size = std::max(size, end_of(*block));
  }
  return size;
}

}  // namespace sconce::plan
