// The fused operators on the inference path of nn.MultiheadAttention and nn.TransformerEncoder.
//
// The encoder passes a padded batch from layer to layer as a nested tensor.
#include <cmath>
#include <limits>
#include <utility>
#include <vector>

#include "sconce/devices/prim/assemble.h"
#include "sconce/devices/prim/attention.h"
#include "sconce/devices/prim/copy.h"
#include "sconce/devices/prim/index.h"
#include "sconce/devices/prim/matmul.h"
#include "sconce/devices/prim/normalize.h"
#include "sconce/devices/prim/promotion.h"
#include "sconce/devices/prim/reduce.h"
#include "sconce/devices/prim/view.h"
#include "sconce/devices/support/host_access.h"
#include "sconce/runtime/ops/layers/tables.h"
#include "sconce/runtime/ops/nested.h"

namespace sconce::ops {
namespace {

constexpr double kMasked = -std::numeric_limits<double>::infinity();
constexpr int64_t kKeyPaddingMask = 1;  // The mask_type of a [batch, keys] mask.

struct Batch {
  Tensor values;      // [batch, length, features]
  Tensor is_padding;  // [batch, length], if it is nested.
};

absl::StatusOr<Batch> unnest(const Tensor& x) {
  SCONCE_REQUIRE(x.dim() == 3 && is_floating(x.dtype()) && !x.is_sparse(),
                 "expected a floating [batch, length, features], not ", x);
  if (!is_nested(x)) return Batch{x};
  SCONCE_REQUIRE(padding_of(x).dim() == 2, "the sequences must differ in length alone");
  return Batch{padded_values(x), padding_of(x)};
}

// The positions of a nested batch that are not padding.
struct Sequences {
  Tensor positions;  // In the flattened batch. Undefined if leaving the others out would not pay.
  std::vector<int64_t> lengths;
};

absl::StatusOr<Sequences> find_sequences(Context& context, const Batch& batch) {
  const Tensor& is_padding = batch.is_padding;
  if (!is_padding.defined() || !is_padding.device().is_cpu() || RuntimeScope::minds_reads())
    return Sequences{};
  SCONCE_ASSIGN_OR_RETURN(Tensor kept, prim::evaluate(context, prim::logical_not(is_padding)));
  SCONCE_ASSIGN_OR_RETURN(const Tensor counts,
                          prim::reduce(context, prim::Reduce::kSum, kept, {1}));
  Sequences sequences = {.lengths = std::vector<int64_t>(counts.numel())};
  SCONCE_RETURN_IF_ERROR(
      counts.storage()->read(0, sequences.lengths.data(), counts.numel() * sizeof(int64_t)));
  SCONCE_ASSIGN_OR_RETURN(kept, prim::reshape(context, kept, {kept.numel()}));
  SCONCE_ASSIGN_OR_RETURN(const Tensor positions, prim::nonzero(context, kept));
  if (positions.numel() == 0 || positions.numel() == kept.numel()) return Sequences{};
  SCONCE_ASSIGN_OR_RETURN(sequences.positions, prim::transpose(context, positions, 0, 1));
  return sequences;
}

struct Projection {
  const Tensor& weight;
  const Tensor& bias;

  absl::StatusOr<Tensor> of(Context& context, const Tensor& x) const {
    return prim::linear(context, x, weight, bias);
  }
};

class MultiheadAttention {
 public:
  // `input` projects queries, keys and values with a third of its rows each.
  MultiheadAttention(Context& context, int64_t features, int64_t heads, Projection input,
                     Projection output)
      : context_(context), features_(features), heads_(heads), input_(input), output_(output) {}

