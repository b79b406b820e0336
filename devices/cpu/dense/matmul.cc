#include <algorithm>

#include "sconce/devices/cpu/dense/multiplier.h"
#include "sconce/devices/cpu/dense/working_types.h"
#include "sconce/devices/cpu/elementwise/convert.h"
#include "sconce/devices/cpu/kernels.h"
#include "sconce/devices/cpu/strided_loop.h"
#include "sconce/devices/prim/copy.h"
#include "sconce/devices/prim/promotion.h"
#include "sconce/devices/status.h"

namespace sconce::cpu {
namespace {

// The stride between rows if all the matrices of `x` are taken as one tall one, or -1 if none fits.
int64_t stride_when_stacked(const Tensor& x) {
  int64_t stride = 0;
  int64_t rows = 1;
  for (int64_t d = x.dim() - 2; d >= 0; --d) {
    if (x.size(d) == 1) continue;
    if (rows == 1) stride = x.stride(d);
    if (x.stride(d) != stride * rows) return -1;
    rows *= x.size(d);
  }
  return stride;
}

bool is_one_matrix(const Tensor& x) {
  for (int64_t d = 0; d < x.dim() - 2; ++d) {
    if (x.size(d) > 1 && x.stride(d) != 0) return false;
  }
  return true;
}

// Products up to this size, such as transforms of points, would leave most of a vector idle.
constexpr int64_t kMostNarrowColumns = 4;
constexpr int64_t kMostNarrowDepth = 16;
constexpr int64_t kLeastNarrowStepsPerThread = 4096;
#define SCONCE_UNROLL_NARROW _Pragma("GCC unroll 4")

// A square right operand, which is the usual one, stays in registers.
template <typename T, int kColumns, bool kIsSquare>
void multiply_narrow(const Product<T>& operands) {
  const Product<T> product = operands;  // No store can change a copy, so it is read only once.
  const int64_t depth = kIsSquare ? kColumns : product.depth;
  T square[kColumns][kColumns];
  if constexpr (kIsSquare) {
    SCONCE_UNROLL_NARROW for (int k = 0; k < kColumns; ++k) {
      SCONCE_UNROLL_NARROW for (int c = 0; c < kColumns; ++c) square[k][c] =
          *product.right.at(k, c);
    }
  }
  for (int64_t row = 0; row < product.rows; ++row) {
    T sums[kColumns];
    SCONCE_UNROLL_NARROW for (int c = 0; c < kColumns; ++c) sums[c] = *product.addend.at(row, c);
    SCONCE_UNROLL_NARROW for (int64_t k = 0; k < depth; ++k) {
      const T factor = *product.left.at(row, k);
      SCONCE_UNROLL_NARROW for (int c = 0; c < kColumns; ++c) {
        sums[c] += factor * (kIsSquare ? square[k][c] : *product.right.at(k, c));
      }
    }
    SCONCE_UNROLL_NARROW for (int c = 0; c < kColumns; ++c) product.out.at(row, 0)[c] = sums[c];
  }
}

template <typename T, int kColumns = kMostNarrowColumns>
auto narrow_kernel(int64_t columns, int64_t depth) -> void (*)(const Product<T>&) {
  if constexpr (kColumns > 1) {
    if (columns < kColumns) return narrow_kernel<T, kColumns - 1>(columns, depth);
  }
  return depth == columns ? multiply_narrow<T, kColumns, true>
                          : multiply_narrow<T, kColumns, false>;
}

// The products of a batch, whose outputs follow each other.
template <typename T>
class Batch {
 public:
  Batch(const Product<T>& first, const StridedLoop& loop) : first_(first), loop_(loop) {}

  absl::Status run(ThreadPool* pool) const {
    if (first_.columns <= kMostNarrowColumns && first_.depth <= kMostNarrowDepth) {
      run_narrow(pool);
      return absl::OkStatus();
    }
    return multiply(pool, first_, loop_.count(), [this](int64_t index, int) {
      int64_t offsets[3];
      loop_.locate(index, offsets);
      return at(index, offsets);
    });
  }

 private:
  Product<T> at(int64_t index, const int64_t* offsets) const {
    Product<T> product = first_;
    product.left.data += offsets[0];
    product.right.data += offsets[1];
    product.addend.data += offsets[2];
    product.out.data += index * first_.rows * first_.columns;
    return product;
  }

