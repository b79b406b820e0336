// NaN counts as larger than everything else.
FUNCTION bool is_below(T a, T b) { return a < b || (IS_NAN(b) && !IS_NAN(a)); }

KERNEL {
  if (THREAD_ID >= p.count) return;
  const Index base = THREAD_ID / p.per_row * p.length;
  const T value = GET(values, THREAD_ID);
  Index low = 0;
  for (Index high = p.length; low < high;) {
    const Index middle = (low + high) / 2;
    const T found = GET(sorted, base + middle);
    if (p.right ? !is_below(value, found) : is_below(found, value)) low = middle + 1; else high = middle;
  }
  AT(i64, y, THREAD_ID) = low;
}
