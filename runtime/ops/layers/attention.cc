// Scaled dot-product attention for operands of any rank.
#include "sconce/devices/prim/attention.h"

#include <cmath>
#include <limits>
#include <utility>

#include "sconce/devices/prim/copy.h"
#include "sconce/devices/prim/matmul.h"
#include "sconce/devices/prim/normalize.h"
#include "sconce/devices/prim/promotion.h"
#include "sconce/devices/prim/view.h"
#include "sconce/runtime/ops/layers/dropout.h"
#include "sconce/runtime/ops/layers/tables.h"

namespace sconce::ops {
namespace {

constexpr double kMasked = -std::numeric_limits<double>::infinity();

// Attention whose operands have been checked. The mask is added to the scores.
struct Problem {
  Tensor query;
  Tensor key;
  Tensor value;
  Tensor mask;
  Shape batch;        // The broadcast dimensions before the last two, of which heads are the last.
  int64_t key_heads;  // It divides the number of heads.
  prim::Attention parameters;

  int64_t heads() const { return batch.empty() ? 1 : batch.back(); }
};

int64_t heads_of(const Tensor& x) { return x.dim() > 2 ? x.size(-3) : 1; }

Shape with_matrix(Shape batch, int64_t rows, int64_t columns) {
  batch.insert(batch.end(), {rows, columns});
  return batch;
}

// Gives each of the heads of `x` to a run of heads.
absl::StatusOr<Tensor> repeat_heads(Context& context, const Tensor& x, int64_t heads) {
  if (heads_of(x) == heads || heads_of(x) == 1) return x;
  SCONCE_ASSIGN_OR_RETURN(Tensor runs, prim::unsqueeze(context, x, -3));
  Shape sizes = to_shape(runs.sizes());
  sizes[x.dim() - 2] = heads / heads_of(x);
  SCONCE_ASSIGN_OR_RETURN(runs, prim::expand(context, runs, sizes));
  sizes = to_shape(x.sizes());
  sizes[x.dim() - 3] = heads;
  return prim::reshape(context, runs, sizes);
}

absl::Status broadcast_batches(Context& context, Problem& problem, bool groups_queries) {
  const int64_t heads = heads_of(problem.query);
  problem.batch = to_shape(problem.query.sizes().first(problem.query.dim() - 2));
  for (const Tensor* operand : {&problem.key, &problem.value}) {
    Shape own = to_shape(operand->sizes().first(operand->dim() - 2));
    if (groups_queries && !own.empty() && own.back() != heads) {
      SCONCE_REQUIRE(own.back() > 0 && heads % own.back() == 0, "the query has ", heads,
                     " heads, which the ", own.back(), " of ", *operand, " do not divide");
      own.back() = 1;
    }
    SCONCE_ASSIGN_OR_RETURN(problem.batch, broadcast_shapes(problem.batch, own));
  }
  problem.key_heads = heads_of(problem.key);
  if (problem.key_heads == heads_of(problem.value)) return absl::OkStatus();
  problem.key_heads = problem.heads();
  SCONCE_ASSIGN_OR_RETURN(problem.key, repeat_heads(context, problem.key, problem.key_heads));
  SCONCE_ASSIGN_OR_RETURN(problem.value, repeat_heads(context, problem.value, problem.key_heads));
  return absl::OkStatus();
}

absl::StatusOr<Tensor> additive_mask(Context& context, const Tensor& mask, DType dtype) {
  if (mask.dtype() == DType::kBool) {
    return prim::evaluate(context, prim::where(mask, 0, kMasked).to(compute_dtype(dtype)));
  }
  SCONCE_REQUIRE(mask.dtype() == dtype || mask.dtype() == DType::kFloat32,
                 "the mask must be bool, float32 or of the query's dtype ", dtype, ", but it is ",
                 mask);
  return mask;
}

absl::StatusOr<Problem> pose(Context& context, const Tensor& query, const Tensor& key,
                             const Tensor& value, OptionalTensor mask, bool causal,
                             const std::optional<double>& scale, bool groups_queries) {
  SCONCE_REQUIRE(query.dim() >= 2 && key.dim() >= 2 && value.dim() >= 2 &&
                     query.size(-1) == key.size(-1) && key.size(-2) == value.size(-2),
                 "query ", query, ", key ", key, " and value ", value,
                 " do not fit together as [..., length, features]");
  SCONCE_REQUIRE(
      is_floating(query.dtype()) && key.dtype() == query.dtype() && value.dtype() == query.dtype(),
      "query, key and value must have one floating dtype, but they are ", query, ", ", key, " and ",
      value);
  const double depth = static_cast<double>(std::max<int64_t>(query.size(-1), 1));
  Problem problem = {query, key, value};
  problem.parameters = {scale.value_or(1 / std::sqrt(depth)), causal};
  SCONCE_RETURN_IF_ERROR(broadcast_batches(context, problem, groups_queries));
  if (mask) {
    SCONCE_ASSIGN_OR_RETURN(problem.mask, additive_mask(context, *mask, query.dtype()));
  }
  return problem;
}

// `x` as [batch, heads, rows, columns], with the problem's outer dimensions broadcast and merged.
absl::StatusOr<Tensor> by_heads(Context& context, const Problem& problem, const Tensor& x,
                                int64_t heads, int64_t rows, int64_t columns) {
  Shape sizes = problem.batch;
  if (!sizes.empty()) sizes.pop_back();
  const int64_t outer = product(sizes);
  sizes.insert(sizes.end(), {heads, rows, columns});
  if (sizes.size() == 4 && x.sizes() == sizes) return x;
  SCONCE_ASSIGN_OR_RETURN(const Tensor full, prim::expand(context, x, sizes));
  return prim::reshape(context, full, {outer, heads, rows, columns});
}

absl::StatusOr<Tensor> attend(Context& context, const Problem& problem) {
  const int64_t queries = problem.query.size(-2);
  const int64_t keys = problem.key.size(-2);
  const int64_t depth = problem.key.size(-1);
  const int64_t width = problem.value.size(-1);
  SCONCE_RETURN_IF_ERROR(count_elements(problem.batch).status());
  SCONCE_ASSIGN_OR_RETURN(const Tensor query, by_heads(context, problem, problem.query,
                                                       problem.heads(), queries, depth));
  SCONCE_ASSIGN_OR_RETURN(const Tensor key,
                          by_heads(context, problem, problem.key, problem.key_heads, keys, depth));
  SCONCE_ASSIGN_OR_RETURN(const Tensor value, by_heads(context, problem, problem.value,
                                                       problem.key_heads, keys, width));
  Tensor mask = problem.mask;
  if (mask.defined() && problem.batch.size() > 2) {
    SCONCE_ASSIGN_OR_RETURN(mask, by_heads(context, problem, mask, problem.heads(), queries, keys));
  }
  SCONCE_ASSIGN_OR_RETURN(Tensor y,
                          prim::attention(context, query, key, value, mask, problem.parameters));
  // PyTorch keeps the query's layout only where its fused kernel applies.
  const bool is_fused = problem.batch.size() == 2 && width == depth &&
                        problem.query.sizes() == query.sizes() &&
                        problem.key.sizes() == key.sizes() && query.stride(3) == 1 &&
                        (!mask.defined() || mask.dim() == 2 || mask.dim() == 4);
  if (is_fused) return y;
  SCONCE_ASSIGN_OR_RETURN(y, prim::contiguous(context, y));
  return prim::view(context, y, with_matrix(problem.batch, queries, width));
}

absl::StatusOr<Tensor> hide_later_keys(Context& context, const Tensor& scores) {
  const auto count = [&](int64_t dim) {
    return prim::sequence(context, scores.size(dim), 0, 1, DType::kInt64, scores.device());
  };
  SCONCE_ASSIGN_OR_RETURN(const Tensor key, count(-1));
  SCONCE_ASSIGN_OR_RETURN(Tensor query, count(-2));
  SCONCE_ASSIGN_OR_RETURN(query, prim::unsqueeze(context, query, 1));
  SCONCE_ASSIGN_OR_RETURN(const Tensor is_seen, prim::evaluate(context, Expr(key) <= query));
  return prim::evaluate(context, prim::where(is_seen, scores, kMasked));
}

// The result and the weights, for callers that change or want those.
absl::StatusOr<std::pair<Tensor, Tensor>> attend_in_steps(Context& context, const Problem& problem,
                                                          double dropout, OptionalTensor kept) {
  SCONCE_ASSIGN_OR_RETURN(Tensor key, repeat_heads(context, problem.key, problem.heads()));
  SCONCE_ASSIGN_OR_RETURN(key, prim::transpose(context, key, -2, -1));
  SCONCE_ASSIGN_OR_RETURN(const Tensor products, prim::matmul(context, problem.query, key));
  Expr scaled = Expr(products) * problem.parameters.scale;
  if (problem.mask.defined()) scaled = scaled + problem.mask;
  SCONCE_ASSIGN_OR_RETURN(Tensor scores, prim::evaluate(context, scaled.to(products.dtype())));
  if (problem.parameters.causal) {
    SCONCE_ASSIGN_OR_RETURN(scores, hide_later_keys(context, scores));
  }
  SCONCE_ASSIGN_OR_RETURN(Tensor weights, prim::softmax(context, scores, -1, prim::Softmax::kSafe));
  SCONCE_ASSIGN_OR_RETURN(
      const Tensor used,
      kept&& dropout > 0 ? prim::evaluate(context, prim::where(*kept, weights, 0) / (1 - dropout))
                         : drop_elements(context, weights, dropout));
  SCONCE_ASSIGN_OR_RETURN(const Tensor value,
                          repeat_heads(context, problem.value, problem.heads()));
  SCONCE_ASSIGN_OR_RETURN(Tensor y, prim::matmul(context, used, value));
  return std::pair(std::move(y), kept ? weights : used);
}

absl::StatusOr<Tensor> attention(Context& context, const Tensor& query, const Tensor& key,
                                 const Tensor& value, OptionalTensor mask, double dropout,
                                 bool causal, const std::optional<double>& scale,
                                 bool groups_queries) {
  SCONCE_ASSIGN_OR_RETURN(const Problem problem,
                          pose(context, query, key, value, mask, causal, scale, groups_queries));
  if (dropout == 0) return attend(context, problem);
  SCONCE_ASSIGN_OR_RETURN(const auto results,
                          attend_in_steps(context, problem, dropout, std::nullopt));
  return results.first;
}

absl::StatusOr<std::pair<Tensor, Tensor>> attention_with_weights(
    Context& context, const Tensor& query, const Tensor& key, const Tensor& value,
    OptionalTensor mask, double dropout, bool causal, OptionalTensor kept,
    const std::optional<double>& scale, bool groups_queries) {
  SCONCE_ASSIGN_OR_RETURN(const Problem problem,
                          pose(context, query, key, value, mask, causal, scale, groups_queries));
  return attend_in_steps(context, problem, dropout, kept);
}

// The form of PyTorch 1.13.
absl::StatusOr<std::pair<Tensor, Tensor>> early_attention(Context& context, const Tensor& query,
                                                          const Tensor& key, const Tensor& value,
                                                          OptionalTensor mask, double dropout,
                                                          bool needs_weights, bool causal) {
  return attention_with_weights(context, query, key, value, mask, dropout, causal, std::nullopt,
                                std::nullopt, false);
}

#define SCONCE_OPERANDS \
  "(Tensor query, Tensor key, Tensor value, Tensor? attn_mask=None, float dropout_p=0., "

constexpr OpDef kOps[] = {
    define_op<attention>(
        "aten::scaled_dot_product_attention" SCONCE_OPERANDS
        "bool is_causal=False, *, float? scale=None, bool enable_gqa=False) -> Tensor"),
    define_op<attention_with_weights>(
        "aten::_scaled_dot_product_attention_math" SCONCE_OPERANDS
        "bool is_causal=False, Tensor? dropout_mask=None, *, "
        "float? scale=None, bool enable_gqa=False) -> (Tensor, Tensor)"),
    define_op<early_attention>(
        "aten::_scaled_dot_product_attention" SCONCE_OPERANDS
        "bool need_attn_weights=False, bool is_causal=False) -> (Tensor, Tensor)"),
};

}  // namespace

OpDefs attention_ops() { return kOps; }

}  // namespace sconce::ops
