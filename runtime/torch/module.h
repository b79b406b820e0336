// torch::jit::Module.
#ifndef SCONCE_RUNTIME_TORCH_MODULE_H_
#define SCONCE_RUNTIME_TORCH_MODULE_H_

#include "sconce/runtime/torch/schema.h"
#include "sconce/runtime/torch/settings.h"

namespace c10::bridge {

// Brings one loaded program up to the process's settings. Its submodules share it.
class Follower {
 public:
  explicit Follower(int threads) : threads_(threads) {}

  int threads() const { return threads_; }

  // Calls hold the lock, because the threads can be changed only between them.
  std::shared_lock<std::shared_mutex> catch_up(SconceModule* module) {
    Settings& wanted = settings();
    if (const uint64_t seedings = wanted.seedings; seedings_.exchange(seedings) != seedings) {
      sconce_module_seed(module, wanted.next_module_seed++);
    }
    if (const int threads = wanted.threads; threads != threads_) {
      const std::lock_guard lock(mutex_);
      if (threads_.exchange(threads) != threads) check(sconce_module_set_threads(module, threads));
    }
    return std::shared_lock(mutex_);
  }

  // Programs keep references to a schema, so it lasts as long as the module.
  template <typename Make>
  const FunctionSchema& schema(const std::string& method, const Make& make) {
    const std::lock_guard lock(lent_mutex_);
    const auto known = schemas_.find(method);
    return (known != schemas_.end() ? known : schemas_.emplace(method, make()).first)->second;
  }

  void keep(std::shared_ptr<void> part) {
    const std::lock_guard lock(lent_mutex_);
    kept_.push_back(std::move(part));
  }

 private:
  std::mutex lent_mutex_;
  std::vector<std::shared_ptr<void>> kept_;
  std::map<std::string, FunctionSchema> schemas_;
  std::atomic<int> threads_;
  std::atomic<uint64_t> seedings_{0};
  std::shared_mutex mutex_;
};

// The parameters, buffers or submodules that a module had when it was asked.
template <typename T>
class Slots {
 public:
  explicit Slots(std::vector<T> items)
      : items_(std::make_shared<std::vector<T>>(std::move(items))) {}

  size_t size() const { return items_->size(); }
  T operator[](size_t index) const { return items_->at(index); }
  auto begin() const { return IndexIterator<Slots, T>(*this, 0); }
  auto end() const { return IndexIterator<Slots, T>(*this, size()); }

 private:
  std::shared_ptr<const std::vector<T>> items_;
};

inline Handle dict_of(const std::unordered_map<std::string, std::string>& files) {
  Handle dict = new_dict();
  for (const auto& [name, contents] : files) dict.set(name, Handle::text(contents).get());
  return dict;
}

inline void write(std::ostream& out, const Handle& bytes) {
  out.write(sconce_value_as_string(bytes.get()), static_cast<std::streamsize>(bytes.size()));
  TORCH_CHECK(out.flush().good(), "cannot write to the stream");
}

}  // namespace c10::bridge

namespace torch::jit {

using c10::IValue;
using c10::ListType;
using c10::TensorType;
using Stack = std::vector<IValue>;
using Kwargs = std::unordered_map<std::string, IValue>;
using ExtraFilesMap = std::unordered_map<std::string, std::string>;

template <typename T>
struct SCONCE_TORCH_TAG Named {
  std::string name;
  T value;
};

using NameModule = Named<Module>;
using NameTensor = Named<Tensor>;
using NameValue = Named<IValue>;
using module_list = bridge::Slots<Module>;
using named_module_list = bridge::Slots<NameModule>;
using parameter_list = bridge::Slots<Tensor>;
using named_parameter_list = bridge::Slots<NameTensor>;
using buffer_list = parameter_list;
using named_buffer_list = named_parameter_list;
using attribute_list = bridge::Slots<IValue>;
using named_attribute_list = bridge::Slots<NameValue>;

struct ObjectAttributeError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

class Method;

// A reference: copies are the same module.
class Module {
 public:
  Module() = default;

  IValue forward(const Stack& arguments, const Kwargs& keywords = {}) const {
    return run("forward", arguments, keywords);
  }
  // Between the module's hooks.
  IValue operator()(const Stack& arguments) const {
    const std::vector<const SconceValue*> pointers = bridge::pointers_to(arguments);
    const auto lock = begin_call();
    return IValue(
        bridge::Handle::from(sconce_module_call, get(), pointers.data(), pointers.size()));
  }
  template <typename... Arguments>
  IValue run_method(const std::string& name, const Arguments&... arguments) const {
    return run(name, {IValue(arguments)...}, {});
  }
  Method get_method(const std::string& name) const;
  optional<Method> find_method(const std::string& name) const;
  std::vector<Method> get_methods() const;

