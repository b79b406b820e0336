// Passes over rows of floats: activations and copies.
#include "sconce/devices/cpu/prepared/activation-inl.h"

HWY_BEFORE_NAMESPACE();
namespace sconce::cpu::SCONCE_ISA {
namespace {

using prepared::Output;
using prepared::Transposition;

template <Activation::Kind kKind, bool kAddsLate>
HWY_INLINE void activate_each(const Output& output, int64_t pixels, int64_t channels) {
  const Floats a = splat(output.activation.a);
  const float* slopes = kKind == Activation::Kind::kPrelu ? output.slopes : nullptr;
  const auto a_at = [&](int64_t c)
                        HWY_ATTR { return slopes == nullptr ? a : hn::LoadU(kFloats, slopes + c); };
  const int64_t stride = output.stride;
  float* y = output.y;
  const float* late = output.late;
  for (; pixels > 0; --pixels, y += stride, late += kAddsLate ? stride : 0) {
    int64_t c = 0;
    for (; c + kWidth <= channels; c += kWidth) {
      const Floats result = activated<kKind>(hn::LoadU(kFloats, y + c), a_at(c));
      hn::StoreU(kAddsLate ? result + hn::LoadU(kFloats, late + c) : result, kFloats, y + c);
    }
    if (c == channels) continue;
    const Floats result = activated<kKind>(load_some(y + c, channels - c), a_at(c));
    store_some(kAddsLate ? result + load_some(late + c, channels - c) : result, y + c,
               channels - c);
  }
}

template <Activation::Kind kKind>
void activate_with(const Output& output, int64_t pixels, int64_t channels) {
  if (channels == output.stride && output.slopes == nullptr) {
    channels *= pixels;
    pixels = 1;
  }
  output.late == nullptr ? activate_each<kKind, false>(output, pixels, channels)
                         : activate_each<kKind, true>(output, pixels, channels);
}

// Parting even from odd elements rotates the bits of each one's index by one place.
HWY_INLINE void transpose_in_registers(Floats (&lines)[kWidth]) {
#if HWY_TARGET != HWY_SCALAR
  SCONCE_UNROLL for (int places = 1; places < kWidth; places *= 2) {
    Floats parted[kWidth];
    SCONCE_UNROLL for (int i = 0; i < kWidth / 2; ++i) {
      parted[i] = hn::ConcatEven(kFloats, lines[2 * i + 1], lines[2 * i]);
      parted[kWidth / 2 + i] = hn::ConcatOdd(kFloats, lines[2 * i + 1], lines[2 * i]);
    }
    SCONCE_UNROLL for (int i = 0; i < kWidth; ++i) lines[i] = parted[i];
  }
#endif
}

// Without a scale the bits are copied, even where the CPU is set to flush denormal numbers.
void transpose(const Transposition& job) {
  const Transposition t = job;
  const auto scaled = [&](Floats values, int64_t i) HWY_ATTR {
    return t.scale == nullptr ? values : values * hn::LoadU(kFloats, t.scale + i);
  };
  const auto row = [&](int64_t j) { return t.to + (t.row_of ? t.row_of[j] : j) * t.to_stride; };
  const int64_t whole_count = t.from_step == 1 ? t.count / kWidth * kWidth : 0;
  const int64_t whole_length = t.length / kWidth * kWidth;
  for (int64_t i = 0; i < whole_count; i += kWidth) {
    for (int64_t j = 0; j < whole_length; j += kWidth) {
      Floats lines[kWidth];
      SCONCE_UNROLL for (int n = 0; n < kWidth; ++n) {
        lines[n] = hn::LoadU(kFloats, t.from + (i + n) * t.from_stride + j);
      }
      transpose_in_registers(lines);
      SCONCE_UNROLL for (int n = 0; n < kWidth; ++n) {
        hn::StoreU(scaled(lines[n], i), kFloats, row(j + n) + i);
      }
    }
  }
  const int64_t padded = t.pads ? (t.count + kWidth - 1) / kWidth * kWidth : t.count;
  for (int64_t j = whole_count == padded ? whole_length : 0; j < t.length; ++j) {
    float* to = row(j);
    const float* from = t.from + j * t.from_step;
    int64_t i = j < whole_length ? whole_count : 0;
    for (; t.from_stride == 1 && i + kWidth <= t.count; i += kWidth) {
      hn::StoreU(scaled(hn::LoadU(kFloats, from + i), i), kFloats, to + i);
    }
    for (; i < t.count; ++i) {
      to[i] = t.scale == nullptr ? from[i * t.from_stride] : from[i * t.from_stride] * t.scale[i];
    }
    for (; i < padded; ++i) to[i] = 0;
  }
}

void copy_gated(const float* from, int64_t stride, const float* gate, int64_t pixels,
                int64_t channels, float* to) {
  for (; pixels > 0; --pixels, from += stride, to += channels) {
    for (int64_t c = 0; c < channels; c += kWidth) {
      const int64_t left = channels - c;
      store_up_to(load_up_to(from + c, left) * load_up_to(gate + c, left), to + c, left);
    }
  }
}

// The high half of each lane is the nearest bfloat16.
HWY_INLINE auto rounded_bits(Floats x) {
  const hn::RebindToUnsigned<FloatTag> bits;
  const auto raw = hn::BitCast(bits, hn::IfThenElse(x == x, x, splat(__builtin_nanf(""))));
  return raw + hn::Set(bits, 0x7fff) + hn::And(hn::ShiftRight<16>(raw), hn::Set(bits, 1));
}

void round_to_pairs(const float* from, int64_t count, float* to) {
  const hn::RebindToUnsigned<FloatTag> bits;
  for (; count > 0; count -= kWidth, from += 2 * kWidth, to += kWidth) {
    const Floats first = load_up_to(from, 2 * count);
    const Floats second =
        2 * count > kWidth ? load_up_to(from + kWidth, 2 * count - kWidth) : first;
#if HWY_TARGET == HWY_SCALAR
    const Floats even = first;
    const Floats odd = second;
#else
    const Floats even = hn::ConcatEven(kFloats, second, first);
    const Floats odd = hn::ConcatOdd(kFloats, second, first);
#endif
    const auto pairs = hn::Or(hn::ShiftRight<16>(rounded_bits(even)),
                              hn::And(rounded_bits(odd), hn::Set(bits, 0xffff0000)));
    store_up_to(hn::BitCast(kFloats, pairs), to, count);
  }
}

}  // namespace

void activate_rows(const Output& output, int64_t pixels, int64_t channels) {
  using enum Activation::Kind;
  static constexpr void (*kPasses[])(const Output&, int64_t, int64_t) = {
      &activate_with<kNone>, &activate_with<kNone>,    &activate_with<kPrelu>,
      &activate_with<kElu>,  &activate_with<kSigmoid>, &activate_with<kTanh>,
      &activate_with<kSilu>, &activate_with<kGelu>,    &activate_with<kHardSwish>};
  kPasses[static_cast<int>(output.activation.kind)](output, pixels, channels);
}

const prepared::RowKernels& prepared_row_kernels() {
  static constexpr prepared::RowKernels kKernels = {&transpose, &copy_gated, &round_to_pairs};
  return kKernels;
}

}  // namespace sconce::cpu::SCONCE_ISA
HWY_AFTER_NAMESPACE();
