#include "sconce/devices/prim/attention.h"

#include "sconce/devices/prim/copy.h"
#include "sconce/devices/prim/dispatch.h"
#include "sconce/devices/prim/promotion.h"
#include "sconce/devices/prim/view.h"

namespace sconce::prim {
namespace {

absl::Status check_operands(const Tensor& query, const Tensor& key, const Tensor& value) {
  SCONCE_REQUIRE(
      is_floating(query.dtype()) && key.dtype() == query.dtype() && value.dtype() == query.dtype(),
      "query, key and value must have one floating dtype, but they are ", query, ", ", key, " and ",
      value);
  const auto shapes_fit = [&] {
    const int64_t heads = query.size(1);
    const int64_t key_heads = key.size(1);
    return key.size(0) == query.size(0) && key.size(3) == query.size(3) &&
           key.sizes().first(3) == value.sizes().first(3) &&
           (key_heads == 0 ? heads == 0 : heads % key_heads == 0);
  };
  SCONCE_REQUIRE(query.dim() == 4 && key.dim() == 4 && value.dim() == 4 && shapes_fit(), "query ",
                 query, ", key ", key, " and value ", value,
                 " do not fit together as [batch, heads, length, features]");
  return absl::OkStatus();
}

// Heads are usually split from, and merged back into, the features of each position. Keeping the
// query's order in memory makes that merge a view.
Shape output_strides(const Tensor& query, Ints sizes) {
  if (query.stride(1) >= query.stride(2)) return contiguous_strides(sizes);
  const bool batch_is_outermost = query.stride(0) >= query.stride(2);
  const int64_t features = sizes[1] * sizes[3];
  return {batch_is_outermost ? sizes[2] * features : features, sizes[3],
          batch_is_outermost ? features : sizes[0] * features, 1};
}

}  // namespace

absl::StatusOr<Tensor> attention(Context& context, const Tensor& query, const Tensor& key,
                                 const Tensor& value, const Tensor& mask,
                                 const Attention& parameters) {
  SCONCE_RETURN_IF_ERROR(check_operands(query, key, value));
  Shape sizes = to_shape(query.sizes());
  Tensor full_mask;
  if (mask.defined()) {
    sizes[3] = key.size(2);
    SCONCE_ASSIGN_OR_RETURN(full_mask, to_dtype(context, mask, compute_dtype(query.dtype())));
    SCONCE_ASSIGN_OR_RETURN(full_mask, expand(context, full_mask, sizes));
  }
  sizes[3] = value.size(3);
  SCONCE_RETURN_IF_ERROR(count_elements(sizes).status());
  SCONCE_ASSIGN_OR_RETURN(Tensor y, empty_strided(context, sizes, output_strides(query, sizes),
                                                  query.dtype(), query.device()));
  SCONCE_RETURN_IF_ERROR(launch(context, parameters, {query, key, value, full_mask}, {y}));
  return y;
}

}  // namespace sconce::prim
