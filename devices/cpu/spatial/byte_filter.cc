#include "sconce/devices/cpu/spatial/byte_filter.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>

#include "sconce/devices/cpu/strided_loop.h"
#include "sconce/devices/status.h"
#include "sconce/devices/support/interruption.h"
#include "sconce/devices/support/thread_pool.h"

namespace sconce::cpu {
namespace {

// So many lines are filtered side by side, which the compiler can do with vectors.
constexpr int64_t kLines = 16;
using Slice = std::array<int16_t, kLines>;

// As many fractional bits as leave the largest weight in 16.
int precision_for(double largest) {
  constexpr int kMostBits = 22;
  int bits = 0;
  while (bits < kMostBits && std::round(std::ldexp(largest, bits + 1)) <= INT16_MAX) ++bits;
  return bits;
}

struct Filter {
  const WindowTables<double>& windows;
  const int16_t* weights;  // Laid out as those of `windows`.
  int precision;

  Slice apply(const Slice* inputs, int64_t position) const {
    std::array<int32_t, kLines> sums;
    sums.fill((1 << precision) / 2);
    const Slice* input = inputs + windows.first[position];
    for (int64_t k = 0; k < windows.count[position]; ++k) {
      const int16_t weight = weights[k * windows.pitch + position];
      for (int64_t i = 0; i < kLines; ++i) sums[i] += input[k][i] * weight;
    }
    Slice result;
    for (int64_t i = 0; i < kLines; ++i)
      result[i] = std::clamp<int16_t>(static_cast<int16_t>(sums[i] >> precision), 0, UINT8_MAX);
    return result;
  }
};

// Where some lines start. Those past the last repeat it.
struct Starts {
  bool are_adjacent() const {
    return std::ranges::adjacent_find(at, [](int64_t a, int64_t b) { return b != a + 1; }) ==
           at.end();
  }

  std::array<int64_t, kLines> at;
};

using Square = std::array<uint8_t, kLines * kLines>;

// Four perfect shuffles transpose it, and the compiler makes each of whole vectors.
void transpose(Square& square) {
  constexpr size_t kHalf = sizeof(Square) / 2;
  const auto shuffle = [](const Square& __restrict from, Square& __restrict to) {
    for (size_t i = 0; i < kHalf; ++i) {
      to[2 * i] = from[i];
      to[2 * i + 1] = from[kHalf + i];
    }
  };
  Square other;
  for (int round = 0; round < 2; ++round) {
    shuffle(square, other);
    shuffle(other, square);
  }
}

void read_lines(const uint8_t* x, const Starts& starts, int64_t length, int64_t step,
                Slice* __restrict to) {
  if (starts.are_adjacent()) {
    for (int64_t j = 0; j < length; ++j)
      std::copy_n(x + starts.at[0] + j * step, kLines, to[j].begin());
    return;
  }
  int64_t done = 0;
  for (Square square; step == 1 && done + kLines <= length; done += kLines) {
    for (int64_t i = 0; i < kLines; ++i)
      std::memcpy(&square[i * kLines], x + starts.at[i] + done, kLines);
    transpose(square);
    for (int64_t j = 0; j < kLines; ++j)
      std::copy_n(&square[j * kLines], kLines, to[done + j].begin());
  }
  for (int64_t i = 0; i < kLines; ++i) {
#pragma GCC unroll 4
    for (int64_t j = done; j < length; ++j) to[j][i] = x[starts.at[i] + j * step];
  }
}

void write_lines(const Filter& filter, const Slice* inputs, uint8_t* y, const Starts& starts,
                 int64_t length, int64_t step) {
  const bool are_adjacent = starts.are_adjacent();
  int64_t done = 0;
  for (Square square; step == 1 && done + kLines <= length; done += kLines) {
    for (int64_t j = 0; j < kLines; ++j)
      std::ranges::copy(filter.apply(inputs, done + j), &square[j * kLines]);
    transpose(square);
    for (int64_t i = 0; i < kLines; ++i)
      std::memcpy(y + starts.at[i] + done, &square[i * kLines], kLines);
  }
  for (int64_t j = done; j < length; ++j) {
    const Slice result = filter.apply(inputs, j);
    if (are_adjacent) {
      std::ranges::copy(result, y + starts.at[0] + j * step);
      continue;
    }
#pragma GCC unroll 16
    for (int64_t i = 0; i < kLines; ++i)
      y[starts.at[i] + j * step] = static_cast<uint8_t>(result[i]);
  }
}

}  // namespace

absl::Status filter_bytes(Context& context, const Tensor& x, const Tensor& y, int64_t dim,
                          const WindowTables<double>& windows, int64_t taps) {
  const absl::Span<const double> exact(windows.weights, taps * windows.pitch);
  SCONCE_ASSIGN_OR_RETURN(const Scratch weights, Scratch::allocate(exact.size() * sizeof(int16_t)));
  const Filter filter = {windows, weights.slice<int16_t>(), precision_for(std::ranges::max(exact))};
  std::ranges::transform(exact, weights.slice<int16_t>(), [&filter](double weight) {
    return static_cast<int16_t>(std::round(std::ldexp(weight, filter.precision)));
  });

  Shape sizes = to_shape(y.sizes());
  sizes[dim] = 1;
  const StridedLoop lines(sizes, {x.strides(), y.strides()}, StridedLoop::Order::kFirstOperand);
  SCONCE_ASSIGN_OR_RETURN(const int64_t bytes, count_elements({x.size(dim), sizeof(Slice)}));
  SCONCE_ASSIGN_OR_RETURN(const Scratch scratch,
                          Scratch::allocate(bytes, thread_count(context.threads)));
  run_tasks(context.threads, (lines.count() - 1) / kLines + 1, [&](int64_t task, int thread) {
    if (is_interrupted()) return;
    Starts from;
    Starts to;
    int64_t found = 0;
    lines.for_each_run(task * kLines, std::min((task + 1) * kLines, lines.count()),
                       [&](const int64_t* offsets, int64_t count) {
                         for (int64_t i = 0; i < count; ++i, ++found) {
                           from.at[found] = offsets[0] + i * lines.run_stride(0);
                           to.at[found] = offsets[1] + i * lines.run_stride(1);
                         }
                       });
    for (Starts* starts : {&from, &to})
      std::fill(starts->at.begin() + found, starts->at.end(), starts->at[found - 1]);
    auto* inputs = scratch.slice<Slice>(thread);
    read_lines(x.data<const uint8_t>(), from, x.size(dim), x.stride(dim), inputs);
    write_lines(filter, inputs, static_cast<uint8_t*>(y.raw_data()), to, y.size(dim),
                y.stride(dim));
  });
  return absl::OkStatus();
}

}  // namespace sconce::cpu
