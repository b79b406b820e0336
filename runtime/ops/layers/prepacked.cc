// The layers that optimize_for_mobile leaves in a model. A context's state is the tuple of the
// arguments that made it, as files store it, so running one is an ordinary layer and a clamp.
#include <limits>
#include <vector>

#include "sconce/devices/prim/convolution.h"
#include "sconce/devices/prim/copy.h"
#include "sconce/devices/prim/matmul.h"
#include "sconce/ir/containers.h"
#include "sconce/runtime/ops/layers/tables.h"

namespace sconce::ops {
namespace {

#define SCONCE_LINEAR "__torch__.torch.classes.xnnpack.LinearOpContext"
#define SCONCE_CONV "__torch__.torch.classes.xnnpack.Conv2dOpContext"
#define SCONCE_TRANSPOSED "__torch__.torch.classes.xnnpack.TransposeConv2dOpContext"

constexpr char kLinear[] = SCONCE_LINEAR;
constexpr char kConv[] = SCONCE_CONV;
constexpr char kTransposed[] = SCONCE_TRANSPOSED;

absl::Status make_context(const Call& call, const char* class_name) {
  std::vector<Value> state;
  for (const Value* argument : call.arguments) state.push_back(*argument);
  call.results[0] = ir::make_object(ir::builtin_class(class_name));
  call.results[0].as_object()->slots[0] = Value::tuple(std::move(state));
  return absl::OkStatus();
}

template <const char* kClassName>
absl::Status prepack(const Call& call) {
  return make_context(call, kClassName);
}

// Calls kLayer with the input and then the context's state, which is checked as arguments are.
template <auto kLayer>
absl::Status run(const Call& call) {
  const ir::Object* object = call.arguments[1]->as_object();
  if (object == nullptr || object->slots.size() != 1) return wrong_arguments();
  absl::InlinedVector<const Value*, 10> arguments = {call.arguments[0]};
  for (const Value& item : object->slots[0].items()) arguments.push_back(&item);
  return define_op<kLayer>(nullptr).invoke({call.context, arguments, call.results});
}

using Bound = const std::optional<Scalar>&;

absl::StatusOr<Tensor> clamped(Context& context, const Tensor& y, Bound low, Bound high) {
  if (!low && !high) return y;
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  const Expr bounded = prim::clamp(y, low.value_or(-kInfinity), high.value_or(kInfinity));
  SCONCE_RETURN_IF_ERROR(prim::evaluate_into(context, bounded, y));
  return y;
}

absl::StatusOr<Tensor> linear(Context& context, const Tensor& x, const Tensor& weight,
                              OptionalTensor bias, Bound low, Bound high) {
  SCONCE_ASSIGN_OR_RETURN(const Tensor y,
                          prim::linear(context, x, weight, bias.value_or(Tensor())));
  return clamped(context, y, low, high);
}

// The result is laid out as the input is, whatever the weight's layout.
absl::StatusOr<Tensor> convolve(Context& context, const Tensor& x, const Tensor& weight,
                                OptionalTensor bias, const prim::ConvolutionOptions& options,
                                Bound low, Bound high) {
  SCONCE_ASSIGN_OR_RETURN(Tensor y,
                          prim::convolution(context, x, weight, bias.value_or(Tensor()), options));
  if (!prefers_channels_last(x)) {
    SCONCE_ASSIGN_OR_RETURN(y, prim::contiguous(context, y));
  }
  return clamped(context, y, low, high);
}

absl::StatusOr<Tensor> conv(Context& context, const Tensor& x, const Tensor& weight,
                            OptionalTensor bias, Ints stride, Ints padding, Ints dilation,
                            int64_t groups, Bound low, Bound high) {
  return convolve(context, x, weight, bias, {stride, padding, dilation, {}, groups}, low, high);
}

absl::StatusOr<Tensor> conv_transpose(Context& context, const Tensor& x, const Tensor& weight,
                                      OptionalTensor bias, Ints stride, Ints padding,
                                      Ints output_padding, Ints dilation, int64_t groups, Bound low,
                                      Bound high) {
  return convolve(context, x, weight, bias,
                  {stride, padding, dilation, output_padding, groups, true}, low, high);
}

#define SCONCE_BOUNDS "Scalar? output_min=None, Scalar? output_max=None) -> "

constexpr OpDef kOps[] = {
    define_op<prepack<kLinear>>(
        "prepacked::linear_clamp_prepack(Tensor W, Tensor? B=None, " SCONCE_BOUNDS SCONCE_LINEAR),
    define_op<prepack<kConv>>(
        "prepacked::conv2d_clamp_prepack(Tensor W, Tensor? B, int[2] stride, int[2] padding, "
        "int[2] dilation, int groups, " SCONCE_BOUNDS SCONCE_CONV),
    define_op<prepack<kTransposed>>(
        "prepacked::conv2d_transpose_clamp_prepack(Tensor W, Tensor? B, int[2] stride, "
        "int[2] padding, int[2] output_padding, int[2] dilation, int groups, " SCONCE_BOUNDS
            SCONCE_TRANSPOSED),
    define_op<run<linear>>("prepacked::linear_clamp_run(Tensor X, " SCONCE_LINEAR
                           " W_prepack) -> Tensor Y"),
    define_op<run<conv>>("prepacked::conv2d_clamp_run(Tensor X, " SCONCE_CONV
                         " W_prepack) -> Tensor Y"),
    define_op<run<conv_transpose>>(
        "prepacked::conv2d_transpose_clamp_run(Tensor X, " SCONCE_TRANSPOSED
        " W_prepack) -> Tensor Y"),
};

}  // namespace

OpDefs prepacked_ops() { return kOps; }

}  // namespace sconce::ops
