// What the 32 threads of a CUDA warp do together, from sm_80 on. A fragment is a thread's share of a
// small matrix of 16-bit floats, two to a word: lane l has row l / 4, and columns 2 * (l % 4) and the
// next, of each block of 8 by 8.
#ifdef __CUDACC_RTC__  // The simulated driver has its own.

FUNCTION float value_of_other_lane(float value, int differing_bits) {
  return __shfl_xor_sync(0xffffffffu, value, differing_bits);
}

FUNCTION float rough_exp(float x) { return __expf(x); }

#define LOAD_BLOCKS(form)                                                       \
  asm volatile("ldmatrix.sync.aligned.m8n8.x4" form ".shared.b16 {%0, %1, %2, %3}, [%4];" \
               : "=r"(blocks[0]), "=r"(blocks[1]), "=r"(blocks[2]), "=r"(blocks[3]) \
               : "r"((u32)__cvta_generic_to_shared(row))                        \
               : "memory")

// Reads four blocks from shared memory. Lane l points to row l % 8 of block l / 8.
FUNCTION void load_blocks(u32* blocks, const void* row, bool transposes) {
  if (transposes) { LOAD_BLOCKS(".trans"); } else { LOAD_BLOCKS(""); }
}

#define MULTIPLY_BLOCKS(type)                                                   \
  asm volatile("mma.sync.aligned.m16n8k16.row.col.f32." type "." type ".f32 "   \
               "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};" \
               : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])     \
               : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]))

// sums += a @ transpose(b). `a` is 16 by 16, with its blocks in column-major order, and `b` is 8 by 16.
// The sums are 16 by 8: two floats of the upper block, and then two of the lower.
FUNCTION void multiply_blocks(float* sums, const u32* a, const u32* b, bool is_bfloat) {
  if (is_bfloat) { MULTIPLY_BLOCKS("bf16"); } else { MULTIPLY_BLOCKS("f16"); }
}

#endif
