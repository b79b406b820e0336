// Loads and saves modules and values.
#ifndef SCONCE_RUNTIME_TORCH_FILES_H_
#define SCONCE_RUNTIME_TORCH_FILES_H_

#include "sconce/runtime/torch/method.h"
#include "sconce/runtime/torch/records.h"

namespace c10::bridge {

// `load` is a function of the C API, and `source` its leading arguments.
template <typename Load, typename... Source>
torch::jit::Module load_module(const optional<Device>& device, Load load, Source... source) {
  const std::unique_ptr<SconceOptions, void (*)(SconceOptions*)> options(sconce_options_new(),
                                                                         sconce_options_free);
  if (device) check(sconce_options_set_device(options.get(), device->resolved().c_str()));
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

using caffe2::serialize::FileAdapter;
using caffe2::serialize::IStreamAdapter;
using caffe2::serialize::PyTorchStreamReader;
using caffe2::serialize::ReadAdapterInterface;

inline Module load(const std::shared_ptr<ReadAdapterInterface>& source,
                   const optional<Device>& device = {}, bool /*load_debug_files*/ = true) {
  const std::string bytes = bridge::read_all(*source);
  return bridge::load_module(device, sconce_module_load_memory, bytes.data(), bytes.size());
}

// Fills in those of `files` that the archive has.
template <typename Source>
Module load(Source&& source, const optional<Device>& device, ExtraFilesMap& files,
            bool /*load_debug_files*/ = true) {
  Module module = load(std::forward<Source>(source), device);
  const bridge::Handle found(sconce_module_extra_files(module.sconce_module()));
  for (auto& [name, contents] : files) {
    if (const SconceValue* file = found.find(name)) contents = bridge::Handle::share(file).string();
  }
  return module;
}

// A mobile file holds its source, so it loads like any other.
template <typename Source>
Module _load_for_mobile(Source&& source, const optional<Device>& device = {}) {
  return load(std::forward<Source>(source), device);
}
template <typename Source>
Module _load_for_mobile(Source&& source, const optional<Device>& device, ExtraFilesMap& files) {
  return load(std::forward<Source>(source), device, files);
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

}  // namespace torch

#endif  // SCONCE_RUNTIME_TORCH_FILES_H_
