// Attention for a panel of queries at a time, with the queries along the vectors' lanes. Keys and
// values are then the broadcast operand of both products and are read where they lie, the softmax
// needs no sums across lanes, and only one block of scores ever exists.
#include "sconce/devices/prim/attention.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "sconce/devices/cpu/dense/gate_kernels.h"
#include "sconce/devices/cpu/dense/product_kernels.h"
#include "sconce/devices/cpu/dense/working_types.h"
#include "sconce/devices/cpu/kernels.h"
#include "sconce/devices/cpu/scratch.h"
#include "sconce/devices/prim/copy.h"
#include "sconce/devices/status.h"
#include "sconce/devices/support/interruption.h"
#include "sconce/devices/support/thread_pool.h"

namespace sconce::cpu {
namespace {

// A block of scores fits the first cache.
constexpr int64_t kKeysPerTile = 6;
constexpr int64_t kKeysPerBlock = 16 * kKeysPerTile;
// Up to this many keys, a mask that the heads share is transposed once for all of them.
constexpr int64_t kMostKeysOfKeptMask = 512;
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
Head<T> locate_head(const Launch& launch, int64_t batch, int64_t head, int64_t first_query) {
  const Tensors inputs = launch.inputs;
  const int64_t key_head = head / (inputs[0].size(1) / inputs[1].size(1));
  const Matrix<const T> mask =
      inputs[3].defined() ? head_of<const T>(inputs[3], batch, head) : zero_matrix<T>();
  return {head_of<const T>(inputs[0], batch, head).from(first_query, 0),
          head_of<const T>(inputs[1], batch, key_head),
          head_of<const T>(inputs[2], batch, key_head), mask.from(first_query, 0),
          head_of<T>(launch.outputs[0], batch, head).from(first_query, 0)};
}

template <typename T>
constexpr T kMasked = -std::numeric_limits<T>::infinity();

// The total is 0 for a query that sees no key.
template <typename T>
T reciprocal(T total, const prim::Attention& parameters) {
  return total == 0 && !parameters.gives_nan ? 0 : 1 / total;
}

bool keeps_mask(const Launch& launch) {
  const Tensor& mask = launch.inputs[3];
  return mask.defined() && mask.stride(1) == 0 && mask.stride(2) != 0 &&
         mask.size(3) <= kMostKeysOfKeptMask;
}

// Every matrix that it keeps has a column for each query, except the copy of a block of values.
template <typename T>
class QueryPanel {
 public:
  // In panels' widths.
  static int64_t rows_of_memory(const Launch& launch) {
    const int64_t width = launch.inputs[2].size(3);
    return 3 + launch.inputs[0].size(3) + width + kKeysPerBlock +
           divide_up(width * kKeysPerBlock, active_product_kernels<T>().panel_columns) +
           (keeps_mask(launch) ? launch.inputs[3].size(3) : kKeysPerBlock);
  }

  QueryPanel(const Launch& launch, const Head<T>& head, int64_t first, int64_t count, T* memory)
      : parameters_(*launch.as<prim::Attention>()),
        head_(head),
        first_(first),
        count_(count),
        columns_(round_up(count, products_.lanes)),
        keys_(std::min(launch.inputs[1].size(2), parameters_.causal ? first + count : INT64_MAX)),
        depth_(launch.inputs[0].size(3)),
        width_(launch.inputs[2].size(3)),
        softmax_{columns_, memory, memory + columns_, memory + 2 * columns_},
        queries_{memory + 3 * columns_, columns_},
        sums_(queries_.from(depth_, 0)),
        scores_(sums_.from(width_, 0)),
        values_{scores_.at(kKeysPerBlock, 0), width_},
        mask_(head.mask.transposed()) {}

  // Reads the mask from this panel's memory, after putting it there unless `is_there`.
  void keep_mask(bool is_there) {
    T* kept = room_for_mask();
    if (!is_there) products_.pack(mask_, keys_, count_, kept);
    mask_ = {kept, columns_};
    is_mask_packed_ = true;
  }

  void attend() {
    products_.pack(head_.query.transposed(), depth_, count_, queries_.data);
    std::fill_n(softmax_.corrections, columns_, static_cast<T>(parameters_.scale));
    gates_.scale_columns(queries_.data, depth_, columns_, softmax_.corrections);
    std::fill_n(softmax_.peaks, columns_, kMasked<T>);
    std::fill_n(softmax_.totals, columns_, 0);

    const int64_t block = round_up(divide_up(keys_, divide_up(keys_, kKeysPerBlock)), kKeysPerTile);
    for (int64_t key = 0; key < keys_; key += block) {
      const int64_t count = std::min(block, keys_ - key);
      score(key, count);
      weigh_values(key, count);
      if (is_interrupted()) return;
    }

    for (T& total : absl::MakeSpan(softmax_.totals, columns_))
      total = reciprocal(total, parameters_);
    gates_.scale_columns(sums_.data, width_, columns_, softmax_.totals);
    products_.copy(sums_.as_const().transposed(), count_, width_, head_.out);
  }

