// Stockham's self-sorting algorithm for lengths with small prime factors, and for the others
// Bluestein's, which rewrites the transform as a convolution of a power-of-two length.
#include "sconce/devices/cpu/spectral/fft_plan.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>
#include <utility>

#include "sconce/devices/status.h"

namespace sconce::cpu {
namespace {

// A pass costs about its radix for each point, which beyond this is more than a convolution costs.
constexpr int64_t kLargestRadix = 61;

template <typename T>
Factor<T> root_of_unity(int64_t k, int64_t n) {
  const double angle = -2 * std::numbers::pi * static_cast<double>(k) / static_cast<double>(n);
  return {static_cast<T>(std::cos(angle)), static_cast<T>(std::sin(angle))};
}

// Leaves out the prime factors that are too large.
Shape split_into_radices(int64_t n) {
  Shape radices;
  for (; n % 4 == 0; n /= 4) radices.push_back(4);
  for (int64_t radix = 2; radix <= kLargestRadix && n > 1; ++radix) {
    for (; n % radix == 0; n /= radix) radices.push_back(radix);
  }
  return radices;
}

// Each butterfly transforms in[k * gap] into out[k * stride], and then turns out[k * stride] by
// roots[k * turn]. roots[gap] is the root of unity of the butterfly's own size.
template <typename T>
struct Butterfly {
  const Factor<T>* roots;
  int64_t gap;
  int64_t stride;
  int64_t turn;

  void of_two(const Points<T>* in, Points<T>* out) const {
    out[0] = in[0] + in[gap];
    out[stride] = (in[0] - in[gap]) * roots[turn];
  }

  void of_four(const Points<T>* in, Points<T>* out) const {
    const Points<T> even_sum = in[0] + in[2 * gap];
    const Points<T> even_difference = in[0] - in[2 * gap];
    const Points<T> odd_sum = in[gap] + in[3 * gap];
    const Points<T> odd_difference = (in[gap] - in[3 * gap]).times_i();
    out[0] = even_sum + odd_sum;
    out[stride] = (even_difference - odd_difference) * roots[turn];
    out[2 * stride] = (even_sum - odd_sum) * roots[2 * turn];
    out[3 * stride] = (even_difference + odd_difference) * roots[3 * turn];
  }

