// Python's subscripts: x.index({Slice(1, None), "...", mask}).
#ifndef SCONCE_RUNTIME_TORCH_INDEXING_H_
#define SCONCE_RUNTIME_TORCH_INDEXING_H_

#include "sconce/runtime/torch/tensor.h"

namespace at::indexing {

inline constexpr nullopt_t None = nullopt;

struct EllipsisIndexType {};
inline constexpr EllipsisIndexType Ellipsis;

// NOLINTBEGIN(google-explicit-constructor): a subscript is written as its plain value.

class Slice {
 public:
  Slice(optional<int64_t> start = {}, optional<int64_t> stop = {}, optional<int64_t> step = {})
      : start_(start.value_or(0)), stop_(stop.value_or(INT64_MAX)), step_(step.value_or(1)) {}

  int64_t start() const { return start_; }
  int64_t stop() const { return stop_; }
  int64_t step() const { return step_; }

 private:
  int64_t start_;
  int64_t stop_;
  int64_t step_;
};

class TensorIndex {
 public:
  TensorIndex(nullopt_t) {}
  TensorIndex(EllipsisIndexType) : value_(Ellipsis) {}
  TensorIndex(const char* dots) : value_(Ellipsis) {
    TORCH_CHECK(std::strcmp(dots, "...") == 0, "the only text in a subscript is \"...\", not ",
                dots);
  }
  TensorIndex(int position) : value_(int64_t{position}) {}
  template <typename T, std::enable_if_t<std::is_integral_v<T>, int> = 0>
  TensorIndex(T number)
      : value_(std::conditional_t<std::is_same_v<T, bool>, bool, int64_t>(number)) {}
  TensorIndex(Slice slice) : value_(slice) {}
  TensorIndex(const Tensor& tensor) : value_(tensor) {
    if (tensor.dim() == 0 && tensor.dtype() == kBool) {
      value_ = tensor.item<bool>();
    } else if (tensor.dim() == 0 && isIntegralType(tensor.scalar_type(), false)) {
      value_ = tensor.item<int64_t>();
    }
  }

  // Internal. Null if it is of another kind.
  template <typename T>
  const T* as() const {
    return std::get_if<T>(&value_);
  }

 private:
  std::variant<std::monostate, EllipsisIndexType, int64_t, bool, Slice, Tensor> value_;
};

// NOLINTEND(google-explicit-constructor)

}  // namespace at::indexing

namespace c10::bridge {

// Splits subscripts into a view, and the tensors that then pick from that view.
struct Selection {
  using Subscript = at::indexing::TensorIndex;

  // How many dimensions of the tensor it uses up. A mask takes as many as it has.
  static int64_t width(const Subscript& subscript) {
    if (const auto* tensor = subscript.as<at::Tensor>()) {
      return tensor->dtype() == kBool || tensor->dtype() == kByte ? tensor->dim() : 1;
    }
    return subscript.as<int64_t>() || subscript.as<at::indexing::Slice>() ? 1 : 0;
  }

  Selection(const at::Tensor& tensor, ArrayRef<Subscript> subscripts) : view(tensor) {
    TORCH_CHECK(!subscripts.empty(), "index and index_put_ need at least one subscript");
    int64_t unnamed = tensor.dim();
    for (const Subscript& subscript : subscripts) unnamed -= width(subscript);
    if (unnamed < 0)
      throw IndexError(str("too many indices for tensor of dimension ", tensor.dim()));
    for (const Subscript& subscript : subscripts) {
      if (const auto* position = subscript.as<int64_t>()) {
        view = view.select(dim, *position);
      } else if (const auto* slice = subscript.as<at::indexing::Slice>()) {
        view = view.slice(dim, slice->start(), slice->stop(), slice->step());
        skip(1);
      } else if (const auto* picker = subscript.as<at::Tensor>()) {
        pick(*picker, width(subscript));
      } else if (subscript.as<at::indexing::EllipsisIndexType>()) {
        skip(std::exchange(unnamed, 0));
      } else {
        view = view.unsqueeze(dim);
        const bool* keeps = subscript.as<bool>();
        keeps == nullptr ? skip(1) : pick(view.new_zeros({*keeps ? 1 : 0}, kLong), 1);
      }
    }
    while (!pickers.empty() && !pickers.back().defined()) pickers.pop_back();
  }

  void skip(int64_t count) {
    pickers.resize(pickers.size() + count);
    dim += count;
  }
  void pick(const at::Tensor& picker, int64_t count) {
    pickers.push_back(picker);
    dim += count;
  }

  at::Tensor view;
  Tensors pickers;  // Undefined for a dimension that stays whole.
  int64_t dim = 0;
};

}  // namespace c10::bridge

namespace at {

inline Tensor Tensor::operator[](const Scalar& position) const {
  if (!position.isIntegral(false)) throw IndexError("only an integer can index a tensor");
  return select(0, position.toLong());
}

inline Tensor Tensor::operator[](const Tensor& position) const {
  if (position.dim() != 0) throw IndexError("[] takes a tensor of no dimensions only. Use index()");
  return (*this)[position.item()];
}

inline Tensor Tensor::index(Indices subscripts) const {
  const bridge::Selection selection(*this, subscripts);
  if (selection.pickers.empty()) return selection.view.is_same(*this) ? alias() : selection.view;
  return bridge::call<Tensor>("aten::index", {selection.view, selection.pickers});
}

inline Tensor& Tensor::index_put_(Indices subscripts, const Tensor& source) const {
  const bridge::Selection selection(*this, subscripts);
  Tensor fitted = source;
  const int64_t rank = selection.pickers.empty() ? selection.view.dim() : 0;
  while (fitted.dim() > rank && fitted.size(0) == 1) fitted = fitted[0];
  selection.pickers.empty() ? selection.view.copy_(fitted)
                            : selection.view.index_put_(selection.pickers, fitted, false);
  return const_cast<Tensor&>(*this);
}

inline Tensor& Tensor::index_put_(Indices subscripts, const Scalar& value) const {
  return index_put_(subscripts, new_full({}, value));
}

inline Tensor Tensor::index(IndexList subscripts) const { return index(Indices(subscripts)); }
inline Tensor& Tensor::index_put_(IndexList subscripts, const Tensor& source) const {
  return index_put_(Indices(subscripts), source);
}
inline Tensor& Tensor::index_put_(IndexList subscripts, const Scalar& value) const {
  return index_put_(Indices(subscripts), value);
}

}  // namespace at

#endif  // SCONCE_RUNTIME_TORCH_INDEXING_H_
