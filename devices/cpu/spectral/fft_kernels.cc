// Cooley and Tukey's algorithm, in place, for lengths with small prime factors, and for the others
// Bluestein's, which rewrites the transform as a convolution of a power-of-two length.
#include "sconce/devices/cpu/spectral/fft_kernels.h"

#include <cstring>

#include "hwy/highway.h"

HWY_BEFORE_NAMESPACE();
namespace sconce::cpu::SCONCE_ISA {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

// One point of each row. T is float, or double where a vector has one lane.
template <typename T>
struct Points {
  using Tag = hn::ScalableTag<T>;
  using V = hn::Vec<Tag>;
  static constexpr int64_t kLanes = hn::MaxLanes(Tag());

  static HWY_INLINE V all(T value) { return hn::Set(Tag(), value); }

  HWY_INLINE Points operator+(const Points& other) const {
    return {real + other.real, imag + other.imag};
  }
  HWY_INLINE Points operator-(const Points& other) const {
    return {real - other.real, imag - other.imag};
  }
  HWY_INLINE Points operator*(T scale) const { return {real * all(scale), imag * all(scale)}; }
  HWY_INLINE Points operator*(Factor<T> w) const {
    return {hn::NegMulAdd(imag, all(w.imag), real * all(w.real)),
            hn::MulAdd(real, all(w.imag), imag * all(w.real))};
  }
  HWY_INLINE Points plus(const Points& other, T scale) const {
    return {hn::MulAdd(other.real, all(scale), real), hn::MulAdd(other.imag, all(scale), imag)};
  }
  HWY_INLINE Points conjugate() const { return {real, hn::Neg(imag)}; }
  HWY_INLINE Points plus_i_times(const Points& other) const {
    return {real - other.imag, imag + other.real};
  }
  HWY_INLINE Points minus_i_times(const Points& other) const {
    return {real + other.imag, imag - other.real};
  }

  V real;
  V imag;
};

// Each butterfly transforms the points x[k * gap] in place, and then turns each by roots[k * turn].
template <typename T>
struct Butterfly {
  HWY_INLINE void put(Points<T>* x, int64_t k, const Points<T>& value) const {
    x[k * gap] = turn == 0 ? value : value * roots[k * turn];
  }

  HWY_INLINE void of_two(Points<T>* x) const {
    const Points<T> difference = x[0] - x[gap];
    x[0] = x[0] + x[gap];
    put(x, 1, difference);
  }

  HWY_INLINE void of_four(Points<T>* x) const {
    const Points<T> even_sum = x[0] + x[2 * gap];
    const Points<T> even_difference = x[0] - x[2 * gap];
    const Points<T> odd_sum = x[gap] + x[3 * gap];
    const Points<T> odd_difference = x[gap] - x[3 * gap];
    x[0] = even_sum + odd_sum;
    put(x, 1, even_difference.minus_i_times(odd_difference));
    put(x, 2, even_sum - odd_sum);
    put(x, 3, even_difference.plus_i_times(odd_difference));
  }

  // Points k and radix - k meet conjugate roots, which halves the products. The loops unroll where
  // the radix is a constant.
  template <int64_t kMost>
  HWY_INLINE void of_odd(int64_t radix, Points<T>* x) const {
    const int64_t half = radix / 2;
    const Points<T> first = x[0];
    Points<T> sums[kMost / 2];
    Points<T> differences[kMost / 2];
    Points<T> total = first;
    HWY_UNROLL(2)
    for (int64_t k = 1; k <= half; ++k) {
      sums[k - 1] = x[k * gap] + x[(radix - k) * gap];
      differences[k - 1] = x[k * gap] - x[(radix - k) * gap];
      total = total + sums[k - 1];
    }
    x[0] = total;
    HWY_UNROLL(2)
    for (int64_t r = 1; r <= half; ++r) {
      Points<T> cosines = first.plus(sums[0], roots[r * own].real);
      Points<T> sines = differences[0] * roots[r * own].imag;
      for (int64_t k = 1, power = r; k < half; ++k) {
        power += power + r < radix ? r : r - radix;
        cosines = cosines.plus(sums[k], roots[power * own].real);
        sines = sines.plus(differences[k], roots[power * own].imag);
      }
      put(x, r, cosines.plus_i_times(sines));
      put(x, radix - r, cosines.minus_i_times(sines));
    }
  }

  const Factor<T>* roots;
  int64_t own;  // roots[own] is the root of unity of the butterfly's own size.
  int64_t gap;
  int64_t turn;
};

template <typename T>
class RowTransformer {
 public:
  static constexpr FftKernel<T> kernel() { return {kLanes, &transform}; }

 private:
  using P = Points<T>;
  using Tag = typename P::Tag;
  using V = typename P::V;
  static constexpr int64_t kLanes = P::kLanes;

