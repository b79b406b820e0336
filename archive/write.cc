#include "sconce/archive/write.h"

#include <algorithm>

#include "sconce/archive/arrays/array_files.h"
#include "sconce/archive/arrays/names.h"
#include "sconce/archive/bytes.h"
#include "sconce/archive/zip/zip_writer.h"
#include "sconce/devices/status.h"
#include "sconce/devices/tensors/tensor_encoding.h"

namespace sconce::archive {
namespace {

std::string_view bytes_at(const void* data, size_t size) {
  return {static_cast<const char*>(data), size};
}

// Gives the bytes of storages, one at a time. Those that are not in host memory share one buffer.
class HostBytes {
 public:
  HostBytes(std::initializer_list<const EncodedValue*> values, OutputFile& file) {
    uint64_t total = 0;
    for (const EncodedValue* value : values) {
      total += value->pickle.size();
      for (const SavedStorage& saved : value->storages) {
        total += saved.bytes();
        if (!is_on_host(saved)) largest_ = std::max(largest_, saved.storage->size());
      }
    }
    file.expect(total);
  }

  // Valid until the next call.
  absl::StatusOr<std::string_view> of(const SavedStorage& saved) {
    if (is_on_host(saved)) return bytes_at(saved.storage->handle(), saved.bytes());
    // Another thread may have parked it since the largest was found.
    if (!buffer_ || buffer_->size() < saved.storage->size()) {
      largest_ = std::max(largest_, saved.storage->size());
      SCONCE_ASSIGN_OR_RETURN(buffer_, Storage::allocate(host_memory(), Device::cpu(), largest_));
    }
    SCONCE_RETURN_IF_ERROR(saved.storage->read(0, buffer_->handle(), saved.storage->size()));
    return bytes_at(buffer_->handle(), saved.bytes());
  }

 private:
  static bool is_on_host(const SavedStorage& saved) {
    return saved.bytes() == 0 || (!saved.storage->is_deferred() &&
                                  saved.storage->device().is_cpu() && !saved.storage->is_parked());
  }

