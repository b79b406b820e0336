// SGD, Adam and AdamW. Their saved states are in libtorch's layout.
#ifndef SCONCE_RUNTIME_TORCH_OPTIM_H_
#define SCONCE_RUNTIME_TORCH_OPTIM_H_

#include "sconce/runtime/torch/nn/module.h"

namespace torch::optim {

struct SCONCE_TORCH_TAG OptimizerOptions {
  virtual ~OptimizerOptions() = default;
  virtual std::unique_ptr<OptimizerOptions> clone() const = 0;
  virtual double get_lr() const = 0;
  virtual void set_lr(double rate) = 0;
  virtual void serialize(torch::serialize::InputArchive& archive) = 0;
  virtual void serialize(torch::serialize::OutputArchive& archive) const = 0;
};

template <typename Derived>
struct SCONCE_TORCH_TAG OptimizerCloneableOptions : OptimizerOptions {
  std::unique_ptr<OptimizerOptions> clone() const override {
    return std::make_unique<Derived>(static_cast<const Derived&>(*this));
  }
  double get_lr() const override { return static_cast<const Derived&>(*this).lr(); }
  void set_lr(double rate) override { static_cast<Derived&>(*this).lr(rate); }

  void serialize(torch::serialize::InputArchive& archive) override {
    static_cast<Derived&>(*this).each_field([&archive](const char* name, auto& field) {
      IValue value;
      archive.read(name, value);
      field = value.to<std::decay_t<decltype(field)>>();
    });
  }
  void serialize(torch::serialize::OutputArchive& archive) const override {
    Derived(static_cast<const Derived&>(*this))
        .each_field([&archive](const char* name, const auto& field) {
          archive.write(name, IValue(field));
        });
  }
};

class SCONCE_TORCH_TAG OptimizerParamGroup {
 public:
  // NOLINTNEXTLINE(google-explicit-constructor): as in libtorch.
  OptimizerParamGroup(std::vector<Tensor> parameters,
                      std::unique_ptr<OptimizerOptions> options = nullptr)
      : parameters_(std::move(parameters)), options_(std::move(options)) {}
  OptimizerParamGroup(const OptimizerParamGroup& other)
      : OptimizerParamGroup(other.parameters_,
                            other.has_options() ? other.options_->clone() : nullptr) {}

  std::vector<Tensor>& params() { return parameters_; }
  const std::vector<Tensor>& params() const { return parameters_; }
  bool has_options() const { return options_ != nullptr; }
  OptimizerOptions& options() const {
    TORCH_CHECK(has_options(), "the group has no options of its own");
    return *options_;
  }
  void set_options(std::unique_ptr<OptimizerOptions> options) { options_ = std::move(options); }

 private:
  std::vector<Tensor> parameters_;
  std::unique_ptr<OptimizerOptions> options_;
};

class SCONCE_TORCH_TAG Optimizer {
 public:
  using LossClosure = std::function<Tensor()>;

  Optimizer(const std::vector<OptimizerParamGroup>& groups,
            std::unique_ptr<OptimizerOptions> defaults)
      : defaults_(std::move(defaults)) {
    for (const OptimizerParamGroup& group : groups) add_param_group(group);
  }
  Optimizer(Optimizer&&) = default;
  virtual ~Optimizer() = default;

  virtual Tensor step(LossClosure closure = nullptr) = 0;

  void add_param_group(const OptimizerParamGroup& group) {
    for (const Tensor& parameter : group.params())
      TORCH_CHECK(parameter.is_leaf(), "only a leaf tensor can be optimized");
    param_groups_.emplace_back(group.params(),
                               (group.has_options() ? group.options() : defaults()).clone());
  }
  std::vector<OptimizerParamGroup>& param_groups() { return param_groups_; }
  const std::vector<OptimizerParamGroup>& param_groups() const { return param_groups_; }
  OptimizerOptions& defaults() const { return *defaults_; }
  std::vector<Tensor>& parameters() { return param_groups_.at(0).params(); }
  size_t size() const {
    size_t count = 0;
    for (const OptimizerParamGroup& group : param_groups_) count += group.params().size();
    return count;
  }

  void zero_grad(bool set_to_none = true) {
    for (const OptimizerParamGroup& group : param_groups_)
      bridge::clear_gradients(group.params(), set_to_none);
  }

  virtual void save(serialize::OutputArchive& archive) const {
    serialize::OutputArchive states, groups;
    groups.write("param_groups/size", tensor(static_cast<int64_t>(param_groups_.size())));
    int64_t number = 0;
    for (size_t g = 0; g < param_groups_.size(); ++g) {
      serialize::OutputArchive group, options;
      const size_t count = param_groups_[g].params().size();
      group.write("params/size", tensor(static_cast<int64_t>(count)));
      for (size_t p = 0; p < count; ++p) {
        const std::string key = std::to_string(++number);
        group.write(c10::str("params/", p), IValue(key));
        if (states_.count({g, p}) == 0) continue;
        serialize::OutputArchive state;
        for (const auto& [name, value] : states_.at({g, p})) state.write(name, value);
        states.write(key, state);
      }
      param_groups_[g].options().serialize(options);
      group.write("options", options);
      groups.write(c10::str("param_groups/", g), group);
    }
    archive.write("pytorch_version", IValue("1.5.0"));
    archive.write("state", states);
    archive.write("param_groups", groups);
  }