  RowTransformer(const FftJob<T>& job, T* buffer)
      : job_(job), length_(job.tables.length), data_(reinterpret_cast<P*>(buffer)) {}

  // The inverse transform is the forward one with its input and output conjugated.
  static void transform(const FftJob<T>& job, const T* const* inputs, int count, T* output,
                        T* buffer) {
    RowTransformer rows(job, buffer);
    rows.load(inputs);
    if (job.inverse && !job.from_real) rows.conjugate_input();
    if (job.to_real) rows.complete_spectrum();
    if (job.tables.chirp == nullptr) {
      rows.run_passes();
    } else {
      rows.convolve();
    }
    if (job.from_real && rows.is_paired()) rows.unpair_spectrum();
    if (job.inverse && !job.to_real) rows.conjugate_result();
    if (job.from_real) rows.clear_imaginary_ends(rows.result(0), rows.result(rows.length_));
    rows.store(count, output);
  }

  bool is_paired() const { return job_.pair_roots != nullptr; }
  int64_t points() const { return is_paired() ? length_ + 1 : length_; }
  P& result(int64_t k) const { return data_[job_.tables.places[k]]; }
  T* numbers() const { return reinterpret_cast<T*>(data_); }

  // Each round moves the lowest bit of the lane's number to the top of the vector's.
  static HWY_INLINE void transpose(V* vectors) {
#if HWY_TARGET != HWY_SCALAR
    HWY_UNROLL(4)
    for (int64_t round = 1; round < kLanes; round *= 2) {
      V next[kLanes];
      HWY_UNROLL(8)
      for (int64_t i = 0; i < kLanes / 2; ++i) {
        next[i] = hn::ConcatEven(Tag(), vectors[2 * i + 1], vectors[2 * i]);
        next[i + kLanes / 2] = hn::ConcatOdd(Tag(), vectors[2 * i + 1], vectors[2 * i]);
      }
      HWY_UNROLL(16)
      for (int64_t i = 0; i < kLanes; ++i) vectors[i] = next[i];
    }
#endif
  }

  void load(const T* const* inputs) {
    const int64_t count = job_.input_numbers;
    const int64_t spacing = job_.from_real && !is_paired() ? 2 : 1;
    const int64_t filled = spacing == 1 ? count : 0;
    T* to = numbers();
    std::memset(to + filled * kLanes, 0, (2 * points() - filled) * sizeof(V));
    const int64_t parts = job_.from_real ? 1 : 2;
    if (job_.input_step != parts || count < kLanes) {
      for (int64_t j = 0; j < count; ++j, to += spacing * kLanes) {
        const int64_t at = parts == 1 ? j * job_.input_step : j / 2 * job_.input_step + j % 2;
        for (int64_t lane = 0; lane < kLanes; ++lane) to[lane] = inputs[lane][at];
      }
      return;
    }
    for (int64_t j = 0; j < count; j += kLanes) {
      const int64_t at = HWY_MIN(j, count - kLanes);
      V block[kLanes];
      HWY_UNROLL(16)
      for (int64_t i = 0; i < kLanes; ++i) block[i] = hn::LoadU(Tag(), inputs[i] + at);
      transpose(block);
      HWY_UNROLL(16)
      for (int64_t i = 0; i < kLanes; ++i)
        hn::Store(block[i], Tag(), to + (at + i) * spacing * kLanes);
    }
  }

  void store(int rows, T* to) const {
    const int64_t count = job_.output_numbers;
    const int imaginary = job_.to_real && !is_paired() ? 0 : 1;
    const T scale = job_.scale;
    const auto number = [imaginary, from = numbers(), places = job_.tables.places](int64_t j) {
      return from + (2 * int64_t{places[j >> imaginary]} + (j & imaginary)) * kLanes;
    };
    if (count < kLanes) {
      for (int64_t lane = 0; lane < rows; ++lane) {
        for (int64_t j = 0; j < count; ++j) *to++ = number(j)[lane] * scale;
      }
      return;
    }
    for (int64_t j = 0; j < count; j += kLanes) {
      const int64_t at = HWY_MIN(j, count - kLanes);
      V block[kLanes];
      HWY_UNROLL(16)
      for (int64_t i = 0; i < kLanes; ++i)
        block[i] = hn::Load(Tag(), number(at + i)) * P::all(scale);
      transpose(block);
      HWY_UNROLL(16)
      for (int64_t i = 0; i < kLanes; ++i) {
        if (i >= rows) break;
        if constexpr (kLanes > 1)
          __builtin_prefetch(to + i * count + HWY_MIN(at + 3 * kLanes, count), 1);
        hn::StoreU(block[i], Tag(), to + i * count + at);
      }
    }
  }

  void conjugate_input() const {
    for (int64_t k = 0; k < points(); ++k) data_[k].imag = hn::Neg(data_[k].imag);
  }

