// at::TensorAccessor: unchecked access to elements, through the strides.
#ifndef SCONCE_RUNTIME_TORCH_ACCESSOR_H_
#define SCONCE_RUNTIME_TORCH_ACCESSOR_H_

#include "sconce/runtime/torch/utilities.h"

namespace at {

template <typename T, size_t kRank>
class SCONCE_TORCH_TAG TensorAccessor {
 public:
  TensorAccessor(T* data, const int64_t* sizes, const int64_t* strides)
      : data_(data), sizes_(sizes), strides_(strides) {}

  T* data() const { return data_; }
  IntArrayRef sizes() const { return {sizes_, kRank}; }
  IntArrayRef strides() const { return {strides_, kRank}; }
  int64_t size(int64_t dim) const { return sizes_[dim]; }
  int64_t stride(int64_t dim) const { return strides_[dim]; }

  decltype(auto) operator[](int64_t index) const {
    T* const first = data_ + index * strides_[0];
    if constexpr (kRank == 1) {
      return *first;
    } else {
      return TensorAccessor<T, kRank - 1>(first, sizes_ + 1, strides_ + 1);
    }
  }

 private:
  T* data_;
  const int64_t* sizes_;
  const int64_t* strides_;
};

}  // namespace at

#endif  // SCONCE_RUNTIME_TORCH_ACCESSOR_H_
