// Where a view's elements lie among those of the tensor that it views. Internal.
#ifndef SCONCE_RUNTIME_GRADIENTS_GEOMETRY_H_
#define SCONCE_RUNTIME_GRADIENTS_GEOMETRY_H_

#include <cstdint>
#include <optional>

#include "sconce/devices/tensor.h"

namespace sconce::gradients {

// A tensor without its storage.
struct Geometry {
  static Geometry of(const internal::TensorImpl& tensor);
  static Geometry of(const Tensor& tensor) { return of(*tensor.impl()); }

  bool describes(const Tensor& tensor) const;
  int64_t numel() const { return product(sizes); }

  Shape sizes;
  Shape strides;
  int64_t offset = 0;
  DType dtype = DType::kFloat32;
  Device device;
};

// The dimensions from the outermost in memory to the innermost.
Shape memory_order(const Geometry& geometry);

// `geometry` with a size of 1 wherever a stride of 0 repeats its elements.
Geometry without_repeats(Geometry geometry);

// False if its elements are certain to be distinct.
bool may_repeat_elements(const Geometry& geometry);

// Strides without gaps, in the same order. Gradients are added up in this layout.
Shape packed_strides(const Geometry& geometry);

// Whether `tensor` has those strides, where they matter.
bool is_packed_as(const Tensor& tensor, const Geometry& geometry);

// Whether one is the other with dimensions of size 1 added or dropped.
bool differ_only_in_ones(const Geometry& a, const Geometry& b);

// `part` as a view of a packed copy of `whole`. Nothing if `whole` may repeat elements, or if the
// part leaves it or crosses its gaps unevenly.
std::optional<Geometry> locate(const Geometry& part, const Geometry& whole);

// Bounds on the coordinates of some of a tensor's elements.
class Box {
 public:
  // Every element.
  Box() = default;
  // At least the elements of `part`.
  Box(const Geometry& part, const Geometry& whole);

  bool meets(const Box& other) const;
  void include(const Box& other);

 private:
  Shape first_;  // Both are empty for every element.
  Shape last_;
};

}  // namespace sconce::gradients

#endif  // SCONCE_RUNTIME_GRADIENTS_GEOMETRY_H_
