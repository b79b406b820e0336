#include "sconce/devices/cpu/strided_loop.h"

#include <algorithm>

namespace sconce::cpu {

StridedLoop::StridedLoop(Ints sizes, absl::Span<const Ints> strides, Order order)
    : operands_(static_cast<int>(strides.size())), count_(product(sizes)) {
  Shape dims;
  for (int64_t d = std::ssize(sizes) - 1; d >= 0; --d) {
    if (sizes[d] == 1) continue;
    auto* at = dims.end();
    while (order == Order::kFirstOperand && at != dims.begin() &&
           strides[0][at[-1]] > strides[0][d]) {
      --at;
    }
    dims.insert(at, d);
  }
  for (const int64_t d : dims) {
    bool merges = !axes_.empty();
    for (int k = 0; merges && k < operands_; ++k) {
      merges = strides[k][d] == axes_.back().strides[k] * axes_.back().size;
    }
    if (merges) {
      axes_.back().size *= sizes[d];
      continue;
    }
    Axis& axis = axes_.emplace_back();
    axis.size = sizes[d];
    for (int k = 0; k < operands_; ++k) axis.strides[k] = strides[k][d];
  }
  if (axes_.empty()) axes_.emplace_back().size = 1;
}

void StridedLoop::locate(int64_t position, int64_t* offsets) const {
  std::fill_n(offsets, operands_, 0);
  for (const Axis& axis : axes_) {
    if (position == 0) return;
    const int64_t index = position % axis.size;
    position /= axis.size;
    for (int k = 0; k < operands_; ++k) offsets[k] += index * axis.strides[k];
  }
}

void StridedLoop::for_each_run(int64_t begin, int64_t end,
                               absl::FunctionRef<void(const int64_t*, int64_t)> body) const {
  if (begin >= end) return;
  const Axis* axes = axes_.data();
  const size_t rank = axes_.size();
  int64_t offsets[kMaxOperands];
  locate(begin, offsets);
  Shape counters(rank, 0);
  int64_t* index = counters.data();
  for (int64_t rest = begin, a = 0; rest > 0; rest /= axes[a++].size)
    index[a] = rest % axes[a].size;

  for (int64_t left = end - begin;;) {
    const int64_t length = std::min(left, axes[0].size - index[0]);
    body(offsets, length);
    left -= length;
    if (left == 0) return;
    for (size_t a = 1; a < rank; ++a) {
      const Axis& inner = axes[a - 1];
      for (int k = 0; k < operands_; ++k) offsets[k] -= index[a - 1] * inner.strides[k];
      index[a - 1] = 0;
      if (index[a] + 1 == axes[a].size) continue;
      ++index[a];
      for (int k = 0; k < operands_; ++k) offsets[k] += axes[a].strides[k];
      break;
    }
  }
}

}  // namespace sconce::cpu
