// Reading and writing elements. Every kernel begins with this.
//
// T is what a kernel computes in: float, double or i64. A tensor's dtype is a constant where the
// launch is tailored, and otherwise an argument.

// The numbers are those of DType.
enum {
  kUInt8 = 0, kInt8 = 1, kInt16 = 2, kInt32 = 3, kInt64 = 4, kFloat16 = 5, kFloat32 = 6,
  kFloat64 = 7, kBool = 11, kBFloat16 = 15, kUInt16 = 27, kUInt32 = 28
};

#define THREAD_ID (GROUP_ID * GROUP_SIZE + LOCAL_ID)
#define UNROLL _Pragma("unroll")
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define ELEMENT(type, bytes, i) ((GLOBAL type*)(bytes))[i]
#define EACH(i, count) UNROLL for (int i = 0; i < (count); ++i)

// `n` is not negative, and `divisor` names an argument. A GPU has no instruction that divides.
#if IS_WIDE
#define QUOTIENT(n, divisor) ((n) / p.divisor)
#else
#define QUOTIENT(n, divisor) \
  ((Index)((u64)(u32)(n) * (u32)p.inverse_##divisor >> (p.inverse_##divisor >> 32)))
#endif
#define REMAINDER(n, divisor) ((n) - QUOTIENT(n, divisor) * p.divisor)

// A thread may take TURNS elements. It reads for them all before it writes any, so that their loads
// wait together. A turn past the end reads the first one's again.
#define EACH_TURN UNROLL_LONG_BODY for (int turn = 0; turn < TURNS; ++turn)
#define TURN_ID(turn) ((GROUP_ID * TURNS + (turn)) * GROUP_SIZE + LOCAL_ID)
#define HAS_TURN(turn) (TURN_ID(turn) < p.count)
#define TURN_POSITION (HAS_TURN(turn) ? TURN_ID(turn) : TURN_ID(0))

// Element i of a buffer of a fixed type, of a tensor of T's own kind, and of a tensor of any kind.
#define AT(type, name, i) ELEMENT(type, BYTES(name), i)
#define GET(name, i) load(BYTES(name), name##_dtype, i)
#define PUT(name, i, value) store(BYTES(name), name##_dtype, i, value)
#define GET_ANY(name, i) load_any(BYTES(name), name##_dtype, i)
#define PUT_ANY(name, i, value) store_any(BYTES(name), name##_dtype, i, value)

// REAL(0.1) is a T. Many devices have no double, so no other literal may be one.
#if IS_DOUBLE
#define REAL(digits) digits
#else
#define REAL(digits) digits##f
#endif

#if IS_INTEGER  // Integers wrap.
#define ADD(a, b) ((T)((u64)(a) + (u64)(b)))
#define SUBTRACT(a, b) ((T)((u64)(a) - (u64)(b)))
#define MULTIPLY(a, b) ((T)((u64)(a) * (u64)(b)))
#define MULTIPLY_ADD(a, b, c) ADD(MULTIPLY(a, b), c)
#define IS_NAN(a) false
#else
#define ADD(a, b) ((a) + (b))
#define SUBTRACT(a, b) ((a) - (b))
#define MULTIPLY(a, b) ((a) * (b))
#define MULTIPLY_ADD fma
#define IS_NAN(a) ((a) != (a))
#endif

// NaN wins.
FUNCTION T minimum(T a, T b) { return IS_NAN(a) || a <= b ? a : b; }
FUNCTION T maximum(T a, T b) { return IS_NAN(a) || a >= b ? a : b; }

// NaN and overflow give the lowest value, as on the CPU.
#define TRUNCATED(value) \
  ((value) >= -9223372036854775808.0f && (value) < 9223372036854775808.0f ? (i64)(value) \
                                                                          : (i64)((u64)1 << 63))

#ifdef FLOAT_OF_HALF
FUNCTION float widen(int dtype, u32 bits) {
  return dtype == kBFloat16 ? FLOAT_OF_BITS(bits << 16) : FLOAT_OF_HALF((u16)bits);
}

FUNCTION u32 narrow(int dtype, float value) {
  return dtype == kBFloat16 ? BFLOAT_OF_FLOAT(value) : HALF_OF_FLOAT(value);
}
#else
FUNCTION float widen(int dtype, u32 bits) {
  if (dtype == kBFloat16) return FLOAT_OF_BITS(bits << 16);
  const u32 rest = bits & 0x7fff;
  const u32 magnitude = rest < 0x400 ? BITS_OF_FLOAT((float)rest * 5.9604644775390625e-8f)
                                     : (rest << 13) + (rest < 0x7c00 ? 0x38000000u : 0x70000000u);
  return FLOAT_OF_BITS((bits & 0x8000) << 16 | magnitude);
}

FUNCTION u32 narrow(int dtype, float value) {
  const u32 bits = BITS_OF_FLOAT(value);
  const u32 rest = bits & 0x7fffffff;
  if (dtype == kBFloat16) return rest > 0x7f800000 ? 0x7fc0 : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
  const u32 magnitude = rest > 0x7f800000    ? 0x7e00
                        : rest >= 0x477ff000 ? 0x7c00
                        : rest < 0x38800000  ? (u32)rint(fabs(value) * 16777216.0f)
                                             : (rest - 0x38000000 + 0xfff + (rest >> 13 & 1)) >> 13;
  return (bits >> 16 & 0x8000) | magnitude;
}
#endif

FUNCTION bool fits_float(int dtype) {
  return dtype == kFloat32 || dtype == kFloat16 || dtype == kBFloat16;
}

FUNCTION float load_float(GLOBAL const char* bytes, int dtype, Index i) {
  return dtype == kFloat32 ? ELEMENT(float, bytes, i) : widen(dtype, ELEMENT(u16, bytes, i));
}

FUNCTION void store_float(GLOBAL char* bytes, int dtype, Index i, float value) {
  if (dtype == kFloat32) {
    ELEMENT(float, bytes, i) = value;
  } else {
    ELEMENT(u16, bytes, i) = (u16)narrow(dtype, value);
  }
}

FUNCTION i64 load_integer(GLOBAL const char* bytes, int dtype, Index i) {
  switch (dtype) {
    case kInt64: return ELEMENT(i64, bytes, i);
    case kInt32: return ELEMENT(i32, bytes, i);
    case kUInt32: return ELEMENT(u32, bytes, i);
    case kInt16: return ELEMENT(i16, bytes, i);
    case kUInt16: return ELEMENT(u16, bytes, i);
    case kInt8: return ELEMENT(i8, bytes, i);
    case kUInt8: return ELEMENT(u8, bytes, i);
    default: return ELEMENT(u8, bytes, i) != 0;
  }
}

FUNCTION void store_integer(GLOBAL char* bytes, int dtype, Index i, i64 value) {
  switch (dtype) {
    case kInt64: ELEMENT(i64, bytes, i) = value; break;
    case kInt32: case kUInt32: ELEMENT(u32, bytes, i) = (u32)value; break;
    case kInt16: case kUInt16: ELEMENT(u16, bytes, i) = (u16)value; break;
    default: ELEMENT(u8, bytes, i) = dtype == kBool ? (u8)(value != 0) : (u8)value;
  }
}

#if IS_INTEGER
#define load load_integer
#define store store_integer
#define FROM_REAL TRUNCATED
#define TO_INTEGER(value) (value)
#else
#define FROM_REAL (T)
#define TO_INTEGER TRUNCATED
#if IS_DOUBLE
#define load(bytes, dtype, i) ELEMENT(double, bytes, i)
#define store(bytes, dtype, i, value) (ELEMENT(double, bytes, i) = (value))
#else
#define load load_float
#define store store_float
#endif
#endif

FUNCTION T load_any(GLOBAL const char* bytes, int dtype, Index i) {
  if (fits_float(dtype)) {
    const float value = load_float(bytes, dtype, i);
    return FROM_REAL(value);
  }
#if HAS_DOUBLE
  if (dtype == kFloat64) {
    const double value = ELEMENT(double, bytes, i);
    return FROM_REAL(value);
  }
#endif
  return (T)load_integer(bytes, dtype, i);
}

FUNCTION void store_any(GLOBAL char* bytes, int dtype, Index i, T value) {
  if (fits_float(dtype)) {
    store_float(bytes, dtype, i, (float)value);
#if HAS_DOUBLE
  } else if (dtype == kFloat64) {
    ELEMENT(double, bytes, i) = (double)value;
#endif
  } else {
    store_integer(bytes, dtype, i, dtype == kBool ? (i64)(value != 0) : TO_INTEGER(value));
  }
}

// An element of any dtype, or several neighbours, as they lie in memory.
typedef struct { u64 low, high; } __attribute__((aligned(16))) Bits;

FUNCTION Bits load_bits(GLOBAL const char* bytes, int size, Index i) {
  Bits bits = {0, 0};
  switch (size) {
    case 4: bits.low = ELEMENT(u32, bytes, i); break;
    case 2: bits.low = ELEMENT(u16, bytes, i); break;
    case 1: bits.low = ELEMENT(u8, bytes, i); break;
    case 8: bits.low = ELEMENT(u64, bytes, i); break;
    default: bits = ELEMENT(Bits, bytes, i);
  }
  return bits;
}

FUNCTION void store_bits(GLOBAL char* bytes, int size, Index i, Bits bits) {
  switch (size) {
    case 4: ELEMENT(u32, bytes, i) = (u32)bits.low; break;
    case 2: ELEMENT(u16, bytes, i) = (u16)bits.low; break;
    case 1: ELEMENT(u8, bytes, i) = (u8)bits.low; break;
    case 8: ELEMENT(u64, bytes, i) = bits.low; break;
    default: ELEMENT(Bits, bytes, i) = bits;
  }
}

// Declares `at`: where step `position` of a Walk lies in each of its operands.
#define WALK(at, operands, name, position)                                           \
  Index at[operands] = {0};                                                          \
  for (Index d_ = 0, rest_ = (position); d_ < name##_rank; ++d_) {                   \
    Index coordinate_ = rest_;                                                       \
    if (d_ + 1 < name##_rank) {                                                      \
      rest_ = QUOTIENT(rest_, name##_sizes[d_]);                                     \
      coordinate_ -= rest_ * p.name##_sizes[d_];                                     \
    }                                                                                \
    UNROLL for (int k_ = 0; k_ < (operands); ++k_) {                                 \
      at[k_] += coordinate_ * p.name##_strides[d_ * (operands) + k_];                \
    }                                                                                \
  }

// Fills in a Fault, unless another thread has.
FUNCTION void report(GLOBAL char* fault, i64 value, i64 dim, i64 size) {
  if (COMPARE_AND_SWAP_32(fault, 0u, 1u) != 0) return;
  ELEMENT(i64, fault, 1) = value;
  ELEMENT(i64, fault, 2) = dim;
  ELEMENT(i64, fault, 3) = size;
}
