// Complex Fourier transforms of any length in O(n log n), several signals at a time.
#ifndef SCONCE_DEVICES_CPU_SPECTRAL_FFT_PLAN_H_
#define SCONCE_DEVICES_CPU_SPECTRAL_FFT_PLAN_H_

#include <cstdint>
#include <optional>

#include "sconce/devices/cpu/scratch.h"
#include "sconce/devices/shape.h"

namespace sconce::cpu {

// A complex number. Unlike std::complex it multiplies without testing for infinities.
template <typename T>
struct Factor {
  T real;
  T imag;
};

// One point of each of kLanes signals. With a signal to a lane, every length vectorises alike, and
// 16 bytes need no choice of instruction set.
template <typename T>
struct Points {
  using Lanes [[gnu::vector_size(16)]] = T;
  static constexpr int kLanes = sizeof(Lanes) / sizeof(T);

  Lanes real;
  Lanes imag;

  Points operator+(const Points& other) const { return {real + other.real, imag + other.imag}; }
  Points operator-(const Points& other) const { return {real - other.real, imag - other.imag}; }
  Points operator*(T scale) const { return {real * scale, imag * scale}; }
  Points operator*(Factor<T> w) const {
    return {real * w.real - imag * w.imag, real * w.imag + imag * w.real};
  }
  Points conjugate() const { return {real, -imag}; }
  Points times_i() const { return {-imag, real}; }
};

// Writes exp(-2 pi i k / n) for each k below n.
template <typename T>
void write_roots(int64_t n, Factor<T>* roots);

// The forward transform for one length. Threads may share it.
template <typename T>
class FftPlan {
 public:
  static absl::StatusOr<FftPlan> create(int64_t length);

  // The points that each of the two buffers of transform() must hold.
  int64_t buffer_length() const { return size_; }

  // Transforms the signals at the start of `data`, and returns the buffer that has the result.
  Points<T>* transform(Points<T>* data, Points<T>* spare) const;

 private:
  FftPlan(int64_t length, int64_t size, Shape radices, Scratch roots);
  absl::Status prepare_chirp();
  Points<T>* run_passes(Points<T>* data, Points<T>* spare) const;

  int64_t length_;
  int64_t size_;  // What the passes transform: more than length_ if that has a large prime factor.
  Shape radices_;
  Scratch roots_;
  std::optional<Scratch> chirp_;  // For such a length: the chirp, then its filter's spectrum.
};

extern template class FftPlan<float>;
extern template class FftPlan<double>;

}  // namespace sconce::cpu

#endif  // SCONCE_DEVICES_CPU_SPECTRAL_FFT_PLAN_H_