  // Any element of `mask` that is not zero hides a key.
  absl::Status set_mask(const Batch& keys, OptionalTensor mask,
                        const std::optional<int64_t>& mask_type) {
    const bool is_nested = keys.is_padding.defined();
    SCONCE_REQUIRE(!is_nested || !mask, "a nested input cannot have a mask as well");
    if (!is_nested && !mask) return absl::OkStatus();
    Tensor hides = is_nested ? keys.is_padding : *mask;
    if (hides.dim() == 2 && (is_nested || mask_type.value_or(kKeyPaddingMask) == kKeyPaddingMask)) {
      SCONCE_ASSIGN_OR_RETURN(hides,
                              prim::view(context_, hides, {hides.size(0), 1, 1, hides.size(1)}));
    }
    const DType dtype = compute_dtype(keys.values.dtype());
    Expr offset = prim::where(prim::not_equal(hides, 0), kMasked, 0);
    if (!is_nested) {
      // A query that sees no key gives NaN here, unlike in scaled_dot_product_attention.
      SCONCE_ASSIGN_OR_RETURN(const Tensor sees_none,
                              prim::reduce(context_, prim::Reduce::kAll, hides, {-1}, true));
      offset = prim::where(sees_none, std::numeric_limits<double>::quiet_NaN(), offset);
    }
    SCONCE_ASSIGN_OR_RETURN(mask_, prim::evaluate(context_, offset.to(dtype)));
    return absl::OkStatus();
  }

  // The batch will be one long sequence, in which these lie end to end.
  void set_lengths(Ints lengths) { lengths_ = lengths; }

  // `weights`, unless it is null, gets those of each head.
  absl::StatusOr<Tensor> attend(const Tensor& query, const Tensor& key, const Tensor& value,
                                Tensor* weights = nullptr) const {
    SCONCE_ASSIGN_OR_RETURN(const auto parts, project({query, key, value}));
    const double scale = 1 / std::sqrt(static_cast<double>(parts[0].size(3)));
    Tensor y;
    if (!lengths_.empty()) {
      SCONCE_ASSIGN_OR_RETURN(y, attend_to_each(parts, scale));
    } else if (weights == nullptr) {
      SCONCE_ASSIGN_OR_RETURN(
          y, prim::attention(context_, parts[0], parts[1], parts[2], mask_, {scale}));
    } else {
      SCONCE_ASSIGN_OR_RETURN(*weights, weigh(parts[0], parts[1], scale));
      SCONCE_ASSIGN_OR_RETURN(y, prim::matmul(context_, *weights, parts[2]));
    }
    SCONCE_ASSIGN_OR_RETURN(y, prim::transpose(context_, y, 1, 2));
    SCONCE_ASSIGN_OR_RETURN(y, prim::reshape(context_, y, query.sizes()));
    return output_.of(context_, y);
  }

 private:
  using Triple = std::array<Tensor, 3>;

  absl::StatusOr<Tensor> project_part(const Tensor& x, int64_t part) const {
    SCONCE_ASSIGN_OR_RETURN(const Tensor weight,
                            prim::narrow(context_, input_.weight, 0, part * features_, features_));
    SCONCE_ASSIGN_OR_RETURN(const Tensor bias,
                            prim::narrow(context_, input_.bias, 0, part * features_, features_));
    return prim::linear(context_, x, weight, bias);
  }

  // Each becomes [batch, heads, length, features of a head].
  absl::StatusOr<Triple> project(Triple parts) const {
    const Tensor& weight = input_.weight;
    SCONCE_REQUIRE(weight.dim() == 2 && weight.size(1) == features_ && features_ > 0 &&
                       weight.size(0) == 3 * features_ &&
                       input_.bias.sizes() == weight.sizes().first(1),
                   "the weight ", weight, " and bias ", input_.bias, " do not project three times ",
                   features_, " features");
    SCONCE_REQUIRE(heads_ > 0 && features_ % heads_ == 0, heads_, " heads do not divide ",
                   features_, " features");
    Tensor all;
    if (parts[0].is_same(parts[1]) && parts[0].is_same(parts[2])) {
      SCONCE_ASSIGN_OR_RETURN(all, input_.of(context_, parts[0]));
    }
    for (int64_t i = 0; i < std::ssize(parts); ++i) {
      Tensor& x = parts[i];
      SCONCE_ASSIGN_OR_RETURN(x, all.defined()
                                     ? prim::narrow(context_, all, 2, i * features_, features_)
                                     : project_part(x, i));
      SCONCE_ASSIGN_OR_RETURN(
          x, prim::view(context_, x, {x.size(0), x.size(1), heads_, features_ / heads_}));
      SCONCE_ASSIGN_OR_RETURN(x, prim::transpose(context_, x, 1, 2));
    }
    return parts;
  }

