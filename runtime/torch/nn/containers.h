// Layers that hold other layers.
#ifndef SCONCE_RUNTIME_TORCH_NN_CONTAINERS_H_
#define SCONCE_RUNTIME_TORCH_NN_CONTAINERS_H_

#include "sconce/runtime/torch/nn/init.h"

namespace c10::bridge {

// From a holder, a shared_ptr, or a layer that is then copied.
template <typename T>
auto shared_layer(T&& layer) {
  if constexpr (kIsHolder<T>) {
    return layer.ptr();
  } else if constexpr (kIs<std::decay_t<T>, std::shared_ptr>) {
    return layer;
  } else {
    return std::make_shared<std::decay_t<T>>(std::forward<T>(layer));
  }
}

}  // namespace c10::bridge

namespace torch::nn {

// A layer of any class that has one `forward`.
class SCONCE_TORCH_TAG AnyModule {
 public:
  AnyModule() = default;
  template <typename T, typename = std::enable_if_t<!std::is_same_v<std::decay_t<T>, AnyModule>>>
  explicit AnyModule(T&& layer) {
    const auto shared = bridge::shared_layer(std::forward<T>(layer));
    using Class = typename decltype(shared)::element_type;
    layer_ = shared;
    call_ = [](Module& self, std::vector<std::any>& arguments) {
      return call(static_cast<Class&>(self), &Class::forward, arguments);
    };
  }

  template <typename Result = Tensor, typename... Arguments>
  Result forward(Arguments&&... arguments) const {
    return take<Result>(run({std::any(std::forward<Arguments>(arguments))...}));
  }

  bool is_empty() const { return layer_ == nullptr; }
  std::shared_ptr<Module> ptr() const { return layer_; }
  template <typename T>
  std::shared_ptr<T> ptr() const {
    TORCH_CHECK(std::dynamic_pointer_cast<T>(layer_) != nullptr, "the layer is of another class");
    return std::dynamic_pointer_cast<T>(layer_);
  }
  AnyModule clone(const optional<Device>& device = {}) const {
    AnyModule copy = *this;
    copy.layer_ = layer_->clone(device);
    return copy;
  }

  // Internal.
  std::any run(std::vector<std::any> arguments) const {
    TORCH_CHECK(!is_empty(), "the AnyModule is empty");
    return call_(*layer_, arguments);
  }
  template <typename T>
  static T take(const std::any& value) {
    TORCH_CHECK(value.type() == typeid(T),
                "a layer got or gave a value of another type than was expected");
    return std::any_cast<T>(value);
  }

 private:
  // A state, which is a later argument that is optional or a tensor, may be left out.
  template <typename T>
  static T argument_at(const std::vector<std::any>& arguments, size_t index) {
    if constexpr (bridge::kIs<T, std::optional> || std::is_same_v<T, Tensor>) {
      if (index > 0 && index >= arguments.size()) return {};
    }
    TORCH_CHECK(index < arguments.size(), "a layer got too few arguments");
    return take<T>(arguments[index]);
  }

  template <typename Class, typename Result, typename Owner, typename... Parameters>
  static std::any call(Class& layer, Result (Owner::*method)(Parameters...),
                       const std::vector<std::any>& arguments) {
    TORCH_CHECK(arguments.size() <= sizeof...(Parameters), layer.name(), " got too many arguments");
    size_t next = 0;
    std::tuple<std::decay_t<Parameters>...> values{
        argument_at<std::decay_t<Parameters>>(arguments, next++)...};
    return std::apply([&](auto&... each) { return (layer.*method)(each...); }, values);
  }

  std::shared_ptr<Module> layer_;
  std::any (*call_)(Module&, std::vector<std::any>&) = nullptr;
};

class SCONCE_TORCH_TAG NamedAnyModule {
 public:
  template <typename T>
  NamedAnyModule(std::string name, T&& layer)
      : name_(std::move(name)), layer_(std::forward<T>(layer)) {}

  const std::string& name() const { return name_; }
  const AnyModule& module() const { return layer_; }

 private:
  std::string name_;
  AnyModule layer_;
};

class SCONCE_TORCH_TAG SequentialImpl : public Cloneable<SequentialImpl> {
 public:
  SequentialImpl() = default;
  SequentialImpl(std::initializer_list<NamedAnyModule> layers) {
    for (const NamedAnyModule& each : layers) push_back(each.name(), each.module());
  }
  template <typename First, typename... Rest,
            typename = std::enable_if_t<!std::is_same_v<std::decay_t<First>, SequentialImpl>>>
  explicit SequentialImpl(First&& first, Rest&&... rest) {
    push_back(std::forward<First>(first));
    (push_back(std::forward<Rest>(rest)), ...);
  }

