#include "sconce/archive/encoder.h"

#include <algorithm>
#include <bit>
#include <map>
#include <utility>

#include "sconce/archive/bytes.h"
#include "sconce/archive/names.h"
#include "sconce/archive/pickle_opcodes.h"
#include "sconce/devices/status.h"
#include "sconce/devices/tensor_encoding.h"
#include "sconce/ir/containers.h"

namespace sconce::archive {
namespace {

// As Python's unpickler judges it, which lets surrogates pass.
bool is_utf8(std::string_view text) {
  constexpr uint32_t kLeast[] = {0, 0, 0x80, 0x800, 0x10000};
  for (size_t i = 0; i < text.size();) {
    const auto lead = static_cast<uint8_t>(text[i++]);
    const int length = std::countl_one(lead);
    if (length == 0) continue;
    if (length == 1 || length > 4) return false;
    uint32_t code_point = lead & (0x7f >> length);
    for (int k = 1; k < length; ++k, ++i) {
      if (i == text.size() || (text[i] & 0xc0) != 0x80) return false;
      code_point = code_point << 6 | (text[i] & 0x3f);
    }
    if (code_point < kLeast[length] || code_point > 0x10ffff) return false;
  }
  return true;
}

// Writes the opcodes of protocol 2. A call is begin_call(), its arguments, and end_call().
class Pickler {
 public:
  Pickler() { put(Opcode::kProtocol, 2, 1); }

  std::string finish() {
    put(Opcode::kStop);
    return std::move(bytes_);
  }

  void put(Opcode opcode, uint64_t operand = 0, size_t width = 0) {
    bytes_ += static_cast<char>(opcode);
    append_number(operand, width, bytes_);
  }

  void put_bool(bool value) { put(value ? Opcode::kTrue : Opcode::kFalse); }

  void put_int(int64_t value) {
    if (value == static_cast<uint8_t>(value)) return put(Opcode::kInt1, value, 1);
    if (value == static_cast<int32_t>(value)) return put(Opcode::kInt4, value, 4);
    put(Opcode::kLong1, sizeof(value), 1);
    append_number(value, sizeof(value), bytes_);
  }

  void put_ints(Ints values) {
    put(Opcode::kMark);
    for (const int64_t value : values) put_int(value);
    put(Opcode::kTuple);
  }

  void put_float(double value) {
    put(Opcode::kFloat, __builtin_bswap64(std::bit_cast<uint64_t>(value)), sizeof(value));
  }

  void put_text(std::string_view text) {
    put(Opcode::kText4, text.size(), 4);
    bytes_ += text;
  }

  void put_global(std::string_view name) {
    const auto [known, is_new] = globals_.try_emplace(std::string(name));
    if (!is_new) return recall(known->second);
    const size_t dot = name.rfind('.');
    put(Opcode::kGlobal);
    bytes_ += concat(name.substr(0, dot), '\n', name.substr(dot + 1), '\n');
    known->second = remember();
  }

  void begin_call(std::string_view name) {
    put_global(name);
    put(Opcode::kMark);
  }

  void end_call() {
    put(Opcode::kTuple);
    put(Opcode::kReduce);
  }

  // Keeps the value that was written last.
  uint32_t remember() {
    put(Opcode::kPut4, memo_size_, 4);
    return memo_size_++;
  }
  void recall(uint32_t index) { put(Opcode::kGet4, index, 4); }

 private:
  std::string bytes_;
  std::map<std::string, uint32_t> globals_;
  uint32_t memo_size_ = 0;
};

class Encoder {
 public:
  absl::StatusOr<EncodedValue> run(const Value& value) {
    SCONCE_RETURN_IF_ERROR(put_value(value, 0));
    return EncodedValue{out_.finish(), std::move(storages_)};
  }

 private:
  absl::Status put_value(const Value& value, int depth) {
    SCONCE_REQUIRE(depth < ir::kMaxValueDepth, "cannot save a value that contains itself or is ",
                   "nested more than ", ir::kMaxValueDepth, " deep");
    const bool is_shareable =
        value.is_tensor() || value.is_list() || value.is_tuple() || value.is_dict();
    if (!is_shareable) return put_new(value, depth);
    const void* identity = value.is_tensor() ? value.as_tensor().impl() : value.identity();
    if (const auto known = memo_.find(identity); known != memo_.end()) {
      out_.recall(known->second);
      return absl::OkStatus();
    }
    SCONCE_RETURN_IF_ERROR(put_new(value, depth));
    memo_[identity] = out_.remember();
    return absl::OkStatus();
  }

