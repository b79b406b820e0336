#include "sconce/devices/prim/fft.h"

#include <algorithm>

#include "sconce/devices/cpu/kernels.h"
#include "sconce/devices/cpu/spectral/fft_plan.h"
#include "sconce/devices/cpu/strided_loop.h"
#include "sconce/devices/prim/promotion.h"
#include "sconce/devices/status.h"
#include "sconce/devices/thread_pool.h"

namespace sconce::cpu {
namespace {

using prim::Fft;
using Kind = Fft::Kind;

// A real signal of even length is transformed as a complex one of half the length, whose points are
// pairs of its own.
bool is_paired(const Fft& fft) { return fft.kind != Kind::kComplex && fft.length % 2 == 0; }

// Transforms groups of rows, one row to a lane.
template <typename T>
class RowTransformer {
 public:
  static constexpr int kLanes = Points<T>::kLanes;

  // `roots` are those of the whole length, and are needed only if the signal is paired.
  RowTransformer(const Launch& launch, const FftPlan<T>& plan, const Factor<T>* roots)
      : fft_(*launch.as<Fft>()),
        input_(launch.inputs[0]),
        output_(launch.outputs[0]),
        rows_(input_.sizes().first(input_.dim() - 1), {input_.strides().first(input_.dim() - 1)}),
        plan_(plan),
        roots_(roots),
        half_(fft_.length / 2) {}

  int64_t groups() const { return (rows_.count() + kLanes - 1) / kLanes; }
  int64_t buffer_length() const { return plan_.buffer_length() + 1; }

  void transform(int64_t group, Points<T>* data, Points<T>* spare) const {
    const int64_t first = group * kLanes;
    const int lanes = static_cast<int>(std::min<int64_t>(kLanes, rows_.count() - first));
    std::fill_n(data, is_paired(fft_) ? half_ + 1 : fft_.length, Points<T>{});
    for (int lane = 0; lane < lanes && input_.numel() > 0; ++lane) load(first + lane, lane, data);
    if (fft_.kind == Kind::kToReal) complete_spectrum(data);
    Points<T>* result = plan_.transform(data, spare);
    if (fft_.kind == Kind::kFromReal) finish_spectrum(result);
    for (int lane = 0; lane < lanes; ++lane) store(result, lane, first + lane);
  }

 private:
  // The inverse transform is the forward one with its input and output conjugated.
  T imag_sign() const { return fft_.inverse ? -1 : 1; }

  void load(int64_t row, int lane, Points<T>* to) const {
    const int64_t wanted = fft_.kind == Kind::kToReal ? half_ + 1 : fft_.length;
    const int64_t count = std::min(input_.size(-1), wanted);
    const int64_t parts = fft_.kind == Kind::kFromReal ? 1 : 2;
    const int64_t step = input_.stride(-1) * parts;
    int64_t offset = 0;
    rows_.locate(row, &offset);
    const T* from = static_cast<const T*>(input_.raw_data()) + offset * parts;
    if (parts == 2) {
      const T sign = imag_sign();
      for (int64_t j = 0; j < count; ++j) {
        to[j].real[lane] = from[j * step];
        to[j].imag[lane] = from[j * step + 1] * sign;
      }
    } else if (is_paired(fft_)) {
      for (int64_t j = 0; j < count; j += 2) to[j / 2].real[lane] = from[j * step];
      for (int64_t j = 1; j < count; j += 2) to[j / 2].imag[lane] = from[j * step];
    } else {
      for (int64_t j = 0; j < count; ++j) to[j].real[lane] = from[j * step];
    }
  }

  void store(const Points<T>* from, int lane, int64_t row) const {
    const int64_t count = output_.size(-1) * (fft_.kind == Kind::kToReal ? 1 : 2);
    const auto scale = static_cast<T>(fft_.scale);
    T* to = static_cast<T*>(output_.raw_data()) + row * count;
    if (fft_.kind == Kind::kToReal && !is_paired(fft_)) {
      for (int64_t j = 0; j < count; ++j) to[j] = from[j].real[lane] * scale;
      return;
    }
    const T imag_scale = fft_.kind == Kind::kToReal ? scale : scale * imag_sign();
    for (int64_t j = 0; j < count / 2; ++j) {
      to[2 * j] = from[j].real[lane] * scale;
      to[2 * j + 1] = from[j].imag[lane] * imag_scale;
    }
  }

