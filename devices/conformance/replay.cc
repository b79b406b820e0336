#include "sconce/devices/conformance/replay.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <vector>

#include "sconce/devices/conformance/operands.h"
#include "sconce/devices/prim/dispatch.h"
#include "sconce/devices/registry.h"
#include "sconce/devices/tensors/tensor_encoding.h"

namespace sconce::conformance {
namespace {

constexpr size_t kGuardBytes = 256;

// A fraction of the expected element's magnitude plus the typical one. Integers must be equal.
double tolerance(DType dtype) {
  switch (dtype) {
    case DType::kFloat64:
    case DType::kComplex128:
      return 1e-10;
    case DType::kFloat16:
    case DType::kComplex32:
      return 2e-3;
    case DType::kBFloat16:
      return 1.6e-2;
    default:
      return 2e-5;
  }
}

Scalar element(const Tensor& tensor, int64_t i) {
  const auto* block = static_cast<const char*>(tensor.storage()->handle());
  return Scalar::load(tensor.dtype(), block + byte_offset(tensor, i));
}

double typical_magnitude(const Tensor& tensor) {
  std::vector<double> magnitudes = {0};
  for (int64_t i = 0; i < tensor.numel(); ++i) {
    const Scalar value = element(tensor, i);
    const double magnitude = std::hypot(value.to_double(), value.imag());
    if (std::isfinite(magnitude) && magnitude > 0) magnitudes.push_back(magnitude);
  }
  const auto median = magnitudes.begin() + std::ssize(magnitudes) / 2;
  std::nth_element(magnitudes.begin(), median, magnitudes.end());
  return *median;
}

bool is_close(double got, double want, double allowed) {
  if (std::isnan(want)) return std::isnan(got);
  return got == want || (std::isfinite(want) && std::abs(got - want) <= allowed);
}

std::string describe(Scalar value) {
  if (value.is_complex()) return concat('(', value.to_double(), ", ", value.imag(), ')');
  return value.is_float() ? concat(value.to_double()) : concat(value.to_int());
}

// A launch with its storages copied to a device, each between guard bytes.
class GuardedLaunch {
 public:
  // `garbage` fills the guards and whatever the launch should overwrite without reading.
  absl::Status prepare(const Launch& original, Device device, char garbage) {
    for (const Tensor& input : original.inputs) inputs_.push_back(adopt(input, garbage));
    const size_t read_blocks = blocks_.size();
    for (const Tensor& output : original.outputs) {
      outputs_.push_back(adopt(output, garbage));
      if (!output.defined() || original.reads_outputs) continue;
      Block& block = block_of(output.storage().get());
      if (&block >= blocks_.data() + read_blocks) std::ranges::fill(block.before, garbage);
    }
    for (Block& block : blocks_) {
      SCONCE_ASSIGN_OR_RETURN(
          block.copy, Storage::allocate(*find_backend(device), device, block.before.size()));
      SCONCE_RETURN_IF_ERROR(block.copy->write(0, block.before.data(), block.before.size()));
    }
    for (std::vector<Tensor>* tensors : {&inputs_, &outputs_}) {
      for (const Tensor& tensor : *tensors) {
        if (tensor.defined()) tensor.impl()->storage = block_of(tensor.storage().get()).copy;
      }
    }
    launch_ = original;
    launch_.inputs = inputs_;
    launch_.outputs = outputs_;
    return absl::OkStatus();
  }

