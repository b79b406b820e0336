// Primitives that follow or find positions.
#include <algorithm>

#include "sconce/devices/gpu/call.h"
#include "sconce/devices/gpu/primitives.h"
#include "sconce/devices/prim/addressing.h"
#include "sconce/devices/prim/reduce.h"
#include "sconce/devices/status.h"

namespace sconce::gpu {
namespace {

using prim::Combine;

constexpr Call::Name kIndexNames[kMostIndices] = {"x0", "x1", "x2", "x3", "x4"};

// Gathers unless it is told how to combine.
absl::Status follow_indices(Gpu& gpu, const prim::Addressing& addressing, const Tensor& table,
                            const Tensor& selection, Tensors indices, std::optional<Combine> how) {
  const Ints sizes = selection.sizes();
  absl::InlinedVector<Shape, 2 + kMostIndices> strides = {
      to_shape(selection.strides()), prim::paired_strides(addressing, table, selection.dim())};
  for (const Tensor& index : indices) {
    strides.push_back(prim::index_strides(addressing, index, sizes));
  }
  strides.resize(2 + kMostIndices, Shape(sizes.size(), 0));

  int64_t dims[kMostIndices] = {};
  int64_t limits[kMostIndices] = {};
  int64_t steps[kMostIndices] = {};
  for (int64_t d = 0, k = 0; d < table.dim(); ++d) {
    if (!prim::has_dim(addressing.indexed_dims, d)) continue;
    dims[k] = d;
    limits[k] = table.size(d);
    steps[k++] = table.stride(d);
  }

  const bool combines = how.value_or(Combine::kAssign) != Combine::kAssign;
  Walk walk(sizes, strides, Walk::kAsFirstLies);
  const auto element_bytes = static_cast<int64_t>(element_size(table.dtype()));
  uint64_t alignment = address_of(table) | address_of(selection);
  for (const int64_t step : steps) alignment |= step * element_bytes;
  const int64_t bytes = combines ? element_bytes : walk.widen(2, element_bytes, alignment);
  for (int64_t& step : steps) step /= bytes / element_bytes;

  Call call(gpu, "index", combines ? table.dtype() : DType::kInt64, selection.numel());
  for (size_t k = 0; k < kMostIndices; ++k) {
    call.buffer(kIndexNames[k], k < indices.size() ? indices[k] : Tensor());
  }
  call.define("COMBINES", combines)
      .define("MOST_INDICES", kMostIndices)
      .buffer("table", table)
      .tensor("selection", selection)
      .walk("elements", walk)
      .choice("INDICES", std::ssize(indices))
      .codes("dims", dims)
      .indices("limits", limits)
      .indices("steps", steps)
      .index("wraps", addressing.wraps)
      .choice("SIZE", bytes)
      .choice("IS_GATHER", !how)
      .choice("HOW", static_cast<int64_t>(how.value_or(Combine::kAssign)));
  return call.run_checked(&Call::run_threads, walk.count(), !indices.empty());
}

}  // namespace

absl::Status run_gather(Gpu& gpu, const Launch& launch) {
  return follow_indices(gpu, launch.as<prim::Gather>()->addressing, launch.inputs[0],
                        launch.outputs[0], launch.inputs.subspan(1), std::nullopt);
}

absl::Status run_scatter(Gpu& gpu, const Launch& launch) {
  const prim::Scatter& scatter = *launch.as<prim::Scatter>();
  return follow_indices(gpu, scatter.addressing, launch.outputs[0], launch.inputs[0],
                        launch.inputs.subspan(1), scatter.combine);
}

absl::Status run_compact(Gpu& gpu, const Launch& launch) {
  const Tensor& x = launch.inputs[0];
  const Tensor y = launch.outputs.size() > 1 ? launch.outputs[1] : Tensor();
  SCONCE_ASSIGN_OR_RETURN(const Tensor counts, gpu.scratch({x.numel()}, DType::kInt64));
  if (x.numel() > 0) {
    SCONCE_ASSIGN_OR_RETURN(const Tensor flat, view(x, {x.numel()}, {1}));
    SCONCE_RETURN_IF_ERROR(run(gpu, prim::Scan{prim::Scan::kSum, 0}, {flat}, {counts}));
  }
  int64_t sizes[kMaxRank] = {};
  std::ranges::copy(x.sizes(), sizes);
  const int64_t rows = y.defined() ? y.size(0) : 0;
  return Call(gpu, "compact", DType::kInt64)
      .buffer("x", x)
      .buffer("counts", counts)
      .buffer("total", launch.outputs[0])
      .buffer("y", y)
      .index("length", x.numel())
      .index("rank", x.dim())
      .indices("sizes", sizes)
      .index("rows", rows)
      .index("row_step", y.defined() ? y.stride(0) : 0)
      .index("column_step", y.defined() ? y.stride(1) : 0)
      .wide("padding", launch.as<prim::Compact>()->padding)
      .run_threads(std::max<int64_t>({1, rows, rows > 0 ? x.numel() : 0}));
}

}  // namespace sconce::gpu
