// What attention makes of the product of a query and a key.

#define PLACE(name, h, row, column) \
  (sample * p.name##_steps[0] + (h) * p.name##_steps[1] + (row) * p.name##_steps[2] + \
   (column) * p.name##_steps[3])

FUNCTION T masked(bool replaces, T score, T mask) {
  return !replaces ? score + mask : IS_NAN(mask) ? score : mask;
}

#define SCORE(product, row, column)                                                              \
  (CAUSAL && (column) > (row) ? -INFINITY                                                      \
   : has_mask ? masked(MASK_REPLACES, (product) * p.scale, AT(T, mask, PLACE(mask, head, row, column))) \
                : (product) * p.scale)

// A query that sees no key has a total of 0.
#define SHARE(amount, total) ((total) == 0 && !p.gives_nan ? 0 : (amount) / (total))
