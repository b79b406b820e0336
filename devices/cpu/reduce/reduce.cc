#include "sconce/devices/prim/reduce.h"

#include <algorithm>
#include <cmath>
#include <complex>
#include <cstring>
#include <functional>

#include "sconce/devices/cpu/kernels.h"
#include "sconce/devices/cpu/reduce/integer_folds.h"
#include "sconce/devices/cpu/reduce/short_sums.h"
#include "sconce/devices/cpu/reduce/tiles.h"
#include "sconce/devices/prim/copy.h"
#include "sconce/devices/prim/view.h"
#include "sconce/devices/status.h"
#include "sconce/devices/support/interruption.h"
#include "sconce/devices/support/thread_pool.h"

namespace sconce::cpu {
namespace {

using prim::Reduce;
using Complex = std::complex<double>;

bool finds_position(Reduce::Op op) { return op == Reduce::kArgMin || op == Reduce::kArgMax; }
bool wants_largest(Reduce::Op op) { return op == Reduce::kMax || op == Reduce::kArgMax; }

// The work of one tile: its lines start at `x`, and `results` and `seconds` point into the outputs.
struct Job {
  const Reduce& reduce;
  ThreadPool* pool;
  Lines lines;
  const void* x;
  void* results;
  void* seconds;

  template <typename T>
  const T* line(int64_t i) const {
    return static_cast<const T*>(x) + i * lines.spacing;
  }
};

template <int kLines, typename T, typename Total, typename Join, typename Finish>
[[gnu::always_inline]] inline void fold_together(const T* first, Lines lines, T* results,
                                                 Total start, Join join, Finish finish) {
  Total totals[kLines];
  std::fill_n(totals, kLines, start);
  for (int64_t j = 0; j < lines.length; ++j, first += lines.step) {
#pragma GCC unroll 4
    for (int i = 0; i < kLines; ++i) totals[i] = join(totals[i], first[i * lines.spacing]);
  }
#pragma GCC unroll 4
  for (int i = 0; i < kLines; ++i) results[i] = static_cast<T>(finish(totals[i]));
}

// Folds each line from `start`, and stores finish(total). A few lines go together, so that no step
// waits for the one before it.
template <typename T, typename Total, typename Join, typename Finish>
void fold(const Job& job, Total start, Join join, Finish finish) {
  constexpr int kTogether = std::is_same_v<T, Complex> ? 1 : 4;
  const Lines lines = job.lines;
  T* results = static_cast<T*>(job.results);
  int64_t i = 0;
  for (; i + kTogether <= lines.count; i += kTogether)
    fold_together<kTogether>(job.line<T>(i), lines, results + i, start, join, finish);
  for (; i < lines.count; ++i)
    fold_together<1>(job.line<T>(i), lines, results + i, start, join, finish);
}

template <typename T, typename Total, typename Join>
void fold(const Job& job, Total start, Join join) {
  fold<T>(job, start, join, [](Total total) { return total; });
}

template <typename T, typename Total>
void multiply(const Job& job) {
  fold<T>(job, Total{1}, [](Total total, T x) { return total * static_cast<Total>(x); });
}

// Finds where each result first occurs in its line.
template <typename T>
void locate_extremes(const Job& job) {
  for (int64_t i = 0; i < job.lines.count; ++i) {
    const T* line = job.line<T>(i);
    const T extreme = static_cast<const T*>(job.results)[i];
    if constexpr (std::is_floating_point_v<T>) {
      if (job.lines.are_rows()) {
        static_cast<int64_t*>(job.seconds)[i] =
            line_kernels<T>().find(line, job.lines.length, extreme);
        continue;
      }
    }
    int64_t j = 0;
    for (; j + 1 < job.lines.length; ++j) {
      const T x = line[j * job.lines.step];
      if (x == extreme || std::isnan(x)) break;
    }
    static_cast<int64_t*>(job.seconds)[i] = j;
  }
}

// Sums each line, or with `centers` its squared distances from them. A long line is cut into a
// fixed number of pieces, so that threads can share it and their number cannot change the answer.
template <typename T>
void add_up(const Job& job, const T* centers, double* sums) {
  constexpr int64_t kPieces = 8;
  const LineKernels<T>& kernels = line_kernels<T>();
  const auto add = [&](const Lines& lines, const T* x, double* to) {
    if (centers == nullptr) return kernels.sum(lines, x, to);
    kernels.sum_squared_distances(lines, x, centers, to);
  };
  const Lines& whole = job.lines;
  if (whole.length < kPieces * kElementsPerTask) return add(whole, job.line<T>(0), sums);

  double partial[kPieces][kMaxLines];
  const int64_t share = whole.length / kPieces;
  run_tasks(job.pool, kPieces, [&](int64_t k, int) {
    Lines piece = whole;
    piece.length = k + 1 < kPieces ? share : whole.length - k * share;
    add(piece, job.line<T>(0) + k * share * whole.step, partial[k]);
  });
  std::fill_n(sums, whole.count, 0);
  for (const double* piece : partial) {
    for (int64_t i = 0; i < whole.count; ++i) sums[i] += piece[i];
  }
}

template <typename T>
void find_means(const Job& job, double divisor, T* means) {
  double sums[kMaxLines];
  add_up<T>(job, nullptr, sums);
  for (int64_t i = 0; i < job.lines.count; ++i)
    means[i] = static_cast<T>(divisor == 1 ? sums[i] : sums[i] / divisor);
}

template <typename T>
void find_variances(const Job& job) {
  const auto count = static_cast<double>(job.lines.length);
  T* means = static_cast<T*>(job.seconds);
  find_means(job, count, means);
  double sums[kMaxLines];
  add_up<T>(job, means, sums);
  const double divisor = std::max(count - job.reduce.parameter, 0.0);
  for (int64_t i = 0; i < job.lines.count; ++i) {
    static_cast<T*>(job.results)[i] = static_cast<T>(sums[i] / divisor);
  }
}

template <typename T>
void find_norms(const Job& job) {
  const double p = job.reduce.parameter;
  if (p == 2) {
    double sums[kMaxLines];
    add_up<T>(job, kZeros<T>, sums);
    for (int64_t i = 0; i < job.lines.count; ++i) {
      static_cast<T*>(job.results)[i] = static_cast<T>(std::sqrt(sums[i]));
    }
  } else if (p == 1) {
    fold<T>(job, 0.0, [](double total, double x) { return total + std::abs(x); });
  } else if (p == 0) {
    fold<T>(job, 0.0, [](double total, double x) { return x == 0 ? total : total + 1; });
  } else if (std::isinf(p)) {
    fold<T>(job, p > 0 ? 0 : -p, [p](double best, double x) {
      const double size = std::abs(x);
      return std::isnan(x) || (p > 0 ? size > best : size < best) ? size : best;
    });
  } else {
    fold<T>(
        job, 0.0, [p](double total, double x) { return total + std::pow(std::abs(x), p); },
        [p](double total) { return std::pow(total, 1 / p); });
  }
}

// For rows such as the coordinates of points, summing a vector's lanes would be most of the work.
template <typename T>
bool reduce_short_rows(const Job& job) {
  constexpr int64_t kLongest = 12;
  if (!job.lines.are_rows() || job.lines.length > kLongest) return false;
  const auto [op, parameter] = job.reduce;
  if (op == Reduce::kSum) {
    fold<T>(job, T{0}, [](T total, T x) { return total + x; });
  } else if (op == Reduce::kNorm && parameter == 2) {
    fold<T>(
        job, T{0}, [](T total, T x) { return total + x * x; },
        [](T total) { return std::sqrt(total); });
  } else if (op == Reduce::kMax) {
    fold<T>(job, -static_cast<T>(INFINITY),
            [](T best, T x) { return std::isnan(x) ? x : std::max(best, x); });
  } else {
    return false;
  }
  return true;
}

template <typename T>
void reduce_reals(const Job& job) {
  if (reduce_short_rows<T>(job)) return;
  const Reduce::Op op = job.reduce.op;
  T* results = static_cast<T*>(job.results);
  if (op == Reduce::kSum) return find_means(job, 1, results);
  if (op == Reduce::kMean) return find_means(job, static_cast<double>(job.lines.length), results);
  if (op == Reduce::kProd) return multiply<T, double>(job);
  if (op == Reduce::kVariance) return find_variances<T>(job);
  if (op == Reduce::kNorm) return find_norms<T>(job);
  const LineKernels<T>& kernels = line_kernels<T>();
  (wants_largest(op) ? kernels.max : kernels.min)(job.lines, job.line<T>(0), results);
  if (finds_position(op)) locate_extremes<T>(job);
}

template <typename T>
void reduce_integers(const Job& job) {
  const Reduce::Op op = job.reduce.op;
  if constexpr (std::is_same_v<T, int64_t>) {
    if (op == Reduce::kProd) return multiply<T, uint64_t>(job);
  }
  const IntegerFold fold = op == Reduce::kSum  ? IntegerFold::kSum
                           : wants_largest(op) ? IntegerFold::kMax
                                               : IntegerFold::kMin;
  SCONCE_FOR_ACTIVE_ISA(
      fold_integers(fold, job.lines, job.line<T>(0), static_cast<T*>(job.results)));
  if (finds_position(op)) locate_extremes<T>(job);
}

void reduce_complex(const Job& job) {
  if (job.reduce.op == Reduce::kProd) return multiply<Complex, Complex>(job);
  const auto divisor = static_cast<double>(job.reduce.op == Reduce::kMean ? job.lines.length : 1);
  fold<Complex>(
      job, Complex(), [](Complex total, Complex x) { return total + x; },
      [divisor](Complex total) { return total / divisor; });
}

// Bools are read as bytes, because a file may hold any.
int64_t count_nonzero_bytes(const uint8_t* row, int64_t length) {
  constexpr int64_t kBlock = 128;  // The compiler counts these in vectors of bytes.
  int64_t total = 0;
  for (; length >= kBlock; length -= kBlock, row += kBlock) {
    uint8_t count = 0;
    for (int64_t j = 0; j < kBlock; ++j) count += row[j] != 0 ? 1 : 0;
    total += count;
  }
  return total + std::count_if(row, row + length, std::identity());
}

void count_truths(const Job& job) {
  const Lines lines = job.lines;
  auto* counts = static_cast<int64_t*>(job.results);
  std::fill_n(counts, lines.count, 0);
  if (lines.are_rows()) {
    for (int64_t i = 0; i < lines.count; ++i)
      counts[i] = count_nonzero_bytes(job.line<uint8_t>(i), lines.length);
    return;
  }
  for (int64_t j = 0; j < lines.length; ++j) {
    const uint8_t* row = job.line<uint8_t>(0) + j * lines.step;
    for (int64_t i = 0; i < lines.count; ++i) counts[i] += row[i] != 0 ? 1 : 0;
  }
}

// In whole words. A model's check for NaN finds nothing, and so reads all of its mask.
int64_t count_leading_zeros(const uint8_t* row, int64_t length) {
  constexpr uint64_t kBlank[4] = {};
  int64_t j = 0;
  while (j + int64_t{sizeof kBlank} <= length && std::memcmp(row + j, kBlank, sizeof kBlank) == 0)
    j += sizeof kBlank;
  return j;
}

void reduce_truths(const Job& job) {
  if (job.reduce.op == Reduce::kSum) return count_truths(job);
  const bool decisive = job.reduce.op == Reduce::kAny;
  for (int64_t i = 0; i < job.lines.count; ++i) {
    const uint8_t* line = job.line<uint8_t>(i);
    int64_t j = 0;
    if (decisive && job.lines.are_rows()) j = count_leading_zeros(line, job.lines.length);
    while (j < job.lines.length && (line[j * job.lines.step] != 0) != decisive) ++j;
    static_cast<bool*>(job.results)[i] = (j < job.lines.length) == decisive;
  }
}

auto* reducer_for(DType dtype) {
  if (dtype == DType::kFloat32) return &reduce_reals<float>;
  if (dtype == DType::kFloat64) return &reduce_reals<double>;
  if (dtype == DType::kInt64) return &reduce_integers<int64_t>;
  if (dtype == DType::kInt32) return &reduce_integers<int32_t>;
  return dtype == DType::kBool ? &reduce_truths : &reduce_complex;
}

void* element_at(const Tensor& x, int64_t offset) {
  return elements<char>(x) + offset * element_size(x.dtype());
}

// For [planes, a few rows, a few columns], where starting each plane's tile would be most of the
// work. Returns false for anything else.
bool sum_short_columns(ThreadPool* pool, const Launch& launch, const Tensor& x,
                       const StridedLoop& starts, int64_t length, int64_t step) {
  const int64_t width = starts.run_length();
  const ShortSums sum = SCONCE_FOR_ACTIVE_ISA(short_sums(x.dtype()));
  if (sum == nullptr || launch.as<Reduce>()->op != Reduce::kSum || width < 2 || step != width ||
      length > kLongestShortSum || width > kMaxLines || !x.is_contiguous())
    return false;
  parallel_for(pool, starts.count() / width, kElementsPerTask / (width * length) + 1,
               [&](int64_t begin, int64_t end) {
                 sum(end - begin, length, width, element_at(x, begin * width * length),
                     element_at(launch.outputs[0], begin * width));
               });
  return true;
}

void reduce_lines(Context& context, const Launch& launch, const Tensor& x,
                  const StridedLoop& starts, int64_t length, int64_t step) {
  const auto reducer = reducer_for(x.dtype());
  const Tensors outputs = launch.outputs;
  for_each_tile(context.threads, starts, length, step, [&](const Tile& tile) {
    if (length * tile.lines.count >= kElementsPerTask && is_interrupted()) return;
    reducer({*launch.as<Reduce>(), context.threads, tile.lines, element_at(x, tile.offset),
             element_at(outputs[0], tile.first),
             outputs.size() > 1 ? element_at(outputs[1], tile.first) : nullptr});
  });
}

// For strides that make neither rows nor columns: copies with the reduced dimensions last.
absl::Status reduce_rearranged(Context& context, const Launch& launch, int64_t length) {
  const Tensor& x = launch.inputs[0];
  const Tensor& result = launch.outputs[0];
  Shape order;
  for (const bool reduced : {false, true}) {
    for (int64_t d = 0; d < x.dim(); ++d) {
      if ((result.size(d) == 1) == reduced) order.push_back(d);
    }
  }
  SCONCE_ASSIGN_OR_RETURN(Tensor rows, prim::permute(context, x, order));
  SCONCE_ASSIGN_OR_RETURN(rows, prim::contiguous(context, rows));
  const int64_t count = result.numel();
  reduce_lines(context, launch, rows, StridedLoop({&count, 1}, {Ints(&length, 1)}), length, 1);
  return absl::OkStatus();
}

absl::Status reduce_in_working_dtype(Context& context, const Launch& launch) {
  const Tensor& x = launch.inputs[0];
  const Ints kept = launch.outputs[0].sizes();
  Shape reduced = to_shape(x.sizes());
  for (int64_t d = 0; d < x.dim(); ++d) reduced[d] = kept[d] == 1 ? x.size(d) : 1;
  const StridedLoop starts(kept, {x.strides()});
  const StridedLoop line(reduced, {x.strides()},
                         finds_position(launch.as<Reduce>()->op)
                             ? StridedLoop::Order::kRowMajor
                             : StridedLoop::Order::kFirstOperand);
  const int64_t length = line.count();
  const int64_t step = line.run_stride(0);
  // A line is not interrupted, so one that only repeats an element must also fit in memory.
  const bool is_vast = step == 0 && length > kElementsPerTask;
  if (line.run_length() < length || (step != 1 && starts.run_stride(0) != 1) || is_vast) {
    return reduce_rearranged(context, launch, length);
  }
  if (!sum_short_columns(context.threads, launch, x, starts, length, step))
    reduce_lines(context, launch, x, starts, length, step);
  return absl::OkStatus();
}

}  // namespace

absl::Status run_reduce(Context& context, const Launch& launch) {
  const Reduce::Op op = launch.as<Reduce>()->op;
  if (op == Reduce::kSum && launch.inputs[0].dtype() == DType::kBool) {
    return reduce_in_working_dtype(context, launch);
  }
  const bool picks = op == Reduce::kMin || op == Reduce::kMax || finds_position(op);
  if (picks && launch.inputs[0].dtype() == DType::kInt32)
    return reduce_in_working_dtype(context, launch);
  const bool is_logical = op == Reduce::kAny || op == Reduce::kAll;
  const DType dtype = is_logical ? DType::kBool : working_dtype(launch.inputs[0].dtype());
  return run_in_dtype(context, launch, dtype, op == Reduce::kVariance ? 2 : 1,
                      reduce_in_working_dtype);
}

}  // namespace sconce::cpu