  absl::StatusOr<Tensor> attend_to_each(const Triple& parts, double scale) const {
    std::vector<Tensor> results;
    int64_t start = 0;
    for (const int64_t length : lengths_) {
      if (length == 0) continue;
      Triple own;
      for (size_t i = 0; i < own.size(); ++i) {
        SCONCE_ASSIGN_OR_RETURN(own[i], prim::narrow(context_, parts[i], 2, start, length));
      }
      SCONCE_ASSIGN_OR_RETURN(const Tensor y,
                              prim::attention(context_, own[0], own[1], own[2], {}, {scale}));
      SCONCE_ASSIGN_OR_RETURN(results.emplace_back(), prim::transpose(context_, y, 1, 2));
      start += length;
    }
    SCONCE_ASSIGN_OR_RETURN(const Tensor all, prim::cat(context_, results, 1));
    return prim::transpose(context_, all, 1, 2);
  }

  absl::StatusOr<Tensor> weigh(const Tensor& query, const Tensor& key, double scale) const {
    SCONCE_ASSIGN_OR_RETURN(const Tensor columns, prim::transpose(context_, key, 2, 3));
    SCONCE_ASSIGN_OR_RETURN(const Tensor scores, prim::matmul(context_, query, columns));
    const Expr scaled = Expr(scores) * scale;
    SCONCE_RETURN_IF_ERROR(
        prim::evaluate_into(context_, mask_.defined() ? scaled + mask_ : scaled, scores));
    return prim::softmax(context_, scores, -1, prim::Softmax::kSafe);
  }

  Context& context_;
  const int64_t features_;
  const int64_t heads_;
  const Projection input_;
  const Projection output_;
  Tensor mask_;
  Ints lengths_;
};

absl::StatusOr<std::pair<Tensor, Tensor>> multihead_attention(
    Context& context, const Tensor& query, const Tensor& key, const Tensor& value, int64_t features,
    int64_t heads, const Tensor& input_weight, const Tensor& input_bias,
    const Tensor& output_weight, const Tensor& output_bias, OptionalTensor mask, bool needs_weights,
    bool averages_weights, const std::optional<int64_t>& mask_type) {
  for (const Tensor* x : {&query, &key, &value}) SCONCE_RETURN_IF_ERROR(unnest(*x).status());
  MultiheadAttention attention(context, features, heads, {input_weight, input_bias},
                               {output_weight, output_bias});
  SCONCE_RETURN_IF_ERROR(attention.set_mask({key}, mask, mask_type));
  Tensor weights;
  SCONCE_ASSIGN_OR_RETURN(Tensor y,
                          attention.attend(query, key, value, needs_weights ? &weights : nullptr));
  if (needs_weights && averages_weights) {
    SCONCE_ASSIGN_OR_RETURN(weights, prim::reduce(context, prim::Reduce::kMean, weights, {1}));
  }
  return std::pair(std::move(y), std::move(weights));
}

// x + branch(x), with a layer norm before the branch or after the sum.
struct Residual {
  bool normalizes_first;
  double epsilon;
  prim::Affine affine;

  absl::StatusOr<Tensor> normalize(Context& context, const Tensor& x) const {
    SCONCE_ASSIGN_OR_RETURN(
        const prim::Normalized y,
        prim::normalize(context, {prim::Normalize::kRows, x.size(-1), epsilon}, x, affine));
    return y.values;
  }

  absl::StatusOr<Tensor> enter(Context& context, const Tensor& x) const {
    return normalizes_first ? normalize(context, x) : x;
  }

