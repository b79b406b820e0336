// Named values in the files of libtorch's torch::save, torch::load and torch::serialize.
#ifndef SCONCE_RUNTIME_SAVING_ARCHIVES_H_
#define SCONCE_RUNTIME_SAVING_ARCHIVES_H_

#include <iosfwd>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "sconce/ir/value.h"

namespace sconce {

// Holds references, so a tensor or container is saved as it is when save_to is called. Writing a
// key again replaces its entry.
class OutputArchive {
 public:
  void write(std::string_view key, const Tensor& tensor, bool is_buffer = false);
  void write(std::string_view key, const Value& value);
  void write(std::string_view key, const OutputArchive& nested);  // With the keys it has now.

  // A failure leaves whatever was at `path` as it was. Returns InvalidArgument for a value whose
  // type a model defines, such as an object or a named tuple.
  absl::Status save_to(std::string_view path) const;
  absl::Status save_to(std::ostream& stream) const;

 private:
  struct Entry;
  class ModuleBuilder;

  void put(Entry entry);

  std::vector<std::shared_ptr<const Entry>> entries_;  // A later one hides an earlier.
};

// Reads from any TorchScript archive the attributes of its top module.
class InputArchive {
 public:
  // Tensors go to `device`, or else where they were saved. The errors are those of jit_load.
  absl::Status load_from(std::string_view path, std::optional<Device> device = std::nullopt);
  absl::Status load_from(std::istream& stream, std::optional<Device> device = std::nullopt);

  std::vector<std::string> keys() const;

  // Each returns NotFound for an unknown key, InvalidArgument for an entry of another kind, and
  // then changes nothing. A defined `tensor` stays the same tensor to all that refer to it, and
  // takes the data, shape and device of the one that was read.
  absl::Status read(std::string_view key, Tensor& tensor) const;
  absl::Status read(std::string_view key, Value& value) const;
  absl::Status read(std::string_view key, InputArchive& nested) const;

 private:
  Value module_;
};

}  // namespace sconce

#endif  // SCONCE_RUNTIME_SAVING_ARCHIVES_H_