  size_t largest_ = 0;
  Ref<Storage> buffer_;
};

// Writes <stem>.pkl, and its storages under <stem>/.
absl::Status add_value(ZipWriter& zip, std::string_view stem, const EncodedValue& value,
                       HostBytes& host) {
  SCONCE_RETURN_IF_ERROR(zip.add(concat(stem, ".pkl"), value.pickle));
  for (size_t key = 0; key < value.storages.size(); ++key) {
    SCONCE_ASSIGN_OR_RETURN(const std::string_view bytes, host.of(value.storages[key]));
    SCONCE_RETURN_IF_ERROR(zip.add(concat(stem, '/', key), bytes));
  }
  return absl::OkStatus();
}

absl::Status add_folder(ZipWriter& zip, std::string_view folder,
                        const std::map<std::string, std::string>& files) {
  for (const auto& [name, bytes] : files)
    SCONCE_RETURN_IF_ERROR(zip.add(concat(folder, name), bytes));
  return absl::OkStatus();
}

absl::Status finish(ZipWriter& zip, int version) {
  constexpr int kFirstHiddenVersion = 6;
  SCONCE_RETURN_IF_ERROR(zip.add("byteorder", "little"));
  SCONCE_RETURN_IF_ERROR(
      zip.add(version < kFirstHiddenVersion ? "version" : ".data/version", concat(version, '\n')));
  return zip.finish();
}

absl::Status write_zip_checkpoint(const EncodedValue& value, OutputFile& file) {
  constexpr int kVersion = 3;
  HostBytes host({&value}, file);
  ZipWriter zip(file);
  SCONCE_RETURN_IF_ERROR(add_value(zip, "data", value, host));
  return finish(zip, kVersion);
}

// Three pickles: the magic number, the version, and facts about the writer.
absl::StatusOr<std::string> legacy_preamble() {
  constexpr int kVersion = 1001;
  Pickler magic;
  magic.put_wide_int("\x6c\xfc\x9c\x46\xf9\x20\x6a\xa8\x50\x19");
  std::string bytes = magic.finish();
  const Value sizes = Value::dict({{"short", 2}, {"int", 4}, {"long", 4}});
  const Value facts =
      Value::dict({{"protocol_version", kVersion}, {"little_endian", true}, {"type_sizes", sizes}});
  for (const Value& part : {Value(kVersion), facts}) {
    SCONCE_ASSIGN_OR_RETURN(const EncodedValue encoded, encode(part, Dialect::kLegacyCheckpoint));
    bytes += encoded.pickle;
  }
  return bytes;
}

absl::Status write_legacy_checkpoint(const EncodedValue& value, OutputFile& file) {
  HostBytes host({&value}, file);
  Pickler keys;
  keys.put(Opcode::kEmptyList);
  keys.put(Opcode::kMark);
  for (size_t key = 0; key < value.storages.size(); ++key) keys.put_text(concat(key));
  keys.put(Opcode::kAppends);
  SCONCE_ASSIGN_OR_RETURN(const std::string preamble, legacy_preamble());
  SCONCE_RETURN_IF_ERROR(file.append(concat(preamble, value.pickle, keys.finish())));
  for (const SavedStorage& saved : value.storages) {
    std::string count;
    append_number(saved.numel(), sizeof(int64_t), count);
    SCONCE_RETURN_IF_ERROR(file.append(count));
    SCONCE_ASSIGN_OR_RETURN(const std::string_view bytes, host.of(saved));
    SCONCE_RETURN_IF_ERROR(file.append(bytes));
  }
  return absl::OkStatus();
}

absl::Status check_extra_name(std::string_view name) {
  SCONCE_REQUIRE(!name.empty() && !name.ends_with('/') && name.find('\0') == std::string_view::npos,
                 "'", printable(name),
                 "' cannot name an extra file: a name is not empty, does not ",
                 "end in a slash, and holds no zero byte");
  return absl::OkStatus();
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

absl::Status write_checkpoint(const Value& value, const Destination& destination, Dialect dialect) {
  SCONCE_ASSIGN_OR_RETURN(const EncodedValue encoded, encode(value, dialect));
  return write_checkpoint(encoded, destination, dialect);
}

absl::Status write_checkpoint(const EncodedValue& encoded, const Destination& destination,
                              Dialect dialect) {
  return OutputFile::write(destination, [&](OutputFile& file) {
    return dialect == Dialect::kLegacyCheckpoint ? write_legacy_checkpoint(encoded, file)
                                                 : write_zip_checkpoint(encoded, file);
  });
}

absl::Status write_script_archive(const ScriptArchive& parts, const Destination& destination) {
  for (const auto& file : parts.extra_files) SCONCE_RETURN_IF_ERROR(check_extra_name(file.first));
  SCONCE_ASSIGN_OR_RETURN(const EncodedValue data,
                          encode(parts.root, Dialect::kScript, parts.get_state));
  SCONCE_ASSIGN_OR_RETURN(const EncodedValue constants,
                          encode(Value::tuple(parts.constants), Dialect::kScript, parts.get_state));
  return OutputFile::write(destination, [&](OutputFile& file) {
    HostBytes host({&data, &constants}, file);
    ZipWriter zip(file);
    SCONCE_RETURN_IF_ERROR(add_value(zip, "data", data, host));
    SCONCE_RETURN_IF_ERROR(add_value(zip, "constants", constants, host));
    SCONCE_RETURN_IF_ERROR(add_folder(zip, "code/", parts.sources));
    SCONCE_RETURN_IF_ERROR(add_folder(zip, "extra/", parts.extra_files));
    return finish(zip, parts.version);
  });
}

absl::Status write_npy(const Tensor& tensor, const Destination& destination) {
  SCONCE_REQUIRE(tensor.defined() && encoding_of(tensor) == nullptr && !tensor.is_meta() &&
                     !names_of(tensor.dtype()).numpy.empty(),
                 "a .npy file cannot hold ", tensor, ". Write a .pt file instead");
  SCONCE_ASSIGN_OR_RETURN(const Tensor packed, Tensor::empty(tensor.sizes(), tensor.dtype()));
  SCONCE_RETURN_IF_ERROR(tensor.copy_to(packed.raw_data(), packed.numel(), packed.dtype()));
  return OutputFile::write(destination, [&packed](OutputFile& file) {
    SCONCE_RETURN_IF_ERROR(file.append(npy_header(packed)));
    return file.append(bytes_at(packed.raw_data(), packed.storage()->size()));
  });
}

absl::Status write_text(std::string_view text, const Destination& destination) {
  return OutputFile::write(destination, [text](OutputFile& file) { return file.append(text); });
}

}  // namespace sconce::archive
