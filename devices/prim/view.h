// Views: new sizes and strides on the same storage. Each checks its arguments, takes negative
// dimensions, and keeps a quantized tensor's parameters.
#ifndef SCONCE_DEVICES_PRIM_VIEW_H_
#define SCONCE_DEVICES_PRIM_VIEW_H_

#include "sconce/devices/context.h"
#include "sconce/devices/prim/strides.h"

namespace sconce::prim {

absl::StatusOr<Tensor> as_strided(Context& context, const Tensor& x, Ints sizes, Ints strides,
                                  int64_t offset);

// The same bytes as another dtype; strides and offset count its elements. The result is plain.
absl::StatusOr<Tensor> reinterpret(Context& context, const Tensor& x, DType dtype, Ints sizes,
                                   Ints strides, int64_t offset);

// One size may be -1. Fails where only a copy would do; see reshape in copy.h.
absl::StatusOr<Tensor> view(Context& context, const Tensor& x, Ints sizes);

absl::StatusOr<Tensor> permute(Context& context, const Tensor& x, Ints dims);
absl::StatusOr<Tensor> transpose(Context& context, const Tensor& x, int64_t a, int64_t b);
absl::StatusOr<Tensor> move_dim(Context& context, const Tensor& x, int64_t from, int64_t to);

// A size of -1 keeps that dimension's own.
absl::StatusOr<Tensor> expand(Context& context, const Tensor& x, Ints sizes);

absl::StatusOr<Tensor> unsqueeze(Context& context, const Tensor& x, int64_t dim);
// Drops those of `dims` whose size is 1.
absl::StatusOr<Tensor> squeeze(Context& context, const Tensor& x, Ints dims);

// Python's x[start:end:step] along `dim`: bounds may be negative and are clamped.
absl::StatusOr<Tensor> slice(Context& context, const Tensor& x, int64_t dim, int64_t start,
                             int64_t end, int64_t step = 1);
// `length` elements from `start`, all of which must exist.
absl::StatusOr<Tensor> narrow(Context& context, const Tensor& x, int64_t dim, int64_t start,
                              int64_t length);
absl::StatusOr<Tensor> select(Context& context, const Tensor& x, int64_t dim, int64_t index);

// Drops dimensions `a` and `b` and appends their diagonal, `offset` places above the main one.
absl::StatusOr<Tensor> diagonal(Context& context, const Tensor& x, int64_t offset, int64_t a,
                                int64_t b);
// Windows of `size` every `step` along `dim`, as a new last dimension.
absl::StatusOr<Tensor> unfold(Context& context, const Tensor& x, int64_t dim, int64_t size,
                              int64_t step);

// Between complex numbers and a last dimension of size 2.
absl::StatusOr<Tensor> view_as_real(Context& context, const Tensor& x);
absl::StatusOr<Tensor> view_as_complex(Context& context, const Tensor& x);

}  // namespace sconce::prim

#endif  // SCONCE_DEVICES_PRIM_VIEW_H_
