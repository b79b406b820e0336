#include "sconce/devices/prim/sort.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "sconce/devices/cpu/kernels.h"
#include "sconce/devices/cpu/reduce/tiles.h"
#include "sconce/devices/cpu/scratch.h"
#include "sconce/devices/prim/copy.h"
#include "sconce/devices/status.h"
#include "sconce/devices/thread_pool.h"

namespace sconce::cpu {
namespace {

// Comparing costs more than adding, so fewer elements make a task.
constexpr int64_t kComparisonsPerTask = kElementsPerTask / 8;

// Numbers of every dtype become integers in the same order, so that one sort serves them all.
int64_t key_of(int64_t x) { return x; }
int64_t key_of(double x) {
  if (std::isnan(x)) return INT64_MAX;
  const auto magnitude = std::bit_cast<int64_t>(std::abs(x));
  return x < 0 ? -magnitude : magnitude;
}

struct Entry {
  int64_t key;
  int64_t position;

  bool operator<(const Entry& other) const {
    return key < other.key || (key == other.key && position < other.position);
  }
};

// Leaves the first `count` of `size` entries at the front, in no order but with the latest last.
void select_first(Entry* entries, int64_t count, int64_t size) {
  std::nth_element(entries, entries + count - 1, entries + size);
}

// Puts the first `count` entries of a line in order. They collect in `entries`, which holds `room`;
// each time it fills, the best stay and set a bar that most later elements fail with one compare.
template <typename T>
void order_line(const T* x, int64_t length, int64_t step, bool descending, int64_t count,
                Entry* entries, int64_t room) {
  const int64_t flip = descending ? -1 : 0;
  int64_t size = 0;
  for (; size < room; ++size) entries[size] = {key_of(x[size * step]) ^ flip, size};
  int64_t bar = 0;
  for (int64_t j = room; j < length; ++j) {
    if (size == room) {
      select_first(entries, count, size);
      size = count;
      bar = entries[count - 1].key;
    }
    const int64_t key = key_of(x[j * step]) ^ flip;
    if (key < bar) entries[size++] = {key, j};
  }
  if (size > count) select_first(entries, count, size);
  std::sort(entries, entries + count);
}

template <typename T>
void sort_line(const Launch& launch, const int64_t* offsets, Entry* entries, int64_t room) {
  const auto [dim, descending] = *launch.as<prim::Sort>();
  const Tensor& input = launch.inputs[0];
  const Tensors outputs = launch.outputs;
  const int64_t count = outputs[0].size(dim);
  const int64_t steps[] = {input.stride(dim), outputs[0].stride(dim), outputs[1].stride(dim)};
  const T* x = elements<T>(input) + offsets[0];
  T* values = elements<T>(outputs[0]) + offsets[1];
  int64_t* positions = elements<int64_t>(outputs[1]) + offsets[2];
  order_line(x, input.size(dim), steps[0], descending, count, entries, room);
  for (int64_t k = 0; k < count; ++k) {
    values[k * steps[1]] = x[entries[k].position * steps[0]];
    positions[k * steps[2]] = entries[k].position;
  }
}

absl::Status sort_in_working_dtype(Context& context, const Launch& launch) {
  constexpr int64_t kSpareEntries = 32;
  const Tensor& x = launch.inputs[0];
  const Tensors outputs = launch.outputs;
  const int64_t dim = launch.as<prim::Sort>()->dim;
  const int64_t length = x.size(dim);
  const int64_t room = std::min(length, 2 * outputs[0].size(dim) + kSpareEntries);
  Shape sizes = to_shape(x.sizes());
  sizes[dim] = 1;
  const StridedLoop starts(sizes, {x.strides(), outputs[0].strides(), outputs[1].strides()});
  const int64_t lines_per_task = std::max<int64_t>(kComparisonsPerTask / length, 1);
  const int64_t tasks = (starts.count() - 1) / lines_per_task + 1;
  ThreadPool* pool = tasks > 1 ? context.threads : nullptr;
  SCONCE_ASSIGN_OR_RETURN(const Scratch scratch,
                          Scratch::allocate(room * sizeof(Entry), thread_count(pool)));
  const auto sort = x.dtype() == DType::kFloat32   ? sort_line<float>
                    : x.dtype() == DType::kFloat64 ? sort_line<double>
                                                   : sort_line<int64_t>;
  run_tasks(pool, tasks, [&](int64_t task, int thread) {
    const int64_t end = std::min(starts.count(), (task + 1) * lines_per_task);
    for (int64_t line = task * lines_per_task; line < end; ++line) {
      int64_t offsets[StridedLoop::kMaxOperands];
      starts.locate(line, offsets);
      sort(launch, offsets, scratch.slice<Entry>(thread), room);
    }
  });
  return absl::OkStatus();
}

// A plain bisection, since the standard one may not be given rows that a model left unsorted.
template <typename T>
int64_t place_of(T value, const T* row, int64_t length, bool right) {
  const int64_t key = key_of(value);
  int64_t low = 0;
  for (int64_t high = length; low < high;) {
    const int64_t middle = low + (high - low) / 2;
    const int64_t found = key_of(row[middle]);
    if (found < key || (right && found == key)) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low;
}

template <typename T>
void search(ThreadPool* pool, const Tensor& sorted, const Tensor& values, bool right,
            int64_t* places) {
  const int64_t length = sorted.size(1);
  const int64_t count = values.size(1);
  const T* rows = elements<T>(sorted);
  const T* queries = elements<T>(values);
  parallel_for(pool, values.numel(), kComparisonsPerTask, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) {
      places[i] = place_of(queries[i], rows + i / count * length, length, right);
    }
  });
}

absl::Status search_in_working_dtype(Context& context, const Launch& launch) {
  const Tensor& sorted = launch.inputs[0];
  SCONCE_ASSIGN_OR_RETURN(const Tensor values,
                          prim::to_dtype(context, launch.inputs[1], sorted.dtype()));
  const auto find = sorted.dtype() == DType::kFloat32   ? search<float>
                    : sorted.dtype() == DType::kFloat64 ? search<double>
                                                        : search<int64_t>;
  find(context.threads, sorted, values, launch.as<prim::Search>()->right,
       elements<int64_t>(launch.outputs[0]));
  return absl::OkStatus();
}

}  // namespace

absl::Status run_sort(Context& context, const Launch& launch) {
  return run_in_dtype(context, launch, working_dtype(launch.inputs[0].dtype()), 1,
                      sort_in_working_dtype);
}

absl::Status run_search(Context& context, const Launch& launch) {
  return run_in_dtype(context, launch, working_dtype(launch.inputs[0].dtype()), 0,
                      search_in_working_dtype);
}

}  // namespace sconce::cpu
