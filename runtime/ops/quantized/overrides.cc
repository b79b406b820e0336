// Ordinary operators on quantized tensors. Most are the operator itself, run on a plain form of the
// tensors, with its result quantized as the first of them is.
#include <algorithm>
#include <cmath>
#include <vector>

#include "sconce/devices/prim/copy.h"
#include "sconce/devices/prim/view.h"
#include "sconce/ir/containers.h"
#include "sconce/runtime/ops/quantized/quantization.h"
#include "sconce/runtime/ops/quantized/tables.h"

namespace sconce::ops {
namespace {

enum class Form : uint8_t {
  kIntegers,  // For operators that only pick and move elements.
  kSteps,     // Floats that count from the zero point, for averages.
  kPlanes,    // The same, but rounded after the zero point is added.
  kValues,
};

bool is_quantized_tensor(const Value& value) {
  return value.is_tensor() && is_quantized(value.as_tensor().dtype());
}

// The first argument, or the first in it, if that is quantized.
const Value* leading_tensor(const Call& call) {
  const Value* first = call.arguments[0];
  if (!first->items().empty()) first = first->items().data();
  return is_quantized_tensor(*first) ? first : nullptr;
}

absl::StatusOr<Tensor> to_plain(Context& context, const Tensor& x, Form form,
                                const Scheme& scheme) {
  if (form == Form::kValues) return dequantize(context, x);
  SCONCE_ASSIGN_OR_RETURN(const Tensor integers, requantized_integers(context, x, scheme));
  if (form == Form::kIntegers) return integers;
  return prim::evaluate(context, Quantized{integers, scheme}.steps().computed_in(DType::kFloat32));
}

// Runs the operator itself, and gives the plain form of its first argument.
absl::StatusOr<Value> run_plain(const Call& call, Form form, const Scheme& scheme) {
  absl::InlinedVector<Value, 8> arguments;
  for (const Value* argument : call.arguments) {
    Value& copy = arguments.emplace_back(*argument);
    if (std::any_of(copy.items().begin(), copy.items().end(), is_quantized_tensor) &&
        copy.is_list()) {
      copy = make_ref<ir::List>(*copy.as_list());
    }
    for (Value& item :
         copy.is_list() ? absl::MakeSpan(copy.as_list()->items) : absl::MakeSpan(&copy, 1)) {
      if (!is_quantized_tensor(item)) continue;
      SCONCE_ASSIGN_OR_RETURN(item, to_plain(call.context, item.as_tensor(), form, scheme));
    }
  }
  absl::InlinedVector<const Value*, 8> pointers;
  for (const Value& argument : arguments) pointers.push_back(&argument);
  SCONCE_RETURN_IF_ERROR(call.plain({call.context, pointers, call.results}));
  return arguments[0];
}

absl::StatusOr<Tensor> from_plain(Context& context, const Tensor& x, Form form,
                                  const Scheme& scheme) {
  if (form == Form::kIntegers) return put_together(context, x, scheme);
  if (form == Form::kValues) return quantize(context, x, scheme);
  const Expr integers = form == Form::kSteps
                            ? integers_at(x, scheme)
                            : integers_at(Expr(x) + scheme.zero_point, scheme.with(1, 0));
  return make_quantized(context, integers, scheme, x);
}

// Only the first result is quantized; any others are indices.
absl::Status run_in_form(const Call& call, Form form, Scheme (*output)(const Scheme&) = nullptr) {
  const Value* self = leading_tensor(call);
  if (self == nullptr) return wrong_arguments();
  SCONCE_ASSIGN_OR_RETURN(const Quantized input, take_apart(call.context, self->as_tensor()));
  SCONCE_ASSIGN_OR_RETURN(const Value plain_self, run_plain(call, form, input.scheme));
  Value& result = call.results[0];
  if (!result.is_tensor()) return wrong_arguments();
  const bool is_self = result.is_same(plain_self);
  SCONCE_ASSIGN_OR_RETURN(result,
                          from_plain(call.context, result.as_tensor(), form,
                                     output != nullptr ? output(input.scheme) : input.scheme));
  if (!is_self) return absl::OkStatus();
  // The operator worked in place, or had nothing to do.
  const Value computed = std::exchange(result, *self);
  if (form == Form::kIntegers) return absl::OkStatus();
  return assign_quantized(call.context, self->as_tensor(), computed.as_tensor());
}

absl::Status on_integers(const Call& call) { return run_in_form(call, Form::kIntegers); }
absl::Status on_steps(const Call& call) { return run_in_form(call, Form::kSteps); }
absl::Status on_values(const Call& call) { return run_in_form(call, Form::kValues); }

// Windows of even size often average to a half, which PyTorch rounds by the layout.
absl::Status on_windows(const Call& call) {
  const Tensor& x = call.arguments[0]->as_tensor();
  return run_in_form(call, x.defined() && prefers_channels_last(x) ? Form::kSteps : Form::kPlanes);
}

// Only constant padding keeps the layout.
absl::Status pad(const Call& call) {
  SCONCE_RETURN_IF_ERROR(on_values(call));
  if (call.arguments.size() > 2 && call.arguments[2]->as_string() == "constant")
    return absl::OkStatus();
  SCONCE_ASSIGN_OR_RETURN(call.results[0],
                          prim::contiguous(call.context, call.results[0].as_tensor()));
  return absl::OkStatus();
}

// For operators whose results are not quantized.
absl::Status of_values(const Call& call) { return run_plain(call, Form::kValues, {}).status(); }

// For functions whose values are from kLow to 1, which the integers then span.
template <int kLow>
absl::Status on_values_from(const Call& call) {
  return run_in_form(call, Form::kValues, [](const Scheme& input) {
    const IntegerRange range = range_of(input.dtype);
    const int64_t count = range.highest - range.lowest + 1;
    return input.with((1. - kLow) / static_cast<double>(count),
                      range.lowest + (kLow < 0 ? count / 2 : 0));
  });
}

using Bound = const std::optional<double>&;

// Takes one pass, since it follows most layers.
absl::StatusOr<Tensor> clamp(Context& context, const AnyTensor& x, Bound low, Bound high) {
  SCONCE_ASSIGN_OR_RETURN(const Quantized input, take_apart(context, x));
  SCONCE_REQUIRE(low || high, "at least one of min and max must be given");
  const Scheme& scheme = input.scheme;
  const Expr bounded = prim::clamp(input.integers, nearest_integer(low.value_or(-INFINITY), scheme),
                                   nearest_integer(high.value_or(INFINITY), scheme));
  const DType wide = scheme.dtype == DType::kQInt32 ? DType::kFloat64 : DType::kFloat32;
  return make_quantized(context, bounded.computed_in(wide).to(input.integers.dtype()), scheme, x);
}

absl::StatusOr<Tensor> relu(Context& context, const AnyTensor& x) {
  return clamp(context, x, 0, {});
}
absl::StatusOr<Tensor> relu6(Context& context, const AnyTensor& x) {
  return clamp(context, x, 0, 6);
}

// A quantized source brings its own scale and zero point.
absl::StatusOr<Tensor> copy(Context& context, const AnyTensor& x, const AnyTensor& source) {
  SCONCE_REQUIRE(is_quantized(x.dtype()), source, " cannot be copied into ", x,
                 "; dequantize it first");
  Tensor values = source;
  if (!is_quantized(source.dtype())) {
    SCONCE_ASSIGN_OR_RETURN(const Quantized target, take_apart(context, x));
    SCONCE_ASSIGN_OR_RETURN(values, quantize(context, source, target.scheme));
  }
  SCONCE_ASSIGN_OR_RETURN(values, prim::move_beside(context, values, x));
  if (values.sizes() != x.sizes()) {
    SCONCE_ASSIGN_OR_RETURN(values, prim::expand(context, values, x.sizes()));
  }
  SCONCE_RETURN_IF_ERROR(assign_quantized(context, x, values));
  return x;
}

absl::StatusOr<Tensor> unless_training(const AnyTensor& x, double chance, bool is_training) {
  SCONCE_REQUIRE(!is_training || chance == 0,
                 "a quantized model cannot be trained; call eval first");
  return x;
}

absl::Status equal(const Call& call) {
  const Value& a = *call.arguments[0];
  const Value& b = *call.arguments[1];
  call.results[0] = false;
  if (!is_quantized_tensor(a) || !is_quantized_tensor(b)) return absl::OkStatus();
  SCONCE_ASSIGN_OR_RETURN(const Quantized left, take_apart(call.context, a.as_tensor()));
  SCONCE_ASSIGN_OR_RETURN(const Quantized right, take_apart(call.context, b.as_tensor()));
  if (left.scheme != right.scheme) return absl::OkStatus();
  call.results[0] = Value();
  return run_plain(call, Form::kIntegers, left.scheme).status();
}

constexpr OpDef kOverrides[] = {
    define_op<on_integers>("aten::cat"),
    define_op<on_integers>("aten::stack"),
    define_op<on_integers>("aten::hstack"),
    define_op<on_integers>("aten::vstack"),
    define_op<on_integers>("aten::dstack"),
    define_op<on_integers>("aten::flip"),
    define_op<on_integers>("aten::roll"),
    define_op<on_integers>("aten::repeat"),
    define_op<on_integers>("aten::tile"),
    define_op<on_integers>("aten::channel_shuffle"),
    define_op<on_integers>("aten::pixel_shuffle"),
    define_op<on_integers>("aten::pixel_unshuffle"),
    define_op<pad>("aten::reflection_pad1d"),
    define_op<pad>("aten::reflection_pad2d"),
    define_op<pad>("aten::reflection_pad3d"),
    define_op<pad>("aten::replication_pad1d"),
    define_op<pad>("aten::replication_pad2d"),
    define_op<pad>("aten::replication_pad3d"),
    define_op<on_integers>("aten::index"),
    define_op<on_integers>("aten::index_select"),
    define_op<on_integers>("aten::gather"),
    define_op<on_integers>("aten::index_put"),
    define_op<on_integers>("aten::index_put_"),
    define_op<on_integers>("aten::_index_put_impl_"),
    define_op<on_integers>("aten::max"),
    define_op<on_integers>("aten::min"),
    define_op<on_integers>("aten::sort"),
    define_op<on_integers>("aten::topk"),
    define_op<on_integers>("aten::max_pool1d"),
    define_op<on_integers>("aten::max_pool2d"),
    define_op<on_integers>("aten::max_pool3d"),
    define_op<on_integers>("aten::upsample_nearest1d"),
    define_op<on_integers>("aten::upsample_nearest2d"),
    define_op<on_integers>("aten::upsample_nearest3d"),
    define_op<on_integers>("aten::_upsample_nearest_exact1d"),
    define_op<on_integers>("aten::_upsample_nearest_exact2d"),
    define_op<on_integers>("aten::_upsample_nearest_exact3d"),
    define_op<on_integers>("aten::empty_like"),

    define_op<on_steps>("aten::mean"),
    define_op<on_steps>("aten::std"),
    define_op<on_windows>("aten::avg_pool1d"),
    define_op<on_windows>("aten::avg_pool2d"),
    define_op<on_windows>("aten::avg_pool3d"),
    define_op<on_windows>("aten::adaptive_avg_pool1d"),
    define_op<on_windows>("aten::adaptive_avg_pool2d"),
    define_op<on_windows>("aten::adaptive_avg_pool3d"),
    define_op<on_steps>("aten::upsample_bilinear2d"),
    define_op<on_steps>("aten::__interpolate"),
    define_op<on_steps>("aten::__upsample"),
    define_op<on_steps>("aten::__upsample_nearest"),
    define_op<on_steps>("aten::__upsample_bilinear"),
    define_op<on_steps>("aten::grid_sampler"),

    define_op<pad>("aten::pad"),
    define_op<on_values>("aten::_pad_enum"),
    define_op<on_values>("aten::constant_pad_nd"),
    define_op<on_values>("aten::fill"),
    define_op<on_values>("aten::fill_"),
    define_op<on_values>("aten::zero_"),
    define_op<on_values>("aten::masked_fill"),
    define_op<on_values>("aten::masked_fill_"),
    define_op<on_values>("aten::gelu"),
    define_op<on_values>("aten::leaky_relu"),
    define_op<on_values>("aten::threshold"),

    define_op<of_values>("aten::eq"),
    define_op<of_values>("aten::ne"),
    define_op<of_values>("aten::lt"),
    define_op<of_values>("aten::le"),
    define_op<of_values>("aten::gt"),
    define_op<of_values>("aten::ge"),
    define_op<of_values>("aten::item"),
    define_op<of_values>("aten::argsort"),

    define_op<unless_training>("aten::dropout"),
    define_op<unless_training>("aten::dropout_"),
    define_op<unless_training>("aten::feature_dropout"),
    define_op<unless_training>("aten::feature_dropout_"),
    define_op<on_values_from<0>>("aten::sigmoid"),
    define_op<on_values_from<0>>("aten::hardsigmoid"),
    define_op<on_values_from<-1>>("aten::tanh"),
    define_op<clamp>("aten::clamp"),
    define_op<clamp>("aten::hardtanh"),
    define_op<relu>("aten::relu"),
    define_op<relu6>("aten::relu6"),
    define_op<copy>("aten::copy_"),
    define_op<equal>("aten::equal"),
};

}  // namespace

std::vector<OpDefs> quantized_overrides() { return {kOverrides}; }

}  // namespace sconce::ops
