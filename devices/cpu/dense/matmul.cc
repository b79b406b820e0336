#include <algorithm>

#include "sconce/devices/cpu/dense/multiplier.h"
#include "sconce/devices/cpu/dense/working_types.h"
#include "sconce/devices/cpu/elementwise/convert.h"
#include "sconce/devices/cpu/kernels.h"
#include "sconce/devices/cpu/strided_loop.h"
#include "sconce/devices/prim/copy.h"
#include "sconce/devices/prim/promotion.h"
#include "sconce/devices/status.h"
#include "sconce/devices/support/interruption.h"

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

// A vector times a matrix is also that matrix, transposed, times the vector. This takes the form
// that reads the matrix along its rows.
template <typename T>
Product<T> along_rows(Product<T> product) {
  const bool turns = product.rows == 1 ? product.columns > 1 && product.right.column_stride != 1 &&
                                             product.right.row_stride == 1
                                       : product.columns == 1 && product.left.row_stride == 1;
  if (turns) product = product.transposed();
  product.out = {product.out.data, product.columns};
  return product;
}

template <typename T>
bool is_small(const Product<T>& product, int64_t count) {
  constexpr int64_t kMostColumnsOfOne = 16;
  const int64_t lanes = active_product_kernels<T>().lanes;
  const bool suits_dots =
      product.left.column_stride == 1 && product.depth >= 4 * lanes * product.columns;
  return product.depth <= kMostSmallElements / round_up(product.columns, lanes) && !suits_dots &&
         (count > 1 || product.columns <= kMostColumnsOfOne) &&
         (product.addend.data == zero_matrix<T>().data || product.addend.column_stride == 1 ||
          product.columns == 1);
}

// The products of a batch, which is the first `rank` dimensions of the tensors.
template <typename T>
class Batch {
 public:
  Batch(const Product<T>& first, size_t rank, const Launch& launch)
      : first_(first), loop_(loop_over(rank, launch)) {}

  absl::Status run(ThreadPool* pool) const {
    if constexpr (std::is_floating_point_v<T>) {
      if (is_small(along_rows(first_), loop_.count()) &&
          SCONCE_FOR_ACTIVE_ISA(small_products<T>()) != nullptr) {
        run_small(pool);
        return absl::OkStatus();
      }
    }
    return multiply(pool, first_, loop_.count(), [this](int64_t index, int) {
      int64_t offsets[kOperands];
      loop_.locate(index, offsets);
      return at(offsets);
    });
  }

 private:
  enum Operand : uint8_t { kLargest, kLeft, kRight, kAddend, kOut, kOperands };

  // It follows the largest operand's memory, in which the batch may even be innermost.
  StridedLoop loop_over(size_t rank, const Launch& launch) const {
    const Shape zeros(rank, 0);
    const auto strides_of = [&](const Tensor& x) {
      return x.defined() ? x.strides().first(rank) : Ints(zeros);
    };
    const Ints left = strides_of(launch.inputs[0]);
    const Ints right = strides_of(launch.inputs[1]);
    const Ints out = strides_of(launch.outputs[0]);
    Ints largest = first_.depth <= std::min(first_.rows, first_.columns) ? out
                   : first_.rows > first_.columns                        ? left
                                                                         : right;
    if (std::ranges::count(largest, 0) > 0) largest = out;
    return {launch.outputs[0].sizes().first(rank),
            {largest, left, right, strides_of(launch.inputs[2]), out},
            StridedLoop::Order::kFirstOperand};
  }

  Product<T> at(const int64_t* offsets) const {
    Product<T> product = first_;
    product.left.data += offsets[kLeft];
    product.right.data += offsets[kRight];
    product.addend.data += offsets[kAddend];
    product.out.data += offsets[kOut];
    return product;
  }

  static void multiply_series(ProductSeries<T> series) {
    if (series.first.addend.data == zero_matrix<T>().data) series.first.addend.data = nullptr;
    SCONCE_FOR_ACTIVE_ISA(small_products<T>())(series);
  }

  // Threads share out the products, or the rows of a single one.
  void run_small(ThreadPool* pool) const {
    constexpr int64_t kLeastProductsPerThread = 1 << 16;
    constexpr int64_t kProductsBetweenLooks = 1 << 24;
    const Product<T> model = along_rows(first_);
    const bool is_single = loop_.count() == 1;
    const auto multiply_rows = [&](int64_t begin, int64_t end) {
      multiply_series({{end - begin, model.columns, model.depth, model.left.from(begin, 0),
                        model.right, model.addend.from(begin, 0), model.out.from(begin, 0)},
                       1});
    };
    const bool is_turned = model.rows != first_.rows;
    const auto multiply_run = [&](const int64_t* offsets, int64_t length) {
      multiply_series({along_rows(at(offsets)), length,
                       loop_.run_stride(is_turned ? kRight : kLeft),
                       loop_.run_stride(is_turned ? kLeft : kRight), loop_.run_stride(kAddend),
                       loop_.run_stride(kOut)});
    };
    const int64_t products =
        (is_single ? 1 : model.rows) * model.depth * round_up(model.columns, 8);
    parallel_for(pool, is_single ? model.rows : loop_.count(), kLeastProductsPerThread / products,
                 [&](int64_t begin, int64_t end) {
                   until_interrupted(begin, end, kProductsBetweenLooks / products,
                                     [&](int64_t first, int64_t last) {
                                       is_single ? multiply_rows(first, last)
                                                 : loop_.for_each_run(first, last, multiply_run);
                                     });
                 });
  }

  const Product<T>& first_;
  const StridedLoop loop_;
};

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
  constexpr int64_t kMostRowsByDots = 4;
  const HalfDots dots = SCONCE_FOR_ACTIVE_ISA(half_dots(b.dtype()));
  if (dots != nullptr && whole.rows <= kMostRowsByDots && b.stride(-2) == 1 &&
      whole.left.column_stride == 1) {
    parallel_for(pool, whole.columns, kSlabElements / whole.depth, [&](int64_t begin, int64_t end) {
      dots({whole.rows, end - begin, whole.depth, whole.left, whole.right,
            whole.addend.from(0, begin), whole.out.from(0, begin)},
           elements_of<uint16_t>(b) + begin * b.stride(-1));
    });
    return absl::OkStatus();
  }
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
    return Batch<T>(model, a.dim() - 2, launch).run(context.threads);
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
  return Batch<T>(model, 0, launch).run(context.threads);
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
