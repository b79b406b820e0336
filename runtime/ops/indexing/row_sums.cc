#include "sconce/runtime/ops/indexing/row_sums.h"

#include <algorithm>
#include <array>
#include <utility>

#include "sconce/devices/prim/copy.h"
#include "sconce/devices/prim/dispatch.h"
#include "sconce/devices/prim/host_routine.h"
#include "sconce/devices/tensors/tracking.h"

namespace sconce::ops {
namespace {

enum Input : uint8_t { kElements, kScales, kZeroPoints, kGroups, kRows, kFactors };

const float* floats_or_null(const Tensor& x) {
  return x.defined() ? x.data<const float>() : nullptr;
}

template <typename T>
void add_row(const T* __restrict row, int64_t width, float scale, float offset,
             float* __restrict sum) {
  for (int64_t i = 0; i < width; ++i) sum[i] += static_cast<float>(row[i]) * scale + offset;
}

template <typename T>
absl::Status sum_rows(Context& context, const Launch& launch) {
  constexpr int64_t kRowsAhead = 8;
  constexpr int64_t kElementsPerLine = 64 / sizeof(T);
  const Tensor& table = launch.inputs[kElements];
  const T* elements = table.data<const T>();
  const float* scales = floats_or_null(launch.inputs[kScales]);
  const float* zero_points = floats_or_null(launch.inputs[kZeroPoints]);
  const float* factors = floats_or_null(launch.inputs[kFactors]);
  const auto* groups = launch.inputs[kGroups].data<const int64_t>();
  const auto* rows = launch.inputs[kRows].data<const int64_t>();
  const int64_t terms = launch.inputs[kRows].numel();
  const int64_t width = table.size(1);
  const Tensor& result = launch.outputs[0];
  for (int64_t i = 0; i < terms; ++i) {
    for (const auto& [index, size] :
         {std::pair(rows[i], table.size(0)), std::pair(groups[i], result.size(0))}) {
      if (index < 0 || index >= size)
        return out_of_range("index ", index, " is out of range for ", size, " rows");
    }
  }
  float* sums = result.data<float>();
  std::fill_n(sums, result.numel(), 0.F);
  for (int64_t i = 0; i < terms; ++i) {
    const int64_t later_row = rows[std::min(i + kRowsAhead, terms - 1)];
    const T* later = elements + later_row * width;
    if (scales != nullptr) __builtin_prefetch(scales + later_row);
    if (zero_points != nullptr) __builtin_prefetch(zero_points + later_row);
    for (int64_t at = 0; at < width; at += kElementsPerLine) __builtin_prefetch(later + at);
    const float scale =
        (factors == nullptr ? 1 : factors[i]) * (scales == nullptr ? 1 : scales[rows[i]]);
    add_row(elements + rows[i] * width, width, scale,
            zero_points == nullptr ? 0 : -zero_points[rows[i]] * scale, sums + groups[i] * width);
  }
  return absl::OkStatus();
}

bool is_absent_or_plain_float(const Tensor& x) {
  return !x.defined() || (x.device().is_cpu() && x.dtype() == DType::kFloat32 &&
                          x.is_contiguous() && !is_tracked(x));
}

}  // namespace

bool can_sum_rows_in_place(const RowTable& table, const Terms& terms) {
  const auto is_index = [](const Tensor& x) {
    return x.device().is_cpu() && x.dim() == 1 &&
           (x.dtype() == DType::kInt64 || x.dtype() == DType::kInt32);
  };
  const bool takes_elements = table.scales.defined() ? table.elements.is_contiguous()
                                                     : is_absent_or_plain_float(table.elements);
  return takes_elements && table.elements.numel() > 0 && is_index(terms.groups) &&
         is_index(terms.rows) && terms.groups.numel() == terms.rows.numel() &&
         (!terms.factors.defined() || terms.factors.sizes() == terms.rows.sizes()) &&
         std::ranges::all_of(std::array{table.scales, table.zero_points, terms.factors},
                             is_absent_or_plain_float);
}

absl::StatusOr<Tensor> sum_rows_in_place(Context& context, const RowTable& table,
                                         const Terms& terms, int64_t count) {
  Tensor inputs[] = {table.elements, table.scales, table.zero_points,
                     terms.groups,   terms.rows,   terms.factors};
  for (Tensor* indices : {&inputs[kGroups], &inputs[kRows]}) {
    SCONCE_ASSIGN_OR_RETURN(*indices, prim::to_dtype(context, *indices, DType::kInt64));
    SCONCE_ASSIGN_OR_RETURN(*indices, prim::contiguous(context, *indices));
  }
  SCONCE_ASSIGN_OR_RETURN(Tensor sums, prim::empty(context, {count, table.elements.size(1)},
                                                   DType::kFloat32, Device::cpu()));
  const prim::HostRoutine routine = {"sum of rows",
                                     table.scales.defined() ? sum_rows<uint8_t> : sum_rows<float>};
  SCONCE_RETURN_IF_ERROR(prim::launch(context, routine, inputs, {sums}));
  return sums;
}

}  // namespace sconce::ops