  virtual void load(serialize::InputArchive& archive) {
    serialize::InputArchive states, groups, group, part;
    archive.read("state", states);
    archive.read("param_groups", groups);
    expect_count(groups, "param_groups/size", param_groups_.size());
    states_.clear();
    for (size_t g = 0; g < param_groups_.size(); ++g) {
      groups.read(c10::str("param_groups/", g), group);
      expect_count(group, "params/size", param_groups_[g].params().size());
      group.read("options", part);
      param_groups_[g].options().serialize(part);
      for (size_t p = 0; p < param_groups_[g].params().size(); ++p) {
        IValue key;
        group.read(c10::str("params/", p), key);
        if (!states.try_read(key.toStringRef(), part)) continue;
        for (const std::string& name : part.keys()) part.read(name, states_[{g, p}][name]);
      }
    }
  }

  friend serialize::OutputArchive& operator<<(serialize::OutputArchive& archive,
                                              const Optimizer& optimizer) {
    optimizer.save(archive);
    return archive;
  }
  friend serialize::InputArchive& operator>>(serialize::InputArchive& archive,
                                             Optimizer& optimizer) {
    optimizer.load(archive);
    return archive;
  }

 protected:
  using State = std::map<std::string, IValue>;

  // Calls update(parameter, gradient, options, state) for each parameter that has a gradient.
  template <typename Options, typename Update>
  Tensor update_each(const LossClosure& closure, const Update& update) {
    const AutoGradMode tracked(true);
    const Tensor loss = closure ? closure() : Tensor();
    const NoGradGuard untracked;
    for (size_t g = 0; g < param_groups_.size(); ++g) {
      const auto& options = dynamic_cast<const Options&>(param_groups_[g].options());
      for (size_t p = 0; p < param_groups_[g].params().size(); ++p) {
        const Tensor& parameter = param_groups_[g].params()[p];
        const Tensor gradient(bridge::Handle(sconce_tensor_gradient(parameter.handle().get())));
        if (!gradient.defined()) continue;
        update(parameter, gradient, options, states_[{g, p}]);
        if (states_[{g, p}].empty()) states_.erase({g, p});
      }
    }
    return loss;
  }

  std::vector<OptimizerParamGroup> param_groups_;

 private:
  static void expect_count(const serialize::InputArchive& archive, const char* key, size_t count) {
    Tensor saved;
    archive.read(key, saved);
    TORCH_CHECK(saved.item<size_t>() == count, "the saved optimizer has ", saved.item<size_t>(),
                " for ", key, ", but this one has ", count);
  }

  std::unique_ptr<OptimizerOptions> defaults_;
  std::map<std::pair<size_t, size_t>, State> states_;  // By group, and by position in that.
};

struct SCONCE_TORCH_TAG SGDOptions : OptimizerCloneableOptions<SGDOptions> {
  SGDOptions(double lr) : lr_(lr) {}  // NOLINT(google-explicit-constructor)
  TORCH_ARG(double, lr);
  TORCH_ARG(double, momentum) = 0;
  TORCH_ARG(double, dampening) = 0;
  TORCH_ARG(double, weight_decay) = 0;
  TORCH_ARG(bool, nesterov) = false;

  // Internal.
  template <typename Visit>
  void each_field(const Visit& visit) {
    visit("lr", lr_);
    visit("momentum", momentum_);
    visit("dampening", dampening_);
    visit("weight_decay", weight_decay_);
    visit("nesterov", nesterov_);
  }
};

struct SCONCE_TORCH_TAG AdamOptions : OptimizerCloneableOptions<AdamOptions> {
  AdamOptions(double lr = 1e-3) : lr_(lr) {}  // NOLINT(google-explicit-constructor)
  using betas_t = std::tuple<double, double>;
  TORCH_ARG(double, lr);
  TORCH_ARG(betas_t, betas) = {0.9, 0.999};
  TORCH_ARG(double, eps) = 1e-8;
  TORCH_ARG(double, weight_decay) = 0;
  TORCH_ARG(bool, amsgrad) = false;

  // Internal.
  template <typename Visit>
  void each_field(const Visit& visit) {
    visit("lr", lr_);
    visit("betas", betas_);
    visit("eps", eps_);
    visit("weight_decay", weight_decay_);
    visit("amsgrad", amsgrad_);
  }
};

struct SCONCE_TORCH_TAG AdamWOptions : OptimizerCloneableOptions<AdamWOptions> {
  AdamWOptions(double lr = 1e-3) : lr_(lr) {}  // NOLINT(google-explicit-constructor)
  using betas_t = std::tuple<double, double>;
  TORCH_ARG(double, lr);
  TORCH_ARG(betas_t, betas) = {0.9, 0.999};
  TORCH_ARG(double, eps) = 1e-8;
  TORCH_ARG(double, weight_decay) = 1e-2;
  TORCH_ARG(bool, amsgrad) = false;

