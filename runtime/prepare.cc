#include "sconce/runtime/prepare.h"

#include <algorithm>
#include <map>

#include "sconce/devices/prim/copy.h"
#include "sconce/devices/prim/view.h"
#include "sconce/devices/status.h"
#include "sconce/devices/support/guest.h"
#include "sconce/devices/support/host_access.h"
#include "sconce/runtime/interpreter/method_call.h"
#include "sconce/runtime/plans/plan_cache.h"
#include "sconce/runtime/prepared/stage.h"

namespace sconce {
namespace {

using internal::GuardCheck;
using internal::Rehearsal;
using internal::Stage;

constexpr int64_t kLargestVaryingSize = 4096;

// Gives 0 unless that argument is a tensor with such a dimension.
int64_t size_at(absl::Span<const Value> arguments, const VaryingDimension& place) {
  if (place.argument >= arguments.size() || !arguments[place.argument].is_tensor()) return 0;
  const Tensor& tensor = arguments[place.argument].as_tensor();
  const bool exists = place.dimension >= -tensor.dim() && place.dimension < tensor.dim();
  return exists
             ? tensor.size(place.dimension < 0 ? place.dimension + tensor.dim() : place.dimension)
             : 0;
}

absl::Status check_varying(const std::vector<Value>& examples,
                           const std::vector<VaryingDimension>& varying) {
  for (const VaryingDimension& place : varying) {
    const int64_t size = size_at(examples, place);
    SCONCE_REQUIRE(size > 0, "example ", place.argument,
                   " is no tensor with elements along dimension ", place.dimension);
    SCONCE_REQUIRE(size == size_at(examples, varying[0]),
                   "the varying dimensions must have one size, not ", size_at(examples, varying[0]),
                   " and ", size);
    SCONCE_REQUIRE(size <= kLargestVaryingSize, "a varying dimension can have at most ",
                   kLargestVaryingSize, " elements, not ", size,
                   ". Make the call in several parts");
  }
  return absl::OkStatus();
}

bool varies_a_number(const GuardCheck& check) {
  return std::ranges::any_of(check.plan()->guard.variables, [](const auto& variable) {
    return variable.holds_number && !variable.is_fixed;
  });
}

}  // namespace

class PreparedCall::State {
 public:
  State(Module module, std::string_view method, std::vector<Value> arguments, size_t given,
        std::vector<VaryingDimension> varying)
      : module_(std::move(module)),
        method_(method),
        arguments_(std::move(arguments)),
        given_(given),
        varying_(std::move(varying)) {}

  absl::Status rehearse(int function) {
    Rehearsal rehearsal(module_.program(), function, given_);
    const int64_t largest = size_of({arguments_.data() + 1, given_});
    const absl::Status status = add_stages(rehearsal, arguments_, largest);
    if (absl::IsFailedPrecondition(status))
      return annotate(status, concat("cannot prepare ", method_, ": "));
    SCONCE_RETURN_IF_ERROR(status);
    for (int64_t size = largest - 1; size > 0; --size) {
      SCONCE_ASSIGN_OR_RETURN(const std::vector<Value> arguments, shortened_to(size));
      // The method may refuse some sizes. An ordinary call then says why.
      const absl::Status shorter = add_stages(rehearsal, arguments, size);
      if (absl::IsResourceExhausted(shorter) || absl::IsCancelled(shorter) ||
          absl::IsDeadlineExceeded(shorter))
        return shorter;
    }
    release_arguments();
    return reserve();
  }

  absl::Status run(absl::Span<const Value> arguments, Tensors outputs) {
    const RuntimeScope scope;
    Context context = make_context();
    absl::Status status;
    if (Stage* stage = find_stage(arguments)) {
      const internal::Deadline deadline(module_.program().options());
      const internal::DeadlineScope limited(deadline);
      status = stage->run(context, outputs);
    } else {
      ++unplanned_runs_;
      const absl::StatusOr<Value> result =
          module_.run_method(method_, {arguments.begin(), arguments.end()});
      status = result.ok() ? internal::write_outputs(context, *result, outputs) : result.status();
    }
    release_arguments();
    return status;
  }

  int64_t unplanned_runs() const { return unplanned_runs_; }

 private:
  Context make_context() const {
    Context context;
    module_.program().configure(context);
    return context;
  }

  int64_t size_of(absl::Span<const Value> given) const {
    return varying_.empty() ? 0 : size_at(given, varying_[0]);
  }

