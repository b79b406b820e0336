#include "sconce/devices/prim/sort.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <concepts>
#include <numeric>

#include "sconce/devices/cpu/kernels.h"
#include "sconce/devices/cpu/reduce/tiles.h"
#include "sconce/devices/cpu/scratch.h"
#include "sconce/devices/prim/copy.h"
#include "sconce/devices/status.h"
#include "sconce/devices/support/interruption.h"
#include "sconce/devices/support/thread_pool.h"

namespace sconce::cpu {
namespace {

// Comparing costs more than adding, so fewer elements make a task.
constexpr int64_t kComparisonsPerTask = kElementsPerTask / 8;

// Numbers of every dtype become integers in the same order, so that one sort serves them all.
uint64_t key_of(int64_t x) { return static_cast<uint64_t>(x) ^ (uint64_t{1} << 63); }

template <std::floating_point T>
uint64_t key_of(T x) {
  using Bits = std::conditional_t<sizeof(T) == sizeof(uint32_t), uint32_t, uint64_t>;
  constexpr int kSignShift = 8 * sizeof(T) - 1;
  const auto magnitude = std::bit_cast<Bits>(std::abs(x));
  const Bits negative = -(std::bit_cast<Bits>(x) >> kSignShift);
  return std::isnan(x) ? ~Bits{0} : (Bits{1} << kSignShift) + ((magnitude ^ negative) - negative);
}

struct Entry {
  uint64_t key;
  int64_t position;
};

// An entry's place is the number of entries that go before it. Counting them takes no branches.
void sort_by_counting(const Entry* from, int64_t size, Entry* to) {
  for (int64_t i = 0; i < size; ++i) {
    const uint64_t key = from[i].key;
    int64_t place = i;
    for (int64_t j = 0; j < i; ++j) place -= from[j].key > key ? 1 : 0;
    for (int64_t j = i + 1; j < size; ++j) place += from[j].key < key ? 1 : 0;
    to[place] = from[i];
  }
}

// By a byte of each key's distance from `least`.
void sort_by_byte(const Entry* from, int64_t size, uint64_t least, int shift, Entry* to) {
  int64_t places[256] = {};
  for (int64_t i = 0; i < size; ++i) ++places[((from[i].key - least) >> shift) & 0xff];
  std::exclusive_scan(std::begin(places), std::end(places), places, int64_t{0});
  for (int64_t i = 0; i < size; ++i)
    to[places[((from[i].key - least) >> shift) & 0xff]++] = from[i];
}

// Finds the first `count` elements of lines, in order.
class LineSorter {
 public:
  LineSorter(int64_t length, int64_t count, bool descending)
      : length_(length),
        count_(count),
        flip_(descending ? ~uint64_t{0} : 0),
        room_(count <= kFew && length > std::max(kShort, 2 * count)
                  ? count
                  : std::min(length, 3 * count + kShort)) {}

  // The entries that each of the two buffers must hold.
  int64_t room() const { return room_; }
  void use_buffers(Entry* both) {
    entries_ = both;
    spare_ = both + room_;
  }

  // The best so far set a bar, which most later elements fail with one comparison.
  template <typename T>
  const Entry* order(const T* x, int64_t step) {
    const int64_t last = length_ - 1;
    for (int64_t j = 0; j < room_; ++j) entries_[j] = {key_of(x[j * step]) ^ flip_, j};
    size_ = room_;
    keep_best();
    for (int64_t j = room_; j <= last; ++j) {
      const Entry worst = entries_[count_ - 1];
      const T bar = x[worst.position * step];
      if (flip_ != 0) {
        while (j < last && x[j * step] <= bar) ++j;
      } else {
        while (j < last && x[j * step] >= bar) ++j;
      }
      const uint64_t key = key_of(x[j * step]) ^ flip_;
      if (key < worst.key) admit({key, j});
    }
    if (size_ > count_) keep_best();
    return entries_;
  }

 private:
  static constexpr int64_t kShort = 12;
  static constexpr int64_t kFew = 56;

  // A few are kept in order all the time. More wait until the buffer is full.
  void admit(Entry entry) {
    if (room_ > count_) {
      entries_[size_++] = entry;
      if (size_ == room_) keep_best();
      return;
    }
    Entry* const first = entries_;
    Entry* place = first + count_ - 1;
    for (; place > first && place[-1].key > entry.key; --place) *place = place[-1];
    *place = entry;
  }

