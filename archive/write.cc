#include "sconce/archive/write.h"

#include "sconce/archive/array_files.h"
#include "sconce/archive/bytes.h"
#include "sconce/archive/encoder.h"
#include "sconce/archive/names.h"
#include "sconce/archive/output_file.h"
#include "sconce/archive/zip_writer.h"
#include "sconce/devices/status.h"
#include "sconce/devices/tensor_encoding.h"

namespace sconce::archive {
namespace {

std::string_view bytes_at(const void* data, size_t size) {
  return {static_cast<const char*>(data), size};
}

// Only one storage at a time is copied to the host, and none that is there already.
absl::Status add_storage(ZipWriter& zip, std::string_view name, const SavedStorage& saved) {
  const size_t bytes = saved.numel() * element_size(saved.dtype);
  Ref<Storage> host = saved.storage;
  if (host->is_deferred() || !host->device().is_cpu()) {
    SCONCE_ASSIGN_OR_RETURN(host, Storage::allocate(host_memory(), Device::cpu(), bytes));
    SCONCE_RETURN_IF_ERROR(saved.storage->read(0, host->handle(), bytes));
  }
  return zip.add(name, bytes_at(host->handle(), bytes));
}

std::string npy_header(const Tensor& tensor) {
  constexpr size_t kAlignment = 64;
  constexpr std::string_view kVersion("\1\0", 2);
  std::string shape;
  for (const int64_t size : tensor.sizes()) shape += concat(size, ", ");
  std::string text = concat("{'descr': '", element_size(tensor.dtype()) == 1 ? '|' : '<',
                            names_of(tensor.dtype()).numpy, "', 'fortran_order': False, 'shape': (",
                            shape, "), }");
  std::string header = concat(kNpyMagic, kVersion);
  text.append(-(header.size() + 2 + text.size() + 1) % kAlignment, ' ') += '\n';
  append_number(text.size(), 2, header);
  return header + text;
}

}  // namespace

absl::Status write_checkpoint(const Value& value, std::string_view path) {
  SCONCE_ASSIGN_OR_RETURN(const EncodedValue encoded, encode(value));
  return OutputFile::write(path, [&encoded](OutputFile& file) {
    ZipWriter zip(file);
    SCONCE_RETURN_IF_ERROR(zip.add("data.pkl", encoded.pickle));
    SCONCE_RETURN_IF_ERROR(zip.add("byteorder", "little"));
    for (size_t key = 0; key < encoded.storages.size(); ++key) {
      SCONCE_RETURN_IF_ERROR(add_storage(zip, concat("data/", key), encoded.storages[key]));
    }
    SCONCE_RETURN_IF_ERROR(zip.add("version", "3\n"));
    return zip.finish();
  });
}

absl::Status write_npy(const Tensor& tensor, std::string_view path) {
  SCONCE_REQUIRE(tensor.defined() && encoding_of(tensor) == nullptr && !tensor.is_meta() &&
                     !names_of(tensor.dtype()).numpy.empty(),
                 "a .npy file cannot hold ", tensor, ". Write a .pt file instead");
  SCONCE_ASSIGN_OR_RETURN(const Tensor packed, Tensor::empty(tensor.sizes(), tensor.dtype()));
  SCONCE_RETURN_IF_ERROR(tensor.copy_to(packed.raw_data(), packed.numel(), packed.dtype()));
  return OutputFile::write(path, [&packed](OutputFile& file) {
    SCONCE_RETURN_IF_ERROR(file.append(npy_header(packed)));
    return file.append(bytes_at(packed.raw_data(), packed.storage()->size()));
  });
}

absl::Status write_text(std::string_view text, std::string_view path) {
  return OutputFile::write(path, [text](OutputFile& file) { return file.append(text); });
}

}  // namespace sconce::archive
