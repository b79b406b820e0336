// The C API's gradients.
#include "sconce/runtime/gradients.h"

#include "sconce/runtime/c/handles.h"
#include "sconce/runtime/custom_gradient.h"
#include "sconce/runtime/gradients/savings.h"

namespace sconce::c {
namespace {

absl::StatusOr<std::vector<Tensor>> read_tensors(std::string_view name, const SconceValue* value,
                                                 bool allows_none = false) {
  const Value& whole = unwrap(value);
  const bool is_sequence = whole.is_list() || whole.is_tuple();
  std::vector<Tensor> tensors;
  if (allows_none && whole.is_none()) return tensors;
  for (const Value& item : is_sequence ? whole.items() : absl::MakeSpan(&whole, 1)) {
    SCONCE_REQUIRE(item.is_tensor() || (allows_none && item.is_none()), "`", name,
                   "` must be a tensor or a list of tensors, but holds ",
                   to_string(item).substr(0, 200));
    tensors.push_back(item.as_tensor());
  }
  return tensors;
}

absl::StatusOr<GradientOptions> read_options(const SconceValue* weights,
                                             SconceGradientFlags flags) {
  constexpr SconceGradientFlags kKnown =
      SCONCE_GRADIENT_RETAIN_GRAPH | SCONCE_GRADIENT_CREATE_GRAPH | SCONCE_GRADIENT_ALLOW_UNUSED;
  SCONCE_REQUIRE((flags & ~kKnown) == 0, flags, " is not a sum of SCONCE_GRADIENT constants");
  GradientOptions options;
  SCONCE_ASSIGN_OR_RETURN(options.grad_outputs, read_tensors("weights", weights, true));
  if ((flags & SCONCE_GRADIENT_RETAIN_GRAPH) != 0) options.retain_graph = true;
  options.create_graph = (flags & SCONCE_GRADIENT_CREATE_GRAPH) != 0;
  options.allow_unused = (flags & SCONCE_GRADIENT_ALLOW_UNUSED) != 0;
  return options;
}

}  // namespace

extern "C" {

SconceStatus* sconce_tensor_require_gradient(const SconceValue* tensor, bool required) {
  return attempt([&]() -> absl::Status {
    SCONCE_ASSIGN_OR_RETURN(const Tensor x, read_tensor(tensor));
    return require_gradient(x, required);
  });
}

bool sconce_tensor_requires_gradient(const SconceValue* tensor) {
  return unwrap(tensor).is_tensor() && unwrap(tensor).as_tensor().requires_grad();
}

SconceValue* sconce_tensor_detach(const SconceValue* tensor) {
  return unwrap(tensor).is_tensor() ? give(detach(unwrap(tensor).as_tensor())) : nullptr;
}

SconceStatus* sconce_grad(const SconceValue* outputs, const SconceValue* inputs,
                          const SconceValue* weights, SconceGradientFlags flags,
                          SconceValue** out) {
  return deliver_value(out, [&]() -> absl::StatusOr<Value> {
    SCONCE_ASSIGN_OR_RETURN(const std::vector<Tensor> from, read_tensors("outputs", outputs));
    SCONCE_ASSIGN_OR_RETURN(const std::vector<Tensor> to, read_tensors("inputs", inputs));
    SCONCE_ASSIGN_OR_RETURN(const GradientOptions options, read_options(weights, flags));
    SCONCE_ASSIGN_OR_RETURN(const std::vector<Tensor> found, grad(from, to, options));
    return unwrap(inputs).is_tensor() ? Value(found[0]) : Value::list({found.begin(), found.end()});
  });
}

SconceStatus* sconce_backward(const SconceValue* outputs, const SconceValue* weights,
                              SconceGradientFlags flags) {
  return attempt([&]() -> absl::Status {
    SCONCE_ASSIGN_OR_RETURN(const std::vector<Tensor> from, read_tensors("outputs", outputs));
    SCONCE_ASSIGN_OR_RETURN(const GradientOptions options, read_options(weights, flags));
    return backward(from, options);
  });
}

SconceValue* sconce_tensor_gradient(const SconceValue* tensor) {
  return give(unwrap(tensor).is_tensor() ? gradient_of(unwrap(tensor).as_tensor()) : Tensor());
}

void sconce_tensor_clear_gradient(const SconceValue* tensor) {
  if (unwrap(tensor).is_tensor()) clear_gradient(unwrap(tensor).as_tensor());
}

SconceStatus* sconce_tensor_retain_gradient(const SconceValue* tensor) {
  return attempt([&]() -> absl::Status {
    SCONCE_ASSIGN_OR_RETURN(const Tensor x, read_tensor(tensor));
    return retain_gradient(x);
  });
}

SconceStatus* sconce_with_gradient(const SconceValue* outputs, const SconceValue* inputs,
                                   SconceFunction backward, void* context, SconceRelease release,
                                   SconceValue** out) {
  const auto list_of = [](Tensors tensors) {
    return Value::list({tensors.begin(), tensors.end()});
  };
  const auto differentiate = [=, owned = own(context, release)](
                                 Tensors gradients,
                                 Tensors results) -> absl::StatusOr<std::vector<Tensor>> {
    SCONCE_ASSIGN_OR_RETURN(
        const Value slopes,
        call_function(backward, owned.get(), {list_of(gradients), list_of(results)}));
    return read_tensors("the result", lend(&slopes), true);
  };
  return deliver_value(out, [&]() -> absl::StatusOr<Value> {
    SCONCE_REQUIRE_POINTER(backward);
    SCONCE_ASSIGN_OR_RETURN(const std::vector<Tensor> results,
                            read_tensors("outputs", outputs, true));
    SCONCE_ASSIGN_OR_RETURN(const std::vector<Tensor> sources,
                            read_tensors("inputs", inputs, true));
    return list_of(with_gradient(results, sources, differentiate));
  });
}

uint32_t sconce_tensor_version(const SconceValue* tensor) {
  return unwrap(tensor).is_tensor() ? unwrap(tensor).as_tensor().storage()->version() : 0;
}

void sconce_tensor_overlook_changes(const SconceValue* tensor, uint32_t since_version) {
  if (unwrap(tensor).is_tensor())
    gradients::overlook_changes(*unwrap(tensor).as_tensor().storage(), since_version);
}

bool sconce_gradient_mode() { return is_gradient_mode_on(); }
void sconce_set_gradient_mode(bool on) { set_gradient_mode(on); }

}  // extern "C"
}  // namespace sconce::c
