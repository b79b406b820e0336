// Fourier transforms against the sum that defines them.
#include "sconce/devices/prim/fft.h"

#include <cmath>
#include <complex>
#include <numbers>

#include "gtest/gtest.h"
#include "sconce/devices/cpu/reduce/kernel_checks.h"
#include "sconce/devices/prim/view.h"
#include "sconce/devices/status.h"

namespace sconce::cpu {
namespace {

using Kind = prim::Fft::Kind;

// Rows and lengths: each radix, primes too large for one, and rows at the edges of vectors.
std::vector<Shape> signal_shapes() {
  std::vector<Shape> shapes = {{3, 61}, {3, 67}, {3, 134}, {3, 400}, {1, 1024}, {300, 48}};
  for (int64_t length = 1; length <= 36; ++length) shapes.push_back({3, length});
  for (const int64_t rows : kEdgeSizes) shapes.push_back({rows, 40});
  return shapes;
}

// The first `count` points of each row's transform.
std::vector<double> by_definition(const Tensor& x, const prim::Fft& fft, int64_t count) {
  const std::vector<double> parts = numbers_of(x);
  const double turn = (fft.inverse ? 2 : -2) * std::numbers::pi / fft.length;
  std::vector<double> results;
  for (int64_t first = 0; first < x.numel(); first += fft.length) {
    for (int64_t k = 0; k < count; ++k) {
      std::complex<double> sum;
      for (int64_t j = 0, at = first; j < fft.length; ++j, ++at) {
        const auto point = fft.kind == Kind::kFromReal
                               ? std::complex(parts[at], 0.0)
                               : std::complex(parts[2 * at], parts[2 * at + 1]);
        sum += point * std::polar(fft.scale, turn * j * k);
      }
      results.insert(results.end(), {sum.real(), sum.imag()});
    }
  }
  return results;
}

TEST(FftTest, ComplexSignalsMatchTheDefinition) {
  Context context;
  for (const Shape& shape : signal_shapes()) {
    SCOPED_TRACE(concat(shape));
    const Tensor x = *prim::view_as_complex(context, noise({shape[0], shape[1], 2}));
    for (const bool inverse : {false, true}) {
      const prim::Fft fft = {Kind::kComplex, inverse, shape[1], 1 / std::sqrt(shape[1])};
      expect_everywhere([&](Context& c) { return prim::fft(c, x, 1, fft); },
                        by_definition(x, fft, shape[1]));
    }
  }
}

TEST(FftTest, ReadsStridedRows) {
  Context context;
  for (const int64_t rows : kEdgeSizes) {
    SCOPED_TRACE(rows);
    const Tensor pairs = noise({20, rows, 2});
    for (const Tensor& columns :
         {*prim::view_as_complex(context, pairs), *prim::select(context, pairs, 2, 1)}) {
      const Tensor x = *prim::transpose(context, columns, 0, 1);
      const prim::Fft fft = {is_complex(x.dtype()) ? Kind::kComplex : Kind::kFromReal, true, 20,
                             0.25};
      expect_everywhere([&](Context& c) { return prim::fft(c, x, 1, fft); },
                        by_definition(x, fft, is_complex(x.dtype()) ? 20 : 11));
    }
  }
}

TEST(FftTest, RealSignalsMatchTheDefinitionAndComeBack) {
  Context context;
  for (const Shape& shape : signal_shapes()) {
    SCOPED_TRACE(concat(shape));
    const Tensor x = noise(shape);
    const prim::Fft there = {Kind::kFromReal, false, shape[1], 1 / std::sqrt(shape[1])};
    const prim::Fft back = {Kind::kToReal, true, there.length, there.scale};
    expect_everywhere([&](Context& c) { return prim::fft(c, x, 1, there); },
                      by_definition(x, there, shape[1] / 2 + 1));
    const Tensor spectrum = *prim::fft(context, x, 1, there);
    expect_everywhere([&](Context& c) { return prim::fft(c, spectrum, 1, back); }, numbers_of(x));
  }
}

}  // namespace
}  // namespace sconce::cpu