  // From half of a real signal's spectrum to the plan's input.
  void complete_spectrum(Points<T>* data) const {
    clear_imaginary_ends(data);
    if (is_paired(fft_)) return mix_mirror_images(data, 1, 1);
    for (int64_t k = 1; k <= half_; ++k) data[fft_.length - k] = data[k].conjugate();
  }

  // From the plan's output to half of a real signal's spectrum.
  void finish_spectrum(Points<T>* data) const {
    if (is_paired(fft_)) {
      data[half_] = data[0];
      mix_mirror_images(data, -1, 0.5);
    }
    clear_imaginary_ends(data);
  }

  // A real signal's spectrum is real at these points. The zero is positive, so that angle() is too.
  void clear_imaginary_ends(Points<T>* data) const {
    data[0].imag = typename Points<T>::Lanes{};
    if (is_paired(fft_)) data[half_].imag = data[0].imag;
  }

  // Converts, either way, between the spectrum of a real signal and that of its pairs.
  void mix_mirror_images(Points<T>* data, T sign, T scale) const {
    for (int64_t k = 0; k <= half_ / 2; ++k) {
      const Points<T> mirrored = data[half_ - k].conjugate();
      const Points<T> even = (data[k] + mirrored) * scale;
      const Points<T> odd = ((data[k] - mirrored) * roots_[k]).times_i() * (sign * scale);
      data[half_ - k] = (even - odd).conjugate();
      data[k] = even + odd;
    }
  }

  const Fft& fft_;
  const Tensor& input_;
  const Tensor& output_;
  const StridedLoop rows_;
  const FftPlan<T>& plan_;
  const Factor<T>* roots_;
  const int64_t half_;
};

template <typename T>
absl::Status transform_rows(Context& context, const Launch& launch) {
  const Fft& fft = *launch.as<Fft>();
  const int64_t length = is_paired(fft) ? fft.length / 2 : fft.length;
  const int64_t root_count = is_paired(fft) ? fft.length : 0;
  SCONCE_ASSIGN_OR_RETURN(const FftPlan<T> plan, FftPlan<T>::create(length));
  SCONCE_ASSIGN_OR_RETURN(const Scratch roots, Scratch::allocate(root_count * sizeof(Factor<T>)));
  write_roots(root_count, roots.slice<Factor<T>>());
  const RowTransformer<T> transformer(launch, plan, roots.slice<Factor<T>>());

  constexpr int64_t kPointsPerTask = 1 << 11;
  const int64_t groups_per_task = kPointsPerTask / length + 1;
  const int64_t tasks = (transformer.groups() + groups_per_task - 1) / groups_per_task;
  ThreadPool* threads = tasks > 1 ? context.threads : nullptr;
  SCONCE_ASSIGN_OR_RETURN(const Scratch buffers,
                          Scratch::allocate(2 * transformer.buffer_length() * sizeof(Points<T>),
                                            thread_count(threads)));
  run_tasks(threads, tasks, [&](int64_t task, int thread) {
    auto* data = buffers.slice<Points<T>>(thread);
    const int64_t end = std::min((task + 1) * groups_per_task, transformer.groups());
    for (int64_t group = task * groups_per_task; group < end; ++group) {
      transformer.transform(group, data, data + transformer.buffer_length());
    }
  });
  return absl::OkStatus();
}

}  // namespace

absl::Status run_fft(Context& context, const Launch& launch) {
  return real_dtype(launch.outputs[0].dtype()) == DType::kFloat64
             ? transform_rows<double>(context, launch)
             : transform_rows<float>(context, launch);
}

}  // namespace sconce::cpu
