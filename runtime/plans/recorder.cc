#include "sconce/runtime/plans/recorder.h"

#include <algorithm>
#include <cstring>

#include "sconce/devices/prim/copy.h"
#include "sconce/devices/registry.h"
#include "sconce/devices/status.h"
#include "sconce/devices/support/memory_budget.h"
#include "sconce/devices/tensors/tensor_encoding.h"
#include "sconce/devices/tensors/tracking.h"
#include "sconce/ir/containers.h"

namespace sconce::plans {
namespace {

// Past these, checking or keeping a plan would cost more than it saves.
constexpr size_t kMostSteps = 20000;
constexpr size_t kMostVariables = 256;
constexpr size_t kLargestPattern = 50000;
constexpr size_t kMostOwnBytes = size_t{128} << 20;
constexpr size_t kMostFills = 16;
constexpr int kDeepestValue = 16;

bool is_container(const Value& value) {
  return value.is_list() || value.is_tuple() || value.is_dict();
}

std::vector<Value> children_of(const Value& container) {
  std::vector<Value> children(container.items().begin(), container.items().end());
  for (const auto& [key, item] : container.entries()) children.insert(children.end(), {key, item});
  return children;
}

int64_t bytes_of(const Tensor& tensor, int64_t elements) {
  return elements * static_cast<int64_t>(element_size(tensor.dtype()));
}

bool fills_storage(const Tensor& tensor) {
  return is_dense(tensor) && bytes_of(tensor, tensor.numel()) == tensor.storage()->size();
}

absl::StatusOr<Ref<Storage>> duplicate(const Ref<Storage>& storage) {
  if (storage->device().is_cpu()) {
    absl::StatusOr<Ref<Storage>> copy =
        Storage::allocate(host_memory(), Device::cpu(), storage->size());
    if (copy.ok() && storage->size() > 0)
      std::memcpy((*copy)->handle(), storage->handle(), storage->size());
    return copy;
  }
  SCONCE_ASSIGN_OR_RETURN(
      Tensor bytes,
      Tensor::view_of(storage, DType::kUInt8, {static_cast<int64_t>(storage->size())}, {1}, 0));
  Context unobserved;
  SCONCE_ASSIGN_OR_RETURN(bytes, prim::clone(unobserved, bytes));
  return bytes.storage();
}

}  // namespace

Recorder::Recorder(Device device, absl::Span<const Value> arguments, std::set<SlotKey> state,
                   const Context& context)
    : state_(std::move(state)), next_(context.observer), queue_(*context.queue) {
  plan_->guard.device = plan_->recording.device = device;
  for (const Value& argument : arguments)
    plan_->guard.arguments.push_back(pattern_of(argument, true, 0));
}

void Recorder::refuse(std::string obstacle) {
  if (is_recording()) outcome_.obstacle = std::move(obstacle);
}

void Recorder::give_way() {
  if (std::this_thread::get_id() != thread_ || plan_ == nullptr) return;
  refuse("its plan does not fit in max_memory");
  for (Recording::Buffer& buffer : plan_->recording.buffers) buffer.constant = nullptr;
  assigned_.clear();
}

bool Recorder::is_live(const Tensor& tensor) {
  return tensor.defined() && tracked(*tensor.storage()).live >= 0;
}

void Recorder::require_device(const Tensor& tensor) {
  if (tensor.device() == plan_->guard.device) return;
  refuse(concat("a plan is for one device, and it uses ", plan_->guard.device, " and ",
                tensor.device()));
}

Pattern Recorder::pattern_of(const Value& value, bool is_variable, int depth) {
  if (++pattern_size_ > kLargestPattern || depth > kDeepestValue)
    refuse("it reads very large containers");
  if (value.as_future() != nullptr) refuse("it is given a future");
  if (!is_recording()) return {};
  if (value.is_tensor()) {
    const Tensor& tensor = value.as_tensor();
    if (is_tracked(tensor)) refuse("it is given a tensor that requires gradients");
    if (is_variable || tensor.storage()->is_volatile() || is_live(tensor)) {
      return {Pattern::Kind::kVariable, add_variable(tensor)};
    }
    Guard& guard = plan_->guard;
    rely_on(tensor.storage());
    const Slot& home = guard.attributes[reading_].slot;
    constant_homes_.emplace(tensor.storage().get(), SlotKey(home.object.identity(), home.index));
    slots_with_constants_.emplace(home.object.identity(), home.index);
    constant_tensors_.insert(value.identity());
    guard.constants.push_back({tensor, tensor.storage().get(), TensorForm(tensor)});
    return {Pattern::Kind::kConstant, static_cast<int>(guard.constants.size() - 1)};
  }
  if (!is_container(value)) return {Pattern::Kind::kSame, 0, value};
  old_containers_.emplace(value.identity(), value);
  Pattern pattern{Pattern::Kind::kContainer, 0, empty_like(value)};
  for (const Value& child : children_of(value))
    pattern.children.push_back(pattern_of(child, is_variable, depth + 1));
  return pattern;
}

int Recorder::add_variable(const Tensor& tensor) {
  Guard& guard = plan_->guard;
  const Storage& storage = *tensor.storage();
  Tracked& state = tracked(storage);
  const int index = static_cast<int>(variables_.size());
  require_device(tensor);
  if (encoding_of(tensor) != nullptr) refuse("an input or its state is sparse or quantized");
  if (variables_.size() >= kMostVariables) refuse("it has too many inputs");
  if (state.unchanged >= 0) note_state(storage);
  if (state.group < 0) {
    state.group = static_cast<int>(guard.groups.size());
    guard.groups.push_back({index, storage.size()});
    state.live = add_buffer({.bytes = storage.size(), .external = state.group, .visible_from = 0});
  }
  variables_.emplace_back(tensor, &storage);
  const auto same =
      std::find_if(variables_.begin(), variables_.end(),
                   [&tensor](const auto& other) { return other.first.is_same(tensor); });
  guard.variables.push_back({TensorForm(tensor), bytes_of(tensor, storage_extent(tensor)),
                             static_cast<int>(same - variables_.begin()), state.group});
  return index;
}

int Recorder::vary(Pattern& pattern, const Tensor& holder) {
  if (!is_recording() || variables_.size() >= kMostVariables / 2) return -1;
  pattern.kind = Pattern::Kind::kNumber;
  pattern.index = add_variable(holder);
  plan_->guard.variables.back().holds_number = true;
  return pattern.index;
}

int Recorder::vary_argument(size_t argument, const Tensor& holder) {
  return vary(plan_->guard.arguments[argument], holder);
}

int Recorder::vary_attribute(const Value& object, int slot, const Tensor& holder) {
  for (auto& [known, pattern] : plan_->guard.attributes) {
    if (known.object.is_same(object) && known.index == slot) return vary(pattern, holder);
  }
  return -1;
}

absl::Status Recorder::compact_state(Context& context) {
  std::unordered_map<const Storage*, int> viewers;
  std::vector<Slot> slots;
  std::set<SlotKey> seen;
  for (const Assigned& assigned : assigned_) {
    const Slot& slot = assigned.slot;
    if (!slot.value().is_tensor() || !seen.emplace(slot.object.identity(), slot.index).second)
      continue;
    ++viewers[slot.value().as_tensor().storage().get()];
    slots.push_back(slot);
  }
  for (const Slot& slot : slots) {
    const Tensor view = slot.value().as_tensor();
    if (!is_fresh(*view.storage()) || fills_storage(view) || viewers[view.storage().get()] > 1)
      continue;
    SCONCE_ASSIGN_OR_RETURN(slot.value(), prim::clone(context, view, MemoryFormat::kContiguous));
    on_set(slot.object, slot.index, slot.value());
  }
  return absl::OkStatus();
}

void Recorder::rely_on(const Ref<Storage>& storage) {
  Tracked& state = tracked(*storage);
  if (is_fresh(*storage) || state.unchanged >= 0) return;
  if (storage->is_volatile()) refuse("a constant is in the application's own memory");
  state.unchanged = static_cast<int>(plan_->guard.storages.size());
  plan_->guard.storages.push_back({storage, storage->version(), reading_});
}

void Recorder::note_state(const Storage& written) {
  const auto [first, last] = constant_homes_.equal_range(&written);
  for (auto home = first; home != last; ++home) outcome_.state.push_back(home->second);
  if (first == last) refuse(concat(origin_.name, " changes a constant"));
}

void Recorder::on_get(const Value& object, int slot) {
  const SlotKey key(object.identity(), slot);
  if (!is_recording() || new_objects_.contains(key.first) || !known_slots_.insert(key).second)
    return;
  std::vector<Guard::Attribute>& attributes = plan_->guard.attributes;
  reading_ = static_cast<int>(attributes.size());
  attributes.push_back({{object, slot}});
  attributes.back().pattern = pattern_of(attributes.back().slot.value(), state_.contains(key), 0);
  reading_ = -1;
}

void Recorder::on_get_all(const Value& object) {
  for (int slot = 0; slot < std::ssize(object.as_object()->slots); ++slot) on_get(object, slot);
}

void Recorder::bring_to_life(const Value& value, int depth) {
  const RuntimeScope unwatched;
  if (value.is_tensor() && is_fresh(*value.as_tensor().storage()))
    make_live(value.as_tensor(), true);
  if (depth > kDeepestValue || ++pattern_size_ > kLargestPattern) return;  // recipe_of refuses it.
  for (const Value& child : children_of(value)) bring_to_life(child, depth + 1);
}

void Recorder::on_set(const Value& object, int slot, const Value& value, bool is_number) {
  const SlotKey key(object.identity(), slot);
  if (!is_recording() || new_objects_.contains(key.first)) return;
  if (assigned_.size() >= kMostSteps) return refuse("it assigns attributes too often");
  known_slots_.insert(key);
  if (slots_with_constants_.erase(key) > 0) outcome_.state.push_back(key);
  bring_to_life(value, 0);
  const size_t place = latest_assignments_.try_emplace(key, assigned_.size()).first->second;
  if (place == assigned_.size()) assigned_.emplace_back();
  assigned_[place] = {
      {object, slot}, value, static_cast<int>(plan_->recording.steps.size()), is_number};
}

void Recorder::on_new(const Value& object) {
  if (is_recording()) new_objects_.emplace(object.identity(), object);
}

void Recorder::on_operator(const ir::Schema& schema, ops::Sees sees,
                           absl::Span<const Value* const> arguments, const ir::Object* self) {
  if (!is_recording()) return;
  origin_ = {schema.name, self};
  if (sees == ops::Sees::kProcess) refuse(concat("it calls ", schema.name));
  for (size_t i = 0; i < std::min(arguments.size(), schema.parameters.size()); ++i) {
    const Value& argument = *arguments[i];
    if (sees == ops::Sees::kStorage && argument.is_tensor() &&
        tracked(*argument.as_tensor().storage()).group >= 0) {
      plan_->guard.fixes_offsets = true;
    }
    if (schema.parameters[i].is_written && old_containers_.contains(argument.identity())) {
      refuse(concat(schema.name, " changes a list or dict that outlives the call"));
    }
  }
}

absl::Status Recorder::on_host_access(const Storage& storage) {
  SCONCE_RETURN_IF_ERROR(queue_.on_host_access(storage));
  if (!is_recording()) return absl::OkStatus();
  Tracked& state = tracked(storage);
  if (state.live >= 0) refuse(concat(origin_.name, " reads the values of a tensor"));
  rely_on(Ref<Storage>(const_cast<Storage*>(&storage)));
  state.fills.reset();
  if (is_fresh(storage)) state.frozen = -1;
  return absl::OkStatus();
}

int Recorder::add_buffer(Recording::Buffer buffer) {
  plan_->recording.buffers.push_back(std::move(buffer));
  return static_cast<int>(plan_->recording.buffers.size() - 1);
}

int Recorder::freeze(const Ref<Storage>& storage) {
  Tracked& state = tracked(*storage);
  if (state.frozen >= 0) return state.frozen;
  rely_on(storage);
  Ref<Storage> constant(&storage->source());
  // The call may yet change what it has made.
  if (constant == storage && is_fresh(*storage)) {
    plan_->own_bytes += storage->size();
    absl::StatusOr<Ref<Storage>> copy = resource_exhausted("");
    if (plan_->own_bytes <= kMostOwnBytes && queue_.on_host_access(*storage).ok()) {
      const MemoryBudget::Scope cached(MemoryBudget::current(), MemoryBudget::Use::kCached);
      copy = duplicate(storage);
    }
    if (!copy.ok()) refuse("its constants take too much memory");
    if (copy.ok()) constant = *std::move(copy);
  }
  return state.frozen = add_buffer({.bytes = storage->size(), .constant = std::move(constant)});
}

void Recorder::make_live(const Tensor& tensor, bool keeps_contents) {
  const Ref<Storage>& storage = tensor.storage();
  Tracked& state = tracked(*storage);
  if (state.group >= 0) plan_->guard.groups[state.group].is_written = true;
  if (state.live >= 0) return;
  state.live = add_buffer({.bytes = storage->size()});
  if (!keeps_contents || storage->size() == 0) return;
  if (state.fills) {
    for (Recording::Step& fill : *state.fills) {
      fill.outputs[0].buffer = state.live;
      add_step(std::move(fill));
    }
    return;
  }
  const DType dtype =
      storage->size() % element_size(tensor.dtype()) == 0 ? tensor.dtype() : DType::kUInt8;
  Recording::View whole = {
      freeze(storage), dtype, {static_cast<int64_t>(storage->size() / element_size(dtype))}, {1}};
  Recording::Step step;
  step.set(prim::Copy{});
  step.inputs = {whole};
  whole.buffer = state.live;
  step.outputs = {whole};
  add_step(std::move(step));
}

void Recorder::add_step(Recording::Step step) {
  step.origin = static_cast<int>(plan_->origins.size());
  plan_->origins.push_back(origin_);
  plan_->recording.steps.push_back(std::move(step));
}

void Recorder::note_constant_write(const Launch& launch, const Tensor& output) {
  Tracked& state = tracked(*output.storage());
  state.frozen = -1;
  if (launch.primitive != Primitive::kFill || !state.fills || state.fills->size() == kMostFills) {
    return state.fills.reset();
  }
  Recording::Step& fill = state.fills->emplace_back();
  fill.set(*launch.as<prim::Fill>());
  fill.outputs = {Recording::View::of(output, -1)};
}

void Recorder::check_reach(const Tensor& tensor, int group) {
  const int64_t begin = bytes_of(tensor, tensor.storage_offset());
  const int64_t end = begin + bytes_of(tensor, storage_extent(tensor));
  Guard& guard = plan_->guard;
  guard.fixes_offsets |=
      std::none_of(guard.variables.begin(), guard.variables.end(), [&](const auto& variable) {
        const auto first =
            static_cast<int64_t>(variable.form.offset * element_size(variable.form.dtype));
        return variable.group == group &&
               element_size(variable.form.dtype) >= element_size(tensor.dtype()) &&
               (begin == end || (begin >= first && end <= first + variable.extent_bytes));
      });
}

Recording::View Recorder::view_of(const Tensor& tensor) {
  if (!tensor.defined()) return {};
  const Tracked& state = tracked(*tensor.storage());
  if (state.group >= 0) check_reach(tensor, state.group);
  if (const Encoding* encoding = encoding_of(tensor)) {
    for (const Tensor& part : encoding->parts) {
      if (is_live(part)) refuse(concat(origin_.name, " computes how a tensor is encoded"));
    }
  }
  return Recording::View::of(tensor, state.live >= 0 ? state.live : freeze(tensor.storage()));
}

void Recorder::before_launch(const Launch& launch) {
  const bool draws_on_host = launch.primitive == Primitive::kHostRoutine && launch.inputs.empty();
  if (launch.primitive == Primitive::kRandom || draws_on_host)
    refuse(concat(origin_.name, " draws random numbers"));
  if (plan_->recording.steps.size() >= kMostSteps) refuse("it takes too many steps");
  if (!is_recording()) return;
  const auto is_live = [this](const Tensor& tensor) { return this->is_live(tensor); };
  const bool is_recorded = std::any_of(launch.inputs.begin(), launch.inputs.end(), is_live) ||
                           std::any_of(launch.outputs.begin(), launch.outputs.end(), is_live);
  for (const Tensor& output : launch.outputs) {
    if (!output.defined()) continue;
    if (!output.device().is_cpu()) require_device(output);
    if (!is_recording()) return;
    if (!is_live(output) && !is_fresh(*output.storage())) return note_state(*output.storage());
    const bool is_read =
        launch.reads_outputs ||
        std::any_of(launch.inputs.begin(), launch.inputs.end(), [&](const Tensor& input) {
          return input.defined() && input.storage() == output.storage();
        });
    if (is_recorded) {
      make_live(output, is_read || !fills_storage(output));
    } else {
      note_constant_write(launch, output);
    }
  }
  if (!is_recorded) {
    for (const Tensor& input : launch.inputs) {
      if (input.defined()) rely_on(input.storage());
    }
    return;
  }
  if (!find_backend(plan_->guard.device)->supports(launch)) {
    return refuse(concat(origin_.name, " is staged through the CPU"));
  }
  if (can_fail(launch)) latest_assignments_.clear();
  Recording::Step step = Recording::Step::of(launch);
  for (const Tensor& input : launch.inputs) step.inputs.push_back(view_of(input));
  for (const Tensor& output : launch.outputs) step.outputs.push_back(view_of(output));
  add_step(std::move(step));
}

void Recorder::on_launch(const Launch& launch, bool staged) {
  if (next_ != nullptr) next_->on_launch(launch, staged);
}

Plan::MadeTensor Recorder::made_tensor(const Tensor& tensor) {
  using Source = Plan::MadeTensor::Source;
  const TensorForm form(tensor);
  for (size_t i = 0; i < variables_.size(); ++i) {
    if (variables_[i].first.is_same(tensor)) return {Source::kVariable, static_cast<int>(i), form};
  }
  const Encoding* encoding = encoding_of(tensor);
  if (encoding != nullptr && !encoding->parts.empty())
    refuse("it gives a sparse or per-channel tensor");
  require_device(tensor);
  Tracked& state = tracked(*tensor.storage());
  if (!is_recording()) return {Source::kResult, 0, form};
  if (state.group >= 0) {
    check_reach(tensor, state.group);
    const Tensor& leader = variables_[plan_->guard.groups[state.group].first_variable].first;
    return {Source::kGroup, state.group, form, &root_of(tensor) != &root_of(leader)};
  }
  if (!is_fresh(*tensor.storage())) {
    rely_on(tensor.storage());
    return {Source::kConstant, state.unchanged, form, true};
  }
  for (Plan::MadeTensor& other : plan_->tensors) {
    other.is_severed |= other.source == Source::kResult && other.index == state.result;
  }
  const bool is_shared = state.result >= 0;
  if (!is_shared) {
    make_live(tensor, true);
    state.result = static_cast<int>(plan_->result_bytes.size());
    result_buffers_.push_back(state.live);
    plan_->result_bytes.push_back(tensor.storage()->size());
    plan_->recording.buffers[state.live].external =
        static_cast<int>(plan_->guard.groups.size()) + state.result;
  }
  return {Source::kResult, state.result, form, is_shared};
}

Recipe Recorder::recipe_of(const Value& value, int depth) {
  if (++pattern_size_ > kLargestPattern || depth > kDeepestValue)
    refuse("it builds very large containers");
  if (value.as_future() != nullptr || new_objects_.contains(value.identity()))
    refuse("it makes a lasting object");
  if (!is_recording()) return {};
  if (value.is_tensor()) {
    if (is_tracked(value.as_tensor())) refuse("it gives a tensor that requires gradients");
    if (constant_tensors_.contains(value.identity())) return {Recipe::Kind::kValue, 0, value};
    const auto [made, is_new] = made_tensors_.emplace(value.identity(), plan_->tensors.size());
    if (is_new) plan_->tensors.push_back(made_tensor(value.as_tensor()));
    return {Recipe::Kind::kTensor, made->second};
  }
  if (!is_container(value)) return {Recipe::Kind::kValue, 0, value};
  if (!value.is_tuple() && (old_containers_.contains(value.identity()) ||
                            !built_containers_.insert(value.identity()).second)) {
    refuse("it shares a list or dict with its caller");
  }
  Recipe recipe{Recipe::Kind::kContainer, 0, empty_like(value)};
  for (const Value& child : children_of(value))
    recipe.children.push_back(recipe_of(child, depth + 1));
  return recipe;
}

void Recorder::check_nothing_moved() {
  const Guard& guard = plan_->guard;
  bool is_still = true;
  for (size_t i = 0; i < variables_.size(); ++i) {
    const auto& [tensor, storage] = variables_[i];
    is_still &= tensor.storage().get() == storage && guard.variables[i].form.fits(tensor);
  }
  for (const auto& [tensor, storage, form] : guard.constants) {
    is_still &= tensor.storage().get() == storage && form.fits(tensor);
  }
  if (!is_still) refuse("it reshapes an input or an attribute in place");
  for (const Guard::Unchanged& constant : guard.storages) {
    if (constant.storage->version() != constant.version) note_state(*constant.storage);
  }
}

void Recorder::show_from(const Recipe& recipe, int step) {
  for (const Recipe& child : recipe.children) show_from(child, step);
  if (recipe.kind != Recipe::Kind::kTensor) return;
  const Plan::MadeTensor& made = plan_->tensors[recipe.index];
  if (made.source != Plan::MadeTensor::Source::kResult) return;
  int& visible_from = plan_->recording.buffers[result_buffers_[made.index]].visible_from;
  visible_from = std::min(visible_from, step);
}

void Recorder::add_assignments() {
  std::ranges::stable_sort(assigned_, {}, &Assigned::step);
  for (const auto& [slot, value, step, is_number] : std::exchange(assigned_, {})) {
    Recipe recipe = recipe_of(value, 0);
    if (!is_recording()) return;
    show_from(recipe, step);
    if (is_number) recipe.kind = Recipe::Kind::kNumber;
    plan_->assignments.push_back({slot, std::move(recipe), step});
  }
}

Recorder::Outcome Recorder::finish(const Value& result, const plan::Lineage& lineage,
                                   bool allows_winograd) {
  const RuntimeScope unwatched;
  origin_ = {"the result", nullptr};
  if (is_recording()) check_nothing_moved();
  add_assignments();
  plan_->result = recipe_of(result, 0);
  plan_->exact_layers = lineage.exact_layers();
  plan_->recording.allows_winograd = allows_winograd;
  for (Recording::Step& step : plan_->recording.steps) step.exactness = lineage.exactness_of(step);
  if (is_recording() && outcome_.state.empty()) outcome_.plan = std::move(plan_);
  return std::move(outcome_);
}

}  // namespace sconce::plans
