// Describes a launch in the plug-in interface's terms.
#ifndef SCONCE_DEVICES_PLUGIN_OPERATION_H_
#define SCONCE_DEVICES_PLUGIN_OPERATION_H_

#include <memory>
#include <vector>

#include "sconce/devices/launch.h"
#include "sconce/devices/plugin/sconce_plugin.h"

namespace sconce::plugin {

// It points into the launch's parameters and tensors, which must outlive it.
class Operation {
 public:
  // Without `has_blocks` no handle is taken, so a storage that is blank stays so.
  Operation(const Launch& launch, int minor_version, bool has_blocks = true);

  // Null if that version of the interface cannot express it.
  const SconceOperation* get() const { return operation_; }

 private:
  // Gives it its struct_size, and keeps it for as long as this lives.
  template <typename Struct>
  Struct* keep(Struct value);
  template <typename T>
  T* keep_array(size_t count);

  SconceTensor* describe(Tensors tensors, size_t i);  // Null if it is absent.
  SconceTensor* input(size_t i) { return describe(launch_.inputs, i); }
  SconceTensor* output(size_t i = 0) { return describe(launch_.outputs, i); }

  template <typename Arguments>
  void offer(SconceOperationKind kind, Arguments arguments);
  void offer_formula(int minor_version);
  void offer_first_kinds(int minor_version);
  void offer_array_kinds();
  void offer_layer_kinds();
  void offer_image_kinds();

  const Launch launch_;
  const bool has_blocks_;
  std::vector<std::shared_ptr<void>> kept_;
  const SconceOperation* operation_ = nullptr;
};

}  // namespace sconce::plugin

#endif  // SCONCE_DEVICES_PLUGIN_OPERATION_H_