 private:
  T* room_for_mask() const { return values_.at(kKeysPerBlock, 0); }

  void score(int64_t key, int64_t keys) {
    const bool replaces = parameters_.mask_replaces;
    Matrix<const T> mask = mask_.from(key, 0);
    if (mask.column_stride != 0 && !is_mask_packed_) {
      T* packed = replaces ? room_for_mask() : scores_.data;
      products_.pack(mask, keys, count_, packed);
      mask = {packed, columns_};
    }
    products_.multiply({keys, columns_, depth_, head_.key.from(key, 0), queries_.as_const(),
                        replaces ? zero_matrix<T>() : mask, scores_});
    if (replaces) gates_.replace_scores(scores_.data, keys, columns_, mask);
    if (!parameters_.causal) return;
    for (int64_t k = std::max(key, first_ + 1); k < key + keys; ++k) {
      std::fill_n(scores_.at(k - key, 0), k - first_, kMasked<T>);
    }
  }

  void weigh_values(int64_t key, int64_t keys) {
    gates_.add_scores(softmax_, scores_.data, keys);
    if (key > 0) gates_.scale_columns(sums_.data, width_, columns_, softmax_.corrections);
    Matrix<const T> values = head_.value.from(key, 0);
    // The product walks down the values again and again, and rows far apart evict each other.
    if (values.column_stride == 1 && values.row_stride > width_) {
      products_.copy(values, keys, width_, values_);
      values = values_.as_const();
    }
    products_.multiply({width_, columns_, keys, values.transposed(), scores_.as_const(),
                        key > 0 ? sums_.as_const() : zero_matrix<T>(), sums_});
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
  const Matrix<T> values_;
  Matrix<const T> mask_;
  bool is_mask_packed_ = false;
};

// Null if the work is too little to share.
ThreadPool* pool_for(Context& context, const Launch& launch, int64_t queries) {
  const Tensor& key = launch.inputs[1];
  const Tensor& out = launch.outputs[0];
  const double products = static_cast<double>(out.size(0) * out.size(1) * queries) *
                          static_cast<double>(key.size(2)) *
                          static_cast<double>(key.size(3) + out.size(3));
  return products < kLeastProductsToShare ? nullptr : context.threads;
}

template <typename T>
absl::Status attend_by_panels(Context& context, const Launch& launch) {
  const ProductKernels<T>& kernels = active_product_kernels<T>();
  const Tensor& out = launch.outputs[0];
  const int64_t heads = out.size(1);
  const int64_t queries = out.size(2);
  const int64_t vectors = divide_up(queries, kernels.lanes);
  const int64_t panels = divide_up(queries, kernels.panel_columns);
  ThreadPool* pool = pool_for(context, launch, vectors * kernels.lanes);
  SCONCE_ASSIGN_OR_RETURN(
      const int64_t bytes,
      count_elements({QueryPanel<T>::rows_of_memory(launch), kernels.panel_columns, sizeof(T)}));
  SCONCE_ASSIGN_OR_RETURN(const Scratch scratch, Scratch::allocate(bytes, thread_count(pool)));
  absl::InlinedVector<int64_t, 32> mask_owners(thread_count(pool), -1);
  const auto edge = [&](int64_t panel) {
    return std::min((vectors / panels * panel + std::min(panel, vectors % panels)) * kernels.lanes,
                    queries);
  };
  // Successive tasks share their mask if it is kept, and else their keys and values.
  const bool is_mask_kept = keeps_mask(launch);
  run_tasks(pool, out.size(0) * heads * panels, [&](int64_t task, int thread) {
    if (is_interrupted()) return;
    const int64_t panel = is_mask_kept ? task / heads % panels : task % panels;
    const int64_t head = is_mask_kept ? task % heads : task / panels % heads;
    const int64_t first = edge(panel);
    QueryPanel<T> work(launch, locate_head<T>(launch, task / heads / panels, head, first), first,
                       edge(panel + 1) - first, scratch.slice<T>(thread));
    if (is_mask_kept)
      work.keep_mask(std::exchange(mask_owners[thread], task / heads) == task / heads);
    work.attend();
  });
  return absl::OkStatus();
}

// Softmax over a whole row, which is padded to whole vectors. Each lane has a running softmax of
// its own, in `state`, and they are brought to one peak afterwards.
template <typename T>
void normalize_scores(T* scores, int64_t vectors, int64_t lanes, T* state,
                      const prim::Attention& parameters) {
  const GateKernels<T>& gates = SCONCE_FOR_ACTIVE_ISA(gate_kernels<T>());
  const RunningSoftmax<T> softmax = {lanes, state, state + lanes, state + 2 * lanes};
  std::fill_n(softmax.peaks, lanes, kMasked<T>);
  std::fill_n(softmax.totals, lanes, 0);
  gates.add_scores(softmax, scores, vectors);
  const T peak = *std::max_element(softmax.peaks, softmax.peaks + lanes);
  T total = 0;
  for (int64_t i = 0; i < lanes; ++i) {
    softmax.corrections[i] = peak == kMasked<T> ? 0 : std::exp(softmax.peaks[i] - peak);
    total += softmax.totals[i] * softmax.corrections[i];
  }
  for (int64_t i = 0; i < lanes; ++i) softmax.corrections[i] *= reciprocal(total, parameters);
  gates.scale_columns(scores, vectors, lanes, softmax.corrections);
}

// For a step of decoding, whose few queries would leave most lanes idle. The vectors run along the
// features of keys and values instead.
template <typename T>
absl::Status attend_by_rows(Context& context, const Launch& launch) {
  const ProductKernels<T>& kernels = active_product_kernels<T>();
  const prim::Attention& parameters = *launch.as<prim::Attention>();
  const Tensor& out = launch.outputs[0];
  const int64_t queries = out.size(2);
  const int64_t keys = launch.inputs[1].size(2);
  const int64_t depth = launch.inputs[1].size(3);
  const int64_t padded = round_up(keys, kernels.lanes);
  ThreadPool* pool = pool_for(context, launch, kernels.lanes / 2);
  SCONCE_ASSIGN_OR_RETURN(const int64_t bytes,
                          count_elements({queries, padded + depth + 3 * kernels.lanes, sizeof(T)}));
  SCONCE_ASSIGN_OR_RETURN(const Scratch scratch, Scratch::allocate(bytes, thread_count(pool)));
  run_tasks(pool, out.size(0) * out.size(1), [&](int64_t task, int thread) {
    if (is_interrupted()) return;
    const Head<T> head = locate_head<T>(launch, task / out.size(1), task % out.size(1), 0);
    const Matrix<T> scores = {scratch.slice<T>(thread), padded};
    const Matrix<T> scaled = {scores.at(queries, 0), depth};
    for (int64_t q = 0; q < queries; ++q) {
      for (int64_t d = 0; d < depth; ++d) {
        *scaled.at(q, d) = *head.query.at(q, d) * static_cast<T>(parameters.scale);
      }
    }
    kernels.multiply_by_dots({keys, queries, depth, head.key, scaled.as_const().transposed(),
                              parameters.mask_replaces ? zero_matrix<T>() : head.mask.transposed(),
                              scores.transposed()});
    for (int64_t q = 0; q < queries; ++q) {
      for (int64_t k = 0; k < keys && parameters.mask_replaces; ++k) {
        if (!std::isnan(*head.mask.at(q, k))) *scores.at(q, k) = *head.mask.at(q, k);
      }
      const int64_t seen = parameters.causal ? std::min(keys, q + 1) : keys;
      std::fill(scores.at(q, seen), scores.at(q, padded), kMasked<T>);
      normalize_scores(scores.at(q, 0), padded / kernels.lanes, kernels.lanes,
                       scaled.at(queries, 0), parameters);
    }
    kernels.multiply(
        {queries, out.size(3), keys, scores.as_const(), head.value, zero_matrix<T>(), head.out});
  });
  return absl::OkStatus();
}

template <typename T>
absl::Status attend(Context& context, const Launch& launch) {
  const Tensor& key = launch.inputs[1];
  const Tensor& value = launch.inputs[2];
  const Tensor& out = launch.outputs[0];
  if (key.size(2) == 0) return prim::fill(context, out, 0);
  const int64_t lanes = active_product_kernels<T>().lanes;
  const bool suits_rows = 4 * out.size(2) <= lanes && key.stride(3) == 1 && value.stride(3) == 1 &&
                          value.size(3) % lanes == 0;
  return suits_rows ? attend_by_rows<T>(context, launch) : attend_by_panels<T>(context, launch);
}

}  // namespace

absl::Status run_attention(Context& context, const Launch& launch) {
  return run_typed(context, launch, {attend<float>, attend<double>});
}

}  // namespace sconce::cpu
