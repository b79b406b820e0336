#include "sconce/devices/prim/growth.h"

#include <algorithm>
#include <atomic>
#include <cstring>

#include "sconce/devices/prim/copy.h"
#include "sconce/devices/prim/launch_queue.h"
#include "sconce/devices/status.h"
#include "sconce/devices/support/memory_budget.h"
#include "sconce/devices/tensors/tracking.h"

namespace sconce::prim {
namespace {

// A cat that adds more than this part of a tensor is no append.
constexpr int64_t kLeastGrowthSteps = 8;

// A tensor as [rows, row], where a row holds the dimension that grows and all after it.
struct Block final : RefCounted {
  Tensor elements;               // [rows, capacity]
  std::atomic<int64_t> claimed;  // Of each row. Only the tensor that is so long may append.
};

// Attached to the storage of a result that has grown, and stands in for it.
class Grown final : public StorageSource {
 public:
  Grown(Ref<Block> from, int64_t row_length, uint32_t at_version)
      : block(std::move(from)), row(row_length), version(at_version) {}

  absl::Status read(void* to, size_t bytes) const override {
    const Tensor& all = block->elements;
    const size_t width = element_size(all.dtype());
    const auto* from = static_cast<const char*>(all.storage()->handle());
    for (int64_t i = 0; i < all.size(0); ++i) {
      std::memcpy(static_cast<char*>(to) + i * row * width, from + i * all.size(1) * width,
                  row * width);
    }
    return absl::OkStatus();
  }

  // The same elements in the block, unless a dimension of the view runs from one row into the next.
  Tensor in_block(const Tensor& view) const {
    const Tensor& all = block->elements;
    if (view.dtype() != all.dtype() || view.numel() == 0) return {};
    Shape strides = to_shape(view.strides());
    int64_t last = view.storage_offset() % row;
    const int64_t offset = view.storage_offset() / row * all.size(1) + last;
    for (int64_t d = 0; d < view.dim(); ++d) {
      if (strides[d] % row == 0) {
        strides[d] = strides[d] / row * all.size(1);
      } else {
        last += (view.size(d) - 1) * strides[d];
      }
    }
    if (last >= row) return {};
    return Tensor::view_of(all.storage(), all.dtype(), view.sizes(), strides, offset)
        .value_or(Tensor());
  }

