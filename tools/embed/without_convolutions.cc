// Stands in for the passes and prepared layers that only convolutions use.
#include "sconce/devices/cpu/plan/passes.h"
#include "sconce/devices/cpu/prepared/algorithms.h"

namespace sconce::cpu {

[[gnu::weak]] void plan::fold_padding(Graph& graph) {}
[[gnu::weak]] void plan::put_channels_last(Graph& graph) {}

namespace prepared {

[[gnu::weak]] bool is_depthwise(const Layer&) { return false; }
[[gnu::weak]] int64_t best_winograd_tile(const Machine&, const Layer&, int64_t) { return 0; }
[[gnu::weak]] bool extends_chain(const Machine&, absl::Span<const Layer>, const Layer&) {
  return false;
}

// The answers above keep these from being called.
[[gnu::weak]] Prepared prepare_depthwise(const Machine&, const Layer&, ThreadPool*) {
  __builtin_trap();
}
[[gnu::weak]] Prepared prepare_winograd(const Machine&, const Layer&, int64_t, ThreadPool*) {
  __builtin_trap();
}
[[gnu::weak]] Prepared prepare_chain(const Machine&, absl::Span<const Layer>, ThreadPool*) {
  __builtin_trap();
}

}  // namespace prepared
}  // namespace sconce::cpu
