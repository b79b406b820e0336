#ifndef SCONCE_TESTS_ROBUSTNESS_FUZZ_ARGUMENTS_H_
#define SCONCE_TESTS_ROBUSTNESS_FUZZ_ARGUMENTS_H_

#include <string_view>

#include "sconce/ir/schema.h"

namespace sconce::test {

// Turns bytes into arguments. Most agree in shape and dtype and so pass an operator's first checks;
// some are extreme, and a few are of another type than declared, as unchecked_cast can make them.
class ArgumentMaker {
 public:
  explicit ArgumentMaker(std::string_view bytes);

  size_t below(size_t count);  // 0 once the bytes run out.
  Value make(const ir::Parameter& parameter);

 private:
  bool one_in(size_t count) { return below(count) == count - 1; }
  template <typename T, size_t N>
  T pick(const T (&choices)[N]) {
    return choices[below(N)];
  }

  int64_t integer();
  double real();
  Shape shape();
  DType dtype();
  Value of_type(const ir::Type& type, const ir::Parameter& parameter);
  absl::StatusOr<Tensor> tensor(std::string_view name);
  absl::StatusOr<Tensor> strided(const Shape& sizes, DType dtype);
  absl::StatusOr<Tensor> sparse(const Shape& sizes);

  std::string_view bytes_;
  Shape usual_sizes_;
  DType usual_dtype_;
  bool is_meta_;
};

}  // namespace sconce::test

#endif  // SCONCE_TESTS_ROBUSTNESS_FUZZ_ARGUMENTS_H_
