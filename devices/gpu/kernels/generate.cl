// Sequences and random numbers.
enum { kUniform, kNormal, kInteger, kSequence };

#define INCREMENT ((u64)0x9e3779b97f4a7c15)

FUNCTION u64 scramble(u64 z) {
  z = (z ^ (z >> 30)) * (u64)0xbf58476d1ce4e5b9;
  z = (z ^ (z >> 27)) * (u64)0x94d049bb133111eb;
  return z ^ (z >> 31);
}

#if !IS_INTEGER
FUNCTION T fraction(u64 word, int bits) { return ldexp((T)(word >> (64 - bits)), -bits); }

FUNCTION T normal(u64 first, u64 second) {
  // 1 - u would lose its digits in a float, at either end.
  const T logarithm = first >> 63 ? log(ldexp((T)(((u64)1 << 53) - (first >> 11)), -53))
                                  : log1p(-fraction(first, 53));
  return sqrt(-2 * logarithm) * cos(REAL(6.283185307179586) * fraction(second, 53));
}
#endif

KERNEL {
  const Index i = THREAD_ID;
  if (i >= p.count) return;
  const u64 state = scramble(scramble((u64)p.seed) + ((u64)p.position + (u64)i) * INCREMENT);
  const u64 word = scramble(state + INCREMENT);
  const T distance = MULTIPLY((T)i, p.step);
  T value = ADD(p.start, distance);
#if IS_INTEGER
  if (p.kind == kInteger) value = ADD(p.start, p.range == 0 ? word : word % (u64)p.range);
#else
  if (p.kind == kUniform) value = fraction(word, p.bits);
  if (p.kind == kNormal) value = normal(word, scramble(state + 2 * INCREMENT));
#endif
  PUT_ANY(y, i, value);
}