  template <typename T>
  void push_back(T&& layer) {
    push_back(std::to_string(size()), std::forward<T>(layer));
  }
  template <typename T>
  void push_back(const std::string& name, T&& layer) {
    register_module(name, layers_.emplace_back(std::forward<T>(layer)).ptr());
  }
  template <typename Layers>
  void extend(const Layers& layers) {
    for (const auto& layer : layers) push_back(layer);
  }

  template <typename Result = Tensor, typename... Arguments>
  Result forward(Arguments&&... arguments) {
    TORCH_CHECK(!is_empty(), "an empty Sequential cannot be called");
    std::vector<std::any> values = {std::any(std::forward<Arguments>(arguments))...};
    for (const AnyModule& layer : layers_) values.assign(1, layer.run(std::move(values)));
    return AnyModule::take<Result>(values[0]);
  }

  size_t size() const { return layers_.size(); }
  bool is_empty() const { return layers_.empty(); }
  auto begin() const { return layers_.begin(); }
  auto end() const { return layers_.end(); }
  std::shared_ptr<Module> operator[](size_t index) const { return ptr(index); }
  template <typename T = Module>
  std::shared_ptr<T> ptr(size_t index) const {
    return layers_.at(index).ptr<T>();
  }
  template <typename T>
  T& at(size_t index) const {
    return *ptr<T>(index);
  }

  void reset() override {}
  std::shared_ptr<Module> clone(const optional<Device>& device = {}) const override {
    const auto copy = std::make_shared<SequentialImpl>();
    const std::vector<std::string> names = named_children().keys();
    for (size_t i = 0; i < size(); ++i) copy->push_back(names[i], layers_[i].clone(device));
    return copy;
  }
  void pretty_print(std::ostream& out) const override { out << "torch::nn::Sequential"; }

 private:
  std::vector<AnyModule> layers_;
};

class SCONCE_TORCH_TAG Sequential : public ModuleHolder<SequentialImpl> {
 public:
  using ModuleHolder::ModuleHolder;
  Sequential() = default;
  Sequential(std::initializer_list<NamedAnyModule> layers)
      : ModuleHolder(std::make_shared<SequentialImpl>(layers)) {}
};

class SCONCE_TORCH_TAG ModuleListImpl : public Cloneable<ModuleListImpl> {
 public:
  ModuleListImpl() = default;
  template <typename First, typename... Rest,
            typename = std::enable_if_t<!std::is_same_v<std::decay_t<First>, ModuleListImpl>>>
  explicit ModuleListImpl(First&& first, Rest&&... rest) {
    push_back(std::forward<First>(first));
    (push_back(std::forward<Rest>(rest)), ...);
  }

  template <typename T>
  void push_back(T&& layer) {
    const std::shared_ptr<Module> shared = bridge::shared_layer(std::forward<T>(layer));
    layers_.push_back(register_module(std::to_string(size()), shared));
  }

  size_t size() const { return layers_.size(); }
  bool is_empty() const { return layers_.empty(); }
  auto begin() const { return layers_.begin(); }
  auto end() const { return layers_.end(); }
  std::shared_ptr<Module> operator[](size_t index) const { return ptr(index); }
  template <typename T = Module>
  std::shared_ptr<T> ptr(size_t index) const {
    TORCH_CHECK(std::dynamic_pointer_cast<T>(layers_.at(index)) != nullptr, "layer ", index,
                " is of another class");
    return std::dynamic_pointer_cast<T>(layers_[index]);
  }
  template <typename T>
  T& at(size_t index) const {
    return *ptr<T>(index);
  }

  void reset() override {}
  std::shared_ptr<Module> clone(const optional<Device>& device = {}) const override {
    const auto copy = std::make_shared<ModuleListImpl>();
    for (const std::shared_ptr<Module>& layer : layers_) copy->push_back(layer->clone(device));
    return copy;
  }
  void pretty_print(std::ostream& out) const override { out << "torch::nn::ModuleList"; }

 private:
  std::vector<std::shared_ptr<Module>> layers_;
};
SCONCE_TORCH_LAYER(ModuleList);

// A function of one tensor as a layer. Further arguments are bound after that tensor.
class SCONCE_TORCH_TAG FunctionalImpl : public Cloneable<FunctionalImpl> {
 public:
  explicit FunctionalImpl(std::function<Tensor(Tensor)> function)
      : function_(std::move(function)) {}
  template <typename Function, typename First, typename... Rest>
  FunctionalImpl(Function function, First first, Rest... rest)
      : function_([=](const Tensor& x) { return function(x, first, rest...); }) {}

  Tensor forward(const Tensor& x) { return function_(x); }
  void reset() override {}
  bool is_serializable() const override { return false; }

 private:
  std::function<Tensor(Tensor)> function_;
};
SCONCE_TORCH_LAYER(Functional);

}  // namespace torch::nn

#endif  // SCONCE_RUNTIME_TORCH_NN_CONTAINERS_H_
