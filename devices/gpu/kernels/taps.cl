// Which input a tap of a convolution joins to an output. Along axis d, output o starts at
// ORIGIN(d, o), and tap t moves t * DILATION##d from there. If it is transposed, that counts
// positions of an input that is spread out by the stride.
#include "images.cl"

#define ORIGIN(d, o) (TRANSPOSED ? (o) + PADDING##d : (o) * STRIDE##d - PADDING##d)

// Negative if there is no element there.
FUNCTION Index input_at(bool transposed, Index position, Index stride, Index size) {
  if (transposed) position = position % stride == 0 ? position / stride : -1;
  return position < size ? position : -1;
}

#define INPUT_AT(d, position) input_at(TRANSPOSED, position, STRIDE##d, p.x_sizes[d])
#define PLACE_IN_WEIGHT(t0, t1, t2) ((t0) * p.tap_steps[0] + (t1) * p.tap_steps[1] + (t2) * p.tap_steps[2])
