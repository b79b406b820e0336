// Attention for a panel of queries at a time, with the queries along the vectors' lanes. Keys and
// values are then the broadcast operand of both products and are read where they lie, the softmax
// needs no sums across lanes, and only one block of scores ever exists.
#include "sconce/devices/prim/attention.h"

#include <algorithm>
#include <limits>

#include "sconce/devices/cpu/dense/gate_kernels.h"
#include "sconce/devices/cpu/dense/product_kernels.h"
#include "sconce/devices/cpu/dense/working_types.h"
#include "sconce/devices/cpu/kernels.h"
#include "sconce/devices/cpu/scratch.h"
#include "sconce/devices/prim/copy.h"
#include "sconce/devices/status.h"
#include "sconce/devices/thread_pool.h"

namespace sconce::cpu {
namespace {

// A block of scores fits the first cache.
constexpr int64_t kKeysPerBlock = 96;
constexpr double kLeastProductsToShare = 1 << 17;

// The operands of one head, from one query on.
template <typename T>
struct Head {
  Matrix<const T> query;
  Matrix<const T> key;
  Matrix<const T> value;
  Matrix<const T> mask;
  Matrix<T> out;
};

template <typename T>
Matrix<T> head_of(const Tensor& tensor, int64_t batch, int64_t head) {
  Matrix<T> matrix = matrix_of<T>(tensor);
  matrix.data += batch * tensor.stride(0) + head * tensor.stride(1);
  return matrix;
}

template <typename T>
Head<T> locate_head(const Launch& launch, int64_t index, int64_t first_query) {
  const Tensors inputs = launch.inputs;
  const int64_t heads = inputs[0].size(1);
  const int64_t batch = index / heads;
  const int64_t head = index % heads;
  const int64_t key_head = head / (heads / inputs[1].size(1));
  const Matrix<const T> mask =
      inputs[3].defined() ? head_of<const T>(inputs[3], batch, head) : zero_matrix<T>();
  return {head_of<const T>(inputs[0], batch, head).from(first_query, 0),
          head_of<const T>(inputs[1], batch, key_head),
          head_of<const T>(inputs[2], batch, key_head), mask.from(first_query, 0),
          head_of<T>(launch.outputs[0], batch, head).from(first_query, 0)};
}

// Every matrix that it keeps has a column for each query.
template <typename T>
class QueryPanel {
 public:
  static int64_t rows_of_memory(const Launch& launch) {
    return launch.inputs[0].size(3) + launch.inputs[2].size(3) + kKeysPerBlock + 3;
  }

  QueryPanel(const Launch& launch, int64_t head, int64_t first, int64_t count, T* memory)
      : parameters_(*launch.as<prim::Attention>()),
        head_(locate_head<T>(launch, head, first)),
        first_(first),
        count_(count),
        columns_(round_up(count, products_.lanes)),
        keys_(launch.inputs[1].size(2)),
        depth_(launch.inputs[0].size(3)),
        width_(launch.inputs[2].size(3)),
        softmax_{columns_, memory, memory + columns_, memory + 2 * columns_},
        queries_{memory + 3 * columns_, columns_},
        sums_(queries_.from(depth_, 0)),
        scores_(sums_.from(width_, 0)) {}

  void attend() {
    products_.pack(head_.query.transposed(), depth_, count_, queries_.data);
    std::fill_n(softmax_.corrections, columns_, static_cast<T>(parameters_.scale));
    gates_.scale_columns(queries_.data, depth_, columns_, softmax_.corrections);
    std::fill_n(softmax_.peaks, columns_, kMasked);
    std::fill_n(softmax_.totals, columns_, 0);

    const int64_t keys = parameters_.causal ? std::min(keys_, first_ + count_) : keys_;
    for (int64_t key = 0; key < keys; key += kKeysPerBlock) {
      const int64_t count = std::min(kKeysPerBlock, keys - key);
      score(key, count);
      weigh_values(key, count);
    }

    for (T& total : absl::MakeSpan(softmax_.totals, columns_)) total = total == 0 ? 0 : 1 / total;
    gates_.scale_columns(sums_.data, width_, columns_, softmax_.totals);
    products_.copy(sums_.as_const().transposed(), count_, width_, head_.out);
  }