  // Both sorts are stable. The second skips the bytes in which no keys differ.
  void keep_best() {
    if (size_ <= kFew) {
      sort_by_counting(entries_, size_, spare_);
      std::swap(entries_, spare_);
    } else {
      uint64_t least = entries_[0].key;
      for (int64_t i = 1; i < size_; ++i) least = std::min(least, entries_[i].key);
      uint64_t differences = 0;
      for (int64_t i = 0; i < size_; ++i) differences |= entries_[i].key - least;
      for (int shift = 0; shift < 64; shift += 8) {
        if (((differences >> shift) & 0xff) == 0) continue;
        sort_by_byte(entries_, size_, least, shift, spare_);
        std::swap(entries_, spare_);
      }
    }
    size_ = count_;
  }

  int64_t length_;
  int64_t count_;
  uint64_t flip_;
  int64_t room_;
  int64_t size_ = 0;
  Entry* entries_ = nullptr;
  Entry* spare_ = nullptr;
};

// Sorts the lines that start at positions [begin, end) of `starts`.
template <typename T>
void sort_lines(const Launch& launch, const StridedLoop& starts, int64_t begin, int64_t end,
                LineSorter& sorter) {
  const int64_t dim = launch.as<prim::Sort>()->dim;
  const Tensors outputs = launch.outputs;
  const int64_t count = outputs[0].size(dim);
  const int64_t steps[] = {launch.inputs[0].stride(dim), outputs[0].stride(dim),
                           outputs[1].stride(dim)};
  const int64_t spacings[] = {starts.run_stride(0), starts.run_stride(1), starts.run_stride(2)};
  starts.for_each_run(begin, end, [&](const int64_t* offsets, int64_t lines) {
    const T* x = elements<T>(launch.inputs[0]) + offsets[0];
    T* values = elements<T>(outputs[0]) + offsets[1];
    int64_t* positions = elements<int64_t>(outputs[1]) + offsets[2];
    for (int64_t i = 0; i < lines; ++i) {
      const T* line = x + i * spacings[0];
      const Entry* entries = sorter.order(line, steps[0]);
      for (int64_t k = 0; k < count; ++k) {
        values[i * spacings[1] + k * steps[1]] = line[entries[k].position * steps[0]];
        positions[i * spacings[2] + k * steps[2]] = entries[k].position;
      }
    }
  });
}

absl::Status sort_in_working_dtype(Context& context, const Launch& launch) {
  const Tensor& x = launch.inputs[0];
  const Tensors outputs = launch.outputs;
  const auto [dim, descending] = *launch.as<prim::Sort>();
  // A line is not interrupted, so one that only repeats an element must also fit in memory.
  if (x.stride(dim) == 0 && x.size(dim) > kElementsPerTask) {
    SCONCE_ASSIGN_OR_RETURN(const Tensor copy, prim::contiguous(context, x));
    Launch of_copy = launch;
    of_copy.inputs = {&copy, 1};
    return sort_in_working_dtype(context, of_copy);
  }
  const LineSorter model(x.size(dim), outputs[0].size(dim), descending);
  Shape sizes = to_shape(x.sizes());
  sizes[dim] = 1;
  const StridedLoop starts(sizes, {x.strides(), outputs[0].strides(), outputs[1].strides()});
  const int64_t lines_per_task = std::max<int64_t>(kComparisonsPerTask / x.size(dim), 1);
  const int64_t tasks = (starts.count() - 1) / lines_per_task + 1;
  ThreadPool* pool = tasks > 1 ? context.threads : nullptr;
  SCONCE_ASSIGN_OR_RETURN(const Scratch scratch,
                          Scratch::allocate(2 * model.room() * sizeof(Entry), thread_count(pool)));
  const auto sort = x.dtype() == DType::kFloat32   ? sort_lines<float>
                    : x.dtype() == DType::kFloat64 ? sort_lines<double>
                                                   : sort_lines<int64_t>;
  run_tasks(pool, tasks, [&](int64_t task, int thread) {
    if (is_interrupted()) return;
    LineSorter sorter = model;
    sorter.use_buffers(scratch.slice<Entry>(thread));
    const int64_t begin = task * lines_per_task;
    sort(launch, starts, begin, std::min(starts.count(), begin + lines_per_task), sorter);
  });
  return absl::OkStatus();
}

// A plain bisection, since the standard one may not be given rows that a model left unsorted.
template <typename T>
int64_t place_of(T value, const T* row, int64_t length, bool right) {
  const uint64_t key = key_of(value);
  int64_t low = 0;
  // Without branches, which could not be predicted.
  for (int64_t count = length; count > 0;) {
    const int64_t half = count / 2;
    const uint64_t found = key_of(row[low + half]);
    const int64_t goes_on = -static_cast<int64_t>((found < key) | (right & (found == key)));
    low += (half + 1) & goes_on;
    count = half + ((count - 2 * half - 1) & goes_on);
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