  bool hasattr(const std::string& name) const { return find_attribute(name).get() != nullptr; }
  IValue attr(const std::string& name) const {
    IValue value(find_attribute(name));
    if (value.handle().get() == nullptr) {
      throw ObjectAttributeError(
          c10::str(*type(), " does not have a field with name '", name, "'"));
    }
    SconceModule* child = nullptr;
    if (value.isObject()) sconce_status_free(sconce_module_submodule(get(), name.c_str(), &child));
    if (child != nullptr) value.contents().module = std::make_shared<Module>(child, follower_);
    return value;
  }
  IValue attr(const std::string& name, const IValue& otherwise) const {
    return hasattr(name) ? attr(name) : otherwise;
  }
  void setattr(const std::string& name, const IValue& value) const {
    bridge::check(sconce_module_set_attribute(get(), name.c_str(), value.handle().get()));
  }
  TypePtr type() const {
    return bridge::type_named(bridge::Handle(sconce_module_type(get())).string());
  }

  // In the order of the attributes, with a submodule's at its place. What is shared comes each
  // time.
  named_parameter_list named_parameters(bool recurse = true) const {
    return named<Tensor>("parameter", recurse);
  }
  named_buffer_list named_buffers(bool recurse = true) const {
    return named<Tensor>("buffer", recurse);
  }
  named_attribute_list named_attributes(bool recurse = true) const {
    return named<IValue>("", recurse);
  }
  named_module_list named_children() const { return named<Module>("module", false); }
  named_module_list named_modules() const { return named<Module>("module", true, {{"", *this}}); }
  parameter_list parameters(bool recurse = true) const {
    return unnamed(named_parameters(recurse));
  }
  buffer_list buffers(bool recurse = true) const { return unnamed(named_buffers(recurse)); }
  attribute_list attributes(bool recurse = true) const {
    return unnamed(named_attributes(recurse));
  }
  module_list children() const { return unnamed(named_children()); }
  module_list modules() const { return unnamed(named_modules()); }
  void apply(const std::function<void(Module&)>& visit) const {
    for (Module module : modules()) visit(module);
  }

  void train(bool on = true) const { sconce_module_train(get(), on); }
  void eval() const { train(false); }
  bool is_training() const { return sconce_module_is_training(get()); }

  // Moves the devices that the code names too, so only the top module can change its device.
  void to(const Device& device, bool /*non_blocking*/ = false) const {
    const Tensors tensors = state();
    const auto is_there = [&device](const Tensor& tensor) { return tensor.device() == device; };
    if (Device(bridge::Handle(sconce_module_device(get()))) == device &&
        std::all_of(tensors.begin(), tensors.end(), is_there)) {
      return;
    }
    const bridge::Handle before[] = {bridge::Handle(sconce_module_parameters(get())),
                                     bridge::Handle(sconce_module_buffers(get()))};
    bridge::check(sconce_module_to(get(), device.resolved().c_str()));
    // The tensors that the program holds stay the module's own.
    for (const bridge::Handle& by_path : before) {
      for (size_t i = 0; i < by_path.size(); ++i) {
        const Tensor held(by_path.item(i));
        held.set_data(attr(by_path.key(i).string()).toTensor());
        setattr(by_path.key(i).string(), held);
      }
    }
  }
  // Converts the floating-point parameters and buffers.
  void to(ScalarType dtype, bool /*non_blocking*/ = false) const {
    for (const Tensor& tensor : state()) {
      if (tensor.is_floating_point() && tensor.dtype() != dtype)
        tensor.set_data(tensor.data().to(dtype));
    }
  }
  void to(const Device& device, ScalarType dtype, bool /*non_blocking*/ = false) const {
    to(dtype);
    to(device);
  }

  // Shares its parameters, buffers and submodules.
  Module copy() const { return derive(sconce_module_shallow_copy); }
  Module clone() const {
    const Module other = with_own_state();
    for (const Tensor& tensor : other.state()) tensor.set_data(tensor.data().clone());
    return other;
  }
  Module deepcopy() const { return clone(); }