  absl::Status put_new(const Value& value, int depth) {
    using enum Value::Kind;
    switch (value.kind()) {
      case kNone:
        out_.put(Opcode::kNone);
        break;
      case kBool:
        out_.put_bool(value.as_bool());
        break;
      case kInt:
        out_.put_int(value.as_int());
        break;
      case kFloat:
        out_.put_float(value.as_float());
        break;
      case kComplex:
        put_complex(value.as_scalar());
        break;
      case kDevice:
        put_device(value.as_device());
        break;
      case kString:
        return put_string(value.as_string());
      case kTensor:
        return put_tensor(value.as_tensor());
      case kList:
      case kTuple:
        return put_sequence(value, depth);
      case kDict:
        return put_dict(value, depth);
      case kEnum:
        return put_value(value.as_enum()->value, depth + 1);
      case kObject:
        return invalid_argument("cannot save an object of ", value.as_object()->type->name,
                                ": a checkpoint holds no code. Save its attributes instead");
      case kFuture:
        return invalid_argument("cannot save a future. Wait for it and save its result");
    }
    return absl::OkStatus();
  }

  void put_complex(Scalar number) {
    out_.begin_call("builtins.complex");
    out_.put_float(number.to_double());
    out_.put_float(number.imag());
    out_.end_call();
  }

  void put_device(Device device) {
    out_.begin_call("torch.device");
    out_.put_text(device.type());
    if (device.has_index()) out_.put_int(device.index());
    out_.end_call();
  }

  // A string that is not UTF-8 can only be bytes to Python.
  absl::Status put_string(std::string_view text) {
    SCONCE_REQUIRE(text.size() <= INT32_MAX, "cannot save a string of more than 2 GiB");
    if (is_utf8(text)) {
      out_.put_text(text);
      return absl::OkStatus();
    }
    std::string code_points;
    for (const char byte : text) append_utf8(static_cast<uint8_t>(byte), code_points);
    out_.begin_call("_codecs.encode");
    out_.put_text(code_points);
    out_.put_text("latin1");
    out_.end_call();
    return absl::OkStatus();
  }

  absl::Status put_sequence(const Value& value, int depth) {
    if (value.is_list()) out_.put(Opcode::kEmptyList);
    out_.put(Opcode::kMark);
    for (const Value& item : value.items()) SCONCE_RETURN_IF_ERROR(put_value(item, depth + 1));
    out_.put(value.is_list() ? Opcode::kAppends : Opcode::kTuple);
    return absl::OkStatus();
  }

  absl::Status put_dict(const Value& value, int depth) {
    out_.put(Opcode::kEmptyDict);
    out_.put(Opcode::kMark);
    for (const auto& [key, item] : value.entries()) {
      SCONCE_REQUIRE(!key.is_list() && !key.is_dict(), "cannot save a list or dict as a key");
      SCONCE_RETURN_IF_ERROR(put_value(key, depth + 1));
      SCONCE_RETURN_IF_ERROR(put_value(item, depth + 1));
    }
    out_.put(Opcode::kSetItems);
    return absl::OkStatus();
  }

  absl::Status put_tensor(const Tensor& tensor) {
    if (tensor.is_sparse()) return put_sparse(tensor);
    if (is_quantized(tensor.dtype())) return put_quantized(tensor);
    if (tensor.is_meta()) {
      put_meta(tensor);
    } else {
      put_strided(tensor);
    }
    return absl::OkStatus();
  }

  void put_dtype(DType dtype) { out_.put_global(concat("torch.", dtype)); }

  void put_requires_grad(const Tensor& tensor) {
    const bool can = is_floating(tensor.dtype()) || is_complex(tensor.dtype());
    out_.put_bool(can && tensor.requires_grad());
  }

  void put_no_hooks() {
    out_.begin_call("collections.OrderedDict");
    out_.end_call();
  }

  // PyTorch gives a key the class that it first met, so one class serves every view of a storage.
  // A quantized tensor cannot name another dtype, and shares only with its own kind.
  size_t key_of(const Tensor& tensor) {
    const DType dtype = tensor.dtype();
    const auto [known, is_new] = keys_.try_emplace(
        {tensor.storage().get(), is_quantized(dtype) ? dtype : DType::kUInt8}, storages_.size());
    if (is_new) {
      const bool is_whole = tensor.storage()->size() % element_size(dtype) == 0;
      const bool is_typed = is_quantized(dtype) || (names_of(dtype).is_classic && is_whole);
      storages_.push_back({tensor.storage(), is_typed ? dtype : DType::kUInt8, is_typed});
    }
    return known->second;
  }