  const Ref<Block> block;  // Null after an ordinary cat.
  const int64_t row;
  const uint32_t version;
};

class Unwritten final : public StorageSource {
 public:
  absl::Status read(void* to, size_t bytes) const override { return absl::OkStatus(); }
};

// Null once the storage has been written.
const Grown* grown_of(const Storage& storage) {
  const auto* grown = dynamic_cast<const Grown*>(storage.attachment());
  return grown != nullptr && grown->version == storage.version() && !storage.is_volatile()
             ? grown
             : nullptr;
}

// Observers and tapes must see every copy, and a memory limit is not to be spent on spare room.
bool is_append(const Context& context, Tensors parts, int64_t numel) {
  const Tensor& first = parts[0];
  const size_t bytes = first.numel() * element_size(first.dtype());
  const auto is_plain = [&first](const Tensor& part) {
    return part.dtype() == first.dtype() && !is_tracked(part) && !part.impl()->encoding;
  };
  return bytes >= Storage::kLeastBytesToPark && bytes == first.storage()->size() &&
         first.is_contiguous() && first.device().is_cpu() &&
         (numel - first.numel()) * kLeastGrowthSteps <= first.numel() && context.queue != nullptr &&
         context.observer == nullptr && MemoryBudget::current() == nullptr &&
         std::all_of(parts.begin(), parts.end(), is_plain);
}

// Writes `part` into the block's rows, from `start` on.
absl::Status put(Context& context, const Block& block, const Tensor& part, int64_t dim,
                 int64_t start) {
  if (part.numel() == 0) return absl::OkStatus();
  Shape strides = contiguous_strides(part.sizes());
  const int64_t row = product(part.sizes().subspan(dim));
  for (int64_t d = 0; d < dim; ++d) strides[d] = strides[d] / row * block.elements.size(1);
  SCONCE_ASSIGN_OR_RETURN(
      const Tensor place,
      Tensor::view_of(block.elements.storage(), part.dtype(), part.sizes(), strides, start));
  return copy(context, place, part);
}

}  // namespace

absl::StatusOr<Tensor> append_in_place(Context& context, Tensors parts, int64_t dim, Ints sizes) {
  const Tensor& first = parts[0];
  const Grown* grown = grown_of(*first.storage());
  if (grown == nullptr || !is_append(context, parts, product(sizes))) return Tensor();
  const int64_t row = product(sizes.subspan(dim));
  const int64_t rows = product(sizes.first(dim));
  int64_t length = first.numel() / rows;

  Ref<Block> block = grown->block;
  int64_t claimed = length;
  const bool has_room = block && block->elements.dtype() == first.dtype() &&
                        block->elements.size(0) == rows && block->elements.size(1) >= row &&
                        block->claimed.compare_exchange_strong(claimed, row);
  if (!has_room) {
    block = make_ref<Block>();
    block->claimed = row;
    // Whole steps of the growing dimension keep the rows aligned as they were.
    const int64_t spare = row / sizes[dim] * (sizes[dim] / 2);
    SCONCE_ASSIGN_OR_RETURN(block->elements, Tensor::empty({rows, row + spare}, first.dtype()));
    SCONCE_RETURN_IF_ERROR(put(context, *block, first, dim, 0));
  }
  for (const Tensor& part : parts.subspan(1)) {
    SCONCE_RETURN_IF_ERROR(put(context, *block, part, dim, length));
    length += part.numel() / rows;
  }
  SCONCE_RETURN_IF_ERROR(context.queue->flush("a cache grows"));

  const size_t bytes = rows * row * element_size(first.dtype());
  const Ref<Storage> storage = Storage::deferred(Device::cpu(), bytes, make_ref<Unwritten>());
  SCONCE_RETURN_IF_ERROR(storage->place(host_memory(), Device::cpu()));
  const Ref<Grown> stand_in = make_ref<Grown>(block, row, storage->version());
  storage->attach(stand_in);
  storage->add_lineage(block->elements.storage()->lineage());
  storage->park(stand_in);
  if (!storage->is_parked()) SCONCE_RETURN_IF_ERROR(stand_in->read(storage->handle(), bytes));
  return Tensor::view_of(storage, first.dtype(), sizes, contiguous_strides(sizes), 0);
}

void note_growth(Context& context, Tensors parts, const Tensor& result) {
  if (!is_append(context, parts, result.numel())) return;
  result.storage()->attach(make_ref<Grown>(nullptr, 0, result.storage()->version()));
}

std::vector<Tensor> read_from_blocks(const Launch& launch) {
  using enum Primitive;
  constexpr Primitive kTakeAnyStrides[] = {kCopy,   kElementwise, kReduce,   kGather,
                                           kMatmul, kConvolution, kAttention};
  std::vector<Tensor> inputs;
  for (size_t i = 0; i < launch.inputs.size(); ++i) {
    const Tensor& input = launch.inputs[i];
    const Grown* grown =
        input.defined() && input.storage()->is_parked() ? grown_of(*input.storage()) : nullptr;
    if (grown == nullptr) continue;
    Tensor moved = std::ranges::count(kTakeAnyStrides, launch.primitive) > 0
                       ? grown->in_block(input)
                       : Tensor();
    if (!moved.defined()) {
      input.storage()->pin();  // Or the CPU would take it for a packed weight.
      continue;
    }
    if (inputs.empty()) inputs.assign(launch.inputs.begin(), launch.inputs.end());
    inputs[i] = std::move(moved);
  }
  return inputs;
}

}  // namespace sconce::prim