  // Inputs k and radix - k meet conjugate roots, which halves the products.
  void of_odd(int64_t radix, const Points<T>* in, Points<T>* out) const {
    const int64_t half = radix / 2;
    Points<T> sums[kLargestRadix / 2];
    Points<T> differences[kLargestRadix / 2];
    Points<T> total = in[0];
    for (int64_t k = 1; k <= half; ++k) {
      sums[k - 1] = in[k * gap] + in[(radix - k) * gap];
      differences[k - 1] = in[k * gap] - in[(radix - k) * gap];
      total = total + sums[k - 1];
    }
    out[0] = total;
    for (int64_t r = 1; r <= half; ++r) {
      Points<T> cosines = in[0];
      Points<T> sines = {};
      for (int64_t k = 0, power = r; k < half; ++k) {
        cosines = cosines + sums[k] * roots[power * gap].real;
        sines = sines + differences[k] * roots[power * gap].imag;
        power += power + r < radix ? r : r - radix;
      }
      out[r * stride] = (cosines + sines.times_i()) * roots[r * turn];
      out[(radix - r) * stride] = (cosines - sines.times_i()) * roots[(radix - r) * turn];
    }
  }
};

// Splits each of `stride` interleaved transforms into `radix` shorter ones.
template <typename T>
void run_pass(int64_t radix, int64_t stride, int64_t size, const Factor<T>* roots,
              const Points<T>* from, Points<T>* to) {
  const int64_t gap = size / radix;
  for (int64_t start = 0; start < gap; start += stride) {
    const Butterfly<T> butterfly = {roots, gap, stride, start};
    const Points<T>* in = from + start;
    Points<T>* out = to + start * radix;
    if (radix == 4) {
      for (int64_t i = 0; i < stride; ++i) butterfly.of_four(in + i, out + i);
    } else if (radix == 2) {
      for (int64_t i = 0; i < stride; ++i) butterfly.of_two(in + i, out + i);
    } else {
      for (int64_t i = 0; i < stride; ++i) butterfly.of_odd(radix, in + i, out + i);
    }
  }
}

}  // namespace

template <typename T>
void write_roots(int64_t n, Factor<T>* roots) {
  // Symmetry saves most of the sines, and makes the roots on the axes exact.
  const int64_t quarter = n % 4 == 0 ? n / 4 : n;
  for (int64_t k = 0; k < n; ++k) {
    if (k >= quarter) {
      roots[k] = {roots[k - quarter].imag, -roots[k - quarter].real};
    } else if (2 * k > n) {
      roots[k] = {roots[n - k].real, -roots[n - k].imag};
    } else {
      roots[k] = 2 * k == n ? Factor<T>{-1, 0} : root_of_unity<T>(k, n);
    }
  }
}

template <typename T>
FftPlan<T>::FftPlan(int64_t length, int64_t size, Shape radices, Scratch roots)
    : length_(length), size_(size), radices_(std::move(radices)), roots_(std::move(roots)) {
  write_roots(size_, roots_.slice<Factor<T>>());
}

template <typename T>
absl::StatusOr<FftPlan<T>> FftPlan<T>::create(int64_t length) {
  const int64_t size = product(split_into_radices(length)) == length
                           ? length
                           : std::bit_ceil<uint64_t>(2 * length - 1);
  SCONCE_ASSIGN_OR_RETURN(Scratch roots, Scratch::allocate(size * sizeof(Factor<T>)));
  FftPlan plan(length, size, split_into_radices(size), std::move(roots));
  if (size != length) SCONCE_RETURN_IF_ERROR(plan.prepare_chirp());
  return plan;
}

template <typename T>
absl::Status FftPlan<T>::prepare_chirp() {
  SCONCE_ASSIGN_OR_RETURN(const Scratch tables, Scratch::allocate(size_ * sizeof(Factor<T>), 2));
  SCONCE_ASSIGN_OR_RETURN(const Scratch buffers, Scratch::allocate(size_ * sizeof(Points<T>), 2));
  auto* chirp = tables.slice<Factor<T>>(0);
  auto* filter = buffers.slice<Points<T>>(0);
  std::fill_n(filter, size_, Points<T>{});
  for (int64_t k = 0; k < length_; ++k) {
    chirp[k] = root_of_unity<T>(k * k % (2 * length_), 2 * length_);
    filter[k].real[0] = chirp[k].real;
    filter[k].imag[0] = -chirp[k].imag;
    filter[(size_ - k) % size_] = filter[k];
  }
  const Points<T>* spectrum = run_passes(filter, buffers.slice<Points<T>>(1));
  for (int64_t k = 0; k < size_; ++k) {
    const Points<T> scaled = spectrum[k] * (1 / static_cast<T>(size_));
    tables.slice<Factor<T>>(1)[k] = {scaled.real[0], scaled.imag[0]};
  }
  chirp_ = tables;
  return absl::OkStatus();
}

template <typename T>
Points<T>* FftPlan<T>::run_passes(Points<T>* data, Points<T>* spare) const {
  int64_t stride = 1;
  for (const int64_t radix : radices_) {
    run_pass(radix, stride, size_, roots_.slice<Factor<T>>(), data, spare);
    std::swap(data, spare);
    stride *= radix;
  }
  return data;
}

template <typename T>
Points<T>* FftPlan<T>::transform(Points<T>* data, Points<T>* spare) const {
  if (!chirp_) return run_passes(data, spare);
  const auto* chirp = chirp_->slice<Factor<T>>(0);
  const auto* filter = chirp_->slice<Factor<T>>(1);
  for (int64_t k = 0; k < length_; ++k) data[k] = data[k] * chirp[k];
  std::fill(data + length_, data + size_, Points<T>{});
  Points<T>* spectrum = run_passes(data, spare);
  // Between two conjugations, the forward transform is the inverse one.
  for (int64_t k = 0; k < size_; ++k) data[k] = (spectrum[k] * filter[k]).conjugate();
  Points<T>* result = run_passes(data, spare);
  for (int64_t k = 0; k < length_; ++k) result[k] = result[k].conjugate() * chirp[k];
  return result;
}

template void write_roots(int64_t n, Factor<float>* roots);
template void write_roots(int64_t n, Factor<double>* roots);
template class FftPlan<float>;
template class FftPlan<double>;

}  // namespace sconce::cpu