  // The arguments (storage, offset, sizes, strides).
  void put_view(const Tensor& tensor) {
    const size_t key = key_of(tensor);
    const SavedStorage& saved = storages_[key];
    out_.put(Opcode::kMark);
    out_.put_text("storage");
    out_.put_global(saved.is_typed ? concat("torch.", names_of(saved.dtype).storage, "Storage")
                                   : "torch.storage.UntypedStorage");
    out_.put_text(concat(key));
    out_.put_text(to_string(tensor.device()));
    out_.put_int(static_cast<int64_t>(saved.numel()));
    out_.put(Opcode::kTuple);
    out_.put(Opcode::kPersistentId);
    out_.put_int(tensor.storage_offset());
    out_.put_ints(tensor.sizes());
    out_.put_ints(tensor.strides());
  }

  void put_flag(std::string_view name, bool is_set) {
    if (!is_set) return;
    out_.put_text(name);
    out_.put_bool(true);
    out_.put(Opcode::kSetItem);
  }

  void put_strided(const Tensor& tensor) {
    const size_t key = key_of(tensor);
    const bool names_dtype = storages_[key].dtype != tensor.dtype();
    out_.begin_call(concat("torch._utils._rebuild_tensor_v", names_dtype ? 3 : 2));
    put_view(tensor);
    put_requires_grad(tensor);
    put_no_hooks();
    if (names_dtype) put_dtype(tensor.dtype());
    if (const Encoding* encoding = encoding_of(tensor)) {
      out_.put(Opcode::kEmptyDict);
      put_flag("conj", encoding->conjugate);
      put_flag("neg", encoding->negate);
    }
    out_.end_call();
  }

  void put_meta(const Tensor& tensor) {
    out_.begin_call("torch._utils._rebuild_meta_tensor_no_storage");
    put_dtype(tensor.dtype());
    out_.put_ints(tensor.sizes());
    out_.put_ints(tensor.strides());
    put_requires_grad(tensor);
    out_.end_call();
  }

  absl::Status put_parts(const Encoding& encoding) {
    for (const Tensor& part : encoding.parts) SCONCE_RETURN_IF_ERROR(put_value(part, 0));
    return absl::OkStatus();
  }

  absl::Status put_quantized(const Tensor& tensor) {
    const Encoding* encoding = encoding_of(tensor);
    if (tensor.is_meta()) {
      put_meta(tensor);
      return absl::OkStatus();
    }
    SCONCE_REQUIRE(encoding != nullptr, "cannot save ", tensor, ", which has no scale");
    out_.begin_call("torch._utils._rebuild_qtensor");
    put_view(tensor);
    out_.put(Opcode::kMark);
    if (encoding->axis < 0) {
      out_.put_global("torch.per_tensor_affine");
      out_.put_float(encoding->scale);
      out_.put_int(encoding->zero_point);
    } else {
      out_.put_global("torch.per_channel_affine");
      SCONCE_RETURN_IF_ERROR(put_parts(*encoding));
      out_.put_int(encoding->axis);
    }
    out_.put(Opcode::kTuple);
    out_.put_bool(false);
    put_no_hooks();
    out_.end_call();
    return absl::OkStatus();
  }

  absl::Status put_sparse(const Tensor& tensor) {
    const Encoding& encoding = *encoding_of(tensor);
    out_.begin_call("torch._utils._rebuild_sparse_tensor");
    out_.begin_call("torch.serialization._get_layout");
    out_.put_text(layout_name(tensor.layout()));
    out_.end_call();
    out_.put(Opcode::kMark);
    SCONCE_RETURN_IF_ERROR(put_parts(encoding));
    out_.begin_call("torch.Size");
    out_.put_ints(tensor.sizes());
    out_.end_call();
    if (tensor.layout() == Layout::kSparseCoo) out_.put_bool(encoding.is_coalesced);
    out_.put(Opcode::kTuple);
    out_.end_call();
    return absl::OkStatus();
  }

  Pickler out_;
  std::map<const void*, uint32_t> memo_;
  std::map<std::pair<const Storage*, DType>, size_t> keys_;
  std::vector<SavedStorage> storages_;
};

}  // namespace

absl::StatusOr<EncodedValue> encode(const Value& value) { return Encoder().run(value); }

}  // namespace sconce::archive
