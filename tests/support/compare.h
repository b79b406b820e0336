// The comparisons of `sconce verify`, under the names that tests use.
#ifndef SCONCE_TESTS_SUPPORT_COMPARE_H_
#define SCONCE_TESTS_SUPPORT_COMPARE_H_

#include "sconce/verify/compare.h"

namespace sconce::test {

using verify::compare_tensors;
using verify::compare_values;
using verify::Comparison;
using verify::tensors_in;

}  // namespace sconce::test

#endif  // SCONCE_TESTS_SUPPORT_COMPARE_H_
