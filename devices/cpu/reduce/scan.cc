#include <algorithm>
#include <cmath>
#include <complex>

#include "sconce/devices/cpu/kernels.h"
#include "sconce/devices/cpu/reduce/tiles.h"
#include "sconce/devices/prim/reduce.h"

namespace sconce::cpu {
namespace {

using prim::Scan;
using Complex = std::complex<double>;

// Calls start(at) for the first element of each line, and advance(at, before, position) for the
// later ones, in the order of memory.
template <typename Start, typename Advance>
void walk(const Tile& tile, Start start, Advance advance) {
  const Lines& lines = tile.lines;
  const int64_t together = lines.are_rows() ? 1 : lines.count;
  for (int64_t i = 0; i < lines.count; i += together) {
    const int64_t origin = tile.offset + i * lines.spacing;
    for (int64_t k = 0; k < together; ++k) start(origin + k);
    for (int64_t j = 1; j < lines.length; ++j) {
      const int64_t row = origin + j * lines.step;
      for (int64_t at = row; at < row + together; ++at) advance(at, at - lines.step, j);
    }
  }
}

// The totals run in `Total`, and are rounded to T only where they are stored.
template <typename T, typename Total = T, typename Join>
void accumulate(const Launch& launch, const Tile& tile, Join join) {
  const Lines lines = tile.lines;
  const T* x = elements<T>(launch.inputs[0]) + tile.offset;
  T* y = elements<T>(launch.outputs[0]) + tile.offset;
  if (lines.are_rows()) {
    for (int64_t i = 0; i < lines.count; ++i, x += lines.spacing, y += lines.spacing) {
      Total total = y[0] = x[0];
      for (int64_t j = 1; j < lines.length; ++j) y[j] = total = join(total, x[j]);
    }
    return;
  }
  Total totals[kMaxLines];
  for (int64_t i = 0; i < lines.count; ++i) totals[i] = y[i] = x[i];
  for (int64_t at = lines.step; at < lines.length * lines.step; at += lines.step) {
    for (int64_t i = 0; i < lines.count; ++i) y[at + i] = totals[i] = join(totals[i], x[at + i]);
  }
}

template <typename T, typename Total = T>
void add_or_multiply(const Launch& launch, const Tile& tile) {
  if (launch.as<Scan>()->op == Scan::kSum) {
    accumulate<T, Total>(launch, tile, [](Total a, Total b) { return a + b; });
  } else {
    accumulate<T, Total>(launch, tile, [](Total a, Total b) { return a * b; });
  }
}

template <typename T>
void track_extreme(const Launch& launch, const Tile& tile) {
  const bool largest = launch.as<Scan>()->op == Scan::kMax;
  const T* x = elements<T>(launch.inputs[0]);
  T* y = elements<T>(launch.outputs[0]);
  auto* positions = elements<int64_t>(launch.outputs[1]);
  const auto start = [=](int64_t at) {
    y[at] = x[at];
    positions[at] = 0;
  };
  walk(tile, start, [=](int64_t at, int64_t before, int64_t position) {
    const bool wins = std::isnan(x[at]) || (largest ? x[at] >= y[before] : x[at] <= y[before]);
    y[at] = wins ? x[at] : y[before];
    positions[at] = wins ? position : positions[before];
  });
}

double log_one_plus(double x) { return std::log1p(x); }
Complex log_one_plus(Complex x) { return std::log(1.0 + x); }

template <typename T>
T log_add_exp(T a, T b) {
  if (std::real(a) < std::real(b)) std::swap(a, b);
  // The difference of two equal infinities would be NaN.
  if (std::isinf(std::real(a)) && std::real(a) == std::real(b)) return a;
  return a + log_one_plus(std::exp(b - a));
}

void scan_tile(const Launch& launch, const Tile& tile) {
  const Scan::Op op = launch.as<Scan>()->op;
  const DType dtype = launch.inputs[0].dtype();
  if (op == Scan::kMin || op == Scan::kMax) {
    if (dtype == DType::kInt64) return track_extreme<int64_t>(launch, tile);
    return track_extreme<double>(launch, tile);
  }
  if (op == Scan::kLogSumExp) {
    if (dtype == DType::kFloat64) return accumulate<double>(launch, tile, log_add_exp<double>);
    return accumulate<Complex>(launch, tile, log_add_exp<Complex>);
  }
  if (dtype == DType::kInt64) return add_or_multiply<uint64_t>(launch, tile);
  if (dtype == DType::kFloat32) return add_or_multiply<float, double>(launch, tile);
  if (dtype == DType::kFloat64) return add_or_multiply<double>(launch, tile);
  add_or_multiply<Complex>(launch, tile);
}

absl::Status scan_widely(Context& context, const Launch& launch) {
  for_each_tile(context.threads, launch.inputs[0], launch.as<Scan>()->dim,
                [&](const Tile& tile) { scan_tile(launch, tile); });
  return absl::OkStatus();
}

}  // namespace

// A running total in float32 would drift, so every real float runs in float64.
absl::Status run_scan(Context& context, const Launch& launch) {
  const Scan::Op op = launch.as<Scan>()->op;
  DType dtype = working_dtype(launch.inputs[0].dtype());
  if (dtype == DType::kFloat32 && op != Scan::kSum && op != Scan::kProd) dtype = DType::kFloat64;
  return run_in_dtype(context, launch, dtype, 1, scan_widely);
}

}  // namespace sconce::cpu
