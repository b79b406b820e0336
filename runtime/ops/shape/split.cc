// Operators that cut a tensor into a list of views.
#include <vector>

#include "sconce/devices/prim/copy.h"
#include "sconce/devices/prim/view.h"
#include "sconce/runtime/ops/shape/tables.h"

namespace sconce::ops {
namespace {

using Pieces = absl::StatusOr<std::vector<Tensor>>;

// An expanded or meta tensor can be of any length at no cost, but each piece takes host memory.
constexpr int64_t kMostPieces = int64_t{1} << 22;

Pieces make_pieces(int64_t count, absl::FunctionRef<absl::StatusOr<Tensor>(int64_t)> piece) {
  if (count > kMostPieces) {
    return resource_exhausted("a tensor can be cut into at most ", kMostPieces, " pieces, not ",
                              count);
  }
  std::vector<Tensor> pieces(count);
  for (int64_t i = 0; i < count; ++i) {
    SCONCE_ASSIGN_OR_RETURN(pieces[i], piece(i));
  }
  return pieces;
}

absl::StatusOr<int64_t> length_along(const Tensor& x, int64_t dim) {
  SCONCE_REQUIRE(x.dim() > 0, "a tensor without dimensions cannot be split");
  SCONCE_ASSIGN_OR_RETURN(dim, wrap_dim(dim, x.dim()));
  return x.size(dim);
}

// Both are positive.
int64_t divide_up(int64_t a, int64_t b) { return (a - 1) / b + 1; }

Pieces unbind(Context& context, const AnyTensor& x, int64_t dim) {
  SCONCE_ASSIGN_OR_RETURN(const int64_t length, length_along(x, dim));
  return make_pieces(length, [&](int64_t i) { return prim::select(context, x, dim, i); });
}

Pieces split_evenly(Context& context, const AnyTensor& x, int64_t size, int64_t dim) {
  SCONCE_ASSIGN_OR_RETURN(const int64_t length, length_along(x, dim));
  SCONCE_REQUIRE(size > 0 || (size == 0 && length == 0), "split_size must be positive, not ", size);
  return make_pieces(length == 0 ? 1 : divide_up(length, size), [&](int64_t i) {
    return prim::slice(context, x, dim, i * size, (i + 1) * size);
  });
}

Pieces split_with_sizes(Context& context, const AnyTensor& x, Ints sizes, int64_t dim) {
  SCONCE_ASSIGN_OR_RETURN(const int64_t length, length_along(x, dim));
  int64_t left = length;
  for (const int64_t size : sizes) left = size < 0 || size > left ? -1 : left - size;
  SCONCE_REQUIRE(left == 0, "the split sizes ", sizes, " must not be negative and must add up to ",
                 length, ", the size of dimension ", dim);
  int64_t end = 0;
  return make_pieces(std::ssize(sizes), [&](int64_t i) {
    end += sizes[i];
    return prim::slice(context, x, dim, end - sizes[i], end);
  });
}

Pieces split_into_sections(Context& context, const AnyTensor& x, int64_t sections, int64_t dim) {
  SCONCE_ASSIGN_OR_RETURN(const int64_t length, length_along(x, dim));
  SCONCE_REQUIRE(sections > 0, "the number of pieces must be positive, not ", sections);
  const auto start = [&](int64_t i) {
    return i * (length / sections) + std::min(i, length % sections);
  };
  return make_pieces(
      sections, [&](int64_t i) { return prim::slice(context, x, dim, start(i), start(i + 1)); });
}

Pieces chunk(Context& context, const AnyTensor& x, int64_t chunks, int64_t dim) {
  SCONCE_ASSIGN_OR_RETURN(const int64_t length, length_along(x, dim));
  if (length == 0 || chunks <= 0) return split_into_sections(context, x, chunks, dim);
  return split_evenly(context, x, divide_up(length, chunks), dim);
}

Pieces split_at(Context& context, const AnyTensor& x, Ints cuts, int64_t dim) {
  const int64_t last = std::ssize(cuts);
  return make_pieces(last + 1, [&](int64_t i) {
    return prim::slice(context, x, dim, i == 0 ? 0 : cuts[i - 1], i == last ? INT64_MAX : cuts[i]);
  });
}

Pieces split_by_tensor(Context& context, const AnyTensor& x, const Tensor& how, int64_t dim) {
  SCONCE_REQUIRE(how.dtype() == DType::kInt64 && how.dim() <= 1,
                 "the indices or sections must be an int64 number or vector, not ", how);
  SCONCE_ASSIGN_OR_RETURN(const Tensor host, prim::read(context, how));
  SCONCE_ASSIGN_OR_RETURN(const std::vector<int64_t> numbers, host.to_vector<int64_t>());
  return how.dim() == 0 ? split_into_sections(context, x, numbers[0], dim)
                        : split_at(context, x, numbers, dim);
}

// NumPy's directions, as the dimensions that they split.
constexpr int64_t kVertical = 0;
constexpr int64_t kHorizontal = 1;
constexpr int64_t kDepth = 2;

absl::StatusOr<int64_t> dim_towards(int64_t direction, const Tensor& x) {
  if (direction == kHorizontal && x.dim() == 1) return 0;
  SCONCE_REQUIRE(x.dim() > std::max(direction, kHorizontal), "a tensor of shape ", x.sizes(),
                 " has too few dimensions for this split");
  return direction;
}

template <int64_t kDirection>
Pieces split_equally_towards(Context& context, const AnyTensor& x, int64_t sections) {
  SCONCE_ASSIGN_OR_RETURN(const int64_t dim, dim_towards(kDirection, x));
  SCONCE_REQUIRE(sections > 0 && x.size(dim) % sections == 0, "dimension ", dim, " of size ",
                 x.size(dim), " does not divide into ", sections, " equal pieces");
  return split_into_sections(context, x, sections, dim);
}

template <int64_t kDirection>
Pieces split_at_towards(Context& context, const AnyTensor& x, Ints cuts) {
  SCONCE_ASSIGN_OR_RETURN(const int64_t dim, dim_towards(kDirection, x));
  return split_at(context, x, cuts, dim);
}

constexpr OpDef kOps[] = {
    define_op<unbind>("aten::unbind.int(Tensor(a) self, int dim=0) -> Tensor(a)[]"),
    define_op<split_evenly>(
        "aten::split.Tensor(Tensor(a) self, int split_size, int dim=0) -> Tensor(a)[]"),
    define_op<split_with_sizes>(
        "aten::split.sizes(Tensor(a) self, int[] split_size, int dim=0) -> Tensor(a)[]"),
    define_op<split_with_sizes>(
        "aten::split_with_sizes(Tensor(a) self, int[] split_sizes, int dim=0) -> Tensor(a)[]"),
    define_op<chunk>("aten::chunk(Tensor(a) self, int chunks, int dim=0) -> Tensor(a)[]"),
    define_alias("aten::unsafe_split", "aten::split"),
    define_alias("aten::unsafe_split_with_sizes", "aten::split_with_sizes"),
    define_alias("aten::unsafe_chunk", "aten::chunk"),
    define_op<split_into_sections>(
        "aten::tensor_split.sections(Tensor(a) self, int sections, int dim=0) -> Tensor(a)[]"),
    define_op<split_at>(
        "aten::tensor_split.indices(Tensor(a) self, int[] indices, int dim=0) -> Tensor(a)[]"),
    define_op<split_by_tensor>("aten::tensor_split.tensor_indices_or_sections(Tensor(a) self, "
                               "Tensor tensor_indices_or_sections, int dim=0) -> Tensor(a)[]"),
    define_op<split_equally_towards<kVertical>>(
        "aten::vsplit.int(Tensor(a) self, int sections) -> Tensor(a)[]"),
    define_op<split_at_towards<kVertical>>(
        "aten::vsplit.array(Tensor(a) self, int[] indices) -> Tensor(a)[]"),
    define_op<split_equally_towards<kHorizontal>>(
        "aten::hsplit.int(Tensor(a) self, int sections) -> Tensor(a)[]"),
    define_op<split_at_towards<kHorizontal>>(
        "aten::hsplit.array(Tensor(a) self, int[] indices) -> Tensor(a)[]"),
    define_op<split_equally_towards<kDepth>>(
        "aten::dsplit.int(Tensor(a) self, int sections) -> Tensor(a)[]"),
    define_op<split_at_towards<kDepth>>(
        "aten::dsplit.array(Tensor(a) self, int[] indices) -> Tensor(a)[]"),
};

}  // namespace

OpDefs split_ops() { return kOps; }

}  // namespace sconce::ops
