#include "sconce/devices/prim/fft.h"

#include <algorithm>
#include <bit>
#include <complex>
#include <numbers>
#include <type_traits>

#include "sconce/devices/cpu/kernels.h"
#include "sconce/devices/cpu/scratch.h"
#include "sconce/devices/cpu/spectral/fft_kernels.h"
#include "sconce/devices/cpu/strided_loop.h"
#include "sconce/devices/prim/promotion.h"
#include "sconce/devices/status.h"
#include "sconce/devices/support/thread_pool.h"

namespace sconce::cpu {
namespace {

using prim::Fft;
using Complex = std::complex<double>;

// exp(-2 pi i k / n)
Complex root_of_unity(int64_t k, int64_t n) {
  return std::polar(1.0, -2 * std::numbers::pi * static_cast<double>(k) / static_cast<double>(n));
}

template <typename T>
Factor<T> to_factor(Complex z) {
  return {static_cast<T>(z.real()), static_cast<T>(z.imag())};
}

// Each root is the product of a coarse and a fine one, or mirrors an earlier root. That saves
// nearly all the sines, and makes the roots on the axes exact.
template <typename T>
void write_roots(int64_t n, Factor<T>* roots) {
  constexpr int64_t kFine = 16;
  const int64_t own = n % 4 == 0 ? n / 4 : (n + 1) / 2;
  Complex fine[kFine];
  for (int64_t k = 0; k < std::min(kFine, own); ++k) fine[k] = root_of_unity(k, n);
  Complex coarse;
  for (int64_t k = 0; k < own; ++k) {
    if (k % kFine == 0) coarse = root_of_unity(k, n);
    roots[k] = to_factor<T>(coarse * fine[k % kFine]);
  }
  for (int64_t k = own; k < n; ++k) {
    if (n % 4 == 0) {
      roots[k] = {roots[k - own].imag, -roots[k - own].real};
    } else {
      roots[k] = 2 * k == n ? Factor<T>{-1, 0} : Factor<T>{roots[n - k].real, -roots[n - k].imag};
    }
  }
}

// Returns false if `n` has a prime factor that is too large.
bool split_into_radices(int64_t n, uint8_t* radices) {
  for (; n % 4 == 0; n /= 4) *radices++ = 4;
  for (uint8_t radix = 2; radix <= kLargestRadix && n > 1; ++radix) {
    for (; n % radix == 0; n /= radix) *radices++ = radix;
  }
  return n == 1;
}

// The passes leave point k at the number that has its digits, in their radices, reversed.
void write_places(int64_t size, const uint8_t* radices, uint32_t* places) {
  places[0] = 0;
  for (int64_t known = 1; known < size; known *= *radices++) {
    const int64_t gap = size / (known * *radices);
    for (int64_t k = known; k < known * *radices; ++k) places[k] = places[k - known] + gap;
  }
  places[size] = size;
}

template <typename T>
FftKernel<T> one_row_kernel() {
  if constexpr (std::is_same_v<T, float>) {
    return portable::float_fft_kernel();
  } else {
    return portable::double_fft_kernel();
  }
}

// A few rows, or very long ones, would mostly fill the cache with lanes that do nothing for them.
template <typename T>
FftKernel<T> choose_kernel(int64_t rows, int64_t size) {
  constexpr int64_t kLongRow = 1 << 15;
  if constexpr (std::is_same_v<T, float>) {
    if (rows > 2 && size <= kLongRow) return SCONCE_FOR_ACTIVE_ISA(float_fft_kernel());
  }
  return one_row_kernel<T>();
}

// Writes the chirp and its filter, each of which has room for tables.size factors.
template <typename T>
absl::Status add_chirp(FftTables<T>& tables, Factor<T>* chirp, Factor<T>* filter) {
  const int64_t size = tables.size;
  std::fill_n(filter, size, Factor<T>{});
  for (int64_t k = 0; k < tables.length; ++k) {
    chirp[k] = to_factor<T>(root_of_unity(k * k % (2 * tables.length), 2 * tables.length));
    filter[k] = filter[(size - k) % size] = {chirp[k].real, -chirp[k].imag};
  }
  FftJob<T> job = {tables, 2 * size, 2, 2 * size, 1 / static_cast<T>(size)};
  job.tables.length = size;
  SCONCE_ASSIGN_OR_RETURN(const Scratch buffer,
                          Scratch::allocate(job.buffer_numbers() * sizeof(T)));
  T* numbers = reinterpret_cast<T*>(filter);
  one_row_kernel<T>().transform(job, &numbers, 1, numbers, buffer.slice<T>());
  tables.chirp = chirp;
  tables.filter = filter;
  return absl::OkStatus();
}

// Fills in the job's tables, and returns the memory that holds them.
template <typename T>
absl::StatusOr<Scratch> make_tables(int64_t length, FftJob<T>& job) {
  const bool is_paired = (job.from_real || job.to_real) && length % 2 == 0;
  FftTables<T>& tables = job.tables;
  tables.size = tables.length = is_paired ? length / 2 : length;
  const bool is_smooth = split_into_radices(tables.size, tables.radices);
  if (!is_smooth) {
    tables.size = std::bit_ceil<uint64_t>(2 * tables.length - 1);
    split_into_radices(tables.size, tables.radices);
  }
  const int64_t own = tables.size * (is_smooth ? 1 : 3);
  const int64_t count = own + (is_paired ? length : 0);
  SCONCE_ASSIGN_OR_RETURN(
      const Scratch memory,
      Scratch::allocate(count * sizeof(Factor<T>) + (tables.size + 1) * sizeof(uint32_t)));
  auto* factors = memory.slice<Factor<T>>();
  auto* places = reinterpret_cast<uint32_t*>(factors + count);
  write_places(tables.size, tables.radices, places);
  tables.places = places;
  write_roots(tables.size, factors);
  tables.roots = factors;
  if (is_paired) {
    write_roots(length, factors + own);
    job.pair_roots = factors + own;
  }
  if (!is_smooth) {
    SCONCE_RETURN_IF_ERROR(add_chirp(tables, factors + tables.size, factors + 2 * tables.size));
  }
  return memory;
}

template <typename T>
absl::Status transform_rows(Context& context, const Fft& fft, const Tensor& input,
                            const Tensor& output) {
  const bool from_real = fft.kind == Fft::Kind::kFromReal;
  const bool to_real = fft.kind == Fft::Kind::kToReal;
  const int64_t parts = from_real ? 1 : 2;
  FftJob<T> job = {
      .input_numbers = parts * std::min(input.size(-1), to_real ? fft.length / 2 + 1 : fft.length),
      .input_step = parts * input.stride(-1),
      .output_numbers = output.size(-1) * (to_real ? 1 : 2),
      .scale = static_cast<T>(fft.scale),
      .inverse = fft.inverse,
      .from_real = from_real,
      .to_real = to_real};
  SCONCE_ASSIGN_OR_RETURN(const Scratch tables, make_tables(fft.length, job));

  constexpr int64_t kPointsPerTask = 1 << 13;
  const StridedLoop rows(input.sizes().first(input.dim() - 1),
                         {input.strides().first(input.dim() - 1)});
  const FftKernel<T> kernel = choose_kernel<T>(rows.count(), job.tables.size);
  const int64_t rows_per_task =
      (kPointsPerTask / (job.tables.size * kernel.lanes) + 1) * kernel.lanes;
  const int64_t tasks = (rows.count() + rows_per_task - 1) / rows_per_task;
  ThreadPool* threads = tasks > 1 ? context.threads : nullptr;
  SCONCE_ASSIGN_OR_RETURN(
      const Scratch buffers,
      Scratch::allocate(job.buffer_numbers() * kernel.lanes * sizeof(T), thread_count(threads)));
  run_tasks(threads, tasks, [&](int64_t task, int thread) {
    const int64_t end = std::min((task + 1) * rows_per_task, rows.count());
    for (int64_t first = task * rows_per_task; first < end; first += kernel.lanes) {
      const T* inputs[kMostFftLanes];
      int count = 0;
      rows.for_each_run(
          first, std::min(first + kernel.lanes, end), [&](const int64_t* offset, int64_t length) {
            for (int64_t i = 0; i < length; ++i) {
              const int64_t start = input.numel() > 0 ? *offset + i * rows.run_stride(0) : 0;
              inputs[count++] = static_cast<const T*>(input.raw_data()) + start * parts;
            }
          });
      std::fill(inputs + count, inputs + kernel.lanes, inputs[0]);
      kernel.transform(job, inputs, count,
                       static_cast<T*>(output.raw_data()) + first * job.output_numbers,
                       buffers.slice<T>(thread));
    }
  });
  return absl::OkStatus();
}

}  // namespace

absl::Status run_fft(Context& context, const Launch& launch) {
  const Tensor& output = launch.outputs[0];
  const auto transform = real_dtype(output.dtype()) == DType::kFloat64 ? transform_rows<double>
                                                                       : transform_rows<float>;
  return transform(context, *launch.as<Fft>(), launch.inputs[0], output);
}

}  // namespace sconce::cpu
