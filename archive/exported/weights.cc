#include "sconce/archive/exported/weights.h"

#include "sconce/archive/arrays/deferred.h"
#include "sconce/archive/bytes.h"
#include "sconce/archive/exported/fields.h"
#include "sconce/archive/read.h"
#include "sconce/devices/status.h"

namespace sconce::archive::exported {
namespace {

absl::StatusOr<Shape> numbers_in(const Value& list) {
  Shape numbers;
  for (const Value& item : list.items()) {
    const Value& number = member(item, "as_int");
    if (!number.is_int() || numbers.size() == kMaxRank) return damaged("its shape is not fixed");
    numbers.push_back(number.as_int());
  }
  return numbers;
}

class WeightReader {
 public:
  WeightReader(ZipReader& zip, const Limits& limits) : zip_(zip), limits_(limits) {}

  Weights weights;

  // A torch.save file of a dict. It may be empty or absent.
  absl::Status add_pickled(std::string_view name) {
    const Record* record = zip_.find(name);
    if (record == nullptr || record->size == 0) return absl::OkStatus();
    SCONCE_ASSIGN_OR_RETURN(const auto file, zip_.open_inner_file(name));
    SCONCE_ASSIGN_OR_RETURN(const Value tensors, read_value(file, zip_.limits_for(name, limits_)));
    for (const auto& [key, tensor] : tensors.entries())
      weights.emplace(key.as_string(), tensor.as_tensor());
    return absl::OkStatus();
  }

  // `kind` is "weights" or "constants".
  absl::Status add_folder(std::string_view model, std::string_view kind) {
    const std::string folder = concat("data/", kind, '/');
    const std::string index = concat(folder, model, '_', kind, "_config.json");
    if (zip_.find(index) == nullptr) return add_pickled(concat(folder, model, ".pt"));
    SCONCE_ASSIGN_OR_RETURN(const Value json, read_json_record(zip_, index, limits_));
    SCONCE_ASSIGN_OR_RETURN(is_big_endian_, zip_.is_big_endian());
    for (const auto& [name, entry] : member(json, "config").entries()) {
      const std::string path = concat(folder, member(entry, "path_name").as_string());
      const absl::StatusOr<Tensor> tensor = view_raw(path, entry);
      if (!tensor.ok()) return annotate(tensor.status(), concat(printable(name.as_string()), ": "));
      weights.emplace(name.as_string(), *tensor);
    }
    return absl::OkStatus();
  }

 private:
  absl::StatusOr<Tensor> view_raw(const std::string& path, const Value& entry) {
    constexpr int kStrided = 7;
    const Value& meta = member(entry, "tensor_meta");
    if (member(entry, "use_pickle").as_bool() || member(meta, "layout").as_int() != kStrided) {
      return unimplemented(
          "it is a tensor subclass, a sparse tensor or a custom object. Export the model with "
          "plain tensors");
    }
    SCONCE_ASSIGN_OR_RETURN(const DType dtype, dtype_in(member(meta, "dtype")));
    SCONCE_ASSIGN_OR_RETURN(const Device device, device_in(member(meta, "device")));
    SCONCE_ASSIGN_OR_RETURN(const Shape sizes, numbers_in(member(meta, "sizes")));
    SCONCE_ASSIGN_OR_RETURN(const Shape strides, numbers_in(member(meta, "strides")));
    const int64_t offset = member(meta, "storage_offset", "as_int").as_int();
    SCONCE_ASSIGN_OR_RETURN(Record record, zip_.get(path));
    // An export on meta, or with fake tensors, saves no bytes.
    const bool is_hollow =
        device.is_meta() || (record.size == 0 && std::ranges::count(sizes, 0) == 0);
    Ref<Storage>& storage = storages_[path];  // Tied weights name one record.
    if (!storage && !is_hollow) {
      storage = storage_of_record(std::move(record), device);
      if (is_big_endian_) storage = swap_bytes(storage, dtype);
    }
    SCONCE_ASSIGN_OR_RETURN(const Tensor tensor,
                            is_hollow ? on_meta(sizes, dtype)
                                      : Tensor::view_of(storage, dtype, sizes, strides, offset));
    tensor.impl()->requires_grad = member(meta, "requires_grad").as_bool();
    return tensor;
  }

  static absl::StatusOr<Tensor> on_meta(Ints sizes, DType dtype) {
    size_t bytes = element_size(dtype);
    for (const int64_t size : sizes) {
      if (size < 0 || __builtin_mul_overflow(bytes, size, &bytes))
        return damaged("its shape is impossible");
    }
    return view_whole(Storage::meta(bytes), dtype, sizes);
  }

  ZipReader& zip_;
  const Limits& limits_;
  std::map<std::string, Ref<Storage>> storages_;
  bool is_big_endian_ = false;
};

}  // namespace

absl::StatusOr<Weights> read_weights(ZipReader& zip, std::string_view model, const Limits& limits) {
  WeightReader reader(zip, limits);
  if (model.empty()) {
    SCONCE_RETURN_IF_ERROR(reader.add_pickled("serialized_state_dict.pt"));
    SCONCE_RETURN_IF_ERROR(reader.add_pickled("serialized_constants.pt"));
  } else {
    SCONCE_RETURN_IF_ERROR(reader.add_folder(model, "weights"));
    SCONCE_RETURN_IF_ERROR(reader.add_folder(model, "constants"));
  }
  return std::move(reader.weights);
}

absl::StatusOr<Value> read_json_record(ZipReader& zip, std::string_view name,
                                       const Limits& limits) {
  SCONCE_ASSIGN_OR_RETURN(const std::string text, zip.read(name));
  absl::StatusOr<Value> json = parse_json(text, zip.limits_for(name, limits));
  if (!absl::IsInvalidArgument(json.status())) return json;
  return damaged(concat(printable(name), ": ", json.status().message()));
}

}  // namespace sconce::archive::exported
