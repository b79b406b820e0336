#include "sconce/devices/prim/sort.h"

#include "sconce/devices/prim/copy.h"
#include "sconce/devices/prim/dispatch.h"
#include "sconce/devices/prim/promotion.h"
#include "sconce/devices/prim/view.h"

namespace sconce::prim {
namespace {

// The positions are laid out like `values`.
absl::StatusOr<Indexed> sort_into(Context& context, const Sort& sort, const Tensor& x,
                                  const Tensor& values) {
  SCONCE_RETURN_IF_ERROR(check_ordered(x.dtype()));
  SCONCE_ASSIGN_OR_RETURN(Tensor indices, empty_like(context, values, DType::kInt64, x.device()));
  if (x.dim() == 0) {
    SCONCE_RETURN_IF_ERROR(copy(context, values, x));
    SCONCE_RETURN_IF_ERROR(fill(context, indices, 0));
  } else {
    SCONCE_RETURN_IF_ERROR(launch(context, sort, {&x, 1}, {values, indices}));
  }
  return Indexed{values, std::move(indices)};
}

absl::StatusOr<Tensor> as_matrix(Context& context, const Tensor& x, DType dtype, int64_t rows,
                                 int64_t columns) {
  SCONCE_ASSIGN_OR_RETURN(Tensor result, to_dtype(context, x, dtype));
  SCONCE_ASSIGN_OR_RETURN(result, contiguous(context, result));
  return view(context, result, {rows, columns});
}

}  // namespace

absl::StatusOr<Indexed> sort(Context& context, const Tensor& x, int64_t dim, bool descending) {
  SCONCE_ASSIGN_OR_RETURN(dim, wrap_dim(dim, x.dim()));
  SCONCE_ASSIGN_OR_RETURN(const Tensor values, empty_like(context, x, x.dtype(), x.device()));
  return sort_into(context, {dim, descending}, x, values);
}

absl::StatusOr<Indexed> topk(Context& context, const Tensor& x, int64_t k, int64_t dim,
                             bool largest) {
  SCONCE_ASSIGN_OR_RETURN(dim, wrap_dim(dim, x.dim()));
  const int64_t length = x.dim() == 0 ? 1 : x.size(dim);
  SCONCE_REQUIRE(k >= 0 && k <= length, "k is ", k, ", but dimension ", dim, " has ", length,
                 " elements");
  Shape sizes = to_shape(x.sizes());
  if (x.dim() > 0) sizes[dim] = k;
  SCONCE_ASSIGN_OR_RETURN(const Tensor values, empty(context, sizes, x.dtype(), x.device()));
  return sort_into(context, {dim, largest}, x, values);
}

absl::StatusOr<Tensor> search(Context& context, const Tensor& sorted, const Tensor& values,
                              bool right) {
  SCONCE_REQUIRE(sorted.dim() > 0, "the sorted sequence needs at least one dimension");
  const Ints batch = sorted.sizes().first(sorted.dim() - 1);
  SCONCE_REQUIRE(batch.empty() ||
                     (values.dim() == sorted.dim() && values.sizes().first(batch.size()) == batch),
                 "the sorted sequence has shape ", sorted.sizes(), " and the values ",
                 values.sizes(),
                 "; unless the first is a vector, they may differ only in the last dimension");
  const DType dtype = Promotion().add(sorted).add(values).result();
  SCONCE_RETURN_IF_ERROR(check_ordered(dtype));
  const int64_t rows = product(batch);
  const int64_t count = batch.empty() ? values.numel() : values.size(-1);
  SCONCE_ASSIGN_OR_RETURN(const Tensor table,
                          as_matrix(context, sorted, dtype, rows, sorted.size(-1)));
  SCONCE_ASSIGN_OR_RETURN(const Tensor queries, as_matrix(context, values, dtype, rows, count));
  SCONCE_ASSIGN_OR_RETURN(const Tensor places,
                          empty(context, {rows, count}, DType::kInt64, values.device()));
  SCONCE_RETURN_IF_ERROR(launch(context, Search{right}, {table, queries}, {&places, 1}));
  return view(context, places, values.sizes());
}

}  // namespace sconce::prim
