// Gathers or scatters SIZE bytes of the selection. With COMBINES it joins the table's own.

#if COMBINES
enum { kAssign, kAdd, kMultiply, kMin, kMax };  // As Combine.

FUNCTION u64 combine(int how, int dtype, int size, u64 bits, T value) {
#if IS_INTEGER
  const int spare = 64 - 8 * size;
  const bool is_signed = dtype >= kInt8 && dtype <= kInt64;
  const T old = dtype == kBool ? (T)(bits != 0) : is_signed ? (T)(bits << spare) >> spare : (T)bits;
#elif IS_DOUBLE
  const T old = DOUBLE_OF_BITS(bits);
#else
  const T old = size == 4 ? FLOAT_OF_BITS((u32)bits) : widen(dtype, (u32)bits);
#endif
  const T joined = how == kAdd        ? ADD(old, value)
                   : how == kMultiply ? MULTIPLY(old, value)
                   : how == kMin      ? minimum(old, value)
                                      : maximum(old, value);
#if IS_INTEGER
  return dtype == kBool ? (u64)(joined != 0) : (u64)joined;
#elif IS_DOUBLE
  return BITS_OF_DOUBLE(joined);
#else
  return size == 4 ? BITS_OF_FLOAT(joined) : narrow(dtype, joined);
#endif
}

// An element narrower than 32 bits is swapped as part of its word.
FUNCTION void update(GLOBAL char* element, int how, int dtype, int size, T value) {
#if IS_INTEGER
  if (how == kAdd && size == 4) { ADD_INTEGER_32(element, value); return; }
#ifdef ADD_INTEGER_64
  if (how == kAdd && size == 8) { ADD_INTEGER_64(element, value); return; }
#endif
#elif IS_DOUBLE && defined(ADD_FLOAT_64)
  if (how == kAdd) { ADD_FLOAT_64(element, value); return; }
#elif !IS_DOUBLE && defined(ADD_FLOAT_32)
  if (how == kAdd && size == 4) { ADD_FLOAT_32(element, value); return; }
#ifdef ADD_FLOAT_16
  if (how == kAdd && dtype == kFloat16) { ADD_FLOAT_16(element, value); return; }
#endif
#endif
#if HAS_WIDE_ATOMICS
  if (size == 8) {
    for (u64 old = 0;;) {
      const u64 seen = COMPARE_AND_SWAP_64(element, old, combine(how, dtype, size, old, value));
      if (seen == old) return;
      old = seen;
    }
  }
#endif
  const int byte = (int)((size_t)element & 3);
  const u32 mask = 0xffffffffu >> (32 - 8 * size) << 8 * byte;
  for (u32 old = 0;;) {
    const u32 joined = (u32)combine(how, dtype, size, (old & mask) >> 8 * byte, value) << 8 * byte;
    const u32 seen = COMPARE_AND_SWAP_32(element - byte, old, (old & ~mask) | (joined & mask));
    if (seen == old) return;
    old = seen;
  }
}
#endif

KERNEL {
  if (THREAD_ID >= p.count) return;
  WALK(at, 2 + MOST_INDICES, elements, THREAD_ID)
  Index place = at[1];
  UNROLL for (int k = 0; k < MOST_INDICES; ++k) {
    if (k >= INDICES) continue;
    GLOBAL const char* bytes = k == 0 ? BYTES(x0) : k == 1 ? BYTES(x1) : k == 2 ? BYTES(x2)
                             : k == 3 ? BYTES(x3) : BYTES(x4);
    const i64 given = ELEMENT(i64, bytes, at[2 + k]);
    const i64 coordinate = given < 0 && p.wraps ? given + p.limits[k] : given;
    if (coordinate < 0 || coordinate >= p.limits[k]) {
      report(BYTES(fault), given, p.dims[k], p.limits[k]);
      return;
    }
    place += (Index)coordinate * p.steps[k];
  }
#if COMBINES
  update(BYTES(table) + (i64)place * SIZE, HOW, selection_dtype, SIZE,
         load(BYTES(selection), selection_dtype, at[0]));
#else
  if (IS_GATHER) {
    store_bits(BYTES(selection), SIZE, at[0], load_bits(BYTES(table), SIZE, place));
  } else {
    store_bits(BYTES(table), SIZE, place, load_bits(BYTES(selection), SIZE, at[0]));
  }
#endif
}
