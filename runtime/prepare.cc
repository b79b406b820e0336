#include "sconce/runtime/prepare.h"

#include <algorithm>
#include <cstring>

#include "sconce/devices/prim/copy.h"
#include "sconce/devices/status.h"
#include "sconce/devices/support/guest.h"
#include "sconce/devices/support/host_access.h"
#include "sconce/ir/passes/effects.h"
#include "sconce/runtime/interpreter/method_call.h"
#include "sconce/runtime/load/place.h"
#include "sconce/runtime/load/state_snapshot.h"
#include "sconce/runtime/plans/plan_cache.h"

namespace sconce {
namespace {

using Plans = std::vector<std::shared_ptr<const plans::Plan>>;

// State is often empty at first and settles within a few calls. The first round finds out which
// attributes are state, and the second plans each stage knowing that.
constexpr int kCallsToSettle = 4;
constexpr int kRounds = 2;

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

class PreparedCall::State {
 public:
  State(Module module, std::string_view method, int function, std::vector<Value> arguments,
        size_t given)
      : module_(std::move(module)),
        method_(method),
        function_(function),
        arguments_(std::move(arguments)),
        given_(given) {}

  absl::Status rehearse() {
    const internal::LoadedProgram& program = module_.program();
    const bool has_state = ir::changes_state(*program.program().code, function_, arguments_[0]);
    SCONCE_ASSIGN_OR_RETURN(const auto snapshot,
                            internal::StateSnapshot::take(program.program(), has_state));
    for (int round = 1; round <= kRounds; ++round) {
      absl::Status status;
      for (int call = 0; call < (has_state ? kCallsToSettle : 1) && status.ok(); ++call)
        status = call_with_copies();
      if (status.ok() && round == kRounds)
        status = annotate(add_stages(), concat("cannot prepare ", method_, ": "));
      status.Update(snapshot.restore());
      SCONCE_RETURN_IF_ERROR(status);
    }
    release_arguments();
    return absl::OkStatus();
  }

  absl::Status run(absl::Span<const Value> arguments, Tensors outputs) {
    const RuntimeScope scope;
    const Stage* stage = nullptr;
    if (arguments.size() == given_ && module_.program().program().root.is_same(root_)) {
      std::copy(arguments.begin(), arguments.end(), arguments_.begin() + 1);
      stage = find_stage();
    }
    absl::Status status =
        stage != nullptr ? run_stage(*stage, outputs) : run_unplanned(arguments, outputs);
    release_arguments();
    return status;
  }

  int64_t unplanned_runs() const { return unplanned_runs_; }

 private:
  struct Stage {
    std::unique_ptr<plans::Runner> runner;
    std::vector<plans::TensorForm> results;
    std::vector<Tensor> copies;  // Room for each result that is not the plan's own.
  };

  Context make_context() const {
    Context context;
    module_.program().configure(context);
    return context;
  }

  absl::Status call_with_copies() const {
    std::vector<Value> arguments = arguments_;
    SCONCE_ASSIGN_OR_RETURN(
        const Value copies,
        copy_to_device(Value::tuple({&arguments[1], &arguments[1] + given_}), Device::cpu()));
    std::copy(copies.items().begin(), copies.items().end(), arguments.begin() + 1);
    internal::Interpreter interpreter(module_.program());
    interpreter.grad_enabled = true;  // The mode that plans_for looks up.
    interpreter.plan_at_once();
    return interpreter.call(function_, arguments).status();
  }

  absl::Status add_stages() {
    SCONCE_ASSIGN_OR_RETURN(const Plans plans,
                            module_.program().plans()->plans_for(function_, arguments_));
    for (const std::shared_ptr<const plans::Plan>& plan : plans)
      SCONCE_RETURN_IF_ERROR(add_stage(plan));
    if (find_stage() != nullptr) return absl::OkStatus();
    return failed_precondition(
        "its state does not settle: a number or a shape in it keeps changing");
  }

  absl::Status add_stage(const std::shared_ptr<const plans::Plan>& plan) {
    Context context = make_context();
    const MemoryBudget::Scope charged(module_.program().budget());
    Stage& stage = stages_.emplace_back();
    SCONCE_ASSIGN_OR_RETURN(stage.runner, plans::Runner::create(context, plan));
    absl::Status status;
    visit_forms(*plan, plan->result, [&](const plans::TensorForm& form, bool is_new) {
      const absl::StatusOr<Tensor> copy = is_new ? Tensor() : Tensor::empty(form.sizes, form.dtype);
      status.Update(copy.status());
      stage.results.push_back(form);
      stage.copies.push_back(copy.value_or(Tensor()));
    });
    SCONCE_RETURN_IF_ERROR(status);
    results_.resize(std::max(results_.size(), stage.results.size()));
    found_.resize(std::max(found_.size(), plan->guard.variables.size()));
    return stage.runner->reserve();
  }

