// libtorch's own files, which are archives whose attributes are the entries.
#ifndef SCONCE_RUNTIME_TORCH_SERIALIZE_H_
#define SCONCE_RUNTIME_TORCH_SERIALIZE_H_

#include "sconce/runtime/torch/autograd.h"
#include "sconce/runtime/torch/files.h"

namespace torch::serialize {

// It holds references, so a tensor is saved as it is when save_to is called.
class SCONCE_TORCH_TAG OutputArchive {
 public:
  OutputArchive() = default;
  explicit OutputArchive(std::nullptr_t) {}

  std::nullptr_t compilation_unit() const { return nullptr; }

  void write(const std::string& key, const IValue& value) { put(key, value, "attribute"); }
  void write(const std::string& key, const Tensor& tensor, bool is_buffer = false) {
    put(key, tensor, is_buffer ? "buffer" : "parameter");
  }
  void write(const std::string& key, const OutputArchive& nested) {
    put(key, IValue(nested.entries_), "module");
  }

  void save_to(const std::string& path) const {
    bridge::check(sconce_archive_save(entries_.get(), path.c_str()));
  }
  void save_to(std::ostream& out) const { bridge::write(out, bytes()); }
  void save_to(const std::function<size_t(const void*, size_t)>& sink) const {
    const bridge::Handle file = bytes();
    TORCH_CHECK(sink(sconce_value_as_string(file.get()), file.size()) == file.size(),
                "cannot write the archive");
  }

 private:
  bridge::Handle bytes() const {
    return bridge::Handle::from(sconce_archive_save_memory, entries_.get());
  }
  void put(const std::string& key, const IValue& value, const char* role) {
    entries_.append(ivalue::Tuple::create(key, value, role)->handle().get());
  }

  bridge::Handle entries_ = bridge::new_list();
};

class SCONCE_TORCH_TAG InputArchive {
 public:
  void load_from(const std::string& path, const optional<Device>& device = {}) {
    module_ = jit::load(path, device);
  }
  void load_from(std::istream& in, const optional<Device>& device = {}) {
    module_ = jit::load(in, device);
  }
  void load_from(const char* bytes, size_t size, const optional<Device>& device = {}) {
    module_ = bridge::load_module(device, sconce_module_load_memory, bytes, size);
  }

  std::vector<std::string> keys() const {
    std::vector<std::string> names;
    for (const jit::NameValue& entry : module_.named_attributes(false)) names.push_back(entry.name);
    return names;
  }

  bool try_read(const std::string& key, IValue& value) const {
    const bool is_there = module_.hasattr(key);
    if (is_there) value = module_.attr(key);
    return is_there;
  }
  // A defined `tensor` stays the same tensor, and takes the data and the device of the saved one.
  bool try_read(const std::string& key, Tensor& tensor, bool /*is_buffer*/ = false) const {
    IValue value;
    if (!try_read(key, value) || !value.isTensor()) return false;
    if (!tensor.defined()) tensor = value.toTensor();
    if (!tensor.is_same(value.toTensor())) tensor.set_data(value.toTensor());
    return true;
  }
  bool try_read(const std::string& key, InputArchive& nested) const {
    IValue value;
    if (!try_read(key, value) || !value.isModule()) return false;
    nested.module_ = value.toModule();
    return true;
  }

  template <typename Target, typename... Flags>
  void read(const std::string& key, Target& target, Flags... flags) const {
    TORCH_CHECK(try_read(key, target, flags...), "the archive has no such entry as '", key,
                "'. It has: ", Join(", ", keys()));
  }

 private:
  jit::Module module_;
};

inline OutputArchive& operator<<(OutputArchive& archive, const Tensor& tensor) {
  archive.write("0", tensor);
  return archive;
}

inline InputArchive& operator>>(InputArchive& archive, Tensor& tensor) {
  archive.read("0", tensor);
  return archive;
}

}  // namespace torch::serialize

namespace torch {

// `target` is a path, a stream, or a function that takes bytes.
template <typename Value, typename Target>
void save(const Value& value, Target&& target) {
  serialize::OutputArchive archive;
  archive << value;
  archive.save_to(target);
}

template <typename Target>
void save(const std::vector<Tensor>& tensors, Target&& target) {
  serialize::OutputArchive archive;
  for (size_t i = 0; i < tensors.size(); ++i) archive.write(std::to_string(i), tensors[i]);
  archive.save_to(target);
}

// `source` is what InputArchive::load_from takes.
template <typename Value, typename... Source>
void load(Value& value, Source&&... source) {
  serialize::InputArchive archive;
  archive.load_from(std::forward<Source>(source)...);
  if constexpr (std::is_same_v<Value, std::vector<Tensor>>) {
    IValue item;
    for (size_t i = 0; archive.try_read(std::to_string(i), item); ++i)
      value.push_back(item.toTensor());
  } else {
    archive >> value;
  }
}

}  // namespace torch

#endif  // SCONCE_RUNTIME_TORCH_SERIALIZE_H_