  void conjugate_result() const {
    for (int64_t k = 0; k < points(); ++k) result(k).imag = hn::Neg(result(k).imag);
  }

  // Splits each transform of `span` points in [begin, end) into `radix` shorter ones.
  template <typename Apply>
  HWY_INLINE void run_pass(P* begin, P* end, int64_t span, int64_t radix,
                           const Apply& apply) const {
    const int64_t step = job_.tables.size / span;
    Butterfly<T> butterfly = {job_.tables.roots, job_.tables.size / radix, span / radix, 0};
    for (int64_t j = 0; j < butterfly.gap; ++j, butterfly.turn += step) {
      for (P* block = begin; block < end; block += span) apply(butterfly, block + j);
    }
  }

  void run_pass(P* begin, P* end, int64_t span, int64_t radix) const {
    using B = const Butterfly<T>&;
    if (radix == 4) {
      run_pass(begin, end, span, 4, [](B b, P* x) HWY_ATTR { b.of_four(x); });
    } else if (radix == 2) {
      run_pass(begin, end, span, 2, [](B b, P* x) HWY_ATTR { b.of_two(x); });
    } else if (radix == 3) {
      run_pass(begin, end, span, 3, [](B b, P* x) HWY_ATTR { b.template of_odd<3>(3, x); });
    } else if (radix == 5) {
      run_pass(begin, end, span, 5, [](B b, P* x) HWY_ATTR { b.template of_odd<5>(5, x); });
    } else if (radix > 5) {
      run_pass(begin, end, span, radix,
               [radix](B b, P* x) HWY_ATTR { b.template of_odd<kLargestRadix>(radix, x); });
    }
  }

  // Where the points overflow the first-level cache, each part is finished before the next begins.
  void run_passes(P* x, int64_t count, const uint8_t* radices) const {
    constexpr int64_t kCachedBytes = 32 << 10;
    for (int64_t span = count; span > 1; span /= *radices++) {
      if (span < count && count * sizeof(P) > kCachedBytes) {
        for (int64_t at = 0; at < count; at += span) run_passes(x + at, span, radices);
        return;
      }
      run_pass(x, x + count, span, *radices);
    }
  }

  void run_passes() const { run_passes(data_, job_.tables.size, job_.tables.radices); }

  void convolve() {
    const FftTables<T>& tables = job_.tables;
    for (int64_t k = 0; k < length_; ++k) data_[k] = data_[k] * tables.chirp[k];
    std::memset(numbers() + 2 * length_ * kLanes, 0, (tables.size - length_) * sizeof(P));
    run_passes();
    // Between two conjugations, the forward transform is the inverse one.
    P* const spare = data_ + tables.size + 1;
    for (int64_t k = 0; k < tables.size; ++k) spare[k] = (result(k) * tables.filter[k]).conjugate();
    data_ = spare;
    run_passes();
    for (int64_t k = 0; k < length_; ++k) result(k) = result(k).conjugate() * tables.chirp[k];
  }

  // From half of a real signal's spectrum to the input of the passes.
  void complete_spectrum() const {
    clear_imaginary_ends(data_[0], data_[length_]);
    if (!is_paired()) {
      for (int64_t k = 1; k <= length_ / 2; ++k) data_[length_ - k] = data_[k].conjugate();
      return;
    }
    for (int64_t k = 0; k <= length_ / 2; ++k)
      mix(data_[k], data_[length_ - k], job_.pair_roots[k], 1, 1);
  }

  // From the spectrum of a real signal's pairs to half of its own.
  void unpair_spectrum() const {
    result(length_) = result(0);
    for (int64_t k = 0; k <= length_ / 2; ++k)
      mix(result(k), result(length_ - k), job_.pair_roots[k], 0.5, -0.5);
  }

  // A real signal's spectrum is real at these points. The zero is positive, so that angle() is too.
  void clear_imaginary_ends(P& first, P& middle) const { first.imag = middle.imag = P::all(0); }

  // Converts two mirror images, either way, between the spectra of a real signal and of its pairs.
  static HWY_INLINE void mix(P& low, P& high, Factor<T> root, T even_scale, T odd_scale) {
    const P even = P{low.real + high.real, low.imag - high.imag} * even_scale;
    const P odd = P{low.real - high.real, low.imag + high.imag} *
                  Factor<T>{root.real * odd_scale, root.imag * odd_scale};
    high = {even.real + odd.imag, odd.real - even.imag};
    low = even.plus_i_times(odd);
  }

  const FftJob<T>& job_;
  const int64_t length_;
  P* data_;
};

}  // namespace

FftKernel<float> float_fft_kernel() { return RowTransformer<float>::kernel(); }

#if HWY_TARGET == HWY_SCALAR
FftKernel<double> double_fft_kernel() { return RowTransformer<double>::kernel(); }
#endif

}  // namespace sconce::cpu::SCONCE_ISA
HWY_AFTER_NAMESPACE();