  void save(const std::string& path, const ExtraFilesMap& files = {}) const {
    bridge::check(sconce_module_save(get(), path.c_str(), bridge::dict_of(files).get()));
  }
  void save(std::ostream& out, const ExtraFilesMap& files = {}) const {
    bridge::write(
        out, bridge::Handle::from(sconce_module_save_memory, get(), bridge::dict_of(files).get()));
  }

  // The way to whatever else the C API offers. It lasts as long as this module.
  SconceModule* sconce_module() const { return get(); }

  // Internal.
  Module(SconceModule* owned, std::shared_ptr<bridge::Follower> follower)
      : module_(owned, sconce_module_free), follower_(std::move(follower)) {}
  Module with_own_state() const {
    return derive(sconce_module_clone);
  }  // It shares what no method writes.
  const std::shared_ptr<SconceModule>& shared() const { return module_; }
  bridge::Follower& follower() const { return *follower_; }
  IValue run(const std::string& name, const Stack& arguments, const Kwargs& keywords) const {
    const std::vector<const SconceValue*> pointers = bridge::pointers_to(arguments);
    const bridge::Handle named = keywords.empty() ? bridge::Handle() : bridge::new_dict();
    for (const auto& [keyword, value] : keywords) named.set(keyword, value.handle().get());
    const auto lock = begin_call();
    return IValue(bridge::Handle::from(sconce_module_run, get(), name.c_str(), pointers.data(),
                                       pointers.size(), named.get()));
  }

 private:
  using Tensors = bridge::Tensors;

  SconceModule* get() const {
    TORCH_CHECK(module_ != nullptr,
                "the module is empty. Assign it the result of torch::jit::load");
    return module_.get();
  }
  Module derive(SconceStatus* (*make)(const SconceModule*, SconceModule**)) const {
    SconceModule* other = nullptr;
    bridge::check(make(get(), &other));
    return {other, std::make_shared<bridge::Follower>(follower_->threads())};
  }

  bridge::Handle find_attribute(const std::string& name) const {
    SconceValue* found = nullptr;
    sconce_status_free(sconce_module_attribute(get(), name.c_str(), &found));
    return bridge::Handle(found);
  }
  std::shared_lock<std::shared_mutex> begin_call() const {
    SconceModule* const module = get();
    return follower_->catch_up(module);
  }

  // An empty `role` stands for every one.
  void collect(const std::string& prefix, std::string_view role, bool recurse,
               std::vector<NameValue>& found) const {
    const bridge::Handle fields(sconce_module_fields(get()));
    for (size_t i = 0; i < fields.size(); ++i) {
      const std::string name = fields.key(i).string();
      const IValue value = attr(name);
      if (role.empty() || role == fields.item(i).string()) found.push_back({prefix + name, value});
      if (recurse && value.isModule())
        value.toModule().collect(prefix + name + ".", role, true, found);
    }
  }

  template <typename T>
  bridge::Slots<Named<T>> named(std::string_view role, bool recurse,
                                std::vector<Named<T>> slots = {}) const {
    std::vector<NameValue> found;
    collect("", role, recurse, found);
    for (const NameValue& slot : found) {
      if constexpr (std::is_same_v<T, Module>) {
        slots.push_back({slot.name, slot.value.toModule()});
      } else {
        slots.push_back({slot.name, slot.value.to<T>()});
      }
    }
    return bridge::Slots<Named<T>>(std::move(slots));
  }

  template <typename T>
  static bridge::Slots<T> unnamed(const bridge::Slots<Named<T>>& slots) {
    std::vector<T> values;
    for (const Named<T>& slot : slots) values.push_back(slot.value);
    return bridge::Slots<T>(std::move(values));
  }

  Tensors state() const {
    Tensors tensors = bridge::tensors_in(bridge::Handle(sconce_module_parameters(get())));
    const Tensors more = bridge::tensors_in(bridge::Handle(sconce_module_buffers(get())));
    tensors.insert(tensors.end(), more.begin(), more.end());
    return tensors;
  }

  std::shared_ptr<SconceModule> module_;
  std::shared_ptr<bridge::Follower> follower_;
};

}  // namespace torch::jit

inline torch::jit::Module c10::IValue::toModule() const {
  TORCH_CHECK(isModule(), "Expected a submodule from Module::attr but got ", tagKind());
  return *contents_->module;
}

#endif  // SCONCE_RUNTIME_TORCH_MODULE_H_
