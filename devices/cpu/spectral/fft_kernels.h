// Fourier transforms of several rows at once, one row to each lane of a vector, so that every
// length vectorises alike.
#ifndef SCONCE_DEVICES_CPU_SPECTRAL_FFT_KERNELS_H_
#define SCONCE_DEVICES_CPU_SPECTRAL_FFT_KERNELS_H_

#include <cstdint>

#include "sconce/devices/cpu/isa.h"

namespace sconce::cpu {

// A pass costs about its radix for each point, which beyond this is more than a convolution costs.
inline constexpr int64_t kLargestRadix = 61;

template <typename T>
struct Factor {
  T real;
  T imag;
};

// What the forward complex transform of one length needs.
template <typename T>
struct FftTables {
  int64_t length;
  int64_t size;  // What the passes transform: more than `length` if that has a large prime factor.
  uint8_t radices[32];     // Their product is `size`.
  const Factor<T>* roots;  // exp(-2 pi i k / size)
  const uint32_t* places;  // Where the passes leave each point. One more entry names a free place.
  // Null unless `size` is more than `length`: the chirp, and the spectrum of its conjugate.
  const Factor<T>* chirp;
  const Factor<T>* filter;
};

// A prim::Fft. A row is a list of numbers, in which a complex point takes two.
template <typename T>
struct FftJob {
  FftTables<T> tables;
  int64_t input_numbers;  // Those to read; the rest are zeros.
  int64_t input_step;     // From one point to the next.
  int64_t output_numbers;
  T scale = 1;
  bool inverse = false;
  bool from_real = false;
  bool to_real = false;
  // A real signal of even length is transformed as a complex one of half the length, whose points
  // are pairs of its own. These are then the roots of unity of the whole length, and else null.
  const Factor<T>* pair_roots = nullptr;

  // The numbers that each lane needs as working memory.
  int64_t buffer_numbers() const { return (tables.chirp == nullptr ? 2 : 4) * (tables.size + 1); }
};

inline constexpr int kMostFftLanes = 16;

template <typename T>
struct FftKernel {
  int lanes;
  // Transforms the rows that start at `lanes` inputs, and writes the first `count` results one
  // after another. `buffer` is aligned to a vector.
  void (*transform)(const FftJob<T>& job, const T* const* inputs, int count, T* output, T* buffer);
};

SCONCE_DECLARE_FOR_EACH_ISA(FftKernel<float> float_fft_kernel())

// float64 is too rare to be worth a copy for each instruction set.
SCONCE_DECLARE_IN(portable, FftKernel<double> double_fft_kernel())

}  // namespace sconce::cpu

#endif  // SCONCE_DEVICES_CPU_SPECTRAL_FFT_KERNELS_H_
