#include "sconce/devices/prim/copy.h"

#include "sconce/devices/prim/dispatch.h"
#include "sconce/devices/prim/launch_queue.h"
#include "sconce/devices/prim/tape.h"
#include "sconce/devices/prim/view.h"
#include "sconce/devices/registry.h"
#include "sconce/devices/support/host_access.h"
#include "sconce/devices/support/pages.h"
#include "sconce/devices/tensors/tensor_encoding.h"

namespace sconce::prim {
namespace {

absl::Status check_has_data(const Tensor& x) {
  if (!x.is_meta()) return absl::OkStatus();
  const std::string& label = x.storage()->label();
  if (label.empty()) {
    return failed_precondition(
        "it needs data, and a tensor on meta has only a shape. Run the "
        "model on a real device");
  }
  return failed_precondition("it needs data, and ", label,
                             " was saved on meta. Fill it with bind_weights or --weights");
}

absl::Status check_writable(const Tensor& x) {
  SCONCE_REQUIRE(!repeats_elements(x),
                 "several elements of the tensor to be written share one "
                 "place in memory, as after expand; clone it first");
  return absl::OkStatus();
}

// Copies the block of bytes that `from` spans to `to`, which is new and has the same strides.
absl::Status move_bytes(Context& context, const Tensor& to, const Tensor& from) {
  if (to.is_meta() || from.numel() == 0) return absl::OkStatus();
  if (!from.device().is_cpu() && !to.device().is_cpu()) {
    SCONCE_ASSIGN_OR_RETURN(const Tensor host, empty_strided(context, from.sizes(), from.strides(),
                                                             from.dtype(), Device::cpu()));
    SCONCE_RETURN_IF_ERROR(move_bytes(context, host, from));
    return move_bytes(context, to, host);
  }
  SCONCE_RETURN_IF_ERROR(RuntimeScope::note_access(*from.storage()));
  const size_t offset = from.storage_offset() * element_size(from.dtype());
  const size_t bytes = std::min(to.storage()->size(), from.storage()->size() - offset);
  return to.device().is_cpu() ? from.storage()->read(offset, to.raw_data(), bytes)
                              : to.storage()->write(0, from.const_raw_data(), bytes);
}

absl::StatusOr<Tensor> transfer(Context& context, const Tensor& x, Device device) {
  if (!device.is_meta()) SCONCE_RETURN_IF_ERROR(check_has_data(x));
  SCONCE_ASSIGN_OR_RETURN(Tensor to,
                          empty_strided(context, x.sizes(), x.strides(), x.dtype(), device));
  const auto move = [&] { return move_bytes(context, to, x); };
  const Copy copy;
  SCONCE_RETURN_IF_ERROR(
      context.tape == nullptr || !is_tracked(x)
          ? move()
          : context.tape->record_launch(
                context, {Copy::kPrimitive, &copy, sizeof copy, {&x, 1}, {&to, 1}}, move));
  return to;
}

// Gives `stored` the encoding of `x`, with its parts copied to `device`.
absl::StatusOr<Tensor> encode_like(Context& context, const Tensor& x, const Tensor& stored,
                                   Device device) {
  if (encoding_of(x) == nullptr) return stored;
  Encoding encoding = *encoding_of(x);
  for (Tensor& part : encoding.parts) {
    SCONCE_ASSIGN_OR_RETURN(
        part, part.device() == device ? clone(context, part) : to_device(context, part, device));
  }
  if (!x.is_sparse()) return with_encoding(stored, encoding);
  return make_sparse(x.layout(), x.sizes(), std::move(encoding.parts), encoding.is_coalesced);
}

// The 4 and 2-bit dtypes, whose elements no kernel can address.
bool shares_bytes(DType dtype) { return is_quantized(dtype) && !has_arithmetic(dtype); }

absl::StatusOr<Tensor> clone_storage(Context& context, const Tensor& x) {
  SCONCE_REQUIRE(x.is_contiguous() && x.storage_offset() == 0, "a view of a ", x.dtype(),
                 " tensor cannot be copied; dequantize the whole tensor first");
  const auto count = static_cast<int64_t>(x.storage()->size());
  SCONCE_ASSIGN_OR_RETURN(Tensor copied, reinterpret(context, x, DType::kUInt8, {count}, {1}, 0));
  SCONCE_ASSIGN_OR_RETURN(copied, clone(context, copied));
  SCONCE_ASSIGN_OR_RETURN(copied,
                          reinterpret(context, copied, x.dtype(), x.sizes(), x.strides(), 0));
  return encode_like(context, x, copied, x.device());
}

}  // namespace

absl::StatusOr<Tensor> empty_strided(Context& context, Ints sizes, Ints strides, DType dtype,
                                     Device device) {
  SCONCE_ASSIGN_OR_RETURN(const int64_t numel, count_elements(sizes));
  int64_t bytes = numel == 0 ? 0 : static_cast<int64_t>(element_size(dtype));
  for (size_t d = 0; d < std::min(sizes.size(), strides.size()) && numel > 0; ++d) {
    int64_t span = 0;
    SCONCE_REQUIRE(
        strides[d] >= 0 &&
            !__builtin_mul_overflow((sizes[d] - 1) * element_size(dtype), strides[d], &span) &&
            !__builtin_add_overflow(bytes, span, &bytes),
        "the strides ", strides, " are negative or too large");
  }
  if (device.is_meta()) return Tensor::view_of(Storage::meta(bytes), dtype, sizes, strides, 0);
  SCONCE_ASSIGN_OR_RETURN(device, resolve_device(device));
  DeviceMemory& memory = !device.is_cpu()           ? *find_backend(device)
                         : context.queue != nullptr ? tentative_host_memory()
                                                    : host_memory();
  absl::StatusOr<Ref<Storage>> storage = Storage::allocate(memory, device, bytes);
  if (!storage.ok() && context.queue != nullptr) {  // Waiting launches hold on to their inputs.
    SCONCE_RETURN_IF_ERROR(context.queue->flush("memory is short"));
    storage = Storage::allocate(memory, device, bytes);
  }
  SCONCE_RETURN_IF_ERROR(storage.status());
  if (context.queue != nullptr) (*storage)->mark_blank();
  return Tensor::view_of(*std::move(storage), dtype, sizes, strides, 0);
}

absl::StatusOr<Tensor> empty(Context& context, Ints sizes, DType dtype, Device device) {
  SCONCE_RETURN_IF_ERROR(count_elements(sizes).status());
  return empty_strided(context, sizes, contiguous_strides(sizes), dtype, device);
}

absl::StatusOr<Tensor> empty_like(Context& context, const Tensor& x, DType dtype, Device device,
                                  MemoryFormat format) {
  if (format == MemoryFormat::kContiguous) return empty(context, x.sizes(), dtype, device);
  if (format == MemoryFormat::kPreserve) {
    if (is_dense(x)) return empty_strided(context, x.sizes(), x.strides(), dtype, device);
    return empty_strided(context, x.sizes(), strides_following(x.sizes(), {&x, 1}), dtype, device);
  }
  const int64_t rank = format == MemoryFormat::kChannelsLast ? 4 : 5;
  SCONCE_REQUIRE(x.dim() == rank, "that channels-last format needs ", rank,
                 " dimensions, but the shape is ", x.sizes());
  return empty_strided(context, x.sizes(), channels_last_strides(x.sizes()), dtype, device);
}

absl::Status fill(Context& context, const Tensor& x, Scalar value) {
  SCONCE_REQUIRE(has_arithmetic(x.dtype()), "a ", x.dtype(), " tensor can only be copied");
  return launch(context, Fill{value}, {}, {&x, 1});
}

absl::StatusOr<Tensor> full(Context& context, Ints sizes, Scalar value, DType dtype,
                            Device device) {
  SCONCE_ASSIGN_OR_RETURN(Tensor result, empty(context, sizes, dtype, device));
  SCONCE_RETURN_IF_ERROR(fill(context, result, value));
  return result;
}

absl::StatusOr<Tensor> sequence(Context& context, int64_t count, Scalar start, Scalar step,
                                DType dtype, Device device) {
  SCONCE_REQUIRE(has_arithmetic(dtype), "a ", dtype, " tensor can only be copied");
  SCONCE_ASSIGN_OR_RETURN(Tensor result, empty(context, {count}, dtype, device));
  SCONCE_RETURN_IF_ERROR(launch(context, Sequence{start, step}, {}, {&result, 1}));
  return result;
}

absl::Status copy(Context& context, const Tensor& to, const Tensor& from) {
  SCONCE_RETURN_IF_ERROR(check_writable(to));
  SCONCE_REQUIRE(!shares_bytes(to.dtype()), "a ", to.dtype(), " tensor cannot be written to");
  SCONCE_REQUIRE(
      to.dtype() == from.dtype() || (has_arithmetic(to.dtype()) && has_arithmetic(from.dtype())),
      from.dtype(), " cannot be converted to ", to.dtype());
  SCONCE_ASSIGN_OR_RETURN(Tensor source, move_beside(context, from, to));
  if (may_overlap(source, to) && !is_same_view(source, to)) {
    SCONCE_ASSIGN_OR_RETURN(source, clone(context, source));
  }
  if (source.sizes() != to.sizes()) {
    SCONCE_ASSIGN_OR_RETURN(source, expand(context, source, to.sizes()));
  }
  return launch(context, Copy{}, {&source, 1}, {&to, 1});
}

absl::StatusOr<Tensor> clone(Context& context, const Tensor& x, MemoryFormat format) {
  if (x.is_sparse()) return encode_like(context, x, x, x.device());
  if (shares_bytes(x.dtype())) return clone_storage(context, x);
  SCONCE_ASSIGN_OR_RETURN(const Tensor result,
                          empty_like(context, x, x.dtype(), x.device(), format));
  SCONCE_RETURN_IF_ERROR(launch(context, Copy{}, {&x, 1}, {&result, 1}));
  return encode_like(context, x, result, x.device());
}

absl::StatusOr<Tensor> contiguous(Context& context, const Tensor& x, MemoryFormat format) {
  if (!x.defined() || is_contiguous_as(x, format)) return x;
  return clone(context, x, format == MemoryFormat::kPreserve ? MemoryFormat::kContiguous : format);
}

absl::StatusOr<Tensor> to_dtype(Context& context, const Tensor& x, DType dtype) {
  if (!x.defined() || x.dtype() == dtype) return x;
  SCONCE_ASSIGN_OR_RETURN(Tensor result, empty_like(context, x, dtype, x.device()));
  SCONCE_RETURN_IF_ERROR(copy(context, result, x));
  return result;
}

absl::StatusOr<Tensor> to_device(Context& context, const Tensor& x, Device device) {
  if (!x.defined() || x.device() == device) return x;
  SCONCE_ASSIGN_OR_RETURN(device, resolve_device(device));
  if (x.device() == device) return x;
  if (x.is_sparse()) return encode_like(context, x, x, device);
  SCONCE_ASSIGN_OR_RETURN(const Tensor dense, is_dense(x) ? x : clone(context, x));
  SCONCE_ASSIGN_OR_RETURN(const Tensor moved, transfer(context, dense, device));
  return encode_like(context, x, moved, device);
}

absl::StatusOr<Tensor> move_beside(Context& context, const Tensor& x, const Tensor& operand) {
  if (x.defined() && operand.is_meta() && !operand.storage()->label().empty()) {
    SCONCE_RETURN_IF_ERROR(check_same_device(operand, x));
  }
  return to_device(context, x, operand.device());
}

absl::StatusOr<Tensor> reshape(Context& context, const Tensor& x, Ints sizes) {
  SCONCE_ASSIGN_OR_RETURN(const Shape shape, infer_shape(sizes, x.numel()));
  if (const std::optional<Shape> strides = view_strides(x, shape)) {
    return as_strided(context, x, shape, *strides, x.storage_offset());
  }
  SCONCE_ASSIGN_OR_RETURN(const Tensor copied, clone(context, x, MemoryFormat::kContiguous));
  return view(context, copied, shape);
}

absl::StatusOr<Tensor> read(Context& context, const Tensor& x, std::optional<DType> dtype) {
  SCONCE_REQUIRE(!x.is_sparse(), "expected a dense tensor but found ", x,
                 ". Call to_dense() on it");
  SCONCE_RETURN_IF_ERROR(check_has_data(x));
  if (context.observer != nullptr) context.observer->on_read(x);
  SCONCE_ASSIGN_OR_RETURN(Tensor host, to_device(context, x, Device::cpu()));
  SCONCE_ASSIGN_OR_RETURN(host, to_dtype(context, host, dtype.value_or(x.dtype())));
  SCONCE_ASSIGN_OR_RETURN(host, contiguous(context, host));
  SCONCE_RETURN_IF_ERROR(RuntimeScope::note_access(*host.storage()));  // It may still be queued.
  return host;
}

absl::StatusOr<Scalar> item(Context& context, const Tensor& x) {
  SCONCE_REQUIRE(x.numel() == 1 && has_arithmetic(x.dtype()) && !x.is_sparse(), x,
                 " cannot become a number; that takes a tensor with exactly one element");
  SCONCE_ASSIGN_OR_RETURN(const Tensor host, read(context, x));
  return Scalar::load(host.dtype(), host.raw_data());
}

}  // namespace sconce::prim
