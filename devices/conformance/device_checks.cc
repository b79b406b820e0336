#include "sconce/devices/conformance/device_checks.h"

#include <algorithm>
#include <thread>
#include <vector>

#include "sconce/devices/conformance/operands.h"
#include "sconce/devices/conformance/replay.h"
#include "sconce/devices/prim/copy.h"
#include "sconce/devices/prim/expr.h"
#include "sconce/devices/prim/index.h"
#include "sconce/devices/registry.h"
#include "sconce/devices/status.h"

namespace sconce::conformance {
namespace {

using Bytes = std::vector<uint8_t>;

Bytes pattern(size_t size, size_t seed) {
  Bytes bytes(size);
  for (size_t i = 0; i < size; ++i) bytes[i] = static_cast<uint8_t>((i + 31 * seed) % 251);
  return bytes;
}

absl::StatusOr<Ref<Storage>> upload(Device device, const Bytes& bytes) {
  SCONCE_ASSIGN_OR_RETURN(Ref<Storage> block,
                          Storage::allocate(*find_backend(device), device, bytes.size()));
  SCONCE_RETURN_IF_ERROR(block->write(0, bytes.data(), bytes.size()));
  return block;
}

absl::Status expect_bytes(const Storage& block, size_t offset, const Bytes& want) {
  constexpr uint8_t kGuard = 0xfe;  // In no pattern.
  Bytes got(want.size() + 2, kGuard);
  SCONCE_RETURN_IF_ERROR(block.read(offset, &got[1], want.size()));
  SCONCE_REQUIRE(got.front() == kGuard && got.back() == kGuard, "copying ", want.size(),
                 " bytes to the host wrote outside them");
  const auto [expected, found] = std::mismatch(want.begin(), want.end(), got.begin() + 1);
  SCONCE_REQUIRE(expected == want.end(), "byte ", offset + (expected - want.begin()),
                 " of a block of ", block.size(), " is ", *found, ", not ", *expected);
  return absl::OkStatus();
}

absl::Status round_trip(Device device, size_t size, size_t seed) {
  const Bytes bytes = pattern(size, seed);
  SCONCE_ASSIGN_OR_RETURN(const Ref<Storage> block, upload(device, bytes));
  return expect_bytes(*block, 0, bytes);
}

absl::Status whole_blocks(Context&, Device device) {
  for (const size_t size : {1, 2, 3, 63, 64, 65, 4097, (1 << 20) + 1}) {
    SCONCE_RETURN_IF_ERROR(round_trip(device, size, size));
  }
  return absl::OkStatus();
}

absl::Status unaligned_ranges(Context&, Device device) {
  Bytes whole = pattern(1001, 0);
  SCONCE_ASSIGN_OR_RETURN(const Ref<Storage> block, upload(device, whole));
  for (const size_t offset : {0, 1, 7, 64, 997}) {
    const Bytes part = pattern(std::min(offset + 3, whole.size() - offset), offset + 1);
    SCONCE_RETURN_IF_ERROR(block->write(offset, part.data(), part.size()));
    std::copy(part.begin(), part.end(), &whole[offset]);
    SCONCE_RETURN_IF_ERROR(expect_bytes(*block, offset, part));
    SCONCE_RETURN_IF_ERROR(expect_bytes(*block, 0, whole));
  }
  return absl::OkStatus();
}

// Each source is gone before its block is read, which catches a copy that returns early.
absl::Status separate_blocks(Context&, Device device) {
  std::vector<Ref<Storage>> blocks(64);
  for (const size_t step : {1, 3}) {
    for (size_t i = 0; i < blocks.size(); i += step) {
      SCONCE_ASSIGN_OR_RETURN(blocks[i], upload(device, pattern(100 + i, i)));
    }
  }
  for (size_t i = 0; i < blocks.size(); ++i) {
    SCONCE_RETURN_IF_ERROR(expect_bytes(*blocks[i], 0, pattern(100 + i, i)));
  }
  return absl::OkStatus();
}

absl::Status impossible_size(Context&, Device device) {
  const absl::Status status =
      Storage::allocate(*find_backend(device), device, size_t{1} << 60).status();
  SCONCE_REQUIRE(absl::IsResourceExhausted(status),
                 "asking for an exbibyte must report a lack of memory, but gave ",
                 status.ToString());
  return round_trip(device, 100, 0);
}

absl::Status several_threads(Context&, Device device) {
  constexpr size_t kThreads = 4;
  absl::Status statuses[kThreads];
  std::thread threads[kThreads];
  for (size_t t = 0; t < kThreads; ++t) {
    threads[t] = std::thread([&, t] {
      for (size_t i = 0; i < 50; ++i) statuses[t].Update(round_trip(device, 1000 + i, t));
    });
  }
  for (size_t t = 0; t < kThreads; ++t) threads[t].join();
  for (const absl::Status& status : statuses) SCONCE_RETURN_IF_ERROR(status);
  return absl::OkStatus();
}

absl::Status through_every_index(Context& context, Device device) {
  const Tensor original = Operands({}, DType::kFloat32, Arrangement::kPermuted).values({5, 19});
  SCONCE_ASSIGN_OR_RETURN(Tensor x, prim::to_device(context, original, device));
  for (const Device other : present_devices()) {
    if (!other.has_type_of(device)) continue;
    SCONCE_ASSIGN_OR_RETURN(x, prim::to_device(context, x, other));
  }
  SCONCE_ASSIGN_OR_RETURN(x, prim::read(context, x));
  return compare_elements(x, original);
}

// Temporaries are released while a device that runs ahead may still be using them.
absl::Status chained_launches(Context& context, Device device) {
  SCONCE_ASSIGN_OR_RETURN(Tensor x, prim::full(context, {4099}, 0, DType::kFloat32, device));
  for (int i = 1; i <= 100; ++i) {
    SCONCE_ASSIGN_OR_RETURN(x, prim::evaluate(context, prim::Expr(x) + i));
  }
  SCONCE_ASSIGN_OR_RETURN(x, prim::read(context, x));
  SCONCE_ASSIGN_OR_RETURN(const Tensor want, Tensor::full({4099}, 5050));
  return compare_elements(x, want);
}

absl::Status index_out_of_range(Context& context, Device device) {
  SCONCE_ASSIGN_OR_RETURN(const Tensor x, prim::full(context, {5}, 1, DType::kFloat32, device));
  SCONCE_ASSIGN_OR_RETURN(const Tensor one, prim::full(context, {1}, 1, DType::kFloat32, device));
  for (const int64_t position : {int64_t{5}, int64_t{-6}, int64_t{1} << 32}) {
    SCONCE_ASSIGN_OR_RETURN(const Tensor index,
                            prim::full(context, {1}, position, DType::kInt64, device));
    // A device that runs ahead may hold the error back until the host reads.
    const absl::StatusOr<Tensor> picked = prim::index(context, x, {index});
    SCONCE_REQUIRE(!picked.ok() || !prim::read(context, *picked).ok(), "gather read position ",
                   position, " of 5 without an error");
    SCONCE_REQUIRE(!prim::index_put(context, x, {index}, one).ok() || !prim::read(context, x).ok(),
                   "scatter wrote position ", position, " of 5 without an error");
  }
  return absl::OkStatus();
}

absl::Status division_by_zero(Context& context, Device device) {
  SCONCE_ASSIGN_OR_RETURN(const Tensor x, prim::full(context, {5}, 0, DType::kInt64, device));
  const absl::StatusOr<Tensor> quotient = prim::evaluate(context, prim::floor_divide(1, x));
  SCONCE_REQUIRE(!quotient.ok() || !prim::read(context, *quotient).ok(),
                 "an integer was divided by zero without an error");
  return absl::OkStatus();
}

constexpr DeviceCheck kChecks[] = {
    {"memory: whole blocks", whole_blocks},
    {"memory: unaligned ranges", unaligned_ranges},
    {"memory: blocks stay apart", separate_blocks},
    {"memory: running out", impossible_size},
    {"memory: several threads", several_threads},
    {"memory: through every index", through_every_index},
    {"order: chained launches", chained_launches},
    {"refusal: index out of range", index_out_of_range},
    {"refusal: integer division by zero", division_by_zero},
};

}  // namespace

absl::Span<const DeviceCheck> device_checks() { return kChecks; }

}  // namespace sconce::conformance
