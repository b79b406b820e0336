// Sorting, and searching what is sorted.
#include "sconce/devices/prim/copy.h"
#include "sconce/devices/prim/index.h"
#include "sconce/devices/prim/promotion.h"
#include "sconce/devices/prim/sort.h"
#include "sconce/runtime/ops/reduction/tables.h"

namespace sconce::ops {
namespace {

using Side = const std::optional<std::string_view>&;

absl::StatusOr<TensorPair> sort(Context& context, const Tensor& x, int64_t dim, bool descending) {
  return as_pair(prim::sort(context, x, dim, descending));
}

// Every sort is stable.
absl::StatusOr<TensorPair> stable_sort(Context& context, const Tensor& x, const Value& stable,
                                       int64_t dim, bool descending) {
  return sort(context, x, dim, descending);
}

absl::StatusOr<Tensor> argsort(Context& context, const Tensor& x, int64_t dim, bool descending) {
  SCONCE_ASSIGN_OR_RETURN(const prim::Indexed sorted, prim::sort(context, x, dim, descending));
  return sorted.indices;
}

absl::StatusOr<Tensor> stable_argsort(Context& context, const Tensor& x, const Value& stable,
                                      int64_t dim, bool descending) {
  return argsort(context, x, dim, descending);
}

absl::StatusOr<Tensor> msort(Context& context, const Tensor& x) {
  SCONCE_ASSIGN_OR_RETURN(const prim::Indexed sorted, prim::sort(context, x, 0));
  return sorted.values;
}

// The result is in order whether or not that is asked for.
absl::StatusOr<TensorPair> topk(Context& context, const Tensor& x, int64_t k, int64_t dim,
                                bool largest) {
  return as_pair(prim::topk(context, x, k, dim, largest));
}

absl::StatusOr<Tensor> number_beside(Context& context, Scalar number, const Tensor& x) {
  return prim::full(context, {}, number, Promotion().add(x).add(number).result(), x.device());
}

absl::StatusOr<Tensor> searchsorted(Context& context, const Tensor& sequence, const Tensor& values,
                                    bool out_int32, bool right, Side side, OptionalTensor sorter) {
  SCONCE_REQUIRE(!side || side == "right" || (side == "left" && !right),
                 "side must be left or right, and not left if right is true, but it is ", *side);
  SCONCE_REQUIRE(!sorter || sorter->sizes() == sequence.sizes(), "sorter must have shape ",
                 sequence.sizes(), " like the sequence, not ", sorter->sizes());
  SCONCE_ASSIGN_OR_RETURN(const Tensor sorted,
                          sorter ? prim::gather(context, sequence, -1, *sorter) : sequence);
  SCONCE_ASSIGN_OR_RETURN(const Tensor places,
                          prim::search(context, sorted, values, right || side == "right"));
  return prim::to_dtype(context, places, out_int32 ? DType::kInt32 : DType::kInt64);
}

absl::StatusOr<Tensor> search_number(Context& context, const Tensor& sequence, Scalar number,
                                     bool out_int32, bool right, Side side, OptionalTensor sorter) {
  SCONCE_ASSIGN_OR_RETURN(const Tensor value, number_beside(context, number, sequence));
  return searchsorted(context, sequence, value, out_int32, right, side, sorter);
}

absl::StatusOr<Tensor> bucketize(Context& context, const Tensor& values, const Tensor& boundaries,
                                 bool out_int32, bool right) {
  SCONCE_REQUIRE(boundaries.dim() == 1, "boundaries must be a vector, but their shape is ",
                 boundaries.sizes());
  return searchsorted(context, boundaries, values, out_int32, right, {}, {});
}

absl::StatusOr<Tensor> bucketize_number(Context& context, Scalar number, const Tensor& boundaries,
                                        bool out_int32, bool right) {
  SCONCE_ASSIGN_OR_RETURN(const Tensor value, number_beside(context, number, boundaries));
  return bucketize(context, value, boundaries, out_int32, right);
}

// A value is in a sorted sequence if its leftmost and rightmost places differ.
absl::StatusOr<Expr> isin(Context& context, const Tensor& values, const Tensor& set,
                          const Value& assume_unique, bool invert) {
  const DType dtype = Promotion().add(values).add(set).result();
  SCONCE_ASSIGN_OR_RETURN(Tensor members, prim::to_dtype(context, set, dtype));
  SCONCE_ASSIGN_OR_RETURN(members, prim::reshape(context, members, {set.numel()}));
  SCONCE_ASSIGN_OR_RETURN(members, msort(context, members));
  SCONCE_ASSIGN_OR_RETURN(const Tensor queries, prim::to_dtype(context, values, dtype));
  SCONCE_ASSIGN_OR_RETURN(const Tensor left, prim::search(context, members, queries, false));
  SCONCE_ASSIGN_OR_RETURN(const Tensor right, prim::search(context, members, queries, true));
  SCONCE_ASSIGN_OR_RETURN(const Tensor is_number,
                          prim::evaluate(context, prim::equal(values, values)));
  return not_equal(logical_and(Expr(left) < right, is_number), invert);
}

absl::StatusOr<Expr> is_number_in(Context& context, Scalar number, const Tensor& set,
                                  const Value& assume_unique, bool invert) {
  SCONCE_ASSIGN_OR_RETURN(const Tensor value, number_beside(context, number, set));
  return isin(context, value, set, assume_unique, invert);
}

Expr is_the_number(const Tensor& values, Scalar number, const Value& assume_unique, bool invert) {
  return invert ? prim::not_equal(values, number) : prim::equal(values, number);
}

constexpr OpDef kOps[] = {
    define_op<sort>("aten::sort(Tensor self, int dim=-1, bool descending=False) -> (Tensor values, "
                    "Tensor indices)"),
    define_op<stable_sort>("aten::sort.stable(Tensor self, *, bool? stable, int dim=-1, bool "
                           "descending=False) -> (Tensor values, Tensor indices)"),
    define_op<argsort>("aten::argsort(Tensor self, int dim=-1, bool descending=False) -> Tensor"),
    define_op<stable_argsort>("aten::argsort.stable(Tensor self, *, bool stable, int dim=-1, bool "
                              "descending=False) -> Tensor"),
    define_op<msort>("aten::msort(Tensor self) -> Tensor"),
    define_op<topk>("aten::topk(Tensor self, int k, int dim=-1, bool largest=True, bool "
                    "sorted=True) -> (Tensor values, Tensor indices)"),
    define_op<searchsorted>(
        "aten::searchsorted.Tensor(Tensor sorted_sequence, Tensor self, *, bool out_int32=False, "
        "bool right=False, str? side=None, Tensor? sorter=None) -> Tensor"),
    define_op<search_number>(
        "aten::searchsorted.Scalar(Tensor sorted_sequence, Scalar self, *, bool out_int32=False, "
        "bool right=False, str? side=None, Tensor? sorter=None) -> Tensor"),
    define_op<bucketize>("aten::bucketize.Tensor(Tensor self, Tensor boundaries, *, bool "
                         "out_int32=False, bool right=False) -> Tensor"),
    define_op<bucketize_number>("aten::bucketize.Scalar(Scalar self, Tensor boundaries, *, bool "
                                "out_int32=False, bool right=False) -> Tensor"),
    define_op<isin>("aten::isin.Tensor_Tensor(Tensor elements, Tensor test_elements, *, bool "
                    "assume_unique=False, bool invert=False) -> Tensor"),
    define_op<is_the_number>("aten::isin.Tensor_Scalar(Tensor elements, Scalar test_element, *, "
                             "bool assume_unique=False, bool invert=False) -> Tensor"),
    define_op<is_number_in>("aten::isin.Scalar_Tensor(Scalar element, Tensor test_elements, *, "
                            "bool assume_unique=False, bool invert=False) -> Tensor"),
};

}  // namespace

OpDefs ordering_ops() { return kOps; }

}  // namespace sconce::ops
