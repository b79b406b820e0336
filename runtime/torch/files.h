// Loads and saves modules, values and tensors.
#ifndef SCONCE_RUNTIME_TORCH_FILES_H_
#define SCONCE_RUNTIME_TORCH_FILES_H_

#include "sconce/runtime/torch/module.h"

namespace c10::bridge {

// All of it, as libtorch reads a stream from its start.
inline std::string read_all(std::istream& in) {
  TORCH_CHECK(in.rdbuf() != nullptr && !in.bad(), "cannot read from the stream");
  in.rdbuf()->pubseekpos(0, std::ios::in);
  std::ostringstream bytes;
  bytes << in.rdbuf();
  return bytes.str();
}

// `load` is a function of the C API, and `source` its leading arguments.
template <typename Load, typename... Source>
torch::jit::Module load_module(const optional<Device>& device, Load load, Source... source) {
  const std::unique_ptr<SconceOptions, void (*)(SconceOptions*)> options(sconce_options_new(),
                                                                         sconce_options_free);
  if (device) check(sconce_options_set_device(options.get(), device->str().c_str()));
  const int threads = settings().threads;
  sconce_options_set_threads(options.get(), threads);
  sconce_options_on_print(
      options.get(), [](void*, const char* line) { std::cout << line << '\n'; }, nullptr);
  sconce_options_on_warning(
      options.get(), [](void*, const char* text) { TORCH_WARN(text); }, nullptr);
  SconceModule* module = nullptr;
  check(load(source..., options.get(), &module));
  return {module, std::make_shared<Follower>(threads)};
}

}  // namespace c10::bridge

namespace torch::jit {

inline Module load(const std::string& path, const optional<Device>& device = {},
                   bool /*load_debug_files*/ = true) {
  return bridge::load_module(device, sconce_module_load, path.c_str());
}

inline Module load(std::istream& in, const optional<Device>& device = {},
                   bool /*load_debug_files*/ = true) {
  const std::string bytes = bridge::read_all(in);
  return bridge::load_module(device, sconce_module_load_memory, bytes.data(), bytes.size());
}

// Fills in those of `files` that the archive has.
template <typename Source>
Module load(Source&& source, const optional<Device>& device, ExtraFilesMap& files,
            bool /*load_debug_files*/ = true) {
  Module module = load(source, device);
  const bridge::Handle found(sconce_module_extra_files(module.sconce_module()));
  for (auto& [name, contents] : files) {
    if (const SconceValue* file = found.find(name)) contents = bridge::Handle::share(file).string();
  }
  return module;
}

// The files of Python's torch.save.
inline IValue pickle_load(const std::vector<char>& bytes) {
  TORCH_CHECK(!bytes.empty(), "pickle_load was given no bytes");
  return IValue(
      bridge::Handle::from(sconce_value_load_memory, bytes.data(), bytes.size(), nullptr));
}

inline std::vector<char> pickle_save(const IValue& value) {
  const bridge::Handle file = bridge::Handle::from(sconce_value_save_memory, value.handle().get());
  const char* bytes = sconce_value_as_string(file.get());
  return {bytes, bytes + file.size()};
}

}  // namespace torch::jit

namespace torch {

using jit::pickle_load;
using jit::pickle_save;

// libtorch's own files of tensors: archives whose attributes are named "0", "1" and so on.

template <typename Target>
void save(const std::vector<Tensor>& tensors, Target&& target) {
  const bridge::Handle entries = bridge::new_dict();
  for (size_t i = 0; i < tensors.size(); ++i)
    entries.set(std::to_string(i), tensors[i].handle().get());
  if constexpr (std::is_convertible_v<Target&, std::ostream&>) {
    bridge::write(target, bridge::Handle::from(sconce_archive_save_memory, entries.get()));
  } else {
    bridge::check(sconce_archive_save(entries.get(), std::string(target).c_str()));
  }
}

template <typename Target>
void save(const Tensor& tensor, Target&& target) {
  save(std::vector<Tensor>{tensor}, target);
}

template <typename Source>
void load(std::vector<Tensor>& tensors, Source&& source, const optional<Device>& device = {}) {
  const jit::Module archive = jit::load(source, device);
  for (size_t i = 0; archive.hasattr(std::to_string(i)); ++i) {
    tensors.push_back(archive.attr(std::to_string(i)).toTensor());
  }
}

template <typename Source>
void load(Tensor& tensor, Source&& source, const optional<Device>& device = {}) {
  const Tensor read = jit::load(source, device).attr("0").toTensor();
  if (tensor.defined()) {
    tensor.set_data(read);
  } else {
    tensor = read;
  }
}

}  // namespace torch

#endif  // SCONCE_RUNTIME_TORCH_FILES_H_
