#include "sconce/runtime/gradients/geometry.h"

#include <algorithm>
#include <numeric>

#include "sconce/devices/prim/promotion.h"

namespace sconce::gradients {
namespace {

// One or more dimensions that step evenly through memory.
struct Run {
  int64_t size;
  int64_t stride;
};

using Runs = absl::InlinedVector<Run, 6>;  // Outermost first.

Runs runs_of(const Geometry& geometry, bool joins_neighbours) {
  Runs runs;
  for (const int64_t d : memory_order(geometry)) {
    const Run run = {geometry.sizes[d], geometry.strides[d]};
    if (run.size == 1) continue;
    if (joins_neighbours && !runs.empty() && runs.back().stride == run.size * run.stride) {
      runs.back() = {runs.back().size * run.size, run.stride};
    } else {
      runs.push_back(run);
    }
  }
  return runs;
}

// How far along each run a distance in memory goes.
std::optional<Shape> steps_along(const Runs& runs, int64_t distance) {
  if (distance < 0) return std::nullopt;
  Shape steps;
  for (const Run& run : runs) {
    steps.push_back(distance / run.stride);
    distance %= run.stride;
  }
  return distance == 0 ? std::optional(steps) : std::nullopt;
}

int64_t packed_distance(const Runs& runs, Ints steps) {
  int64_t distance = 0;
  for (size_t r = 0; r < runs.size(); ++r) distance = distance * runs[r].size + steps[r];
  return distance;
}

struct Location {
  Geometry packed;
  Shape first;  // The part's coordinates along the runs.
  Shape last;
};

std::optional<Location> locate_in(const Geometry& part, const Runs& runs, int64_t origin) {
  const std::optional<Shape> first = steps_along(runs, part.offset - origin);
  if (!first) return std::nullopt;
  Location location = {part, *first, *first};
  location.packed.offset = packed_distance(runs, *first);
  for (size_t d = 0; d < part.sizes.size(); ++d) {
    if (part.sizes[d] == 1) continue;
    const std::optional<Shape> steps = steps_along(runs, part.strides[d]);
    if (!steps) return std::nullopt;
    location.packed.strides[d] = packed_distance(runs, *steps);
    for (size_t r = 0; r < runs.size(); ++r) location.last[r] += (part.sizes[d] - 1) * (*steps)[r];
  }
  for (size_t r = 0; r < runs.size(); ++r) {
    if (location.last[r] >= runs[r].size) return std::nullopt;
  }
  return location;
}

Geometry as_reals(Geometry geometry) {
  if (!is_complex(geometry.dtype)) return geometry;
  for (int64_t& stride : geometry.strides) stride *= 2;
  geometry.sizes.push_back(2);
  geometry.strides.push_back(1);
  geometry.offset *= 2;
  geometry.dtype = real_dtype(geometry.dtype);
  return geometry;
}

std::optional<Geometry> as_complex(Geometry pairs, DType dtype) {
  pairs.sizes.pop_back();
  pairs.strides.pop_back();
  bool is_even = pairs.offset % 2 == 0;
  for (size_t d = 0; d < pairs.sizes.size(); ++d) {
    is_even &= pairs.sizes[d] == 1 || pairs.strides[d] % 2 == 0;
    pairs.strides[d] /= 2;
  }
  pairs.offset /= 2;
  pairs.dtype = dtype;
  return is_even ? std::optional(pairs) : std::nullopt;
}

}  // namespace

Geometry Geometry::of(const internal::TensorImpl& tensor) {
  return {tensor.sizes, tensor.strides, tensor.offset, tensor.dtype, tensor.storage->device()};
}

bool Geometry::describes(const Tensor& tensor) const {
  return tensor.storage_offset() == offset && tensor.dtype() == dtype &&
         tensor.sizes() == Ints(sizes) && tensor.strides() == Ints(strides);
}

Shape memory_order(const Geometry& geometry) {
  Shape order(geometry.sizes.size());
  std::iota(order.begin(), order.end(), 0);
  std::sort(order.begin(), order.end(), [&strides = geometry.strides](int64_t a, int64_t b) {
    return strides[a] != strides[b] ? strides[a] > strides[b] : a < b;
  });
  return order;
}

Geometry without_repeats(Geometry geometry) {
  for (size_t d = 0; d < geometry.sizes.size(); ++d) {
    if (geometry.strides[d] == 0 && geometry.sizes[d] > 1) geometry.sizes[d] = 1;
  }
  return geometry;
}

bool may_repeat_elements(const Geometry& geometry) {
  if (geometry.numel() == 0) return false;
  const Runs runs = runs_of(geometry, false);
  int64_t extent = 1;
  for (auto run = runs.rbegin(); run != runs.rend(); ++run) {
    if (run->stride < extent) return true;
    extent += (run->size - 1) * run->stride;
  }
  return false;
}

Shape packed_strides(const Geometry& geometry) {
  Shape order = memory_order(geometry);
  const auto is_one = [&geometry](int64_t d) { return geometry.sizes[d] == 1; };
  order.erase(std::remove_if(order.begin(), order.end(), is_one), order.end());
  Shape strides = contiguous_strides(geometry.sizes);
  if (std::is_sorted(order.begin(), order.end()) || may_repeat_elements(geometry)) return strides;
  int64_t stride = 1;
  for (auto d = order.rbegin(); d != order.rend(); ++d) {
    strides[*d] = stride;
    stride *= std::max<int64_t>(geometry.sizes[*d], 1);
  }
  return strides;
}

bool is_packed_as(const Tensor& tensor, const Geometry& geometry) {
  const Shape strides = packed_strides(geometry);
  for (int64_t d = 0; d < tensor.dim(); ++d) {
    if (tensor.size(d) > 1 && tensor.stride(d) != strides[d]) return false;
  }
  return true;
}

bool differ_only_in_ones(const Geometry& a, const Geometry& b) {
  const auto steps_of = [](const Geometry& geometry) {
    Shape steps;
    for (size_t d = 0; d < geometry.sizes.size(); ++d) {
      if (geometry.sizes[d] != 1)
        steps.insert(steps.end(), {geometry.sizes[d], geometry.strides[d]});
    }
    return steps;
  };
  return a.dtype == b.dtype && a.offset == b.offset && steps_of(a) == steps_of(b);
}

std::optional<Geometry> locate(const Geometry& part, const Geometry& whole) {
  if (real_dtype(part.dtype) != real_dtype(whole.dtype)) return std::nullopt;
  if (part.dtype != whole.dtype) {
    std::optional<Geometry> reals = locate(as_reals(part), as_reals(whole));
    return reals && is_complex(part.dtype) ? as_complex(*reals, part.dtype) : reals;
  }
  if (whole.numel() == 0 || may_repeat_elements(whole)) return std::nullopt;
  std::optional<Location> location = locate_in(part, runs_of(whole, true), whole.offset);
  return location ? std::optional(std::move(location->packed)) : std::nullopt;
}

Box::Box(const Geometry& part, const Geometry& whole) {
  if (part.dtype != whole.dtype) return;
  if (std::optional<Location> location = locate_in(part, runs_of(whole, false), whole.offset)) {
    first_ = std::move(location->first);
    last_ = std::move(location->last);
  }
}

bool Box::meets(const Box& other) const {
  for (size_t r = 0; r < std::min(first_.size(), other.first_.size()); ++r) {
    if (last_[r] < other.first_[r] || other.last_[r] < first_[r]) return false;
  }
  return true;
}

void Box::include(const Box& other) {
  if (other.first_.empty()) *this = Box();
  for (size_t r = 0; r < first_.size(); ++r) {
    first_[r] = std::min(first_[r], other.first_[r]);
    last_[r] = std::max(last_[r], other.last_[r]);
  }
}

}  // namespace sconce::gradients