  // Internal.
  template <typename Visit>
  void each_field(const Visit& visit) {
    visit("lr", lr_);
    visit("betas", betas_);
    visit("eps", eps_);
    visit("weight_decay", weight_decay_);
    visit("amsgrad", amsgrad_);
  }
};

class SCONCE_TORCH_TAG SGD : public Optimizer {
 public:
  SGD(const std::vector<OptimizerParamGroup>& groups, const SGDOptions& options)
      : Optimizer(groups, options.clone()) {}
  SGD(std::vector<Tensor> parameters, const SGDOptions& options)
      : SGD({OptimizerParamGroup(std::move(parameters))}, options) {}

  Tensor step(LossClosure closure = nullptr) override {
    return update_each<SGDOptions>(closure, update);
  }

 private:
  static void update(const Tensor& parameter, Tensor slope, const SGDOptions& options,
                     State& state) {
    if (options.weight_decay() != 0) slope = slope.add(parameter, options.weight_decay());
    if (options.momentum() != 0) {
      const auto [entry, is_first] = state.try_emplace("momentum_buffer");
      if (is_first) entry->second = slope.clone();
      const Tensor& velocity = entry->second.toTensor();
      if (!is_first) velocity.mul_(options.momentum()).add_(slope, 1 - options.dampening());
      slope = options.nesterov() ? slope.add(velocity, options.momentum()) : velocity;
    }
    parameter.add_(slope, -options.lr());
  }
};

}  // namespace torch::optim

namespace c10::bridge {

// AdamW shrinks the weights directly, where Adam adds their decay to the gradient.
template <typename Options>
class AdaptiveMoments : public torch::optim::Optimizer {
 public:
  explicit AdaptiveMoments(const std::vector<torch::optim::OptimizerParamGroup>& groups,
                           const Options& options = {})
      : Optimizer(groups, options.clone()) {}
  explicit AdaptiveMoments(Tensors parameters, const Options& options = {})
      : AdaptiveMoments({torch::optim::OptimizerParamGroup(std::move(parameters))}, options) {}

  at::Tensor step(LossClosure closure = nullptr) override {
    return update_each<Options>(closure, update);
  }

 private:
  static void update(const at::Tensor& parameter, at::Tensor slope, const Options& options,
                     State& state) {
    const auto moment = [&](const char* name) {
      if (state.count(name) == 0) state[name] = at::zeros_like(parameter);
      return state[name].toTensor();
    };
    if (std::is_same_v<Options, torch::optim::AdamWOptions>) {
      parameter.mul_(1 - options.lr() * options.weight_decay());
    } else if (options.weight_decay() != 0) {
      slope = slope.add(parameter, options.weight_decay());
    }
    const int64_t steps = state.try_emplace("step", 0).first->second.toInt() + 1;
    state["step"] = steps;
    const auto [first_beta, second_beta] = options.betas();
    const at::Tensor mean = moment("exp_avg").mul_(first_beta).add_(slope, 1 - first_beta);
    at::Tensor square =
        moment("exp_avg_sq").mul_(second_beta).addcmul_(slope, slope, 1 - second_beta);
    if (options.amsgrad()) square = moment("max_exp_avg_sq").clamp_min_(square);
    const at::Tensor scale =
        (square.sqrt() / std::sqrt(1 - std::pow(second_beta, steps))).add_(options.eps());
    parameter.addcdiv_(mean, scale, -options.lr() / (1 - std::pow(first_beta, steps)));
  }
};

}  // namespace c10::bridge

namespace torch::optim {

struct SCONCE_TORCH_TAG Adam : bridge::AdaptiveMoments<AdamOptions> {
  using AdaptiveMoments::AdaptiveMoments;
};

struct SCONCE_TORCH_TAG AdamW : bridge::AdaptiveMoments<AdamWOptions> {
  using AdaptiveMoments::AdaptiveMoments;
};

// Multiplies each group's rate by `factor` after every `period` steps.
class SCONCE_TORCH_TAG StepLR {
 public:
  StepLR(Optimizer& optimizer, unsigned period, double factor = 0.1)
      : optimizer_(optimizer), period_(period), factor_(factor) {
    TORCH_CHECK(period > 0, "the period must be positive");
  }

  void step() {
    const bool is_due = steps_ > 0 && steps_ % period_ == 0;
    ++steps_;
    for (const OptimizerParamGroup& group : optimizer_.param_groups()) {
      if (is_due) group.options().set_lr(group.options().get_lr() * factor_);
    }
  }

 private:
  Optimizer& optimizer_;
  unsigned period_;
  double factor_;
  unsigned steps_ = 0;
};

}  // namespace torch::optim

#endif  // SCONCE_RUNTIME_TORCH_OPTIM_H_
