// c10::TensorOptions, and the functions that start one.
#ifndef SCONCE_RUNTIME_TORCH_OPTIONS_H_
#define SCONCE_RUNTIME_TORCH_OPTIONS_H_

#include "sconce/runtime/torch/device.h"
#include "sconce/runtime/torch/dtype.h"
#include "sconce/runtime/torch/utilities.h"

namespace c10 {

enum class Layout : int8_t { Strided, Sparse, SparseCsr, Mkldnn, SparseCsc, SparseBsr, SparseBsc };
inline constexpr Layout kStrided = Layout::Strided, kSparse = Layout::Sparse;
inline constexpr Layout kSparseCsr = Layout::SparseCsr, kSparseCsc = Layout::SparseCsc;

enum class MemoryFormat : int8_t { Contiguous, Preserve, ChannelsLast, ChannelsLast3d };

inline std::ostream& operator<<(std::ostream& out, Layout layout) {
  constexpr const char* kNames[] = {"Strided",   "Sparse",    "SparseCsr", "Mkldnn",
                                    "SparseCsc", "SparseBsr", "SparseBsc"};
  return out << kNames[static_cast<int>(layout)];
}

inline std::ostream& operator<<(std::ostream& out, MemoryFormat format) {
  constexpr const char* kNames[] = {"Contiguous", "Preserve", "ChannelsLast", "ChannelsLast3d"};
  return out << kNames[static_cast<int>(format)];
}

class TensorOptions {
 public:
  TensorOptions() = default;

  // NOLINTBEGIN(google-explicit-constructor): any one option stands for the whole.
  TensorOptions(ScalarType dtype) : dtype_(dtype) {}
  TensorOptions(caffe2::TypeMeta dtype) : dtype_(dtype.toScalarType()) {}
  TensorOptions(const Device& device) : device_(device) {}
  TensorOptions(DeviceType type, DeviceIndex index = -1) : device_(Device(type, index)) {}
  template <typename Text, typename = bridge::IfText<Text>>
  TensorOptions(const Text& device) : device_(Device(device)) {}
  TensorOptions(Layout layout) : layout_(layout) {}
  TensorOptions(MemoryFormat format) : memory_format_(format) {}
  // NOLINTEND(google-explicit-constructor)

  TensorOptions dtype(optional<ScalarType> type) const {
    return with(&TensorOptions::dtype_, type);
  }
  TensorOptions dtype(caffe2::TypeMeta type) const { return dtype(type.toScalarType()); }
  template <typename T>
  TensorOptions dtype() const {
    return dtype(bridge::dtype_of<T>());
  }
  TensorOptions device(const optional<Device>& place) const {
    return with(&TensorOptions::device_, place);
  }
  TensorOptions device(DeviceType type, DeviceIndex index) const {
    return device(Device(type, index));
  }
  TensorOptions layout(optional<Layout> kind) const { return with(&TensorOptions::layout_, kind); }
  TensorOptions requires_grad(optional<bool> on) const {
    return with(&TensorOptions::requires_grad_, on);
  }
  TensorOptions pinned_memory(optional<bool> on) const { return with(&TensorOptions::pinned_, on); }
  TensorOptions memory_format(optional<MemoryFormat> format) const {
    return with(&TensorOptions::memory_format_, format);
  }

  caffe2::TypeMeta dtype() const {
    return scalarTypeToTypeMeta(dtype_.value_or(get_default_dtype_as_scalartype()));
  }
  Device device() const { return device_.value_or(kCPU); }
  Layout layout() const { return layout_.value_or(kStrided); }
  bool requires_grad() const { return requires_grad_.value_or(false); }
  bool pinned_memory() const { return pinned_.value_or(false); }
  optional<MemoryFormat> memory_format_opt() const { return memory_format_; }
  bool has_dtype() const { return dtype_.has_value(); }
  bool has_device() const { return device_.has_value(); }
  bool has_layout() const { return layout_.has_value(); }

  friend std::ostream& operator<<(std::ostream& out, const TensorOptions& options) {
    const auto mark = [](const auto& field) { return field ? "" : " (default)"; };
    // libtorch leaves the stream printing bools as words, too.
    out << std::boolalpha << "TensorOptions(dtype=" << options.dtype() << mark(options.dtype_)
        << ", device=" << options.device() << mark(options.device_)
        << ", layout=" << options.layout() << mark(options.layout_)
        << ", requires_grad=" << options.requires_grad() << mark(options.requires_grad_)
        << ", pinned_memory=" << options.pinned_memory() << mark(options.pinned_)
        << ", memory_format=";
    return (options.memory_format_ ? out << *options.memory_format_ : out << "(nullopt)") << ")";
  }

 private:
  template <typename T>
  TensorOptions with(T TensorOptions::*field, const T& value) const {
    TensorOptions changed = *this;
    changed.*field = value;
    return changed;
  }

  optional<ScalarType> dtype_;
  optional<Device> device_;
  optional<Layout> layout_;
  optional<bool> requires_grad_;
  optional<bool> pinned_;
  optional<MemoryFormat> memory_format_;
};

inline TensorOptions dtype(ScalarType type) { return type; }
inline TensorOptions dtype(caffe2::TypeMeta type) { return type; }
template <typename T>
TensorOptions dtype() {
  return bridge::dtype_of<T>();
}
inline TensorOptions device(const Device& place) { return place; }
inline TensorOptions layout(Layout kind) { return kind; }
inline TensorOptions memory_format(MemoryFormat format) { return format; }
inline TensorOptions requires_grad(bool on = true) { return TensorOptions().requires_grad(on); }

}  // namespace c10

#endif  // SCONCE_RUNTIME_TORCH_OPTIONS_H_
