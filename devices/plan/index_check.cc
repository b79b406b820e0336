#include "sconce/devices/plan/index_check.h"

#include <optional>

#include "sconce/devices/prim/addressing.h"

namespace sconce::plan {
namespace {

struct Vector {
  int64_t count = 1;
  int64_t stride = 0;
};

std::optional<Vector> distinct_elements(Ints sizes, Ints strides) {
  Vector vector;
  for (size_t d = sizes.size(); d-- > 0;) {
    if (sizes[d] == 1 || strides[d] == 0) continue;
    if (vector.count == 1) vector.stride = strides[d];
    if (strides[d] != vector.count * vector.stride) return std::nullopt;
    vector.count *= sizes[d];
  }
  return vector;
}

}  // namespace

const prim::Addressing* addressing_of(const Launch& launch) {
  if (const auto* gather = launch.as<prim::Gather>()) return &gather->addressing;
  const auto* scatter = launch.as<prim::Scatter>();
  return scatter == nullptr ? nullptr : &scatter->addressing;
}

bool is_quick_to_check(Ints index_sizes, Ints index_strides, Ints selection_sizes) {
  constexpr int64_t kLeastElementsForAnIndex = 3;
  const std::optional<Vector> vector = distinct_elements(index_sizes, index_strides);
  return vector && vector->count <= product(selection_sizes) / kLeastElementsForAnIndex;
}

absl::Status check_indices(const prim::Addressing& addressing, Ints table_sizes, Tensors indices) {
  const Tensor* index = indices.data();
  for (int64_t dim = 0; dim < std::ssize(table_sizes); ++dim) {
    if (!prim::has_dim(addressing.indexed_dims, dim)) continue;
    const auto [count, stride] = *distinct_elements(index->sizes(), index->strides());
    const auto* values = static_cast<const int64_t*>(index++->const_raw_data());
    const int64_t size = table_sizes[dim];
    for (int64_t i = 0; i < count; ++i) {
      const int64_t value = values[i * stride];
      if (value >= size || value < (addressing.wraps ? -size : 0))
        return prim::index_out_of_range(value, dim, size);
    }
  }
  return absl::OkStatus();
}

}  // namespace sconce::plan