 private:
  static constexpr T kMasked = -std::numeric_limits<T>::infinity();

  void score(int64_t key, int64_t keys) {
    Matrix<const T> mask = head_.mask.from(0, key).transposed();
    if (mask.column_stride != 0) {
      products_.pack(mask, keys, count_, scores_.data);
      mask = scores_.as_const();
    }
    products_.multiply(
        {keys, columns_, depth_, head_.key.from(key, 0), queries_.as_const(), mask, scores_});
    if (!parameters_.causal) return;
    for (int64_t k = std::max(key, first_ + 1); k < key + keys; ++k) {
      std::fill_n(scores_.at(k - key, 0), k - first_, kMasked);
    }
  }

  void weigh_values(int64_t key, int64_t keys) {
    gates_.add_scores(softmax_, scores_.data, keys);
    if (key > 0) gates_.scale_columns(sums_.data, width_, columns_, softmax_.corrections);
    products_.multiply({width_, columns_, keys, head_.value.from(key, 0).transposed(),
                        scores_.as_const(), key > 0 ? sums_.as_const() : zero_matrix<T>(), sums_});
  }

  const ProductKernels<T>& products_ = active_product_kernels<T>();
  const GateKernels<T>& gates_ = SCONCE_FOR_ACTIVE_ISA(gate_kernels<T>());
  const prim::Attention& parameters_;
  const Head<T> head_;
  const int64_t first_;
  const int64_t count_;
  const int64_t columns_;
  const int64_t keys_;
  const int64_t depth_;
  const int64_t width_;
  const RunningSoftmax<T> softmax_;
  const Matrix<T> queries_;
  const Matrix<T> sums_;
  const Matrix<T> scores_;
};

template <typename T>
absl::Status attend(Context& context, const Launch& launch) {
  const Tensor& out = launch.outputs[0];
  const int64_t keys = launch.inputs[1].size(2);
  if (keys == 0) return prim::fill(context, out, 0);
  const ProductKernels<T>& kernels = active_product_kernels<T>();
  const int64_t queries = out.size(2);
  const int64_t vectors = divide_up(queries, kernels.lanes);
  const int64_t panels = divide_up(queries, kernels.panel_columns);
  const int64_t tasks = out.size(0) * out.size(1) * panels;

  const int64_t rows = QueryPanel<T>::rows_of_memory(launch);
  const double products = static_cast<double>(tasks) * static_cast<double>(keys) *
                          static_cast<double>(rows) * static_cast<double>(kernels.lanes);
  ThreadPool* pool = products < kLeastProductsToShare ? nullptr : context.threads;
  SCONCE_ASSIGN_OR_RETURN(const int64_t bytes,
                          count_elements({rows, kernels.panel_columns, sizeof(T)}));
  SCONCE_ASSIGN_OR_RETURN(const Scratch scratch, Scratch::allocate(bytes, thread_count(pool)));
  const auto edge = [&](int64_t panel) {
    return std::min((vectors / panels * panel + std::min(panel, vectors % panels)) * kernels.lanes,
                    queries);
  };
  run_tasks(pool, tasks, [&](int64_t task, int thread) {
    const int64_t first = edge(task % panels);
    const int64_t count = edge(task % panels + 1) - first;
    QueryPanel<T>(launch, task / panels, first, count, scratch.slice<T>(thread)).attend();
  });
  return absl::OkStatus();
}

}  // namespace

absl::Status run_attention(Context& context, const Launch& launch) {
  return run_typed(context, launch, {attend<float>, attend<double>});
}

}  // namespace sconce::cpu
