#include "sconce/devices/tensors/tensor_encoding.h"

#include "sconce/devices/status.h"
#include "sconce/devices/tensors/tracking.h"

namespace sconce {
namespace {

bool is_plain(const Tensor& tensor) { return tensor.defined() && encoding_of(tensor) == nullptr; }

bool is_index(const Tensor& tensor) {
  return tensor.dtype() == DType::kInt64 || tensor.dtype() == DType::kInt32;
}

absl::Status check_coo(Ints sizes, const Tensor& indices, const Tensor& values) {
  const bool fit = indices.dim() == 2 && indices.dtype() == DType::kInt64 && values.dim() >= 1 &&
                   indices.size(1) == values.size(0) &&
                   indices.size(0) + values.dim() - 1 == std::ssize(sizes) &&
                   values.sizes().subspan(1) == sizes.subspan(indices.size(0));
  SCONCE_REQUIRE(fit, "indices ", indices, " and values ", values,
                 " do not make a sparse tensor of shape ", sizes);
  return absl::OkStatus();
}

absl::Status check_compressed(Layout layout, Ints sizes, const std::vector<Tensor>& parts) {
  const Tensor& compressed = parts[0];
  const Tensor& plain = parts[1];
  const Tensor& values = parts[2];
  const int64_t batch = compressed.dim() - 1;
  const int64_t block = layout == Layout::kSparseBsr || layout == Layout::kSparseBsc ? 2 : 0;
  bool fit = batch >= 0 && plain.dim() == batch + 1 && is_index(compressed) &&
             plain.dtype() == compressed.dtype() && values.dim() > batch + block &&
             values.dim() - block + 1 == std::ssize(sizes) && values.size(batch) == plain.size(-1);
  if (fit) {
    const int64_t side = layout == Layout::kSparseCsr || layout == Layout::kSparseBsr ? 0 : 1;
    const int64_t lines = block > 0 ? values.size(batch + 1 + side) : 1;
    fit = lines > 0 && sizes[batch + side] / lines == compressed.size(-1) - 1;
  }
  SCONCE_REQUIRE(fit, "indices ", compressed, " and ", plain, " and values ", values,
                 " do not make a sparse tensor of shape ", sizes);
  return absl::OkStatus();
}

}  // namespace

const Encoding* encoding_of(const Tensor& tensor) {
  return static_cast<const Encoding*>(tensor.impl()->encoding.get());
}

Tensor alias_of(const Tensor& tensor) {
  Tensor alias = detached(tensor);
  alias.impl()->requires_grad = tensor.impl()->requires_grad;
  if (tensor.impl()->tracking == Tracking::kLeaf) alias.impl()->tracking = Tracking::kLeaf;
  return alias;
}

void rebind(const Tensor& tensor, const Tensor& other) {
  internal::TensorImpl& to = *tensor.impl();
  const internal::TensorImpl& from = *other.impl();
  if (to.storage != from.storage) {
    const bool is_leaf = to.tracking == Tracking::kLeaf;
    const bool is_from_leaf = from.tracking == Tracking::kLeaf;
    if (!is_leaf) to.tracking = is_from_leaf ? Tracking::kNone : from.tracking;
    to.history = is_leaf || is_from_leaf ? nullptr : from.history;
    to.base = is_leaf || from.base.get() == &to ? nullptr : from.base;
  }
  to.storage = from.storage;
  to.sizes = from.sizes;
  to.strides = from.strides;
  to.offset = from.offset;
  to.numel = from.numel;
  to.dtype = from.dtype;
  to.layout = from.layout;
  to.is_contiguous = from.is_contiguous;
  to.encoding = from.encoding;
}

absl::StatusOr<Tensor> with_encoding(const Tensor& stored, const Encoding& encoding) {
  SCONCE_REQUIRE(!stored.is_sparse(), "a sparse tensor cannot be quantized or flagged");
  if (encoding.axis >= 0) {
    SCONCE_REQUIRE(encoding.axis < stored.dim() && encoding.parts.size() == 2,
                   "the quantization axis ", encoding.axis, " is out of range for ", stored);
    for (const Tensor& part : encoding.parts) {
      SCONCE_REQUIRE(
          is_plain(part) && part.dim() == 1 && part.size(0) == stored.size(encoding.axis), stored,
          " needs a scale and a zero point for each index of dimension ", encoding.axis,
          ", but has ", part);
    }
  }
  Tensor tensor = alias_of(stored);
  tensor.impl()->encoding = make_ref<Encoding>(encoding);
  return tensor;
}

absl::StatusOr<Tensor> make_sparse(Layout layout, Ints sizes, std::vector<Tensor> parts,
                                   bool is_coalesced) {
  SCONCE_ASSIGN_OR_RETURN(const int64_t numel, count_elements(sizes));
  const bool is_coo = layout == Layout::kSparseCoo;
  SCONCE_REQUIRE(layout != Layout::kStrided && parts.size() == (is_coo ? 2 : 3),
                 "a sparse tensor has the wrong number of parts");
  for (const Tensor& part : parts) {
    SCONCE_REQUIRE(is_plain(part), "the parts of a sparse tensor must be plain tensors");
  }
  SCONCE_RETURN_IF_ERROR(is_coo ? check_coo(sizes, parts[0], parts[1])
                                : check_compressed(layout, sizes, parts));
  auto impl = make_ref<internal::TensorImpl>();
  impl->storage = parts.back().storage();
  impl->sizes = to_shape(sizes);
  impl->strides.resize(sizes.size());
  impl->numel = numel;
  impl->dtype = parts.back().dtype();
  impl->layout = layout;
  impl->is_contiguous = false;
  auto encoding = make_ref<Encoding>();
  encoding->is_coalesced = is_coalesced;
  encoding->parts = std::move(parts);
  impl->encoding = encoding;
  return Tensor(std::move(impl));
}

Tensor replace_storages(const Tensor& tensor,
                        absl::FunctionRef<Ref<Storage>(const Ref<Storage>&)> replace) {
  Tensor result = alias_of(tensor);
  result.impl()->storage = replace(tensor.storage());
  bool changed = result.storage() != tensor.storage();
  if (const Encoding* encoding = encoding_of(tensor)) {
    auto moved = make_ref<Encoding>(*encoding);
    for (Tensor& part : moved->parts) {
      Tensor replaced = replace_storages(part, replace);
      changed |= !replaced.is_same(part);
      part = std::move(replaced);
    }
    result.impl()->encoding = moved;
  }
  return changed ? result : tensor;
}

}  // namespace sconce