  // Threads share out the products, or the rows of a single one.
  void run_narrow(ThreadPool* pool) const {
    const auto kernel = narrow_kernel<T>(first_.columns, first_.depth);
    const int64_t grain = kLeastNarrowStepsPerThread / first_.depth;
    if (loop_.count() == 1) {
      return parallel_for(pool, first_.rows, grain, [&](int64_t begin, int64_t end) {
        kernel({end - begin, first_.columns, first_.depth, first_.left.from(begin, 0), first_.right,
                first_.addend.from(begin, 0), first_.out.from(begin, 0)});
      });
    }
    parallel_for(pool, loop_.count(), grain / first_.rows, [&](int64_t index, int64_t end) {
      loop_.for_each_run(index, end, [&](const int64_t* offsets, int64_t length) {
        Product<T> product = at(index, offsets);
        for (index += length; length > 0; --length) {
          kernel(product);
          product.left.data += loop_.run_stride(0);
          product.right.data += loop_.run_stride(1);
          product.addend.data += loop_.run_stride(2);
          product.out.data += first_.rows * first_.columns;
        }
      });
    });
  }

  const Product<T>& first_;
  const StridedLoop& loop_;
};

// Loops over the first `rank` dimensions.
StridedLoop batch_loop(size_t rank, const Tensor& a, const Tensor& b, const Tensor& addend) {
  const Shape zeros(rank, 0);
  return {a.sizes().first(rank),
          {a.strides().first(rank), b.strides().first(rank),
           addend.defined() ? addend.strides().first(rank) : Ints(zeros)}};
}

// A small result of a great depth gives threads nothing to share, so the depth is cut into pieces
// whose products are then summed. The cuts do not depend on the number of threads.
constexpr int64_t kDepthPerPiece = 4096;
constexpr int64_t kMostElementsInPieces = 4096;

template <typename T>
absl::Status multiply_in_pieces(ThreadPool* pool, const Product<T>& whole) {
  const int64_t pieces = (whole.depth - 1) / kDepthPerPiece;
  const int64_t elements = whole.rows * whole.columns;
  SCONCE_ASSIGN_OR_RETURN(const Scratch scratch, Scratch::allocate(elements * sizeof(T), pieces));
  const auto piece = [&](int64_t index, int) {
    const int64_t k = index * kDepthPerPiece;
    return Product<T>{whole.rows,
                      whole.columns,
                      kDepthPerPiece,
                      whole.left.from(0, k),
                      whole.right.from(k, 0),
                      zero_matrix<T>(),
                      {scratch.slice<T>(index), whole.columns}};
  };
  SCONCE_RETURN_IF_ERROR(multiply(pool, piece(0, 0), pieces, piece));

  // The last piece is never empty, so that it can bring in the addend.
  Product<T> rest = whole;
  rest.depth -= pieces * kDepthPerPiece;
  rest.left = whole.left.from(0, pieces * kDepthPerPiece);
  rest.right = whole.right.from(pieces * kDepthPerPiece, 0);
  SCONCE_RETURN_IF_ERROR(multiply(pool, rest, 1, [&](int64_t, int) { return rest; }));
  for (int64_t index = 0; index < pieces; ++index) {
    const T* terms = scratch.slice<T>(index);
    for (int64_t i = 0; i < elements; ++i) whole.out.data[i] += terms[i];
  }
  return absl::OkStatus();
}

constexpr int64_t kSlabElements = 16 << 10;

// `whole` has `b` as its right operand, whose elements are still 16-bit floats. Each thread widens
// a slab of columns at a time, which stays in its cache.
template <typename T>
absl::Status multiply_widening(ThreadPool* pool, const Product<T>& whole, const Tensor& b) {
  // A slab keeps the order of `b`, and takes whole cache lines of it.
  const bool is_by_columns = b.stride(-2) < b.stride(-1);
  const int64_t width = round_up(divide_up(kSlabElements, whole.depth), is_by_columns ? 16 : 64);
  SCONCE_ASSIGN_OR_RETURN(const int64_t bytes,
                          count_elements({std::min(width, whole.columns), whole.depth, sizeof(T)}));
  SCONCE_ASSIGN_OR_RETURN(const Scratch scratch, Scratch::allocate(bytes, thread_count(pool)));
  const auto run_slabs = [&](int64_t first, int64_t columns, int64_t count) {
    if (columns == 0 || count == 0) return absl::OkStatus();
    Product<T> model = whole;
    model.columns = columns;
    model.right = is_by_columns ? Matrix<const T>{nullptr, 1, whole.depth}
                                : Matrix<const T>{nullptr, columns};
    return multiply(pool, model, count, [&](int64_t index, int thread) {
      const int64_t column = first + index * columns;
      void* from = elements_of<uint16_t>(b) + column * b.stride(-1);
      T* slab = scratch.slice<T>(thread);
      const int64_t outer = is_by_columns ? -1 : -2;
      const TileSize size =
          is_by_columns ? TileSize{columns, whole.depth} : TileSize{whole.depth, columns};
      convert(b.dtype(), {from, b.stride(outer), b.stride(-3 - outer)}, dtype_of<T>(),
              {slab, size.columns, 1}, size);
      Product<T> product = model;
      product.right.data = slab;
      product.addend = whole.addend.from(0, column);
      product.out = whole.out.from(0, column);
      return product;
    });
  };
  const int64_t slabs = whole.columns / width;
  SCONCE_RETURN_IF_ERROR(run_slabs(0, width, slabs));
  return run_slabs(slabs * width, whole.columns % width, 1);
}

template <typename T>
absl::Status matmul(Context& context, const Launch& launch) {
  Tensor a = launch.inputs[0];
  const Tensor& b = launch.inputs[1];
  const Tensor& addend = launch.inputs[2];
  const Tensor& out = launch.outputs[0];
  if (a.size(-1) == 0) {
    return addend.defined() ? prim::copy(context, out, addend) : prim::fill(context, out, 0);
  }
  Product<T> model = {.rows = out.size(-2),
                      .columns = out.size(-1),
                      .depth = a.size(-1),
                      .left = matrix_of<const T>(a),
                      .right = matrix_of<const T>(b),
                      .addend = addend.defined() ? matrix_of<const T>(addend) : zero_matrix<T>(),
                      .out = {elements_of<T>(out), out.size(-1)}};
  const int64_t addend_stride = addend.defined() ? stride_when_stacked(addend) : 0;
  if (!is_one_matrix(b) || addend_stride < 0) {
    return Batch<T>(model, batch_loop(a.dim() - 2, a, b, addend)).run(context.threads);
  }

  // A batch that shares its right operand is one tall product, which reads that operand once.
  if (stride_when_stacked(a) < 0) {
    SCONCE_ASSIGN_OR_RETURN(a, prim::contiguous(context, a));
  }
  model.rows = out.numel() / model.columns;
  model.left = {elements_of<const T>(a), stride_when_stacked(a), a.stride(-1)};
  model.addend.row_stride = addend_stride;
  if constexpr (std::is_same_v<T, float>) {
    if (b.dtype() != a.dtype()) return multiply_widening(context.threads, model, b);
  }
  if (out.numel() <= kMostElementsInPieces && model.depth > 4 * kDepthPerPiece) {
    return multiply_in_pieces(context.threads, model);
  }
  return Batch<T>(model, batch_loop(0, a, b, addend)).run(context.threads);
}

// Whether widening all of a 16-bit right operand first would take longer than the product.
bool widens_in_slabs(const Launch& launch) {
  constexpr int64_t kMostRows = 32;
  const Tensor& b = launch.inputs[1];
  const Tensor& addend = launch.inputs[2];
  const Tensor& out = launch.outputs[0];
  return compute_dtype(b.dtype()) == DType::kFloat32 && b.dtype() != DType::kFloat32 &&
         out.numel() / out.size(-1) <= kMostRows && b.size(-2) * b.size(-1) > 4 * kSlabElements &&
         is_one_matrix(b) && (!addend.defined() || stride_when_stacked(addend) >= 0);
}

absl::Status multiply_16_bit(Context& context, Launch launch) {
  const Tensor result = launch.outputs[0];
  Tensor inputs[] = {launch.inputs[0], launch.inputs[1], launch.inputs[2]};
  for (Tensor* input : {&inputs[0], &inputs[2]}) {
    SCONCE_ASSIGN_OR_RETURN(*input, prim::contiguous(context, *input));
    SCONCE_ASSIGN_OR_RETURN(*input, prim::to_dtype(context, *input, DType::kFloat32));
  }
  SCONCE_ASSIGN_OR_RETURN(const Tensor out,
                          prim::empty(context, result.sizes(), DType::kFloat32, result.device()));
  launch.inputs = inputs;
  launch.outputs = {&out, 1};
  SCONCE_RETURN_IF_ERROR(matmul<float>(context, launch));
  return prim::copy(context, result, out);
}

}  // namespace

absl::Status run_matmul(Context& context, const Launch& launch) {
  if (widens_in_slabs(launch)) return multiply_16_bit(context, launch);
  return run_typed(context, launch, {matmul<float>, matmul<double>, matmul<uint64_t>});
}

}  // namespace sconce::cpu