  // Overwrites `branch`.
  absl::StatusOr<Tensor> leave(Context& context, const Tensor& x, const Tensor& branch) const {
    SCONCE_RETURN_IF_ERROR(prim::evaluate_into(context, Expr(branch) + x, branch));
    return normalizes_first ? branch : normalize(context, branch);
  }
};

absl::StatusOr<Tensor> encoder_layer(
    Context& context, AnyTensor source, int64_t features, int64_t heads, const Tensor& input_weight,
    const Tensor& input_bias, const Tensor& output_weight, const Tensor& output_bias,
    bool uses_gelu, bool normalizes_first, double epsilon, const Tensor& first_gain,
    const Tensor& first_shift, const Tensor& second_gain, const Tensor& second_shift,
    const Tensor& up_weight, const Tensor& up_bias, const Tensor& down_weight,
    const Tensor& down_bias, OptionalTensor mask, const std::optional<int64_t>& mask_type) {
  SCONCE_ASSIGN_OR_RETURN(const Batch batch, unnest(source));
  MultiheadAttention attention(context, features, heads, {input_weight, input_bias},
                               {output_weight, output_bias});
  SCONCE_ASSIGN_OR_RETURN(const Sequences sequences,
                          mask ? Sequences{} : find_sequences(context, batch));
  const Shape rows = {source.size(0) * source.size(1), source.size(2)};
  Tensor input = batch.values;
  if (sequences.positions.defined()) {
    attention.set_lengths(sequences.lengths);
    SCONCE_ASSIGN_OR_RETURN(input, prim::reshape(context, input, rows));
    SCONCE_ASSIGN_OR_RETURN(input, prim::index_select(context, input, 0, sequences.positions));
  } else {
    SCONCE_RETURN_IF_ERROR(attention.set_mask(batch, mask, mask_type));
  }
  const Residual first = {normalizes_first, epsilon, {first_gain, first_shift}};
  SCONCE_ASSIGN_OR_RETURN(Tensor y, first.enter(context, input));
  SCONCE_ASSIGN_OR_RETURN(y, attention.attend(y, y, y));
  SCONCE_ASSIGN_OR_RETURN(const Tensor x, first.leave(context, input, y));

  const Residual second = {normalizes_first, epsilon, {second_gain, second_shift}};
  SCONCE_ASSIGN_OR_RETURN(y, second.enter(context, x));
  SCONCE_ASSIGN_OR_RETURN(y, prim::linear(context, y, up_weight, up_bias));
  SCONCE_RETURN_IF_ERROR(
      prim::evaluate_into(context, uses_gelu ? prim::gelu(y) : prim::maximum(y, 0), y));
  SCONCE_ASSIGN_OR_RETURN(y, prim::linear(context, y, down_weight, down_bias));
  SCONCE_ASSIGN_OR_RETURN(y, second.leave(context, x, y));
  SCONCE_REQUIRE(y.sizes() == input.sizes(), "the layer turns ", input, " into ", y);
  if (sequences.positions.defined()) {
    SCONCE_ASSIGN_OR_RETURN(const Tensor padded,
                            prim::full(context, rows, 0, y.dtype(), y.device()));
    SCONCE_RETURN_IF_ERROR(
        prim::index_update(context, padded, 0, sequences.positions, y, prim::Combine::kAssign));
    SCONCE_ASSIGN_OR_RETURN(y, prim::view(context, padded, source.sizes()));
  }
  return nest(y, batch.is_padding);
}

#define SCONCE_PROJECTIONS \
  "Tensor qkv_weight, Tensor qkv_bias, Tensor proj_weight, Tensor proj_bias"

constexpr OpDef kOps[] = {
    define_op<multihead_attention>(
        "aten::_native_multi_head_attention(Tensor query, Tensor key, Tensor value, int embed_dim, "
        "int num_head, " SCONCE_PROJECTIONS ", Tensor? mask=None, bool need_weights=True, "
        "bool average_attn_weights=True, int? mask_type=None) -> (Tensor, Tensor)"),
    define_op<encoder_layer>(
        "aten::_transformer_encoder_layer_fwd(Tensor src, int embed_dim, int "
        "num_heads, " SCONCE_PROJECTIONS
        ", bool use_gelu, bool norm_first, float eps, Tensor norm_weight_1, Tensor norm_bias_1, "
        "Tensor norm_weight_2, Tensor norm_bias_2, Tensor ffn_weight_1, Tensor ffn_bias_1, "
        "Tensor ffn_weight_2, Tensor ffn_bias_2, Tensor? mask=None, int? mask_type=None) -> "
        "Tensor"),
};

}  // namespace

OpDefs transformer_ops() { return kOps; }

}  // namespace sconce::ops
