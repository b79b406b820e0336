// What the options of layers and optimizers are made of.
#ifndef SCONCE_RUNTIME_TORCH_NN_OPTIONS_H_
#define SCONCE_RUNTIME_TORCH_NN_OPTIONS_H_

#include "sconce/runtime/torch/utilities.h"

namespace torch {

namespace enumtype {

// One of libtorch's tags, as the word that Python has for it.
struct Mode {
  std::string_view name;
};

}  // namespace enumtype

inline constexpr enumtype::Mode kNearest{"nearest"}, kNearestExact{"nearest-exact"};
inline constexpr enumtype::Mode kLinear{"linear"}, kBilinear{"bilinear"}, kBicubic{"bicubic"};
inline constexpr enumtype::Mode kTrilinear{"trilinear"}, kArea{"area"}, kConstant{"constant"};
inline constexpr enumtype::Mode kReflect{"reflect"}, kReplicate{"replicate"}, kCircular{"circular"};
inline constexpr enumtype::Mode kZeros{"zeros"}, kBorder{"border"}, kReflection{"reflection"};
inline constexpr enumtype::Mode kNone{"none"}, kMean{"mean"}, kSum{"sum"};
inline constexpr enumtype::Mode kSame{"same"}, kValid{"valid"}, kFanIn{"fan_in"},
    kFanOut{"fan_out"};
inline constexpr enumtype::Mode kReLU{"relu"}, kLeakyReLU{"leaky_relu"}, kTanh{"tanh"},
    kSigmoid{"sigmoid"};

// One number for each of kRank dimensions. A single one stands for all.
template <size_t kRank, typename T = int64_t>
class SCONCE_TORCH_TAG ExpandingArray {
 public:
  // NOLINTBEGIN(google-explicit-constructor): as in libtorch.
  ExpandingArray(T each) { values_.fill(each); }
  ExpandingArray(std::initializer_list<T> all) : ExpandingArray(ArrayRef<T>(all)) {}
  ExpandingArray(const std::vector<T>& all) : ExpandingArray(ArrayRef<T>(all)) {}
  ExpandingArray(ArrayRef<T> all) {
    TORCH_CHECK(all.size() == kRank, "expected ", kRank, " values, but got ", all.size());
    std::copy(all.begin(), all.end(), values_.begin());
  }
  operator ArrayRef<T>() const { return values_; }
  // NOLINTEND(google-explicit-constructor)

  const std::array<T, kRank>& operator*() const { return values_; }
  const std::array<T, kRank>* operator->() const { return &values_; }
  size_t size() const { return kRank; }

  friend std::ostream& operator<<(std::ostream& out, const ExpandingArray& array) {
    return kRank == 1 ? out << array.values_[0] : out << ArrayRef<T>(array.values_);
  }

 private:
  std::array<T, kRank> values_;
};

}  // namespace torch

// A field, its getters, and a setter that can be chained: TORCH_ARG(int64_t, stride) = 1;
#define TORCH_ARG(T, name)                  \
 public:                                    \
  auto& name(const T& given) {              \
    name##_ = given;                        \
    return *this;                           \
  }                                         \
  const T& name() const { return name##_; } \
  T& name() { return name##_; }             \
  T name##_

#endif  // SCONCE_RUNTIME_TORCH_NN_OPTIONS_H_
