// Writes the coordinates of true elements, given the running count of them.
KERNEL {
  const Index i = THREAD_ID;
  if (i >= p.count) return;
  const i64 found = p.length == 0 ? 0 : AT(i64, counts, p.length - 1);
  if (i == 0) AT(i64, total, 0) = found;
  if (i >= found && i < p.rows) {
    for (int d = 0; d < p.rank; ++d) AT(i64, y, i * p.row_step + d * p.column_step) = p.padding;
  }
  if (i >= p.length || AT(u8, x, i) == 0) return;
  const Index row = (Index)AT(i64, counts, i) - 1;
  for (Index d = p.rank - 1, rest = i; d >= 0 && row < p.rows; rest /= p.sizes[d--]) {
    AT(i64, y, row * p.row_step + d * p.column_step) = rest % p.sizes[d];
  }
}