  absl::StatusOr<std::vector<Value>> shortened_to(int64_t size) const {
    Context context;
    std::vector<Value> arguments = arguments_;
    for (const auto& [argument, dimension] : varying_) {
      Value& value = arguments[1 + argument];
      SCONCE_ASSIGN_OR_RETURN(const Tensor part,
                              prim::narrow(context, value.as_tensor(), dimension, 0, size));
      SCONCE_ASSIGN_OR_RETURN(value, prim::clone(context, part, MemoryFormat::kContiguous));
    }
    return arguments;
  }

  // Plans with the examples' numbers in them come first, since more of their steps are fused.
  absl::Status add_stages(Rehearsal& rehearsal, const std::vector<Value>& arguments, int64_t size) {
    auto constant = rehearsal.find_plans(arguments, Rehearsal::Numbers::kConstant);
    if (!constant.ok() && !absl::IsFailedPrecondition(constant.status())) return constant.status();
    auto changing = rehearsal.find_plans(arguments, Rehearsal::Numbers::kChanging);
    if (!constant.ok() && !changing.ok()) return constant.status();
    if (constant.ok()) SCONCE_RETURN_IF_ERROR(add_stages(*std::move(constant), size));
    const bool adds_nothing = !changing.ok() || (stages_.contains(size) &&
                                                 std::ranges::none_of(*changing, varies_a_number));
    return adds_nothing ? absl::OkStatus() : add_stages(*std::move(changing), size);
  }

  absl::Status add_stages(std::vector<GuardCheck> checks, int64_t size) {
    const MemoryBudget::Scope charged(module_.program().budget());
    Context context = make_context();
    for (GuardCheck& check : checks) {
      SCONCE_ASSIGN_OR_RETURN(Stage stage, Stage::create(context, std::move(check)));
      stages_.emplace(size, std::move(stage));
    }
    return absl::OkStatus();
  }

  absl::Status reserve() {
    const MemoryBudget::Scope charged(module_.program().budget());
    size_t bytes = 0;
    for (const auto& [size, stage] : stages_) bytes = std::max(bytes, stage.arena_bytes());
    SCONCE_ASSIGN_OR_RETURN(const Ref<Storage> arena,
                            Storage::allocate(host_memory(), Device::cpu(), bytes));
    std::fill_n(static_cast<char*>(arena->handle()), bytes, 0);  // So that no run faults a page in.
    for (auto& [size, stage] : stages_) SCONCE_RETURN_IF_ERROR(stage.reserve(arena));
    return absl::OkStatus();
  }

  Stage* find_stage(absl::Span<const Value> given) {
    if (given.size() != given_ || !module_.program().program().root.is_same(root_)) return nullptr;
    std::ranges::copy(given, arguments_.begin() + 1);
    for (auto [stage, end] = stages_.equal_range(size_of(given)); stage != end; ++stage) {
      if (stage->second.fits(arguments_)) return &stage->second;
    }
    return nullptr;
  }

  void release_arguments() { std::fill_n(arguments_.begin() + 1, given_, Value()); }

  const Module module_;
  const Value root_ = module_.program().program().root;  // Moving the module replaces it.
  const std::string method_;
  std::vector<Value> arguments_;  // Self, those that each run gives, and the defaults.
  const size_t given_;
  const std::vector<VaryingDimension> varying_;
  std::multimap<int64_t, Stage> stages_;  // By the varying size, in the order to try them.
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
  return prepare_varying(module, method, examples, {});
}

absl::StatusOr<PreparedCall> prepare_varying(const Module& module, std::string_view method,
                                             const std::vector<Value>& examples,
                                             const std::vector<VaryingDimension>& varying) {
  const internal::LoadedProgram& program = module.program();
  if (program.plans() == nullptr || !program.plans()->device().is_cpu()) {
    return failed_precondition("cannot prepare ", method,
                               ": load the module on the CPU, with plans on");
  }
  SCONCE_RETURN_IF_ERROR(check_varying(examples, varying));
  SCONCE_ASSIGN_OR_RETURN(const int function,
                          internal::require_method(program, module.object(), method));
  std::vector<Value> arguments = examples;
  arguments.insert(arguments.begin(), module.object());
  SCONCE_RETURN_IF_ERROR(as_guest(
      [&] { return internal::check_call(*program.routine(function).function, arguments, {}); }));
  auto state = std::make_unique<PreparedCall::State>(module, method, std::move(arguments),
                                                     examples.size(), varying);
  SCONCE_RETURN_IF_ERROR(as_guest([&] { return state->rehearse(function); }));
  return PreparedCall(std::move(state));
}

}  // namespace sconce
