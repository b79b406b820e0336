#include "sconce/runtime/prepared/stage.h"

#include <cstring>

#include "sconce/devices/prim/copy.h"
#include "sconce/devices/status.h"
#include "sconce/devices/support/interruption.h"

namespace sconce::internal {
namespace {

void collect_tensors(const Value& value, std::vector<Tensor>& tensors) {
  if (value.is_tensor()) tensors.push_back(value.as_tensor());
  for (const Value& item : value.items()) collect_tensors(item, tensors);
  for (const auto& [key, item] : value.entries()) collect_tensors(item, tensors);
}

absl::Status check_outputs(const std::vector<plans::TensorForm>& results, Tensors outputs) {
  SCONCE_REQUIRE(results.size() == outputs.size(), "the method gives ", results.size(),
                 " tensors, but there are ", outputs.size(), " outputs");
  for (size_t i = 0; i < outputs.size(); ++i) {
    const Tensor& output = outputs[i];
    SCONCE_REQUIRE(output.defined() && output.device().is_cpu() && !output.is_sparse() &&
                       output.dtype() == results[i].dtype &&
                       output.sizes() == Ints(results[i].sizes),
                   "output ", i, " must be a CPU tensor of ", results[i].dtype, results[i].sizes,
                   ", not ", output);
  }
  return absl::OkStatus();
}

// Gives each tensor of a result, and whether a run makes it anew.
void visit_forms(const plans::Plan& plan, const plans::Recipe& recipe,
                 absl::FunctionRef<void(const plans::TensorForm&, bool)> visit) {
  if (recipe.kind == plans::Recipe::Kind::kTensor) {
    const plans::Plan::MadeTensor& made = plan.tensors[recipe.index];
    visit(made.form, made.source == plans::Plan::MadeTensor::Source::kResult);
  }
  if (recipe.value.is_tensor()) visit(plans::TensorForm(recipe.value.as_tensor()), false);
  const size_t step = recipe.value.is_dict() ? 2 : 1;
  for (size_t i = step - 1; i < recipe.children.size(); i += step)
    visit_forms(plan, recipe.children[i], visit);
}

absl::Status write_output(Context& context, const Tensor& output, const Tensor& result) {
  if (!output.is_contiguous() || !result.is_contiguous() || !result.device().is_cpu() ||
      result.is_sparse()) {
    return prim::copy(context, output, result);
  }
  SCONCE_RETURN_IF_ERROR(output.storage()->make_writable());
  if (result.numel() > 0) {
    std::memmove(output.raw_data(), result.const_raw_data(),
                 result.numel() * element_size(result.dtype()));
  }
  output.storage()->mark_changed();
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Stage> Stage::create(Context& context, GuardCheck check) {
  Stage stage(std::move(check));
  SCONCE_ASSIGN_OR_RETURN(
      stage.runner_, plans::Runner::create(context, stage.check_.plan(), /*may_allocate=*/false));
  const plans::Plan& plan = stage.runner_->plan();
  absl::Status status;
  visit_forms(plan, plan.result, [&](const plans::TensorForm& form, bool is_new) {
    const absl::StatusOr<Tensor> copy = is_new ? Tensor() : Tensor::empty(form.sizes, form.dtype);
    status.Update(copy.status());
    stage.forms_.push_back(form);
    stage.copies_.push_back(copy.value_or(Tensor()));
  });
  SCONCE_RETURN_IF_ERROR(status);
  stage.results_.resize(stage.forms_.size());
  return stage;
}

absl::Status Stage::run(Context& context, Tensors outputs) {
  SCONCE_RETURN_IF_ERROR(check_outputs(forms_, outputs));
  SCONCE_RETURN_IF_ERROR(runner_->run(context, check_.found(), nullptr));
  const Interruption::Scope finishes_writing(nullptr);
  // An output may be an input too, so results that are views of inputs are set aside first.
  size_t i = 0;
  absl::Status status = runner_->visit_result([&](const Tensor& result) {
    const Tensor& copy = copies_[i];
    results_[i++] = copy.defined() ? copy : result;
    return copy.defined() ? write_output(context, copy, result) : absl::OkStatus();
  });
  for (i = 0; i < outputs.size(); ++i) {
    if (status.ok()) status = write_output(context, outputs[i], results_[i]);
    results_[i] = Tensor();
  }
  return status;
}

absl::Status write_outputs(Context& context, const Value& result, Tensors outputs) {
  std::vector<Tensor> results;
  collect_tensors(result, results);
  SCONCE_RETURN_IF_ERROR(
      check_outputs(std::vector<plans::TensorForm>(results.begin(), results.end()), outputs));
  for (Tensor& tensor : results) {  // It may be one of the outputs.
    SCONCE_ASSIGN_OR_RETURN(tensor, prim::clone(context, tensor));
  }
  for (size_t i = 0; i < results.size(); ++i)
    SCONCE_RETURN_IF_ERROR(write_output(context, outputs[i], results[i]));
  return absl::OkStatus();
}

}  // namespace sconce::internal
