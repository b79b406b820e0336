#include "sconce/runtime/load/loaded_program.h"

#include <chrono>
#include <unordered_map>

#include "sconce/devices/registry.h"
#include "sconce/devices/status.h"
#include "sconce/devices/support/cores.h"
#include "sconce/devices/support/stack.h"
#include "sconce/devices/support/thread_pool.h"
#include "sconce/devices/tensors/tensor_encoding.h"
#include "sconce/ir/containers.h"
#include "sconce/ir/passes/effects.h"
#include "sconce/ir/passes/remap_devices.h"
#include "sconce/ir/passes/value_walk.h"
#include "sconce/runtime/gradients/node.h"
#include "sconce/runtime/load/place.h"
#include "sconce/runtime/ops/table/operator_table.h"
#include "sconce/runtime/ops/table/parts.h"
#include "sconce/runtime/plans/plan_cache.h"

namespace sconce::internal {
namespace {

constexpr size_t kMostWarningsKept = 1000;

absl::StatusOr<std::shared_ptr<ThreadPool>> make_threads(int wanted) {
  SCONCE_REQUIRE(wanted >= 0, "the number of threads cannot be ", wanted);
  const int count = wanted > 0 ? wanted : default_thread_count();
  return count > 1 ? std::make_shared<ThreadPool>(count) : nullptr;
}

// Places the tensors, and names their storages for errors.
absl::Status place_program(Context& context, const Deadline& deadline, const ir::Program& program,
                           bool is_on_meta) {
  std::vector<Value> tensors;
  std::vector<std::string> paths;
  SCONCE_RETURN_IF_ERROR(ir::walk_program(program, [&](const Value& value, const ir::Site& site) {
    if (value.is_tensor()) {
      tensors.push_back(value);
      paths.push_back(site.is_constant ? concat("a constant of ", site.path) : site.path);
    }
    return absl::OkStatus();
  }));
  SCONCE_RETURN_IF_ERROR(place_weights(context, tensors, [&deadline] { return deadline.check(); }));
  for (size_t i = tensors.size(); i-- > 0;) {  // Backwards, so that the first name stays.
    const Tensor& tensor = tensors[i].as_tensor();
    // On meta a label marks a weight that must not meet real tensors, and here none is real.
    std::string label = is_on_meta && tensor.is_meta() ? "" : std::move(paths[i]);
    if (label != tensor.storage()->label()) tensor.storage()->set_label(std::move(label));
  }
  return absl::OkStatus();
}

// The storages that a clone needs its own copies of.
absl::StatusOr<std::unordered_map<const Storage*, Ref<Storage>>> copy_written_storages(
    const ir::Program& program) {
  const ir::WrittenTensors written = ir::find_written_tensors(program);
  std::unordered_map<const Storage*, Ref<Storage>> copies;
  SCONCE_RETURN_IF_ERROR(ir::walk_program(program, [&](const Value& value, const ir::Site& site) {
    const bool is_weight = site.is_constant || site.role == ir::Field::Role::kParameter;
    if (value.is_tensor() && (is_weight ? written.weights : written.others)) {
      const Ref<Storage>& storage = value.as_tensor().storage();
      copies[storage.get()] = storage->deferred_copy(storage->device());
    }
    return absl::OkStatus();
  }));
  return copies;
}

}  // namespace

absl::StatusOr<DeviceRequest> resolve_request(DeviceRequest request) {
  if (request.device) {
    SCONCE_ASSIGN_OR_RETURN(request.device, resolve_device(*request.device));
  }
  for (auto& [source, target] : request.map) {
    SCONCE_ASSIGN_OR_RETURN(target, resolve_device(target));
  }
  if (request.choose) {
    request.choose = [choose = std::move(request.choose)](const Placement& placement) {
      const std::optional<Device> chosen = choose(placement);
      return chosen ? resolve_device(*chosen).value_or(*chosen) : chosen;
    };
  }
  return request;
}

LoadedProgram::LoadedProgram(LoadOptions options, std::shared_ptr<ThreadPool> threads)
    : options_(std::move(options)), threads_(std::move(threads)) {
  seed(std::chrono::system_clock::now().time_since_epoch().count() ^
       reinterpret_cast<uintptr_t>(this));
}

std::shared_ptr<LoadedProgram> LoadedProgram::create(const LoadOptions& options,
                                                     std::shared_ptr<ThreadPool> threads) {
  // Freeing code goes as deep as its blocks nest, on whichever thread lets go last.
  const auto destroy = [](const LoadedProgram* program) {
    if (!run_with_stack_room([program] { delete program; })) delete program;
  };
  return {new LoadedProgram(options, std::move(threads)), destroy};
}

absl::StatusOr<std::shared_ptr<LoadedProgram>> LoadedProgram::load(const ir::Program& program,
                                                                   const LoadOptions& options,
                                                                   const Deadline& deadline) {
  SCONCE_RETURN_IF_ERROR(deadline.check());
  SCONCE_ASSIGN_OR_RETURN(std::shared_ptr<ThreadPool> threads, make_threads(options.threads));
  std::shared_ptr<LoadedProgram> loaded = create(options, std::move(threads));
  if (options.max_memory || options.max_cache_bytes) {
    loaded->budget_ = std::make_shared<MemoryBudget>(options.max_memory.value_or(UINT64_MAX),
                                                     options.max_cache_bytes.value_or(UINT64_MAX));
  }
  SCONCE_RETURN_IF_ERROR(loaded->replace(program, options.devices));
  SCONCE_RETURN_IF_ERROR(deadline.check());
  return loaded;
}

absl::Status LoadedProgram::replace(const ir::Program& program, const DeviceRequest& request) {
  SCONCE_ASSIGN_OR_RETURN(const DeviceRequest resolved, resolve_request(request));
  SCONCE_ASSIGN_OR_RETURN(ir::Remapped remapped,
                          ir::remap_devices(program, resolved, OperatorTable::instance()));
  SCONCE_RETURN_IF_ERROR(adopt(std::move(remapped.program), resolved.device));
  report_ = std::move(remapped.report);
  asks_for_devices_ |= static_cast<bool>(request.choose);
  return absl::OkStatus();
}

absl::Status LoadedProgram::replace_tensors(ir::Program program) {
  return adopt(std::move(program), requested_device_);
}

absl::Status LoadedProgram::adopt(ir::Program program, std::optional<Device> requested_device,
                                  std::shared_ptr<plan::Planner> planner) {
  Context context;
  configure(context);
  const MemoryBudget::Scope charged(budget());
  SCONCE_RETURN_IF_ERROR(
      place_program(context, Deadline(options_), program, requested_device == Device::meta()));
  requested_device_ = requested_device;
  const auto make_planner = options_.plans ? linked_parts().make_planner : nullptr;
  planner_ = planner != nullptr || make_planner == nullptr
                 ? std::move(planner)
                 : make_planner(options_.winograd, budget());
  resources_ = std::make_shared<gradients::Resources>(
      gradients::Resources{threads_, budget_, options_.strict, planner_});
  program_ = std::move(program);
  routines_.clear();
  known_to_change_state_.clear();
  for (const ir::Function& function : program_.code->functions) {
    routines_.push_back(compile_routine(function));
  }
  const Device home = device();
  const bool has_plans = planner_ != nullptr && (home.is_cpu() || find_backend(home)->has_plans());
  plans_ = has_plans ? std::make_shared<plans::PlanCache>(home) : nullptr;
  if (has_plans && budget_ != nullptr) budget_->enlist(plans_);
  mark_weights();
  return absl::OkStatus();
}

void LoadedProgram::mark_weights() const {
  if (planner_ == nullptr) return;
  const auto mark = [this](const Value& value, const ir::Site&) {
    if (value.is_tensor() && !value.as_tensor().is_meta())
      planner_->mark_weight(*value.as_tensor().storage());
    return absl::OkStatus();
  };
  ir::walk_program(program_, mark).IgnoreError();  // Placing has walked it without one.
}

absl::StatusOr<std::shared_ptr<LoadedProgram>> LoadedProgram::clone() const {
  SCONCE_ASSIGN_OR_RETURN(const auto copies, copy_written_storages(program_));
  const auto own_storage = [&copies](const Ref<Storage>& storage) {
    const auto found = copies.find(storage.get());
    return found == copies.end() ? storage : found->second;
  };
  // Every tensor is a new alias, since a method can also change its shape in place.
  const auto replace = [&](const Value& value, const ir::Site&) -> absl::StatusOr<Value> {
    return value.is_tensor() ? alias_of(replace_storages(value.as_tensor(), own_storage)) : value;
  };
  SCONCE_ASSIGN_OR_RETURN(ir::Program program, ir::rewrite_program(program_, replace));
  return sibling(std::move(program));
}

absl::StatusOr<std::shared_ptr<LoadedProgram>> LoadedProgram::shallow_copy(
    const Value& module) const {
  SCONCE_REQUIRE(module.is_object(), "cannot copy a submodule that its parent no longer has");
  ir::Program program = program_;
  program.root = make_ref<ir::Object>(*module.as_object());
  return sibling(std::move(program));
}

absl::StatusOr<std::shared_ptr<LoadedProgram>> LoadedProgram::sibling(ir::Program program) const {
  std::shared_ptr<LoadedProgram> copy = create(options_, threads_);
  copy->budget_ = budget_;
  SCONCE_RETURN_IF_ERROR(copy->adopt(std::move(program), requested_device_, planner_));
  copy->report_ = report_;
  copy->asks_for_devices_ = asks_for_devices_;
  return copy;
}

int LoadedProgram::find_method(const Value& object, std::string_view name) const {
  const ir::Class* found =
      object.is_object() ? program_.code->find_class(*object.as_object()->type) : nullptr;
  return found == nullptr ? -1 : found->find_method(name);
}

Device LoadedProgram::device() const {
  if (requested_device_) return *requested_device_;
  std::optional<Device> first;
  const auto note = [&first](const Value& value, const ir::Site& site) {
    if (!first && value.is_tensor() && site.role == ir::Field::Role::kParameter &&
        !value.as_tensor().is_meta()) {
      first = value.as_tensor().device();
    }
    return absl::OkStatus();
  };
  ir::ValueVisitor().walk(program_.root, ir::root_site(), note).IgnoreError();
  return first.value_or(Device::cpu());
}

void LoadedProgram::seed(uint64_t seed) {
  random_.seed = seed;
  random_.position = 0;
  generator_.forget_seed();
}

absl::Status LoadedProgram::set_threads(int threads) {
  SCONCE_ASSIGN_OR_RETURN(threads_, make_threads(threads));
  return replace_tensors(program_);  // Plans are laid out for one number of threads.
}

void LoadedProgram::configure(Context& context) const {
  context.threads = threads_.get();
  context.random = &random_;
  context.allows_bfloat16 = options_.bfloat16;
  context.forbids_host_fallback = options_.strict;
}

void LoadedProgram::print(std::string_view line) const {
  if (options_.on_print) options_.on_print(line);
}

bool LoadedProgram::changes_state(int function, const Value& self) const {
  if (!self.is_object() || !self.as_object()->type->is_module) return true;
  const Value* training = self.find("training");
  const std::lock_guard lock(effects_mutex_);
  const auto [known, is_new] = known_to_change_state_.try_emplace(
      {function, self.identity(), training != nullptr && training->as_bool()});
  if (is_new) known->second = ir::changes_state(*program_.code, function, self);
  return known->second;
}

void LoadedProgram::warn(std::string_view message) const {
  if (!options_.on_warning) return;
  {
    const std::lock_guard lock(warnings_mutex_);
    if (warnings_given_.contains(message)) return;
    if (warnings_given_.size() < kMostWarningsKept) warnings_given_.emplace(message);
  }
  options_.on_warning(message);
}

}  // namespace sconce::internal
