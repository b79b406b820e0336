// GoogleTest matchers for recorded cases and answers. See docs/verifying.md.
#ifndef SCONCE_VERIFY_MATCHERS_H_
#define SCONCE_VERIFY_MATCHERS_H_

#include <iosfwd>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "sconce/ir/value.h"
#include "sconce/verify/verify.h"

namespace sconce::verify {

// Matches the path of a case that fails neither on `device` nor through a reload there:
//   EXPECT_THAT("cases/xor", PassesOn("foo:1"));
class PassesOn {
 public:
  explicit PassesOn(std::string device, Options options = {})
      : device_(std::move(device)), options_(std::move(options)) {}

  using is_gtest_matcher = void;
  bool MatchAndExplain(std::string_view path, std::ostream* explanation) const;
  void DescribeTo(std::ostream* out) const;
  void DescribeNegationTo(std::ostream* out) const;

 private:
  std::string device_;
  Options options_;
};

// Matches a Value or Tensor, or a StatusOr of a Value, that is `answer` within a tolerance as in
// compare.h. Its tensors may be on any device but meta.
//   EXPECT_THAT(module->forward({x}), IsCloseTo(sconce::load("answer.pt")));
class IsCloseTo {
 public:
  explicit IsCloseTo(absl::StatusOr<Value> answer, std::optional<double> tolerance = std::nullopt)
      : answer_(std::move(answer)), tolerance_(tolerance) {}

  using is_gtest_matcher = void;
  bool MatchAndExplain(const absl::StatusOr<Value>& got, std::ostream* explanation) const;
  void DescribeTo(std::ostream* out) const;
  void DescribeNegationTo(std::ostream* out) const;

 private:
  absl::StatusOr<Value> answer_;
  std::optional<double> tolerance_;
};

// For testing::ValuesIn. Each case is then a test of its own, which is what GoogleTest shards. If
// there is none this gives `folder` itself, so that a test fails rather than none running.
std::vector<std::string> cases_in(std::string_view folder);

// Names the tests of a suite whose parameter is the path of a case: "xor_0", after its last part.
struct CaseName {
  template <typename ParameterInfo>
  std::string operator()(const ParameterInfo& info) const {
    return of(info.param, info.index);
  }
  static std::string of(std::string_view path, size_t index);
};

}  // namespace sconce::verify

#endif  // SCONCE_VERIFY_MATCHERS_H_
