#include "sconce/runtime/ops/indexing/row_sums.h"

#include <algorithm>
#include <array>
#include <utility>

#include "sconce/devices/cpu/index/row_sums.h"
#include "sconce/devices/prim/copy.h"
#include "sconce/devices/prim/dispatch.h"
#include "sconce/devices/prim/host_routine.h"
#include "sconce/devices/support/interruption.h"
#include "sconce/devices/support/thread_pool.h"
#include "sconce/devices/tensors/tracking.h"

namespace sconce::ops {
namespace {

enum Input : uint8_t { kElements, kScales, kZeroPoints, kGroups, kRows, kFactors };

template <typename T>
const T* elements_or_null(const Tensor& x) {
  return x.defined() ? x.data<const T>() : nullptr;
}

absl::Status check_rows(absl::Span<const int64_t> indices, int64_t size) {
  const auto* stray = std::find_if(indices.begin(), indices.end(), [size](uint64_t index) {
    return index >= static_cast<uint64_t>(size);
  });
  if (stray == indices.end()) return absl::OkStatus();
  return out_of_range("index ", *stray, " is out of range for ", size, " rows");
}

// Counts the terms of each group, a run at a time. Returns whether the groups come in order.
absl::StatusOr<bool> count_terms(absl::Span<const int64_t> groups, absl::Span<int64_t> counts) {
  std::ranges::fill(counts, 0);
  bool is_sorted = true;
  for (const int64_t* run = groups.begin(); run != groups.end();) {
    const int64_t group = *run;
    SCONCE_RETURN_IF_ERROR(check_rows({run, 1}, std::ssize(counts)));
    const int64_t* end =
        std::find_if(run, groups.end(), [group](int64_t next) { return next != group; });
    counts[group] += end - run;
    is_sorted &= end == groups.end() || *end > group;
    run = end;
  }
  return is_sorted;
}

template <typename Element, typename Sum>
absl::Status sum_rows(Context& context, const Launch& launch) {
  constexpr int64_t kElementsPerThread = 1 << 15;
  constexpr int64_t kElementsBetweenLooks = 1 << 24;
  const Tensor& table = launch.inputs[kElements];
  const Tensor& result = launch.outputs[0];
  const cpu::RowSums<Element, Sum> job = {table.data<const Element>(),
                                          table.size(1),
                                          elements_or_null<Sum>(launch.inputs[kScales]),
                                          elements_or_null<Sum>(launch.inputs[kZeroPoints]),
                                          launch.inputs[kGroups].data<const int64_t>(),
                                          launch.inputs[kRows].data<const int64_t>(),
                                          elements_or_null<Sum>(launch.inputs[kFactors]),
                                          result.data<Sum>()};
  const absl::Span<const int64_t> groups(job.groups, launch.inputs[kRows].numel());
  SCONCE_RETURN_IF_ERROR(check_rows({job.rows, groups.size()}, table.size(0)));
  SCONCE_ASSIGN_OR_RETURN(const bool is_sorted,
                          count_terms(groups, {launch.outputs[1].data<int64_t>(),
                                               static_cast<size_t>(result.size(0))}));
  std::fill_n(job.sums, result.numel(), 0);
  // Threads take whole groups.
  const auto start_of_group = [&](int64_t term) {
    return term == 0 ? 0
                     : std::upper_bound(groups.begin() + term, groups.end(), groups[term - 1]) -
                           groups.begin();
  };
  parallel_for(
      is_sorted ? context.threads : nullptr, std::ssize(groups), kElementsPerThread / job.width,
      [&](int64_t begin, int64_t end) {
        until_interrupted(
            start_of_group(begin), start_of_group(end), kElementsBetweenLooks / job.width,
            [&](int64_t first, int64_t last) { cpu::sum_rows_on_active_isa(job, first, last); });
      });
  return absl::OkStatus();
}

DType sum_dtype(const RowTable& table) {
  return table.elements.dtype() == DType::kFloat64 ? DType::kFloat64 : DType::kFloat32;
}

}  // namespace

bool can_sum_rows_in_place(const RowTable& table, const Terms& terms) {
  const auto is_index = [](const Tensor& x) {
    return x.device().is_cpu() && x.dim() == 1 &&
           (x.dtype() == DType::kInt64 || x.dtype() == DType::kInt32);
  };
  const auto is_absent_or_plain_float = [&table](const Tensor& x) {
    return !x.defined() || (x.device().is_cpu() && x.dtype() == sum_dtype(table) &&
                            x.is_contiguous() && !is_tracked(x));
  };
  const bool takes_elements = table.scales.defined() ? table.elements.is_contiguous()
                                                     : is_absent_or_plain_float(table.elements);
  return takes_elements && table.elements.numel() > 0 && is_index(terms.groups) &&
         is_index(terms.rows) && terms.groups.numel() == terms.rows.numel() &&
         (!terms.factors.defined() || terms.factors.sizes() == terms.rows.sizes()) &&
         std::ranges::all_of(std::array{table.scales, table.zero_points, terms.factors},
                             is_absent_or_plain_float);
}

absl::StatusOr<SummedRows> sum_rows_in_place(Context& context, const RowTable& table,
                                             const Terms& terms, int64_t count) {
  Tensor inputs[] = {table.elements, table.scales, table.zero_points,
                     terms.groups,   terms.rows,   terms.factors};
  for (Tensor* indices : {&inputs[kGroups], &inputs[kRows]}) {
    SCONCE_ASSIGN_OR_RETURN(*indices, prim::to_dtype(context, *indices, DType::kInt64));
    SCONCE_ASSIGN_OR_RETURN(*indices, prim::contiguous(context, *indices));
  }
  SCONCE_ASSIGN_OR_RETURN(Tensor sums, prim::empty(context, {count, table.elements.size(1)},
                                                   sum_dtype(table), Device::cpu()));
  SCONCE_ASSIGN_OR_RETURN(Tensor counts,
                          prim::empty(context, {count}, DType::kInt64, Device::cpu()));
  const prim::HostRoutine routine = {"sum of rows",
                                     table.scales.defined()            ? sum_rows<uint8_t, float>
                                     : sums.dtype() == DType::kFloat64 ? sum_rows<double, double>
                                                                       : sum_rows<float, float>};
  SCONCE_RETURN_IF_ERROR(prim::launch(context, routine, inputs, {sums, counts}));
  return SummedRows{std::move(sums), std::move(counts)};
}

}  // namespace sconce::ops
