#include "sconce/devices/cpu/spatial/byte_filter.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>

#include "sconce/devices/cpu/spatial/byte_kernels.h"
#include "sconce/devices/cpu/strided_loop.h"
#include "sconce/devices/status.h"
#include "sconce/devices/support/interruption.h"
#include "sconce/devices/support/thread_pool.h"

namespace sconce::cpu {
namespace {

constexpr int64_t kLines = kByteLines;

// As many fractional bits as leave the largest weight in 16.
int precision_for(double largest) {
  constexpr int kMostBits = 22;
  int bits = 0;
  while (bits < kMostBits && std::round(std::ldexp(largest, bits + 1)) <= INT16_MAX) ++bits;
  return bits;
}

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
                ByteSlice* __restrict to) {
  if (starts.are_adjacent()) {
    for (int64_t j = 0; j < length; ++j) std::memcpy(&to[j], x + starts.at[0] + j * step, kLines);
    return;
  }
  int64_t done = 0;
  for (Square square; step == 1 && done + kLines <= length; done += kLines) {
    for (int64_t i = 0; i < kLines; ++i)
      std::memcpy(&square[i * kLines], x + starts.at[i] + done, kLines);
    transpose(square);
    std::memcpy(to + done, &square, sizeof square);
  }
  for (int64_t i = 0; i < kLines; ++i) {
#pragma GCC unroll 4
    for (int64_t j = done; j < length; ++j) to[j][i] = x[starts.at[i] + j * step];
  }
}

void write_lines(const ByteSlice* __restrict from, uint8_t* y, const Starts& starts, int64_t length,
                 int64_t step) {
  if (starts.are_adjacent()) {
    for (int64_t j = 0; j < length; ++j) std::memcpy(y + starts.at[0] + j * step, &from[j], kLines);
    return;
  }
  int64_t done = 0;
  for (Square square; step == 1 && done + kLines <= length; done += kLines) {
    std::memcpy(&square, from + done, sizeof square);
    transpose(square);
    for (int64_t i = 0; i < kLines; ++i)
      std::memcpy(y + starts.at[i] + done, &square[i * kLines], kLines);
  }
  for (int64_t j = done; j < length; ++j) {
#pragma GCC unroll 16
    for (int64_t i = 0; i < kLines; ++i) y[starts.at[i] + j * step] = from[j][i];
  }
}

}  // namespace

absl::Status filter_bytes(Context& context, const Tensor& x, const Tensor& y, int64_t dim,
                          const WindowTables<double>& windows, int64_t taps) {
  const absl::Span<const double> exact(windows.weights, taps * windows.pitch);
  SCONCE_ASSIGN_OR_RETURN(const Scratch weights, Scratch::allocate(exact.size() * sizeof(int16_t)));
  const ByteWindows filter = {windows.first, windows.count, weights.slice<int16_t>(), windows.pitch,
                              precision_for(std::ranges::max(exact))};
  std::ranges::transform(exact, weights.slice<int16_t>(), [&filter](double weight) {
    return static_cast<int16_t>(std::round(std::ldexp(weight, filter.precision)));
  });

  Shape sizes = to_shape(y.sizes());
  sizes[dim] = 1;
  const StridedLoop lines(sizes, {x.strides(), y.strides()}, StridedLoop::Order::kFirstOperand);
  SCONCE_ASSIGN_OR_RETURN(const int64_t bytes,
                          count_elements({x.size(dim) + y.size(dim), sizeof(ByteSlice)}));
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
    auto* inputs = scratch.slice<ByteSlice>(thread);
    read_lines(x.data<const uint8_t>(), from, x.size(dim), x.stride(dim), inputs);
    ByteSlice* outputs = inputs + x.size(dim);
    SCONCE_FOR_ACTIVE_ISA(byte_line_filter())(filter, inputs, outputs, y.size(dim));
    write_lines(outputs, static_cast<uint8_t*>(y.raw_data()), to, y.size(dim), y.stride(dim));
  });
  return absl::OkStatus();
}

}  // namespace sconce::cpu