  const Stage* find_stage() {
    for (const Stage& stage : stages_) {
      const plans::Guard::Verdict verdict =
          stage.runner->plan().guard.check(arguments_, absl::MakeSpan(found_));
      if (verdict.kind == plans::Guard::Verdict::kHolds) return &stage;
    }
    return nullptr;
  }

  absl::Status run_stage(const Stage& stage, Tensors outputs) {
    SCONCE_RETURN_IF_ERROR(check_outputs(stage.results, outputs));
    Context context = make_context();
    const internal::Deadline deadline(module_.program().options());
    const internal::DeadlineScope limited(deadline);
    SCONCE_RETURN_IF_ERROR(stage.runner->run(context, found_, nullptr));
    const Interruption::Scope finishes_writing(nullptr);
    // An output may be an input too, so results that are views of inputs are set aside first.
    size_t i = 0;
    absl::Status status = stage.runner->visit_result([&](const Tensor& result) {
      const Tensor& copy = stage.copies[i];
      results_[i++] = copy.defined() ? copy : result;
      return copy.defined() ? write_output(context, copy, result) : absl::OkStatus();
    });
    for (i = 0; i < outputs.size(); ++i) {
      if (status.ok()) status = write_output(context, outputs[i], results_[i]);
      results_[i] = Tensor();
    }
    return status;
  }

  absl::Status run_unplanned(absl::Span<const Value> arguments, Tensors outputs) {
    ++unplanned_runs_;
    SCONCE_ASSIGN_OR_RETURN(const Value result,
                            module_.run_method(method_, {arguments.begin(), arguments.end()}));
    std::vector<Tensor> results;
    collect_tensors(result, results);
    SCONCE_RETURN_IF_ERROR(
        check_outputs(std::vector<plans::TensorForm>(results.begin(), results.end()), outputs));
    Context context = make_context();
    for (Tensor& tensor : results) {
      SCONCE_ASSIGN_OR_RETURN(tensor,
                              prim::clone(context, tensor));  // It may be one of the outputs.
    }
    for (size_t i = 0; i < results.size(); ++i)
      SCONCE_RETURN_IF_ERROR(write_output(context, outputs[i], results[i]));
    return absl::OkStatus();
  }

  void release_arguments() { std::fill_n(arguments_.begin() + 1, given_, Value()); }

  const Module module_;
  const Value root_ = module_.program().program().root;  // Moving the module replaces it.
  const std::string method_;
  const int function_;
  std::vector<Value> arguments_;  // Self, those that each run gives, and the defaults.
  const size_t given_;
  std::vector<Stage> stages_;
  std::vector<const Tensor*> found_;
  std::vector<Tensor> results_;
  int64_t unplanned_runs_ = 0;
};

PreparedCall::PreparedCall(std::unique_ptr<State> state) : state_(std::move(state)) {}
PreparedCall::PreparedCall(PreparedCall&& other) noexcept = default;
PreparedCall& PreparedCall::operator=(PreparedCall&& other) noexcept = default;
PreparedCall::~PreparedCall() = default;

absl::Status PreparedCall::run(absl::Span<const Value> arguments,
                               absl::Span<const Tensor> outputs) {
  return as_guest([&] { return state_->run(arguments, outputs); });
}

int64_t PreparedCall::unplanned_runs() const { return state_->unplanned_runs(); }

absl::StatusOr<PreparedCall> prepare(const Module& module, std::string_view method,
                                     const std::vector<Value>& examples) {
  const internal::LoadedProgram& program = module.program();
  if (program.plans() == nullptr || !program.plans()->device().is_cpu()) {
    return failed_precondition("cannot prepare ", method,
                               ": load the module on the CPU, with plans on");
  }
  SCONCE_ASSIGN_OR_RETURN(const int function,
                          internal::require_method(program, module.object(), method));
  std::vector<Value> arguments = examples;
  arguments.insert(arguments.begin(), module.object());
  SCONCE_RETURN_IF_ERROR(as_guest(
      [&] { return internal::check_call(*program.routine(function).function, arguments, {}); }));
  auto state = std::make_unique<PreparedCall::State>(module, method, function, std::move(arguments),
                                                     examples.size());
  SCONCE_RETURN_IF_ERROR(as_guest([&] { return state->rehearse(); }));
  return PreparedCall(std::move(state));
}

}  // namespace sconce
