// A module's methods, and what passes do to them.
#ifndef SCONCE_RUNTIME_TORCH_METHOD_H_
#define SCONCE_RUNTIME_TORCH_METHOD_H_

#include "sconce/runtime/torch/graph.h"

namespace torch::jit {

// Also stands for libtorch's Function.
class Method {
 public:
  using Argument = c10::Argument;

  Method(Module owner, std::string name)
      : owner_(std::move(owner)),
        name_(std::move(name)),
        schema_(&owner_.follower().schema(c10::str(*owner_.type(), '.', name_),
                                          [this] { return read_schema(); })) {}

  IValue operator()(const Stack& arguments, const Kwargs& keywords = {}) const {
    return owner_.run(name_, arguments, keywords);
  }
  // The result takes the place of the arguments.
  void run(Stack& stack) const { stack = {(*this)(stack)}; }

  const std::string& name() const { return name_; }
  Module owner() const { return owner_; }
  size_t num_inputs() const { return arguments().size(); }
  // NOLINTNEXTLINE(readability-const-return-type): libtorch's is a reference, which auto& binds to.
  const Method function() const { return *this; }
  const FunctionSchema& getSchema() const { return *schema_; }
  const std::vector<Argument>& arguments() const { return schema_->arguments(); }
  std::shared_ptr<Graph> graph() const { return std::make_shared<Graph>(owner_, name_); }

 private:
  FunctionSchema read_schema() const {
    const auto types =
        bridge::Handle::from(sconce_module_arguments, owner_.sconce_module(), name_.c_str());
    const auto rest = bridge::Handle::from(sconce_module_result_and_defaults,
                                           owner_.sconce_module(), name_.c_str());
    const bridge::Handle defaults = rest.item(1);
    std::vector<Argument> arguments = {{"self", owner_.type()}};
    for (size_t i = 0; i < types.size(); ++i) {
      const SconceValue* given = defaults.find(types.key(i).string());
      arguments.emplace_back(
          types.key(i).string(), bridge::type_named(types.item(i).string()),
          given == nullptr ? nullopt : optional(IValue(bridge::Handle::share(given))));
    }
    return {name_, arguments, {{"", bridge::type_named(rest.item(0).string())}}};
  }

  Module owner_;
  std::string name_;
  const FunctionSchema* schema_;
};

inline Method Module::get_method(const std::string& name) const { return {*this, name}; }

inline optional<Method> Module::find_method(const std::string& name) const {
  const bridge::Handle names(sconce_module_methods(get()));
  for (size_t i = 0; i < names.size(); ++i) {
    if (names.item(i).string() == name) return get_method(name);
  }
  return nullopt;
}

inline std::vector<Method> Module::get_methods() const {
  const bridge::Handle names(sconce_module_methods(get()));
  std::vector<Method> methods;
  for (size_t i = 0; i < names.size(); ++i) methods.push_back(get_method(names.item(i).string()));
  return methods;
}

// Sconce folds and fuses by itself when a call recurs, so freezing has only to copy, and keeps
// every method and attribute.
inline void freeze_module_inplace(Module* module, const std::vector<std::string>& /*kept*/ = {},
                                  bool /*freezes_interfaces*/ = true,
                                  bool /*keeps_parameters*/ = false) {
  TORCH_CHECK(!module->is_training(),
              "only a module in eval mode can be frozen. Call eval() first");
}
inline Module freeze_module(Module module, const std::vector<std::string>& /*kept*/ = {},
                            bool /*freezes_interfaces*/ = true, bool /*keeps_parameters*/ = false) {
  freeze_module_inplace(&module);
  return module.with_own_state();
}
inline Module freeze(const Module& module, const optional<std::vector<std::string>>& /*kept*/ = {},
                     bool /*optimize_numerics*/ = true) {
  return freeze_module(module);
}
inline Module optimize_for_inference(const Module& module,
                                     const std::vector<std::string>& /*methods*/ = {}) {
  return freeze(module);
}
inline void OptimizeFrozenGraph(std::shared_ptr<Graph>& /*graph*/,
                                bool /*optimize_numerics*/ = true) {}

// An operator's arguments and results are at the end of a stack.
template <typename... Values>
void push(Stack& stack, Values&&... values) {
  (stack.emplace_back(std::forward<Values>(values)), ...);
}
inline IValue pop(Stack& stack) {
  TORCH_CHECK(!stack.empty(), "the stack is empty");
  IValue top = std::move(stack.back());
  stack.pop_back();
  return top;
}

using Object = Module;

namespace script {
using jit::ExtraFilesMap;
using jit::Method;
using jit::Module;
using jit::NameModule;
using jit::NameTensor;
using jit::NameValue;
using jit::Object;
}  // namespace script

namespace mobile {
using jit::Method;
using jit::Module;
}  // namespace mobile

}  // namespace torch::jit

#endif  // SCONCE_RUNTIME_TORCH_METHOD_H_
