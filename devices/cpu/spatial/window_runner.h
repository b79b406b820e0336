// Sets up a WindowJob for a launch, and runs it.
#ifndef SCONCE_DEVICES_CPU_SPATIAL_WINDOW_RUNNER_H_
#define SCONCE_DEVICES_CPU_SPATIAL_WINDOW_RUNNER_H_

#include <cstdint>
#include <optional>

#include "sconce/devices/context.h"
#include "sconce/devices/cpu/scratch.h"
#include "sconce/devices/cpu/spatial/windows.h"

namespace sconce::cpu {

// The arrays of one axis. `weights` start as zeros.
template <typename T>
struct WindowTables {
  int64_t pitch;
  int32_t* first;
  int32_t* count;
  T* weights;
  T* divisors;
};

// T is float, double or int64_t: the type to compute in, whatever the tensors hold.
template <typename T>
class WindowRunner {
 public:
  WindowRunner(const Launch& launch, bool takes_maximum);

  // Makes the tables of spatial dimension `d` for the caller to fill. `weights_per_window` is 0 for
  // no weights; a sum then has divisors instead.
  absl::StatusOr<WindowTables<T>> add_axis(int64_t d, int64_t dilation, int64_t weights_per_window);

  // Call once every spatial dimension has its windows.
  absl::Status run(Context& context);

 private:
  AxisWindows<T>& axis(int64_t d);
  absl::Status compute(Context& context, int64_t rows);

  const Launch& launch_;
  WindowJob<T> job_;
  std::optional<Scratch> tables_[3];
};

extern template class WindowRunner<float>;
extern template class WindowRunner<double>;
extern template class WindowRunner<int64_t>;

}  // namespace sconce::cpu

#endif  // SCONCE_DEVICES_CPU_SPATIAL_WINDOW_RUNNER_H_