  // Brings the outputs to the CPU, and checks that nothing else has changed.
  absl::StatusOr<std::vector<Tensor>> collect() {
    std::vector<Tensor> results(outputs_.size());
    for (Block& block : blocks_) {
      const size_t size = block.before.size();
      SCONCE_ASSIGN_OR_RETURN(Ref<Storage> host, Storage::allocate(host_memory(), Device(), size));
      char* after = static_cast<char*>(host->handle());
      SCONCE_RETURN_IF_ERROR(block.copy->read(0, after, size));
      for (size_t k = 0; k < outputs_.size(); ++k) {
        if (!outputs_[k].defined() || outputs_[k].storage() != block.copy) continue;
        results[k] = alias_of(outputs_[k]);
        results[k].impl()->storage = host;
        for (int64_t i = 0; i < results[k].numel(); ++i) {
          const size_t at = byte_offset(results[k], i);
          std::memcpy(&block.before[at], after + at, element_size(results[k].dtype()));
        }
      }
      const int64_t changed = std::mismatch(after, after + size, block.before.data()).first - after;
      SCONCE_REQUIRE(changed == size, "it wrote outside its outputs, at byte ",
                     changed - int64_t{kGuardBytes}, " of an operand's ", size - 2 * kGuardBytes);
    }
    return results;
  }

  const Launch& launch() const { return launch_; }

 private:
  struct Block {
    const Storage* original;
    std::vector<char> before;
    Ref<Storage> copy;
  };

  Block& block_of(const Storage* original) {
    return *std::ranges::find(blocks_, original, &Block::original);
  }

  Tensor adopt(const Tensor& tensor, char garbage) {
    if (!tensor.defined()) return tensor;
    const Storage* storage = tensor.storage().get();
    if (std::ranges::find(blocks_, storage, &Block::original) == blocks_.end()) {
      blocks_.push_back({storage, std::vector<char>(storage->size() + 2 * kGuardBytes, garbage)});
      std::copy_n(static_cast<const char*>(storage->handle()), storage->size(),
                  &blocks_.back().before[kGuardBytes]);
    }
    Tensor view = alias_of(tensor);
    view.impl()->offset += static_cast<int64_t>(kGuardBytes / element_size(tensor.dtype()));
    return view;
  }

  std::vector<Block> blocks_;
  std::vector<Tensor> inputs_;
  std::vector<Tensor> outputs_;
  Launch launch_ = {};
};

}  // namespace

absl::Status compare_elements(const Tensor& got, const Tensor& want) {
  SCONCE_REQUIRE(got.sizes() == want.sizes(), "the shape is ", got.sizes(), ", not ", want.sizes());
  const bool is_exact = !is_floating(got.dtype()) && !is_complex(got.dtype());
  const double typical = typical_magnitude(want);
  for (int64_t i = 0; i < got.numel(); ++i) {
    const Scalar a = element(got, i);
    const Scalar b = element(want, i);
    const double allowed = tolerance(got.dtype()) * (std::hypot(b.to_double(), b.imag()) + typical);
    SCONCE_REQUIRE(is_exact ? a.to_int() == b.to_int()
                            : is_close(a.to_double(), b.to_double(), allowed) &&
                                  is_close(a.imag(), b.imag(), allowed),
                   "element ", i, " of ", got, " is ", describe(a), ", not ", describe(b));
  }
  return absl::OkStatus();
}

absl::StatusOr<bool> replay_on(Device device, const Launch& launch) {
  // The two kinds of garbage differ, so an element that is left unwritten cannot match.
  constexpr char kGarbage[] = {0x00, 0x5b};
  const Device devices[] = {Device::cpu(), device};
  std::vector<Tensor> results[2];
  Context context;
  for (int side = 0; side < 2; ++side) {
    GuardedLaunch guarded;
    SCONCE_RETURN_IF_ERROR(guarded.prepare(launch, devices[side], kGarbage[side]));
    SCONCE_RETURN_IF_ERROR(prim::dispatch(context, guarded.launch()));
    SCONCE_ASSIGN_OR_RETURN(results[side], guarded.collect());
  }
  for (size_t k = 0; k < launch.outputs.size(); ++k) {
    if (!launch.outputs[k].defined()) continue;
    const absl::Status status = compare_elements(results[1][k], results[0][k]);
    if (!status.ok()) return annotate(status, concat("output ", k, " differs from the CPU's: "));
  }
  return context.host_fallbacks > 0;
}

}  // namespace sconce::conformance
