// Copies or fills elements of p.size bytes.
KERNEL {
  if (THREAD_ID >= p.count) return;
  WALK(at, 2, elements, THREAD_ID)
  Bits bits = {(u64)p.low, (u64)p.high};
  if (p.has_from) bits = load_bits(BYTES(from), p.size, at[1]);
  store_bits(BYTES(to), p.size, at[0], bits);
}
