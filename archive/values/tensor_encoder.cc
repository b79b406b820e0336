#include "sconce/archive/values/tensor_encoder.h"

#include "sconce/archive/arrays/names.h"
#include "sconce/devices/status.h"
#include "sconce/devices/tensors/tensor_encoding.h"

namespace sconce::archive {

void begin_type_tag(Pickler& out) { out.begin_call("torch.jit._pickle.restore_type_tag"); }

void end_type_tag(Pickler& out, std::string_view type) {
  out.put_text(type);
  out.end_call();
}

absl::Status TensorEncoder::put_tensor(const Tensor& tensor) {
  put_function(tensor);
  SCONCE_RETURN_IF_ERROR(put_arguments(tensor));
  out_.put(Opcode::kReduce);
  return absl::OkStatus();
}

TensorEncoder::Form TensorEncoder::form_of(const Tensor& tensor) {
  if (tensor.is_sparse()) return Form::kSparse;
  if (tensor.is_meta() && dialect_ != Dialect::kScript) return Form::kWithoutStorage;
  if (is_quantized(tensor.dtype()) && (encoding_of(tensor) != nullptr || !tensor.is_meta())) {
    return Form::kQuantized;
  }
  const size_t key = key_of(tensor);
  return storages_[key].dtype == tensor.dtype() ? Form::kStrided : Form::kStridedWithDType;
}

void TensorEncoder::put_function(const Tensor& tensor) {
  constexpr std::string_view kByForm[] = {"tensor_v2", "tensor_v3", "meta_tensor_no_storage",
                                          "qtensor", "sparse_tensor"};
  out_.put_global(concat("torch._utils._rebuild_", kByForm[static_cast<size_t>(form_of(tensor))]));
}

absl::Status TensorEncoder::put_arguments(const Tensor& tensor) {
  out_.put(Opcode::kMark);
  switch (form_of(tensor)) {
    case Form::kStrided:
    case Form::kStridedWithDType:
      put_strided(tensor);
      break;
    case Form::kWithoutStorage:
      put_without_storage(tensor);
      break;
    case Form::kQuantized:
      SCONCE_RETURN_IF_ERROR(put_quantized(tensor));
      break;
    case Form::kSparse:
      SCONCE_RETURN_IF_ERROR(dialect_ == Dialect::kScript ? put_sparse_for_script(tensor)
                                                          : put_sparse(tensor));
      break;
  }
  out_.put(Opcode::kTuple);
  return absl::OkStatus();
}

// PyTorch gives a key the class that it first met, so one class serves every view of a storage.
// Where a view cannot name another dtype, each dtype gets a copy of the storage.
size_t TensorEncoder::key_of(const Tensor& tensor) {
  const DType dtype = tensor.dtype();
  const bool needs_own_class = dialect_ == Dialect::kScript || is_quantized(dtype);
  const auto [known, is_new] = keys_.try_emplace(
      {tensor.storage().get(), needs_own_class ? dtype : DType::kUInt8}, storages_.size());
  if (is_new) {
    const bool is_whole = tensor.storage()->size() % element_size(dtype) == 0;
    const bool has_class = needs_own_class || (names_of(dtype).is_classic && is_whole);
    // The legacy reader knows no untyped storage, but takes a storage of bytes for one.
    storages_.push_back({tensor.storage(), has_class ? dtype : DType::kUInt8,
                         has_class || dialect_ == Dialect::kLegacyCheckpoint});
  }
  return known->second;
}

void TensorEncoder::put_storage(const Tensor& tensor) {
  const size_t key = key_of(tensor);
  // TorchScript shares storages through the memo, not by key.
  if (const auto known = memo_of_key_.find(key); known != memo_of_key_.end()) {
    return out_.recall(known->second);
  }
  const SavedStorage& saved = storages_[key];
  out_.put(Opcode::kMark);
  out_.put_text("storage");
  out_.put_global(saved.is_typed ? concat("torch.", names_of(saved.dtype).storage, "Storage")
                                 : "torch.storage.UntypedStorage");
  out_.put_text(concat(key));
  out_.put_text(tensor.device().is_cpu() ? "cpu" : to_string(tensor.device()));  // Never cpu:0.
  out_.put_int(static_cast<int64_t>(saved.numel()));
  if (dialect_ == Dialect::kLegacyCheckpoint) out_.put(Opcode::kNone);  // It is no slice.
  out_.put(Opcode::kTuple);
  out_.put(Opcode::kPersistentId);
  memo_of_key_[key] = out_.remember();
}

// The arguments (storage, offset, sizes, strides).
void TensorEncoder::put_view(const Tensor& tensor) {
  put_storage(tensor);
  out_.put_int(tensor.storage_offset());
  out_.put_ints(tensor.sizes());
  out_.put_ints(tensor.strides());
}

void TensorEncoder::put_requires_grad(const Tensor& tensor) {
  const bool can = is_floating(tensor.dtype()) || is_complex(tensor.dtype());
  out_.put_bool(can && tensor.requires_grad());
}

void TensorEncoder::put_no_hooks() {
  out_.begin_call("collections.OrderedDict");
  out_.end_call();
}

void TensorEncoder::put_flags(const Tensor& tensor) {
  const Encoding* encoding = encoding_of(tensor);
  if (encoding == nullptr) return;
  if (dialect_ == Dialect::kScript) begin_type_tag(out_);
  out_.put(Opcode::kEmptyDict);
  out_.put(Opcode::kMark);
  for (const auto& [name, is_set] :
       {std::pair("conj", encoding->conjugate), std::pair("neg", encoding->negate)}) {
    if (!is_set) continue;
    out_.put_text(name);
    out_.put_bool(true);
  }
  out_.put(Opcode::kSetItems);
  if (dialect_ == Dialect::kScript) end_type_tag(out_, "Dict[str, bool]");
}

void TensorEncoder::put_strided(const Tensor& tensor) {
  put_view(tensor);
  put_requires_grad(tensor);
  put_no_hooks();
  if (form_of(tensor) == Form::kStridedWithDType) out_.put_global(concat("torch.", tensor.dtype()));
  put_flags(tensor);
}

void TensorEncoder::put_without_storage(const Tensor& tensor) {
  out_.put_global(concat("torch.", tensor.dtype()));
  out_.put_ints(tensor.sizes());
  out_.put_ints(tensor.strides());
  put_requires_grad(tensor);
}

absl::Status TensorEncoder::put_parts(const Tensor& tensor) {
  for (const Tensor& part : encoding_of(tensor)->parts) SCONCE_RETURN_IF_ERROR(put_tensor(part));
  return absl::OkStatus();
}

absl::Status TensorEncoder::put_quantized(const Tensor& tensor) {
  const Encoding* encoding = encoding_of(tensor);
  SCONCE_REQUIRE(encoding != nullptr, "cannot save ", tensor, ", which has no scale");
  put_view(tensor);
  out_.put(Opcode::kMark);
  if (encoding->axis < 0) {
    out_.put_global("torch.per_tensor_affine");
    out_.put_float(encoding->scale);
    out_.put_int(encoding->zero_point);
  } else {
    const bool names_floats =
        dialect_ == Dialect::kScript && is_floating(encoding->parts[1].dtype());
    out_.put_global(concat("torch.per_channel_affine", names_floats ? "_float_qparams" : ""));
    SCONCE_RETURN_IF_ERROR(put_parts(tensor));
    out_.put_int(encoding->axis);
  }
  out_.put(Opcode::kTuple);
  out_.put_bool(false);
  put_no_hooks();
  return absl::OkStatus();
}

absl::Status TensorEncoder::put_sparse(const Tensor& tensor) {
  out_.begin_call("torch.serialization._get_layout");
  out_.put_text(layout_name(tensor.layout()));
  out_.end_call();
  out_.put(Opcode::kMark);
  SCONCE_RETURN_IF_ERROR(put_parts(tensor));
  out_.begin_call("torch.Size");
  out_.put_ints(tensor.sizes());
  out_.end_call();
  if (tensor.layout() == Layout::kSparseCoo) out_.put_bool(encoding_of(tensor)->is_coalesced);
  out_.put(Opcode::kTuple);
  return absl::OkStatus();
}

absl::Status TensorEncoder::put_sparse_for_script(const Tensor& tensor) {
  SCONCE_REQUIRE(tensor.layout() == Layout::kSparseCoo || tensor.layout() == Layout::kSparseCsr,
                 "a TorchScript archive cannot hold a ", layout_name(tensor.layout()),
                 " tensor. Convert it to COO or CSR, or save it in a checkpoint");
  out_.put_int(static_cast<int>(tensor.layout()));
  out_.put_ints(tensor.sizes());
  put_requires_grad(tensor);
  SCONCE_RETURN_IF_ERROR(put_parts(tensor));
  put_no_hooks();
  return absl::OkStatus();
}

}  // namespace sconce::archive
