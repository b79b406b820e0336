#include "sconce/runtime/plans/plan.h"

#include <algorithm>

#include "sconce/devices/registry.h"
#include "sconce/devices/status.h"
#include "sconce/devices/support/host_access.h"
#include "sconce/devices/tensors/tracking.h"
#include "sconce/ir/containers.h"

namespace sconce::plans {
namespace {

using Source = Plan::MadeTensor::Source;

// A larger arena goes back to the allocator after each run, so that plans share their memory.
constexpr size_t kLargestArenaKept = size_t{64} << 10;

// One holds the state that a call reads, one takes the state that it writes, and one is spare.
constexpr size_t kReservedResults = 3;

absl::StatusOr<Ref<Storage>> allocate(const Plan& plan, size_t bytes) {
  const Device device = plan.recording.device;
  return Storage::allocate(device.is_cpu() ? host_memory() : *find_backend(device), device, bytes);
}

absl::StatusOr<Tensor> make_view(Ref<Storage> storage, const TensorForm& form, int64_t shift = 0) {
  const int64_t offset = form.offset + shift / static_cast<int64_t>(element_size(form.dtype));
  SCONCE_ASSIGN_OR_RETURN(Tensor view, Tensor::view_of(std::move(storage), form.dtype, form.sizes,
                                                       form.strides, std::max<int64_t>(offset, 0)));
  view.impl()->requires_grad = form.requires_grad;
  view.impl()->encoding = form.encoding;
  return view;
}

// Null unless `value` is a list or tuple that nothing else refers to, and is like `model`.
std::vector<Value>* reusable_items(const Value& value, const Value& model) {
  if (value.kind() != model.kind()) return nullptr;
  if (ir::List* list = value.as_list()) {
    return list->is_unique() && list->element_type == model.as_list()->element_type ? &list->items
                                                                                    : nullptr;
  }
  ir::Tuple* tuple = value.as_tuple();
  return tuple != nullptr && tuple->is_unique() && tuple->named_type == model.as_tuple()->named_type
             ? &tuple->items
             : nullptr;
}

}  // namespace

Runner::Runner(std::shared_ptr<const Plan> plan, std::shared_ptr<Executable> executable)
    : plan_(std::move(plan)),
      executable_(std::move(executable)),
      externals_(plan_->guard.groups.size() + plan_->result_bytes.size()),
      tensors_(plan_->tensors.size()) {
  const Recording& recording = plan_->recording;
  const auto is_in_a_group = [&](const Recording::View& view) {
    const int external = view.defined() ? recording.buffers[view.buffer].external : -1;
    return external >= 0 && external < std::ssize(plan_->guard.groups);
  };
  for (const Recording::Step& step : recording.steps) {
    if (std::ranges::any_of(step.outputs, is_in_a_group))
      first_write_ = std::min(first_write_, step.origin);
  }
}

absl::StatusOr<std::unique_ptr<Runner>> Runner::create(Context& context,
                                                       std::shared_ptr<const Plan> plan,
                                                       bool may_allocate) {
  const RuntimeScope scope;
  Recording recording = plan->recording;
  recording.allows_bands = may_allocate || context.threads == nullptr;
  Context unobserved{.threads = context.threads, .allows_bfloat16 = context.allows_bfloat16};
  SCONCE_ASSIGN_OR_RETURN(std::shared_ptr<Executable> executable,
                          find_backend(plan->recording.device)->compile(unobserved, recording));
  if (executable == nullptr) return unimplemented("this build has no plans");
  return std::unique_ptr<Runner>(new Runner(std::move(plan), std::move(executable)));
}

absl::Status Runner::reserve(Ref<Storage> arena) {
  arena_ = std::move(arena);
  while (spares_.size() < (plan_->assignments.empty() ? 1 : kReservedResults)) {
    SCONCE_ASSIGN_OR_RETURN(Results results, allocate_results());
    for (const Ref<Storage>& storage : results.storages)
      std::fill_n(static_cast<char*>(storage->handle()), storage->size(), 0);
    spares_.push_back(std::move(results));
  }
  return absl::OkStatus();
}

absl::StatusOr<Runner::Results> Runner::allocate_results() const {
  Results results;
  results.storages.reserve(plan_->result_bytes.size());
  for (const size_t bytes : plan_->result_bytes) {
    SCONCE_ASSIGN_OR_RETURN(results.storages.emplace_back(), allocate(*plan_, bytes));
  }
  results.views.resize(plan_->tensors.size());
  for (size_t i = 0; i < plan_->tensors.size(); ++i) {
    const auto& [source, index, form, is_severed] = plan_->tensors[i];
    if (source != Source::kResult) continue;
    SCONCE_ASSIGN_OR_RETURN(results.views[i], make_view(results.storages[index], form));
  }
  return results;
}

bool Runner::is_free(const Results& results) const {
  int64_t other_users = 0;
  for (const Ref<Storage>& storage : results.storages) other_users += storage->use_count() - 1;
  for (size_t i = 0; i < results.views.size(); ++i) {
    const Tensor& view = results.views[i];
    if (!view.defined()) continue;
    const Plan::MadeTensor& made = plan_->tensors[i];
    if (!view.impl()->is_unique() || view.storage() != results.storages[made.index] ||
        !made.form.fits(view)) {
      return false;
    }
    --other_users;
  }
  return other_users == 0;
}

absl::Status Runner::make_tensors(absl::Span<const Tensor* const> found) {
  const Guard& guard = plan_->guard;
  const auto spare =
      std::find_if(spares_.begin(), spares_.end(), [this](const Results& r) { return is_free(r); });
  Results fresh;
  if (spare == spares_.end()) {
    SCONCE_ASSIGN_OR_RETURN(fresh, allocate_results());
  }
  const Results& results = spare == spares_.end() ? fresh : *spare;
  void** external = externals_.data();
  for (const Guard::Group& group : guard.groups) {
    if (group.is_written) {
      SCONCE_RETURN_IF_ERROR(found[group.first_variable]->storage()->make_writable());
    }
    *external++ = guard.address_of(group, found);
  }
  for (const Ref<Storage>& storage : results.storages) {
    *external++ = storage->handle();
    storage->mark_changed();
  }
  for (size_t i = 0; i < tensors_.size(); ++i) {
    const auto& [source, index, form, is_severed] = plan_->tensors[i];
    if (source == Source::kResult) {
      tensors_[i] = results.views[i];
    } else if (source == Source::kVariable) {
      tensors_[i] = *found[index];
    } else if (source == Source::kConstant) {
      SCONCE_ASSIGN_OR_RETURN(tensors_[i], make_view(guard.storages[index].storage, form));
    } else {
      const int leader = guard.groups[index].first_variable;
      SCONCE_ASSIGN_OR_RETURN(tensors_[i], make_view(found[leader]->storage(), form,
                                                     guard.shift_of(leader, *found[leader])));
      if (!is_severed) set_base(tensors_[i], *found[leader]);
    }
    if (is_severed) tensors_[i].impl()->tracking = Tracking::kSevered;
  }
  return absl::OkStatus();
}

absl::Status Runner::execute(Context& context, Executable::Listener* listener, int& failed_step) {
  Ref<Storage> borrowed;
  if (!arena_) {
    SCONCE_ASSIGN_OR_RETURN(borrowed, allocate(*plan_, executable_->arena_bytes()));
    if (borrowed->size() <= kLargestArenaKept) arena_ = borrowed;
  }
  const RuntimeScope scope;
  Context own = {.threads = context.threads, .allows_bfloat16 = context.allows_bfloat16};
  const absl::Status status = executable_->run(
      own, externals_, (arena_ ? arena_ : borrowed)->handle(), listener, failed_step);
  return status.ok() ? status : annotate(status, concat(plan_->origins[failed_step].name, ": "));
}

absl::Status Runner::run(Context& context, absl::Span<const Tensor* const> found,
                         Executable::Listener* listener) {
  int failed_step = -1;
  absl::Status status = make_tensors(found);
  if (status.ok()) status = execute(context, listener, failed_step);
  // A fused step has the number of its first part, and may stand after a write with a later one.
  const bool may_have_moved = !status.ok() && failed_step >= 0 && first_write_ != INT_MAX &&
                              !can_fail(plan_->recording.steps[failed_step].launch({}, {}));
  has_written_ = status.ok() || failed_step >= first_write_ || may_have_moved;
  for (const Guard::Group& group : plan_->guard.groups) {
    if (group.is_written && has_written_) found[group.first_variable]->storage()->mark_changed();
  }
  for (const auto& [slot, recipe, step] : plan_->assignments) {
    if (status.ok() || (has_written_ && step <= failed_step)) build(recipe, slot.value());
  }
  if (!status.ok()) forget_tensors();
  return status;
}

void Runner::build(const Recipe& recipe, Value& into) const {
  if (recipe.kind == Recipe::Kind::kNumber) {
    const Tensor& holder = tensors_[recipe.index];
    const void* number = holder.const_raw_data();
    into = holder.dtype() == DType::kFloat64 ? Value(*static_cast<const double*>(number))
                                             : Value(*static_cast<const int64_t*>(number));
    return;
  }
  if (recipe.kind != Recipe::Kind::kContainer) {
    into = recipe.kind == Recipe::Kind::kValue ? recipe.value : Value(tensors_[recipe.index]);
    return;
  }
  if (reusable_items(into, recipe.value) == nullptr) into = empty_like(recipe.value);
  const std::vector<Recipe>& children = recipe.children;
  if (std::vector<Value>* items = reusable_items(into, recipe.value)) {
    items->resize(children.size());
    for (size_t i = 0; i < children.size(); ++i) build(children[i], (*items)[i]);
    return;
  }
  for (size_t i = 0; i < children.size(); i += 2) {
    Value key;
    Value item;
    build(children[i], key);
    build(children[i + 1], item);
    into.as_dict()->set(std::move(key), std::move(item));
  }
}

Value Runner::take_result() {
  Value result;
  build(plan_->result, result);
  forget_tensors();
  return result;
}

absl::Status Runner::visit(const Recipe& recipe,
                           absl::FunctionRef<absl::Status(const Tensor&)> action) const {
  if (recipe.kind == Recipe::Kind::kTensor) return action(tensors_[recipe.index]);
  if (recipe.value.is_tensor()) return action(recipe.value.as_tensor());
  const size_t step = recipe.value.is_dict() ? 2 : 1;
  for (size_t i = step - 1; i < recipe.children.size(); i += step) {
    SCONCE_RETURN_IF_ERROR(visit(recipe.children[i], action));
  }
  return absl::OkStatus();
}

absl::Status Runner::visit_result(absl::FunctionRef<absl::Status(const Tensor&)> visit) {
  absl::Status status = this->visit(plan_->result, visit);
  forget_tensors();
  return status;
}

void Runner::forget_tensors() { std::fill(tensors_.begin(), tensors_.end(), Tensor()); }

}  // namespace sconce::plans
