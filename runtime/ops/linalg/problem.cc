#include "sconce/runtime/ops/linalg/problem.h"

#include <algorithm>
#include <mutex>

#include "sconce/devices/prim/host_routine.h"
#include "sconce/devices/support/interruption.h"
#include "sconce/devices/support/thread_pool.h"

namespace sconce::ops::linalg {
namespace {

constexpr int64_t kStepsPerThread = 16 * 1024;

Ints batch_of(const Launch& launch) {
  return launch.inputs[0].sizes().first(launch.inputs[0].dim() - 2);
}

Complex read_element(DType dtype, const char* element) {
  if (dtype == DType::kFloat32) return *reinterpret_cast<const float*>(element);
  if (dtype == DType::kFloat64) return *reinterpret_cast<const double*>(element);
  const Scalar value = Scalar::load(dtype, element);
  return {value.to_double(), value.imag()};
}

void write_element(DType dtype, char* element, double value) {
  if (dtype == DType::kFloat32) {
    *reinterpret_cast<float*>(element) = static_cast<float>(value);
  } else if (dtype == DType::kFloat64) {
    *reinterpret_cast<double*>(element) = value;
  } else {
    Scalar(value).store(dtype, element);
  }
}

template <typename P, typename F>
void for_each_element(const P& place, F visit) {
  for (int64_t column = 0; column < place.columns && place.rows > 0; ++column) {
    char* top = place.data + column * place.column_bytes;
    for (int64_t row = 0; row < place.rows; ++row) visit(top + row * place.row_bytes);
  }
}

// Eigen cannot report that memory is short, so the room for a few working copies is tried first.
absl::Status check_room(const Launch& launch) {
  constexpr int64_t kCopies = 6;
  int64_t largest = 0;
  for (const Tensors tensors : {launch.inputs, launch.outputs}) {
    for (const Tensor& tensor : tensors) {
      if (!tensor.defined()) continue;
      largest = std::max(largest, product(tensor.sizes().subspan(batch_of(launch).size())));
    }
  }
  const bool is_wide = is_complex(launch.inputs[0].dtype());
  return Tensor::empty({kCopies, largest}, is_wide ? DType::kComplex128 : DType::kFloat64).status();
}

}  // namespace

bool Problem::has(Option option) const {
  return (launch_.as<prim::HostRoutine>()->ints[0] & option) != 0;
}

Problem::Place Problem::locate(const Tensor& tensor) const {
  const int64_t batch_rank = std::ssize(batch_of(launch_));
  const auto width = static_cast<int64_t>(element_size(tensor.dtype()));
  Place place{static_cast<char*>(tensor.raw_data()), tensor.dtype(), 1, 1, 0, 0};
  for (int64_t d = batch_rank - 1, rest = position_; d >= 0 && tensor.numel() > 0; --d) {
    place.data += rest % tensor.size(d) * tensor.stride(d) * width;
    rest /= tensor.size(d);
  }
  if (tensor.dim() > batch_rank) {
    place.rows = tensor.size(batch_rank);
    place.row_bytes = tensor.stride(batch_rank) * width;
  }
  if (tensor.dim() > batch_rank + 1) {
    place.columns = tensor.size(-1);
    place.column_bytes = tensor.stride(-1) * width;
  }
  return place;
}

void Problem::Place::read(double* to) const {
  for_each_element(*this, [&](char* element) { *to++ = read_element(dtype, element).real(); });
}

void Problem::Place::read(Complex* to) const {
  for_each_element(*this, [&](char* element) { *to++ = read_element(dtype, element); });
}

void Problem::Place::write(const double* from) const {
  for_each_element(*this, [&](char* element) { write_element(dtype, element, *from++); });
}

void Problem::Place::write(const Complex* from) const {
  for_each_element(*this, [&](char* element) {
    Scalar::complex(from->real(), from->imag()).store(dtype, element);
    ++from;
  });
}

absl::Status solve_each(Context& context, const Launch& launch, Solver real, Solver complex) {
  SCONCE_RETURN_IF_ERROR(check_room(launch));
  const Tensor& first = launch.inputs[0];
  const Solver solver = is_complex(first.dtype()) ? complex : real;
  const int64_t count = product(batch_of(launch));
  const int64_t grain = kStepsPerThread / (first.size(-2) * first.size(-1) + 1) /
                        (std::min(first.size(-2), first.size(-1)) + 1);
  std::mutex mutex;
  int64_t failed = count;
  absl::Status failure;
  parallel_for(context.threads, count, grain + 1, [&](int64_t begin, int64_t end) {
    for (int64_t position = begin; position < end && !is_interrupted(); ++position) {
      absl::Status status = solver(Problem(launch, position));
      if (status.ok()) continue;
      const std::lock_guard lock(mutex);
      if (position < failed) failure = std::move(status);
      failed = std::min(failed, position);
      return;
    }
  });
  if (failure.ok() || first.dim() == 2) return failure;
  return annotate(failure, concat("in batch element ", failed, ", "));
}

}  // namespace sconce::ops::linalg
