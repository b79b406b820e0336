// Pickles tensors as descriptions of views, and lists the storages that they refer to.
#ifndef SCONCE_ARCHIVE_VALUES_TENSOR_ENCODER_H_
#define SCONCE_ARCHIVE_VALUES_TENSOR_ENCODER_H_

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "sconce/archive/pickle/pickler.h"
#include "sconce/devices/tensor.h"

namespace sconce::archive {

enum class Dialect : uint8_t {
  kZipCheckpoint,
  kLegacyCheckpoint,
  kScript,
};

struct SavedStorage {
  Ref<Storage> storage;
  DType dtype;  // That of its storage class; uint8 for an untyped storage.
  bool is_typed;

  size_t numel() const { return storage->size() / element_size(dtype); }
  size_t bytes() const { return storage->device().is_meta() ? 0 : numel() * element_size(dtype); }
};

struct EncodedValue {
  std::string pickle;
  std::vector<SavedStorage> storages;  // The key of each is its position.
};

// Reads no tensor's bytes.
class TensorEncoder {
 public:
  TensorEncoder(Pickler& out, Dialect dialect) : out_(out), dialect_(dialect) {}

  EncodedValue finish() { return {out_.finish(), std::move(storages_)}; }

  absl::Status put_tensor(const Tensor& tensor);

  // The two halves of that call: the function that rebuilds the tensor, and its arguments' tuple.
  void put_function(const Tensor& tensor);
  absl::Status put_arguments(const Tensor& tensor);

  // The storage by itself, with the class that suits the tensor's dtype.
  void put_storage(const Tensor& tensor);

 private:
  enum class Form : uint8_t { kStrided, kStridedWithDType, kWithoutStorage, kQuantized, kSparse };

  Form form_of(const Tensor& tensor);
  size_t key_of(const Tensor& tensor);
  void put_view(const Tensor& tensor);
  void put_requires_grad(const Tensor& tensor);
  void put_no_hooks();
  void put_flags(const Tensor& tensor);
  void put_strided(const Tensor& tensor);
  void put_without_storage(const Tensor& tensor);
  absl::Status put_parts(const Tensor& tensor);
  absl::Status put_quantized(const Tensor& tensor);
  absl::Status put_sparse(const Tensor& tensor);
  absl::Status put_sparse_for_script(const Tensor& tensor);

  Pickler& out_;
  Dialect dialect_;
  std::map<std::pair<const Storage*, DType>, size_t> keys_;
  std::map<size_t, uint32_t> memo_of_key_;
  std::vector<SavedStorage> storages_;
};

// TorchScript needs the type of a list or dict: these go before and after one.
void begin_type_tag(Pickler& out);
void end_type_tag(Pickler& out, std::string_view type);

}  // namespace sconce::archive

#endif  // SCONCE_ARCHIVE_VALUES_TENSOR_ENCODER_H_
