#include "sconce/verify/divergence.h"

#include <map>
#include <set>

#include "sconce/devices/prim/copy.h"
#include "sconce/devices/status.h"
#include "sconce/runtime/load/loaded_program.h"
#include "sconce/runtime/load/module_tree.h"
#include "sconce/verify/replay.h"

namespace sconce::verify::internal {
namespace {

// An operator that gave tensors.
struct Step {
  const ir::Function* function;
  const ir::Node* node;
  const ir::Object* module;
  std::vector<Tensor> results;
};

// Reports each step with the module that it is in, which a free function takes from its caller.
class StepWatcher : public sconce::internal::Profiler {
 public:
  explicit StepWatcher(const Module& module) : code_(*module.program().program().code) {
    for (const auto& [path, each] : sconce::internal::module_tree(module.object())) {
      paths_[each.as_object()] = path;
    }
  }

  void begin(const Work& work) override {}
  void end() override {}

  void enter(const ir::Function& function, const ir::Node& node, const ir::Object* self) override {
    open_.push_back(
        {&function, &node, paths_.contains(self) || open_.empty() ? self : open_.back().module});
  }

  void leave(absl::Span<const Value> outputs) override {
    Step step = std::move(open_.back());
    open_.pop_back();
    if (step.node->kind != ir::NodeKind::kOperator || extends_container(*step.node)) return;
    step.results = tensors_in(Value::tuple({outputs.begin(), outputs.end()}));
    if (!step.results.empty()) on_step(std::move(step));
  }

  Divergence place_of(const Step& step) const {
    const auto path = paths_.find(step.module);
    return {.operator_name = step.node->schema->name,
            .module = path == paths_.end() ? "" : path->second,
            .location = code_.location(*step.function, step.node->line)};
  }

 private:
  static bool extends_container(const ir::Node& node) {
    const std::vector<ir::Parameter>& parameters = node.schema->parameters;
    return !parameters.empty() && parameters[0].is_written &&
           parameters[0].type->kind != ir::TypeKind::kTensor;
  }

  virtual void on_step(Step step) = 0;

  const ir::Code& code_;
  std::map<const ir::Object*, std::string> paths_;
  std::vector<Step> open_;
};

// Keeps a copy of each result that says something new, and leaves the others undefined.
class Reference final : public StepWatcher {
 public:
  using StepWatcher::StepWatcher;

  std::vector<Step> steps;
  absl::Status status;

 private:
  void on_step(Step step) override {
    for (Tensor& result : step.results) {
      absl::StatusOr<Tensor> kept = is_news(*step.node->schema, result) ? copy(result) : Tensor();
      status.Update(kept.status());
      result = kept.value_or(Tensor());
    }
    if (status.ok()) steps.push_back(std::move(step));
  }

  // A view of unchanged bytes is not, and neither is memory that nothing has been written to.
  bool is_news(const ir::Schema& schema, const Tensor& result) {
    const Storage& storage = *result.storage();
    const std::string_view name = schema.name;
    if (name.find("empty") != name.npos || name.starts_with("aten::resize")) {
      uninitialised_.insert(storage.serial());
    }
    const bool fills = name == "aten::copy_" || name == "aten::fill_" || name == "aten::zero_" ||
                       (!schema.parameters.empty() && schema.parameters.back().is_written &&
                        schema.parameters.back().is_keyword_only);
    const bool has_changed = versions_seen_.emplace(storage.serial(), storage.version()).second;
    return has_changed && (fills || !uninitialised_.contains(storage.serial()));
  }

  static absl::StatusOr<Tensor> copy(const Tensor& result) {
    Context context;
    if (result.is_meta()) return result;
    if (result.device() == Device::cpu()) return prim::clone(context, result);
    return prim::to_device(context, result, Device::cpu());
  }

  std::set<std::pair<uint64_t, uint32_t>> versions_seen_;
  std::set<uint64_t> uninitialised_;
};

class Follower final : public StepWatcher {
 public:
  Follower(const Module& module, const Reference& reference, const Comparison& how)
      : StepWatcher(module), reference_(reference), how_(how) {}

  std::optional<Divergence> finish() {
    if (!found_ && next_ < reference_.steps.size()) {
      found_ = reference_.place_of(reference_.steps[next_]);
      found_->difference = "the call ends without reaching it";
    }
    return found_;
  }

 private:
  void on_step(Step step) override {
    if (found_) return;
    const absl::Status status = compare(step);
    if (status.ok()) return;
    found_ = place_of(step);
    found_->difference = std::string(status.message());
  }

  absl::Status compare(const Step& got) {
    SCONCE_REQUIRE(next_ < reference_.steps.size(), "the other call ends without reaching it");
    const Step& want = reference_.steps[next_++];
    if (got.node->schema != want.node->schema || got.node->line != want.node->line) {
      const Divergence other = reference_.place_of(want);
      return invalid_argument("the code takes another branch than to ", other.operator_name, " (",
                              other.location, ")");
    }
    SCONCE_REQUIRE(got.results.size() == want.results.size(), "it gives ", got.results.size(),
                   " tensors, not ", want.results.size());
    for (size_t i = 0; i < got.results.size(); ++i) {
      if (!want.results[i].defined()) continue;
      SCONCE_RETURN_IF_ERROR(compare_tensors(got.results[i], want.results[i], how_));
    }
    return absl::OkStatus();
  }

  const Reference& reference_;
  const Comparison how_;
  size_t next_ = 0;
  std::optional<Divergence> found_;
};

}  // namespace

absl::StatusOr<std::optional<Divergence>> find_divergence(const Case& recorded, size_t last_call,
                                                          Device reference, Device device,
                                                          const Options& options) {
  Options interpreted = options;
  interpreted.load.plans = false;
  interpreted.load.on_print = interpreted.load.on_warning = nullptr;
  SCONCE_ASSIGN_OR_RETURN(const Replay first, Replay::start(recorded, reference, interpreted));
  SCONCE_ASSIGN_OR_RETURN(const Replay second, Replay::start(recorded, device, interpreted));
  for (size_t i = 0; i <= last_call; ++i) {
    const Call& call = recorded.calls[i];
    Reference known(first.module());
    SCONCE_ASSIGN_OR_RETURN(const absl::StatusOr<Value> answer, first.make(call, &known));
    if (call.raises.empty()) SCONCE_RETURN_IF_ERROR(answer.status());
    SCONCE_RETURN_IF_ERROR(known.status);
    Follower follower(second.module(), known, second.comparison(call));
    SCONCE_RETURN_IF_ERROR(second.make(call, &follower).status());
    if (std::optional<Divergence> found = follower.finish()) {
      found->reference = reference;
      found->call = static_cast<int64_t>(i) + 1;
      return found;
    }
  }
  return std::nullopt;
}

}  // namespace sconce::verify::internal
